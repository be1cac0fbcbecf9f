"""Examples as an xarray Dataset whose large variables are Dask arrays."""

import math
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask.array
import numpy as np
import xarray

from osnrbench.data import catalogue
from osnrbench.data.inputs import Input, symbol_count
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.layout import Variable, image_variable
from osnrbench.features.named import sized

CHUNK_BYTES = 16 << 20


class _Rows:
    """What Dask slices: it reads only the rows asked for."""

    dtype = np.dtype(np.float32)

    def __init__(self, read: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...]) -> None:
        self.read, self.shape, self.ndim = read, shape, len(shape)

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) else (key,)
        picked = range(self.shape[0])[first]
        rows = np.atleast_1d(np.array(picked, int))
        values = self.read(rows) if len(rows) else np.empty((0, *self.shape[1:]), np.float32)
        return values[(0 if isinstance(picked, int) else slice(None), *rest)]


def _computed(name: str, reader: Input) -> Variable:
    kind, size = sized(name) or (name, 0)
    if kind in ("density", "radon"):
        return image_variable(kind, size)
    shape = reader(np.arange(1)).shape[1:]
    return Variable(
        "computed from the stored signal", "f4", axes=tuple((f"{name}_axis{i}", n) for i, n in enumerate(shape))
    )


def lazy_dataset(examples: Examples, features: Sequence[str], symbols: int | None) -> xarray.Dataset:
    recipe, out = examples.recipe, {}
    symbol_count(recipe, symbols)
    for name in dict.fromkeys([*examples.variables, *features]):
        variable = examples.variables.get(name)
        if variable and not variable.axes:
            values: Any = examples.labels[name]
        else:
            whole = name == "symbols" and symbols is None and recipe.constellations
            reader = Input(
                examples, name, recipe.constellations.symbols if whole and recipe.constellations else symbols
            )
            variable = variable or _computed(name, reader)
            shape = (symbols, 2) if name == "symbols" and symbols else variable.shape
            chunks = (
                max(1, min(CHUNK_BYTES // (4 * math.prod(shape)), 256 if recipe.constellations else 32_768)),
                *shape,
            )
            rows = _Rows(reader, (len(examples), *shape))
            meta = np.empty((0,) * rows.ndim, np.float32)
            values = dask.array.from_array(rows, chunks, name=f"{name}-{uuid.uuid4().hex}", fancy=False, meta=meta)
        attributes = {"long_name": variable.meaning} | ({"units": variable.units} if variable.units else {})
        out[name] = xarray.Variable(variable.dimensions, values, attributes)
    identity = catalogue.identity(recipe).model_dump()
    dataset = xarray.Dataset(
        out, attrs=identity | {"official": int(identity["official"]), "split": ",".join(examples.splits)}
    )
    if recipe.sequences and "tuning" in dataset.dims:
        dataset = dataset.assign_coords(tuning=("tuning", list(recipe.sequences.offset_ghz), {"units": "GHz"}))
    return dataset
