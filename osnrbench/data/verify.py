"""Checks of a stored dataset, one shard in memory at a time."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.data import catalogue, fingerprint, plan, settings
from osnrbench.data.source import Source
from osnrbench.data.storage import shards
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.manifest import GENERATOR, Manifest, Shard, from_ranges
from osnrbench.errors import OsnrbenchError, some
from osnrbench.progress import bar

MIN_DISTINCT_VALUES = 64  # signals shorter than this can be equal by chance
HASH_BYTES = 8  # enough to tell 20 million signals apart


def off_plan(examples: Examples, shard: Shard) -> list[str]:
    """The variables in which a whole shard differs from the labels that its recipe gives."""
    planned = plan.table(examples.recipe, shard.split, from_ranges(shard.captures))
    return [name for name, column in planned.items() if not np.array_equal(column, examples.labels[name])]


@dataclass
class _Findings:
    """What reading every intact shard has shown."""

    off_plan: list[str] = field(default_factory=list)
    not_finite: list[str] = field(default_factory=list)
    signal_hashes: Counter[bytes] = field(default_factory=Counter)
    contradicted: list[str] = field(default_factory=list)
    gaps_db: list[np.ndarray] = field(default_factory=list)

    def add(self, examples: Examples, shard: Shard) -> None:
        ids = examples.labels["id"]
        self.off_plan += [f"{name} in {shard.file}" for name in off_plan(examples, shard)]
        for name, variable in examples.variables.items():
            if variable.dtype == "str":
                continue
            values = examples.read(name, np.arange(len(ids))).reshape(len(ids), -1)
            sound = np.isfinite(values)
            if name in settings.LINK_FIELDS:  # an SNR that a link leaves off is infinite
                sound |= values == settings.default(name)
            self.not_finite += ids[~sound.all(axis=1)].tolist()
            if name == examples.recipe.kind.signal and values.shape[1] >= MIN_DISTINCT_VALUES:
                self.signal_hashes.update(hashlib.sha256(row).digest()[:HASH_BYTES] for row in values)
        if physical := examples.recipe.kind.physical_check(examples):
            self.gaps_db.append(physical.gap_db)
            self.contradicted += ids[physical.contradicts].tolist()


def _fingerprints(folder: Path, manifest: Manifest, intact: list[Shard]) -> dict[str, bool]:
    """Whether each probed capture is as the recipe makes it: the committed ones, or else one of each split."""
    recipe = manifest.recipe
    results = {}
    for split in recipe.split_names:
        own = [shard for shard in intact if shard.split == split]
        marked = [shard for shard in own if fingerprint.has_committed(recipe, shard)]
        for shard in marked or own[:1]:
            examples = Examples.of_shard(folder, manifest, shard)
            for number, same in fingerprint.compare(examples, simulate=manifest.generator == GENERATOR):
                results[f"{split} capture {number}"] = same
    return results


def _check(faults: list[str], passed: str, failed: str) -> dict[str, Any]:
    return {"ok": not faults, "detail": f"{len(faults):,} {failed}: {some(faults)}" if faults else passed}


def verify(source: Source) -> dict[str, Any]:
    """Run every check on what the folder holds."""
    folder = source.folder
    recipe = source.recipe
    manifest = source.manifest()
    if not manifest or not manifest.shards:
        raise OsnrbenchError(f"nothing of {recipe.name} is stored in {folder}; generate or download it first")
    broken = shards.damaged(folder, manifest.shards)
    intact = [shard for shard in manifest.shards if shard not in broken]
    unfinished = [
        split
        for split, asked in manifest.requested.items()
        if not np.isin(from_ranges(asked), manifest.stored(split)).all()
    ]
    found = _Findings()
    with bar(len(intact), "verifying", " shards", leave=False) as progress:
        for shard in intact:
            found.add(Examples.of_shard(folder, manifest, shard), shard)
            progress.update()
    repeated = [f"one signal {count} times" for count in found.signal_hashes.values() if count > 1]

    stored = sum(manifest.examples(split) for split in recipe.splits)
    remedy = "run generate again" if recipe.kind.simulated else "restore them, or import or download again"
    checks = {
        "checksums": _check(
            [shard.file for shard in broken], f"{len(intact):,} shards match", f"shards missing or damaged; {remedy}"
        ),
        "complete": _check(unfinished, "all that was asked for is stored", f"unfinished splits; {remedy}"),
        "labels": _check(found.off_plan, f"{stored:,} examples match the plan", "variables differ from the plan"),
        "finite": _check(found.not_finite, "every value is finite", "examples are not finite"),
        "duplicates": _check(repeated, "no signal is stored twice", "signals are repeated"),
    }
    if recipe.kind.simulated:
        probed = _fingerprints(folder, manifest, intact)
        differing = [capture for capture, same in probed.items() if not same]
        passed = f"{len(probed)} captures match the recipe's"
        checks["fingerprint"] = _check(differing, passed, "captures differ from the recipe's")
    if found.gaps_db:
        passed = f"measured SNR is {np.concatenate(found.gaps_db).mean():+.2f} dB from the labels' closed form"
        checks["snr"] = _check(found.contradicted, passed, "examples contradict their label")
    return {
        "ok": all(check["ok"] for check in checks.values()),
        "dataset": catalogue.identity(recipe).model_dump(),
        "examples": stored,
        "checks": checks,
    }
