"""The contents of an HDF5 file, such as MATLAB's v7.3 or an oscilloscope writes."""

from typing import Any

import numpy as np

from osnrbench.errors import OsnrbenchError
from osnrbench.files.budget import Budget

NODE_BYTES = 256  # charged for every dataset, so that millions of empty ones also reach the limit


def _is_complex_pair(dtype: np.dtype) -> bool:
    """Whether records are (real, imag) or (r, i)."""
    return dtype.names is not None and len(dtype.names) == 2 and dtype.names[0].lower().startswith("r")


def _joined(array: np.ndarray) -> np.ndarray:
    if not _is_complex_pair(array.dtype):
        return array
    real, imaginary = array.dtype.names or ()
    return array[real] + 1j * array[imaginary]


class OnDisk:
    """A numeric dataset that is read as it is sliced, with an integer or a slice for every axis."""

    def __init__(self, dataset: Any, transposed: bool) -> None:
        self._dataset = dataset
        self._transposed = transposed
        self.shape: tuple[int, ...] = dataset.shape[::-1] if transposed else dataset.shape
        self.dtype = np.dtype(complex) if _is_complex_pair(dataset.dtype) else dataset.dtype

    def __getitem__(self, index: tuple[int | slice, ...]) -> np.ndarray:
        try:
            part = self._dataset[index[::-1]].T if self._transposed else self._dataset[index]
        except OSError as failure:
            raise OsnrbenchError(f"cannot read the variable {self._dataset.name}: {failure}") from None
        return _joined(part)


def contents(node: Any, budget: Budget) -> Any:
    """A group as a dict, a MATLAB cell as a list, and a dataset as an array. Links to other files are not followed."""
    import h5py

    if isinstance(node, h5py.Group):
        own = [key for key in node if isinstance(node.get(key, getlink=True), h5py.HardLink)]
        return {key: contents(node[key], budget) for key in own if not key.startswith("#")}  # as MATLAB's "#refs#"
    if not isinstance(node, h5py.Dataset) or node.shape is None:
        return {}
    if node.external or node.is_virtual:
        raise ValueError(f"{node.name} is stored in another file")

    matlab_class = node.attrs.get("MATLAB_class")
    transposed = matlab_class is not None  # MATLAB stores columns first
    numeric = (node.dtype.kind in "iufc" or _is_complex_pair(node.dtype)) and matlab_class != b"char"
    budget.spend(NODE_BYTES)
    if numeric and budget.leaves_on_disk(node.nbytes):
        return OnDisk(node, transposed)

    budget.spend(node.nbytes)
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr()[...], str)
    array = _joined(node[...].T if transposed else node[...])
    if h5py.check_ref_dtype(node.dtype):
        return [contents(node.file[reference], budget) for reference in array.ravel()]
    if matlab_class == b"char":
        rows = ["".join(map(chr, row)) for row in np.atleast_2d(array).tolist()]
        return rows[0] if len(rows) == 1 else rows
    return {field: array[field] for field in array.dtype.names} if array.dtype.names else array
