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

from osnrbench.data.plan import Table
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.layout import layout, signal_name
from osnrbench.data.storage.manifest import FORMAT_VERSION, Shard, shard_name, to_ranges
from osnrbench.errors import OsnrbenchError
from osnrbench.files.places import replacing


def write(folder: Path, recipe: Recipe, split: str, captures: np.ndarray, rows: Table, step: float) -> Shard:
    """Store simulated rows. Arrays are contiguous and uncompressed, so that any row is one read."""
    import h5netcdf

    # HDF5 writes to memory: it can crash on a full disk, where a plain write raises an error.
    buffer, variables = io.BytesIO(), layout(recipe)
    with h5netcdf.File(buffer, "w") as file:
        file.attrs.update(dataset=recipe.name, recipe_sha256=recipe.digest, split=split, format_version=FORMAT_VERSION)
        file.dimensions = {"example": len(rows["id"])} | {k: n for v in variables.values() for k, n in v.axes}
        for name, variable in variables.items():
            text = variable.dtype == "str"
            stored = file.create_variable(name, variable.dimensions, h5py.string_dtype() if text else variable.dtype)
            stored[...] = rows[name].astype(object) if text else rows[name]
            stored.attrs["long_name"] = variable.meaning
            if variable.units:
                stored.attrs["units"] = variable.units
            if name == signal_name(recipe):
                stored.attrs["scale_factor"] = np.float32(step)
    content = buffer.getbuffer()
    shard = Shard(
        split=split,
        file=shard_name(recipe, split, int(captures[0])),
        captures=to_ranges(captures),
        bytes=len(content),
        sha256=hashlib.sha256(content).hexdigest(),
    )
    with replacing(shard.path(folder)) as temporary:
        temporary.write_bytes(content)
    return shard


def sha256(path: Path) -> str:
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

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        return [shard for shard, ok in zip(shards, pool.map(intact, shards), strict=True) if not ok]


@dataclass(frozen=True)
class Contents:
    """A shard's per-example variables, and where its larger arrays begin in the file."""

    labels: Table
    offsets: dict[str, int]
    step: float


def contents(path: Path, recipe: Recipe, shard: Shard) -> Contents:
    labels, offsets, count = {}, {}, shard.count * recipe.rows_per_capture
    try:
        # Through a Python file, so that HDF5 takes no lock that could clash with the user's own handle.
        with path.open("rb") as raw, h5py.File(raw, "r") as file:
            for name, variable in layout(recipe).items():
                if not isinstance(file.get(name, getlink=True), h5py.HardLink):
                    raise ValueError(f"it has no variable {name}")
                stored = file[name]
                if stored.shape != (count, *variable.shape) or stored.id.get_offset() is None:
                    raise ValueError(f"{name} has the wrong shape or is not stored contiguously")
                if variable.dtype == "str":
                    labels[name] = stored[...].astype("S").astype("U")
                elif stored.dtype != np.dtype(f"<{variable.dtype}"):
                    raise ValueError(f"{name} has the wrong type")
                elif variable.axes:
                    offsets[name] = stored.id.get_offset()
                else:
                    labels[name] = stored[...]
            return Contents(labels, offsets, float(np.ravel(file[signal_name(recipe)].attrs["scale_factor"])[0]))
    except (OSError, KeyError, ValueError) as failure:
        raise OsnrbenchError(f"{path} is not a shard of {recipe.name}: {failure}") from None
