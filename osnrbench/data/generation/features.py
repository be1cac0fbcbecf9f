"""Costly features, made by the generator's workers and kept beside the shards.

A file's name holds a hash of the shard's content, the feature, the number of symbols and the source code that
computes features. So no file can be stale: after any change it is simply not asked for again.
"""

import contextlib
import hashlib
import zipfile
from functools import cache
from pathlib import Path

import numpy as np

import osnrbench
from osnrbench.data.generation import workers
from osnrbench.data.inputs import Input
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.manifest import Manifest, Shard
from osnrbench.files.atomic import replacing
from osnrbench.memory import keep_freed_memory
from osnrbench.progress import bar

FOLDER = ".features"
CODE_PACKAGES = ("features", "dsp", "optics", "signals")  # all that a feature can import
LEAST_SHARE = 0.25  # of a shard's rows; for a smaller selection, computing the whole shard would be a waste
FEWEST_FOR_WORKERS = 300  # examples; fewer are done before new processes would have started
Made = tuple[np.ndarray, np.ndarray]  # the values and the FLOPs of each row


@cache
def _code_digest() -> str:
    package = Path(osnrbench.__file__).parent
    digest = hashlib.sha256(osnrbench.__version__.encode())
    for name in CODE_PACKAGES:
        for path in sorted((package / name).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _path(folder: Path, shard: Shard, name: str, symbols: int | None) -> Path:
    key = hashlib.sha256(f"{shard.sha256}/{_code_digest()}".encode()).hexdigest()[:32]
    return folder / FOLDER / f"{Path(shard.file).stem}.{name}.{symbols or 'all'}.{key}.npz"


def _read(path: Path) -> Made | None:
    """None for a file that is absent or damaged; the archive's own checksums reveal damage."""
    try:
        with np.load(path, allow_pickle=False) as file:
            return file["values"], file["flops"]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None


def _write(path: Path, made: Made) -> None:
    """Keep a shard's feature in place of any that other code made. A read-only dataset just keeps none."""
    with contextlib.suppress(OSError):
        same_feature = path.name.rsplit(".", 2)[0]
        for outdated in path.parent.glob(f"{same_feature}.*.npz"):
            outdated.unlink(missing_ok=True)
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez(file, values=made[0], flops=made[1])


def make_feature(
    folder: Path, manifest: Manifest, shard: Shard, name: str, symbols: int | None, rows: np.ndarray
) -> tuple[str, Made]:
    """The Dask task: a feature of some rows of one shard."""
    keep_freed_memory()
    with workers.one_thread():
        return shard.file, Input(Examples.of_shard(folder, manifest, shard), name, symbols).compute(rows)


def kept(
    examples: Examples, name: str, symbols: int | None, processes: int | None = None, scheduler: str | None = None
) -> Made:
    """A built-in feature of all the examples, read where it is kept and made where it is not."""
    folder = examples.folder
    shards = {shard.file: shard for shard in examples.shards}
    places = examples.rows_by_shard()
    found: dict[str, Made] = {}  # of the selected rows of each shard
    jobs = []
    for file, (_, rows) in places.items():
        shard = shards[file]
        shard_rows = shard.count * examples.recipe.rows_per_capture
        if stored := _read(_path(folder, shard, name, symbols)):
            found[file] = stored[0][rows], stored[1][rows]
        else:
            wanted = np.arange(shard_rows) if len(rows) >= LEAST_SHARE * shard_rows else rows
            jobs.append((folder, examples.manifest.only(shard), shard, name, symbols, wanted))

    total = sum(len(job[-1]) for job in jobs)
    with bar(total, name, " examples", leave=False) as progress:

        def record(result: tuple[str, Made]) -> None:
            file, (values, flops) = result
            progress.update(len(flops))
            if len(flops) == shards[file].count * examples.recipe.rows_per_capture:
                _write(_path(folder, shards[file], name, symbols), (values, flops))
                rows = places[file][1]
                found[file] = values[rows], flops[rows]
            else:
                found[file] = values, flops

        if total < FEWEST_FOR_WORKERS and not scheduler:
            processes = 1
        workers.run(make_feature, jobs, record, folder, processes, scheduler)

    back = np.concatenate([selected for selected, _ in places.values()]).argsort()
    values = np.concatenate([found[file][0] for file in places])
    flops = np.concatenate([found[file][1] for file in places])
    return values[back], flops[back]
