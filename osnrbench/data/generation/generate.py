"""Filling a dataset folder: what is missing, in which shards, and recording each as it lands."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from osnrbench.data.catalogue import identity
from osnrbench.data.generation import workers
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage import shards
from osnrbench.data.storage.folder import check_space, existing, owning
from osnrbench.data.storage.manifest import GENERATOR, Manifest, Ranges, Shard, from_ranges, to_ranges
from osnrbench.data.variables import human_size
from osnrbench.errors import OsnrbenchError, some
from osnrbench.optics.devices import propagating_on
from osnrbench.progress import bar, say

SHARDS_SAVED_PER_SECOND = 2000  # the manifest is saved no more often than its size allows at this rate


def make_shard(folder: Path, recipe: Recipe, split: str, ranges: Ranges, device: str) -> shards.Draft:
    """The Dask task. It leaves a draft, which only the process that keeps the manifest turns into a shard."""
    captures = from_ranges(ranges)
    with workers.one_thread(), propagating_on(device):
        rows = recipe.kind.simulate(recipe, split, captures)
    return shards.draft(folder, recipe, split, captures, rows)


def _lacking(
    folder: Path, manifest: Manifest, wanted: Mapping[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], list[Shard]]:
    """The wanted captures that no intact shard holds, and the damaged shards, whose captures are among them."""
    missing = {}
    broken = []
    for split, numbers in wanted.items():
        needed = np.zeros(manifest.recipe.captures(split), bool)
        needed[numbers] = True
        in_use = [shard for shard in manifest.of(split) if needed[from_ranges(shard.captures)].any()]
        needed[manifest.stored(split)] = False
        for shard in shards.damaged(folder, in_use):
            needed[from_ranges(shard.captures)] = True
            broken.append(shard)
        if needed.any():
            missing[split] = np.flatnonzero(needed)
    return missing, broken


def _refuse_measured(folder: Path, recipe: Recipe, splits: list[str], broken: list[Shard]) -> OsnrbenchError:
    what = f"missing or damaged shards ({some([shard.file for shard in broken])})" if broken else None
    return OsnrbenchError(
        f"{folder} has {what or 'not all of ' + ', '.join(splits)}, and {recipe.name} is measured, so it cannot be "
        "simulated; restore the files, or import or download it again"
    )


def fill(
    folder: Path,
    recipe: Recipe,
    wanted: Mapping[str, np.ndarray],
    processes: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
) -> Manifest:
    """Make `folder` hold the wanted captures of each split, intact. A complete folder is only read."""
    if processes is not None and (processes < 1 or scheduler):
        raise OsnrbenchError("give either a number of workers, at least 1, or a scheduler")
    if device != "cpu":
        if scheduler or (processes or 1) > 1:
            raise OsnrbenchError(f"only one process may open {device}, so give neither workers nor a scheduler")
        processes = 1
    folder = folder.absolute()
    found = existing(folder, recipe)
    missing, broken = _lacking(folder, found, wanted) if found else (dict(wanted), [])
    if found and not missing:
        return found
    if not recipe.kind.simulated:
        raise _refuse_measured(folder, recipe, list(missing), broken)
    check_space(folder, _bytes(recipe, missing))

    with owning(folder, Manifest.new(recipe)) as manifest:
        missing, broken = _lacking(folder, manifest, wanted)  # again, since another run may have held the lock
        if not missing:
            return manifest
        if manifest.generator != GENERATOR:
            raise OsnrbenchError(f"{folder} was simulated with other physics and cannot be extended; use a new folder")
        for shard in broken:
            say(f"{shard.path(folder)} is missing or damaged, and will be generated again")
            manifest.shards.remove(shard)
        for split, numbers in wanted.items():
            manifest.request(split, numbers)
        manifest.write(folder)
        try:
            _generate(folder, manifest, missing, processes, scheduler, device)
        except OSError as failure:
            reason = failure.strerror or failure
            raise OsnrbenchError(f"cannot write to {folder}: {reason}; finished shards are kept for a rerun") from None
    return manifest


def _bytes(recipe: Recipe, captures: Mapping[str, np.ndarray]) -> int:
    return sum(map(len, captures.values())) * recipe.rows_per_capture * recipe.example_bytes


def _generate(
    folder: Path,
    manifest: Manifest,
    missing: Mapping[str, np.ndarray],
    processes: int | None,
    scheduler: str | None,
    device: str,
) -> None:
    recipe = manifest.recipe
    examples = sum(map(len, missing.values())) * recipe.rows_per_capture
    size = human_size(_bytes(recipe, missing))
    say(f"generating {', '.join(missing)} of {identity(recipe)}: {examples:,} examples, about {size}, in {folder}")
    if not identity(recipe).official:  # an official dataset's description states its limits
        for notice in recipe.kind.notices(recipe):
            say(notice)
    per_shard = min(shards.captures_that_fit(recipe), recipe.kind.captures_per_shard(recipe))
    jobs = [
        (folder, recipe, split, to_ranges(part), device)
        for split, numbers in missing.items()
        for part in np.array_split(numbers, math.ceil(len(numbers) / per_shard))
    ]
    last_saved = time.monotonic()
    with bar(examples, recipe.name, " examples") as progress:

        def record(draft: shards.Draft) -> None:
            nonlocal last_saved
            manifest.shards.append(draft.keep(folder))
            progress.update(draft.shard.count * recipe.rows_per_capture)
            if time.monotonic() - last_saved > len(manifest.shards) / SHARDS_SAVED_PER_SECOND:
                manifest.write(folder)
                last_saved = time.monotonic()

        workers.run(make_shard, jobs, record, folder, processes, scheduler)
