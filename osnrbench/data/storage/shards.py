"""One netCDF-4 file of examples: writing it, checking it and finding its arrays."""

import hashlib
import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import h5py
import numpy as np

from osnrbench.data.plan import Table, concatenate, take
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.manifest import FORMAT_VERSION, Shard, from_ranges, shard_name, to_ranges
from osnrbench.data.variables import Variable
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing, temporary_name

SHARD_BYTES = 25_000_000  # small enough to build in memory, and to lose without regret
HASHING_THREADS = 8


def captures_that_fit(recipe: Recipe) -> int:
    """How many captures make a shard of the usual size."""
    return max(1, SHARD_BYTES // (recipe.example_bytes * recipe.rows_per_capture))


@dataclass(frozen=True)
class Draft:
    """A shard under a temporary name of its own.

    A task that a cluster runs twice leaves two drafts, of which one is kept. So a recorded shard is never written
    again, by a machine that might round differently.
    """

    shard: Shard
    file: str

    def keep(self, folder: Path) -> Shard:
        """Give the file its real name."""
        (folder / self.shard.split / self.file).replace(self.shard.path(folder))
        return self.shard


def _netcdf(recipe: Recipe, split: str, rows: Table, step: float) -> memoryview:
    """Arrays are contiguous and uncompressed, so that any row is one read."""
    import h5netcdf

    # HDF5 writes to memory: it can crash on a full disk, where a plain write raises an error.
    buffer = io.BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        file.attrs.update(dataset=recipe.name, recipe_sha256=recipe.digest, split=split, format_version=FORMAT_VERSION)
        axes = {axis: size for variable in recipe.variables.values() for axis, size in variable.axes}
        file.dimensions = {"example": len(rows["id"])} | axes
        for name, variable in recipe.variables.items():
            is_text = variable.dtype == "str"
            stored = file.create_variable(name, variable.dimensions, h5py.string_dtype() if is_text else variable.dtype)
            stored[...] = rows[name].astype(object) if is_text else rows[name]
            stored.attrs["long_name"] = variable.meaning
            if variable.units:
                stored.attrs["units"] = variable.units
            if variable.is_packed:
                stored.attrs["scale_factor"] = np.float32(step)
        for axis, (values, units) in recipe.coordinates().items():
            file.create_variable(axis, (axis,), "f8", data=values).attrs["units"] = units
    return buffer.getbuffer()


def _build(recipe: Recipe, split: str, captures: np.ndarray, rows: Table, step: float) -> tuple[Shard, memoryview]:
    """A shard's record and its file's content."""
    content = _netcdf(recipe, split, rows, step)
    shard = Shard(
        split=split,
        file=shard_name(recipe, split, int(captures[0])),
        captures=to_ranges(captures),
        bytes=len(content),
        sha256=hashlib.sha256(content).hexdigest(),
    )
    return shard, content


def save(path: Path, content: memoryview) -> None:
    """Write a shard's file whole or not at all."""
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def draft(folder: Path, recipe: Recipe, split: str, captures: np.ndarray, rows: Table) -> Draft:
    """Store every variable of the given captures, with the signal in counts of the kind's step."""
    shard, content = _build(recipe, split, captures, rows, recipe.kind.step(recipe))
    path = temporary_name(folder / split / shard.file)
    save(path, content)
    return Draft(shard, path.name)


def recut(folder: Path, recipe: Recipe, parts: list[Shard], captures: np.ndarray) -> tuple[Shard, memoryview]:
    """A new shard of the given rising captures, which `parts` of one split hold. Values are copied as they are."""
    count = len(captures) * recipe.rows_per_capture
    arrays = {name: variable for name, variable in recipe.variables.items() if variable.axes}
    rows = {name: np.empty((count, *variable.shape), variable.dtype) for name, variable in arrays.items()}
    labels = []
    places = []
    for part in parts:
        found = contents(part.path(folder), recipe, part)
        held = from_ranges(part.captures)
        keep = np.repeat(np.isin(held, captures), recipe.rows_per_capture)
        first_rows = np.searchsorted(captures, held) * recipe.rows_per_capture
        place = (first_rows[:, None] + np.arange(recipe.rows_per_capture)).ravel()[keep]
        for name, variable in arrays.items():
            shape = (len(keep), *variable.shape)
            rows[name][place] = np.memmap(part.path(folder), f"<{variable.dtype}", "r", found.offsets[name], shape)[
                keep
            ]
        labels.append(take(found.labels, keep))
        places.append(place)
    rows |= take(concatenate(labels), np.concatenate(places).argsort())
    return _build(recipe, parts[0].split, captures, rows, found.step)


def sha256(path: Path) -> str:
    """A file's checksum, which is computed once in a process unless the file changes."""
    status = path.stat()
    return _sha256(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _sha256(path: Path, *_unchanged: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged(folder: Path, shards: list[Shard]) -> list[Shard]:
    """The shards that are missing or differ from their recorded checksum."""

    def intact(shard: Shard) -> bool:
        path = shard.path(folder)
        return path.is_file() and path.stat().st_size == shard.bytes and sha256(path) == shard.sha256

    with ThreadPoolExecutor(min(HASHING_THREADS, os.cpu_count() or 1)) as pool:
        return [shard for shard, ok in zip(shards, pool.map(intact, shards), strict=True) if not ok]


@dataclass(frozen=True)
class Contents:
    """A shard's per-example variables, where its arrays begin in the file, and the value of one packed count."""

    labels: Table
    offsets: dict[str, int]
    step: float


def _checked(file: h5py.File, name: str, variable: Variable, count: int) -> h5py.Dataset:
    """A variable of a shard, if it is what the recipe says and lies in this very file."""
    if not isinstance(file.get(name, getlink=True), h5py.HardLink):
        raise ValueError(f"it has no variable {name}")
    stored = file[name]
    if stored.shape != (count, *variable.shape) or stored.id.get_offset() is None:
        raise ValueError(f"{name} has the wrong shape or is not stored contiguously")
    if variable.dtype != "str" and stored.dtype != np.dtype(f"<{variable.dtype}"):
        raise ValueError(f"{name} has the wrong type")
    return stored


def contents(path: Path, recipe: Recipe, shard: Shard) -> Contents:
    """Read a shard's labels, and find its arrays."""
    labels = {}
    offsets = {}
    try:
        # Through a Python file, so that HDF5 takes no lock that could clash with the user's own handle.
        with path.open("rb") as raw, h5py.File(raw, "r") as file:
            for name, variable in recipe.variables.items():
                stored = _checked(file, name, variable, shard.count * recipe.rows_per_capture)
                if variable.axes:
                    offsets[name] = stored.id.get_offset()
                elif variable.dtype == "str":
                    labels[name] = np.array(stored.asstr()[...].tolist(), str)
                else:
                    labels[name] = stored[...]
            step = float(np.ravel(file[recipe.kind.signal].attrs["scale_factor"])[0])
    except (OSError, KeyError, TypeError, ValueError) as failure:
        raise OsnrbenchError(f"{path} is not a shard of {recipe.name}: {failure}") from None
    return Contents(labels, offsets, step)
