"""Filling a dataset folder: what is missing, in which shards, and recording each as it lands."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from osnrbench.data.catalogue import identity
from osnrbench.data.generation import workers
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage import shards
from osnrbench.data.storage.folder import check_space, existing, owning
from osnrbench.data.storage.layout import example_bytes, human_size, layout
from osnrbench.data.storage.manifest import GENERATOR, Manifest, Ranges, Shard, from_ranges, to_ranges
from osnrbench.errors import OsnrbenchError
from osnrbench.progress import bar, say

SHARD_BYTES = 25_000_000
SHARD_CAPTURES = 1000
NONLINEAR_SHARD_CAPTURES = 12  # a propagation takes about a second


def make_shard(folder: Path, recipe: Recipe, split: str, ranges: Ranges) -> Shard:
    """The Dask task."""
    from osnrbench.data.generation.simulate import packing_step, simulate

    if "gsnr_db" in layout(recipe):
        import torch  # noqa: F401  Loaded first, so that the thread limit covers it.

    captures = from_ranges(ranges)
    with threadpool_limits(1):
        rows = simulate(recipe, split, captures)
    return shards.write(folder, recipe, split, captures, rows, packing_step(recipe))


def _captures_per_shard(recipe: Recipe) -> int:
    most = NONLINEAR_SHARD_CAPTURES if "gsnr_db" in layout(recipe) else SHARD_CAPTURES
    return max(1, min(most, SHARD_BYTES // (example_bytes(recipe) * recipe.rows_per_capture)))


def _lacking(
    folder: Path, manifest: Manifest, wanted: Mapping[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], list[Shard]]:
    """The wanted captures that no intact shard holds, and the damaged shards, whose captures are among them."""
    missing, broken = {}, []
    for split, numbers in wanted.items():
        needed = np.zeros(manifest.recipe.captures(split), bool)
        needed[numbers] = True
        bad = shards.damaged(folder, [s for s in manifest.of(split) if needed[from_ranges(s.captures)].any()])
        needed[manifest.stored(split)] = False
        needed[from_ranges([pair for shard in bad for pair in shard.captures])] = True
        broken += bad
        if needed.any():
            missing[split] = np.flatnonzero(needed)
    return missing, broken


def fill(
    folder: Path,
    recipe: Recipe,
    wanted: Mapping[str, np.ndarray],
    processes: int | None = None,
    scheduler: str | None = None,
) -> Manifest:
    """Make `folder` hold the wanted captures of each split, intact. A complete folder is only read."""
    if processes is not None and (processes < 1 or scheduler):
        raise OsnrbenchError("give either a number of workers, at least 1, or a scheduler")
    folder = folder.absolute()
    found = existing(folder, recipe)
    if found and not _lacking(folder, found, wanted)[0]:
        return found
    capture_bytes = example_bytes(recipe) * recipe.rows_per_capture
    if not found:
        check_space(folder, capture_bytes * sum(map(len, wanted.values())))

    with owning(folder, Manifest.new(recipe)) as manifest:
        missing, broken = _lacking(folder, manifest, wanted)
        if not missing:
            return manifest
        if manifest.generator != GENERATOR:
            raise OsnrbenchError(f"{folder} was simulated with other physics and cannot be extended; use a new folder")
        captures = sum(map(len, missing.values()))
        check_space(folder, captures * capture_bytes)
        for shard in broken:
            say(f"{shard.path(folder)} is missing or damaged, and will be generated again")
            manifest.shards.remove(shard)
        for split, numbers in wanted.items():
            manifest.requested[split] = to_ranges(np.union1d(from_ranges(manifest.requested.get(split, [])), numbers))
        manifest.write(folder)
        say(
            f"generating {', '.join(missing)} of {identity(recipe)}: {captures * recipe.rows_per_capture:,} examples, "
            f"about {human_size(captures * capture_bytes)}, in {folder}"
        )
        jobs = [
            (folder, recipe, split, to_ranges(part))
            for split, numbers in missing.items()
            for part in np.array_split(numbers, math.ceil(len(numbers) / _captures_per_shard(recipe)))
        ]
        saved = time.monotonic()
        with bar(captures * recipe.rows_per_capture, recipe.name, " examples") as progress:

            def record(shard: Shard) -> None:
                nonlocal saved
                manifest.shards.append(shard)
                progress.update(shard.count * recipe.rows_per_capture)
                if time.monotonic() - saved > len(manifest.shards) / 2000:  # a bounded share of the time
                    manifest.write(folder)
                    saved = time.monotonic()

            try:
                if scheduler:
                    workers.run_on_cluster(make_shard, jobs, scheduler, folder, record)
                else:
                    workers.run_locally(make_shard, jobs, processes or workers.core_count(), record)
            except OSError as failure:
                raise OsnrbenchError(
                    f"cannot write to {folder}: {failure.strerror or failure}; finished shards are kept for a rerun"
                ) from None
    return manifest
