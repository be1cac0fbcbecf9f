"""Checks of a stored dataset, one shard in memory at a time."""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.data import catalogue, fingerprint, plan
from osnrbench.data.recipe import Recipe
from osnrbench.data.source import Source
from osnrbench.data.storage import shards
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.layout import signal_name
from osnrbench.data.storage.manifest import GENERATOR, Manifest, Shard, from_ranges
from osnrbench.errors import OsnrbenchError, some
from osnrbench.optics.budget import closed_form_snr_db
from osnrbench.progress import bar

SNR_TOLERANCE_DB = 0.5  # beyond sampling error
DISTORTION = 4e-3  # the most that the CMA's own error and phase noise add on the papers' links
MIN_DISTINCT_VALUES = 64  # signals shorter than this can be equal by chance


def open_shard(folder: Path, manifest: Manifest, shard: Shard) -> Examples:
    return Examples(folder, manifest.model_copy(update={"shards": [shard]}), {shard.split: from_ranges(shard.captures)})


def off_plan(examples: Examples, shard: Shard) -> list[str]:
    """The variables in which a shard differs from the recipe's plan."""
    planned = plan.table(examples.recipe, shard.split, from_ranges(shard.captures))
    return [name for name, column in planned.items() if not np.array_equal(column, examples.labels[name])]


def _like_the_papers(recipe: Recipe) -> bool:
    """Whether the closed form also bounds the SNR from below: no impairment exceeds the papers' worst."""
    papers = catalogue.official("constellations-links")
    worst = [vars(papers.extreme_links(name)[1]) for name in papers.links]
    ours = [vars(link) for name in recipe.links for link in recipe.extreme_links(name)]
    within = all(min(w[k] for w in worst) <= v <= max(w[k] for w in worst) for link in ours for k, v in link.items())
    return within and recipe.constellations is not None and recipe.constellations.cma_taps == 7


def _snr_gap(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Measured SNR minus the closed form of the label, in dB, and which examples are implausible."""
    labels, recipe = examples.labels, examples.recipe
    assert recipe.constellations
    expected = closed_form_snr_db(labels["osnr_db"], labels.get("baud_gbd", 28.0), labels.get("hybrid_error_deg", 0.0))
    slack = SNR_TOLERANCE_DB + 5 * 4.343 / np.sqrt(recipe.constellations.symbols)
    bad = labels["snr_db"] > expected + slack + labels.get("pdl_db", 0.0)  # PDL favours one polarisation
    if _like_the_papers(recipe):
        distortion = DISTORTION * max(1, 20_000 / max(recipe.constellations.symbols, 8192))
        bad |= (expected > 5) & (labels["snr_db"] < -10 * np.log10(10 ** (-expected / 10) + distortion) - slack)
    return labels["snr_db"] - expected, bad


def verify(source: Source) -> dict[str, Any]:
    manifest, folder, recipe = source.manifest(), source.folder, source.recipe
    if not manifest or not manifest.shards:
        raise OsnrbenchError(f"nothing of {recipe.name} is stored in {folder}; generate or download it first")
    faults: dict[str, list[str]] = defaultdict(list)
    broken = shards.damaged(folder, manifest.shards)
    faults["checksums"] = [shard.file for shard in broken]
    faults["complete"] = [
        split
        for split, asked in manifest.requested.items()
        if not np.isin(from_ranges(asked), manifest.stored(split)).all()
    ]
    hashes, gaps = [], []
    with bar(len(manifest.shards), "verifying", " shards", leave=False) as progress:
        for shard in (shard for shard in manifest.shards if shard not in broken):
            examples = open_shard(folder, manifest, shard)
            rows, ids = np.arange(len(examples)), examples.labels["id"]
            faults["labels"] += [f"{name} in {shard.file}" for name in off_plan(examples, shard)]
            for name, variable in examples.variables.items():
                if variable.dtype != "str":
                    values = examples.read(name, rows).reshape(len(rows), -1)
                    faults["finite"] += ids[~np.isfinite(values).all(1)].tolist()
                    if name == signal_name(recipe) and values.shape[1] >= MIN_DISTINCT_VALUES:
                        hashes.append(
                            np.frombuffer(b"".join(hashlib.sha256(v).digest()[:8] for v in values), np.uint64)
                        )
            if recipe.constellations:
                gap, bad = _snr_gap(examples)
                gaps.append([gap.sum(), len(gap)])
                faults["snr"] += ids[bad].tolist()
            progress.update()
    _, counts = np.unique(np.concatenate([np.zeros(0, np.uint64), *hashes]), return_counts=True)
    faults["duplicates"] = [f"one signal {count} times" for count in counts[counts > 1].tolist()]

    probed = 0
    for split in recipe.split_names:
        intact = [shard for shard in manifest.of(split) if shard not in broken]
        marked = [s for s in intact if np.isin(fingerprint.probes(recipe, split), from_ranges(s.captures)).any()]
        for shard in (marked if fingerprint.committed(recipe) else []) or intact[:1]:
            for number, same in fingerprint.compare(
                open_shard(folder, manifest, shard), manifest.generator == GENERATOR
            ):
                probed += 1
                faults["fingerprint"] += [] if same else [f"{split} capture {number}"]

    stored = sum(manifest.examples(split) for split in recipe.splits)
    passes = {
        "checksums": (f"{len(manifest.shards):,} shards match", "shards missing or damaged; run generate again"),
        "complete": ("all that was asked for is stored", "unfinished splits; run generate again"),
        "labels": (f"{stored:,} examples match the plan", "variables differ from the plan"),
        "finite": ("every value is finite", "examples are not finite"),
        "duplicates": ("no signal is stored twice", "signals are repeated"),
        "fingerprint": (f"{probed} captures match the recipe's", "captures differ from the recipe's"),
    }
    if gaps:
        total, count = np.sum(gaps, axis=0)
        passes["snr"] = (
            f"measured SNR is {total / count:+.2f} dB from the labels' closed form",
            "examples contradict their label",
        )
    checks = {
        name: {
            "ok": not faults[name],
            "detail": f"{len(faults[name]):,} {bad}: {some(faults[name])}" if faults[name] else good,
        }
        for name, (good, bad) in passes.items()
    }
    identity = catalogue.identity(recipe).model_dump()
    return {
        "ok": all(check["ok"] for check in checks.values()),
        "dataset": identity,
        "examples": stored,
        "checks": checks,
    }
