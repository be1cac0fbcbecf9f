"""Examples as an xarray Dataset whose large variables are Dask arrays."""

import math
import uuid
from collections.abc import Sequence
from typing import Any

import dask.array
import numpy as np
import xarray

from osnrbench.data import catalogue
from osnrbench.data.inputs import Input, InputLike, name_of, resolve, symbol_count
from osnrbench.data.storage.examples import Examples
from osnrbench.data.variables import Variable

CHUNK_BYTES = 16 << 20  # of the signals that one Dask chunk reads, whatever it makes of them


class _Rows:
    """What Dask slices: it reads only the rows asked for."""

    dtype = np.dtype(np.float32)

    def __init__(self, reader: Input, shape: tuple[int, ...]) -> None:
        self.reader = reader
        self.shape = shape
        self.ndim = len(shape)

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) else (key,)
        picked = range(self.shape[0])[first]
        rows = np.atleast_1d(np.array(picked, int))
        values = self.reader(rows) if len(rows) else np.empty((0, *self.shape[1:]), np.float32)
        return values[(0 if isinstance(picked, int) else slice(None), *rest)]


def _variable_of(reader: Input) -> Variable:
    """The description of what a reader gives, with the shape that it really has."""
    shape = reader(np.arange(1)).shape[1:]
    stored = reader.examples.variables.get(reader.name)
    if stored:
        axes = tuple(zip(stored.dimensions[1:], shape, strict=True))
        return Variable(stored.meaning, "f4", stored.units, axes)
    numbered = tuple((f"{reader.name}_axis{axis}", size) for axis, size in enumerate(shape))
    if reader.feature is None:
        return Variable("link setting", "f4")
    return Variable(reader.feature.meaning, "f4", axes=reader.feature.axes or numbered)


def _dask_array(reader: Input, shape: tuple[int, ...]) -> Any:
    examples = reader.examples
    signal_values = math.prod(examples.variables[examples.recipe.kind.signal].shape)
    rows_per_chunk = max(1, CHUNK_BYTES // (4 * max(signal_values, math.prod(shape))))
    rows = _Rows(reader, (len(examples), *shape))
    return dask.array.from_array(
        rows,
        chunks=(rows_per_chunk, *shape),
        name=f"{reader.name}-{uuid.uuid4().hex}",
        fancy=False,
        meta=np.empty((0,) * rows.ndim, np.float32),
    )


def _attributes(variable: Variable) -> dict[str, str]:
    return {"long_name": variable.meaning} | ({"units": variable.units} if variable.units else {})


def lazy_dataset(examples: Examples, features: InputLike | Sequence[InputLike], symbols: int | None) -> xarray.Dataset:
    """Every stored variable and the given features. With `symbols`, all arrays are of that many symbols."""
    recipe = examples.recipe
    symbol_count(recipe, symbols)
    variables = {
        name: xarray.Variable(variable.dimensions, examples.labels[name], _attributes(variable))
        for name, variable in examples.variables.items()
        if not variable.axes
    }
    coordinates = recipe.coordinates()

    arrays = [name for name, variable in examples.variables.items() if variable.axes]
    inputs = {name_of(input): input for input in (*arrays, *resolve(features)) if name_of(input) not in variables}
    for name, input in inputs.items():
        reader = Input.of_variable(examples, name, symbols) if name in arrays else Input(examples, input, symbols)
        reader.prepare()
        variable = _variable_of(reader)
        variables[name] = xarray.Variable(
            variable.dimensions, _dask_array(reader, variable.shape), _attributes(variable)
        )
        coordinates |= reader.feature.coordinates if reader.feature else {}

    identity = catalogue.identity(recipe)
    attributes = identity.model_dump() | {
        "official": int(identity.official),  # netCDF has no booleans
        "split": ",".join(examples.splits),
        "folder": str(examples.folder),
    }
    dataset = xarray.Dataset(variables, attrs=attributes | ({"symbols": symbols} if symbols else {}))
    labelled = {axis: (axis, values, {"units": units}) for axis, (values, units) in coordinates.items()}
    return dataset.assign_coords(labelled)
