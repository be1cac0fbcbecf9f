"""Named arrays from users' .npy, .npz, .mat and HDF5 files. Nothing is unpickled, and sizes are checked first."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from osnrbench.errors import OsnrbenchError
from osnrbench.files import hdf5
from osnrbench.files.budget import Budget

SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".nc")
Array = np.ndarray | hdf5.OnDisk
Named = Iterator[tuple[str, Array]]

ZIP_HEADER = struct.Struct("<26xHH")  # before each member: it ends with the lengths of its name and its extras
MAT_HEADER_BYTES = 128  # it ends with a mark of the byte order
MAT_COMPRESSED = 15  # the type of an element that holds another, deflated


def _npy(file: IO[bytes], budget: Budget, stored_at: tuple[Path, int] | None) -> np.ndarray:
    """An array in NumPy's format. If it is `stored_at` an offset in a file, it may be mapped from there."""
    version = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, fortran_order, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError("it holds Python objects, which are never unpickled; save numbers, or text by astype(str)")
    size = math.prod(shape) * dtype.itemsize
    if stored_at and budget.leaves_on_disk(size):
        path, offset = stored_at
        start = offset + file.tell()
        if start + size > path.stat().st_size:
            raise ValueError(f"the file is cut short: its header promises an array of shape {shape}")
        return np.memmap(path, dtype, "r", start, shape, "F" if fortran_order else "C")
    budget.spend(size)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _npz(file: IO[bytes], path: Path, budget: Budget) -> Named:
    archive = zipfile.ZipFile(file)
    for member in archive.infolist():
        stored_at = None
        if member.compress_type == zipfile.ZIP_STORED:
            file.seek(member.header_offset)
            lengths = ZIP_HEADER.unpack(file.read(ZIP_HEADER.size))
            stored_at = (path, file.tell() + sum(lengths))
        yield member.filename.removesuffix(".npy"), _npy(archive.open(member), budget, stored_at)


def _flatten(name: str, value: Any) -> Named:
    """MATLAB structures as dotted names; cells of text as one array of text."""
    if isinstance(value, hdf5.OnDisk):
        yield name, value
    elif isinstance(value, dict):
        for key, inner in value.items():
            if not key.startswith("__"):
                yield from _flatten(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        cells = list(value if isinstance(value, list) else value.ravel())
        if all(isinstance(cell, str) for cell in cells):
            yield name, np.array(cells, str)
        else:
            for index, cell in enumerate(cells, 1):
                yield from _flatten(f"{name}{{{index}}}", cell)
    elif np.asarray(value).dtype.kind in "iufcU":
        yield name, np.asarray(value)


def _charge_mat_elements(file: IO[bytes], budget: Budget) -> None:
    """Spend the size of each variable of a version 5 file, as its tags state it, before any is loaded."""
    order = {b"IM": "<", b"MI": ">"}.get(file.read(MAT_HEADER_BYTES)[-2:])
    if order is None:  # version 4, which is never compressed
        budget.spend(file.seek(0, 2))
        return
    tag = struct.Struct(f"{order}II")
    while len(head := file.read(tag.size)) == tag.size:
        kind, size = tag.unpack(head)
        end = file.tell() + size
        if kind == MAT_COMPRESSED:  # the first tag inside gives the size that it inflates to
            inner = zlib.decompressobj().decompress(file.read(1024), tag.size)
            _, size = tag.unpack(inner.ljust(tag.size, b"\0"))
        budget.spend(size)
        file.seek(end)


def _mat(file: IO[bytes], budget: Budget) -> Named:
    from scipy import io

    _charge_mat_elements(file, budget)
    file.seek(0)
    try:
        return _flatten("", io.loadmat(file, simplify_cells=True))
    except (io.matlab.MatReadError, TypeError, IndexError, NotImplementedError) as failure:
        raise ValueError(failure) from None


def _variables(path: Path, budget: Budget, stack: ExitStack) -> dict[str, Array]:
    suffix = path.suffix.lower()
    file = stack.enter_context(path.open("rb"))
    if suffix == ".npy":
        array = _npy(file, budget, (path, 0))
        return {field: array[field] for field in array.dtype.names} if array.dtype.names else {path.stem: array}
    if suffix == ".npz":
        return dict(_npz(file, path, budget))
    import h5py

    if suffix == ".mat" and not h5py.is_hdf5(path):
        return dict(_mat(file, budget))
    root = stack.enter_context(h5py.File(file, "r"))
    return dict(_flatten("", hdf5.contents(root, budget)))


@contextmanager
def open_arrays(path: Path, limit_bytes: int, in_parts: bool = True) -> Iterator[dict[str, Array]]:
    """Every numeric or text array in a file, by name.

    Args:
        path: A file with one of SUFFIXES.
        limit_bytes: The most that may be loaded whole.
        in_parts: Whether large arrays stay on disk until they are sliced, which must be within the block.
            Those in a compressed .npz file, or a .mat file before v7.3, cannot.
    """
    failures = (OSError, ValueError, EOFError, KeyError, RecursionError, struct.error, zipfile.BadZipFile, zlib.error)
    with ExitStack() as stack:
        try:
            variables = _variables(path, Budget(limit_bytes, in_parts), stack)
        except failures as failure:
            raise OsnrbenchError(f"cannot read {path}: {failure}") from None
        yield variables


def read_arrays(path: Path, limit_bytes: int) -> dict[str, np.ndarray]:
    """Every numeric or text array in a file, by name, in memory."""
    with open_arrays(path, limit_bytes, in_parts=False) as variables:
        return {name: np.asarray(array) for name, array in variables.items()}
