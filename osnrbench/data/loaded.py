"""From the xarray Dataset that `load` gave, filtered or not, back to the stored rows that it stands for."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray

from osnrbench.data import plan
from osnrbench.data.inputs import Input
from osnrbench.data.source import Source
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.manifest import Manifest
from osnrbench.errors import OsnrbenchError

COMPARED_ROWS = 4  # of each array, against what is stored; labels are compared in full
HOW = "only its examples may be chosen, as by isel or where(drop=True); to change signals, give a function as an input"


def source_of(dataset: Any) -> Source:
    """The rows are found by their ids. Changed values would be ignored by that, so they are refused."""
    if not isinstance(dataset, xarray.Dataset):
        kind = type(dataset).__name__
        raise OsnrbenchError(f"a {kind} is not a dataset; give a name, a recipe file, a folder or what `load` gave")
    if "folder" not in dataset.attrs or "id" not in dataset.variables:
        raise OsnrbenchError("this xarray Dataset lacks the `id` variable or the attributes that `load` gave it")
    folder = Path(dataset.attrs["folder"])
    recipe = Manifest.read(folder).recipe

    given = np.atleast_1d(dataset["id"].values).astype(str)
    if not len(given):
        raise OsnrbenchError("the loaded dataset has no examples left")
    if len(np.unique(given)) < len(given):
        raise OsnrbenchError(f"the loaded dataset has blank or repeated rows; {HOW}")
    by_split = {}
    for split in recipe.split_names:
        own = given[np.isin(given, plan.table(recipe, split, names=["id"])["id"])]
        if len(own):
            by_split[split] = own
    if sum(map(len, by_split.values())) < len(given):
        raise OsnrbenchError(f"some loaded rows are blank or not of {folder}; {HOW}")

    symbols = dataset.sizes.get("symbol", dataset.attrs.get("symbols"))
    if symbols == recipe.kind.stored_symbols and "symbols" not in dataset.attrs:
        symbols = None
    source = Source(recipe, folder, loaded=by_split, symbols=symbols and int(symbols))
    _check_unchanged(dataset, source.examples(source.splits()), given)
    return source


def _check_unchanged(dataset: xarray.Dataset, stored: Examples, ids: np.ndarray) -> None:
    order = stored.labels["id"].argsort()
    rows = order[np.searchsorted(stored.labels["id"], ids, sorter=order)]
    sampled = np.unique(np.linspace(0, len(rows) - 1, COMPARED_ROWS).astype(int))
    for name, variable in stored.variables.items():
        if name not in dataset.variables:
            continue
        values = dataset[name] if "example" in dataset[name].dims else dataset[name].expand_dims("example")
        if not variable.axes:
            same = np.array_equal(values.values, stored.labels[name][rows])
        else:
            symbols = values.sizes.get("symbol", dataset.attrs.get("symbols"))
            reader = Input.of_variable(stored, name, symbols)
            same = np.array_equal(values.isel(example=sampled).values, reader(rows[sampled]))
        if not same:
            raise OsnrbenchError(f"{name} was changed after `load`; {HOW}")
