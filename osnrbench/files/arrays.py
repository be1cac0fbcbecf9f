"""Named arrays from users' .npy, .npz, .mat and HDF5 files. Nothing is unpickled, and sizes are checked first."""

import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.errors import OsnrbenchError

SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".nc")
Named = Iterator[tuple[str, np.ndarray]]


class _Budget:
    def __init__(self, limit_bytes: int) -> None:
        self.limit, self.left = limit_bytes, limit_bytes

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise ValueError(f"its arrays exceed the limit of {self.limit / 2**20:g} MiB")


def _npy(file: Any, budget: _Budget) -> np.ndarray:
    version = np.lib.format.read_magic(file)
    header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = header(file)
    if dtype.hasobject:
        raise ValueError("it holds Python objects, which are never unpickled; save numbers, or text by astype(str)")
    budget.spend(math.prod(shape) * dtype.itemsize)
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _flatten(name: str, value: Any) -> Named:
    """MATLAB structures as dotted names; cells of text as one array of text."""
    if isinstance(value, dict):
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


def _mat(path: Path, budget: _Budget) -> Named:
    from scipy import io

    content = path.read_bytes()
    place, order = 128, "<" if content[126:128] == b"IM" else ">"
    while content[126:128] in (b"IM", b"MI") and place + 8 <= len(content):
        kind, size = struct.unpack_from(f"{order}II", content, place)
        if kind == 15:  # compressed: the first tag inside gives the size that it inflates to
            inner = zlib.decompressobj().decompress(content[place + 8 : place + 1032], 8)
            budget.spend(struct.unpack(f"{order}II", inner.ljust(8, b"\0"))[1])
        place += 8 + size
    try:
        return _flatten("", io.loadmat(path, simplify_cells=True))
    except (io.matlab.MatReadError, TypeError, IndexError) as failure:
        raise ValueError(failure) from None


def _hdf5(path: Path, budget: _Budget) -> Named:
    import h5py

    def value(node: Any) -> Any:
        if isinstance(node, h5py.Group):
            links = [key for key in node if key[0] != "#" and isinstance(node.get(key, getlink=True), h5py.HardLink)]
            return {key: value(node[key]) for key in links}
        if not isinstance(node, h5py.Dataset) or node.shape is None:
            return {}
        if node.external or node.is_virtual:
            raise ValueError(f"{node.name} is stored in another file")
        budget.spend(node.nbytes + 256)
        matlab = node.attrs.get("MATLAB_class")
        if h5py.check_string_dtype(node.dtype):
            return np.array(node.asstr()[...], str)
        array = node[...] if matlab is None else node[...].T  # MATLAB stores columns first
        if h5py.check_ref_dtype(node.dtype):
            return [value(node.file[reference]) for reference in array.ravel()]
        if matlab == b"char":
            rows = ["".join(map(chr, row)) for row in np.atleast_2d(array).tolist()]
            return rows[0] if len(rows) == 1 else rows
        if array.dtype.names and len(array.dtype.names) == 2 and array.dtype.names[0].lower()[0] == "r":
            return array[array.dtype.names[0]] + 1j * array[array.dtype.names[1]]
        return {field: array[field] for field in array.dtype.names} if array.dtype.names else array

    with path.open("rb") as raw, h5py.File(raw, "r") as file:
        return _flatten("", value(file))


def read_arrays(path: Path, limit_bytes: int) -> dict[str, np.ndarray]:
    """Every numeric or text array in a file, by name."""
    budget, suffix = _Budget(limit_bytes), path.suffix.lower()
    try:
        if suffix == ".npy":
            with path.open("rb") as file:
                array = _npy(file, budget)
            return {field: array[field] for field in array.dtype.names} if array.dtype.names else {path.stem: array}
        if suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                return {name.removesuffix(".npy"): _npy(archive.open(name), budget) for name in archive.namelist()}
        import h5py

        return dict((_mat if suffix == ".mat" and not h5py.is_hdf5(path) else _hdf5)(path, budget))
    except (OSError, ValueError, EOFError, KeyError, RecursionError, zipfile.BadZipFile, zlib.error) as failure:
        raise OsnrbenchError(f"cannot read {path}: {failure}") from None
