"""Datasets for PyTorch's DataLoader."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from osnrbench.api.datasets import Splits
from osnrbench.data.inputs import Input, InputLike, check_input, resolve, symbol_count
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import unknown
from osnrbench.evaluation.metrics import natural_order
from osnrbench.memory import keep_freed_memory
from osnrbench.signals.symbols import format_index

Item = dict[str, Any]  # tensors by name
MOST_HELD_BYTES = 128 << 20  # a stored array up to this size is read once, which halves the time of an epoch
READ_AT_ONCE = 16  # examples from disk; so few stay in the processor's cache until they are unpacked


def _column(reader: Input) -> Input | np.ndarray:
    """All of an input's values, if they are stored and small. Otherwise the reader, to be called for each batch."""
    examples = reader.examples
    stored = examples.variables.get(reader.name)
    if stored and reader.symbols == examples.recipe.kind.ranked_symbols:
        float32_bytes = 4 * math.prod(stored.shape) * len(examples)
        if float32_bytes <= MOST_HELD_BYTES:
            return reader(np.arange(len(examples)))
    reader.prepare()
    return reader


class TorchDataset(torch.utils.data.Dataset[Item]):
    """Examples as dictionaries of tensors: each input by name, `osnr_db`, `format` and any other targets.

    It keeps no file open, so it is safe with DataLoader workers. A subclass may override `__getitem__`.

    Args:
        dataset: An official name, a recipe file, a dataset folder, or what `load` gave, filtered or not.
        split: One split or several; None for all. By default it is `train`, or every row that `load` gave.
        inputs: Names such as "radon_32" or "hybrid_error_deg", your own functions of one example's complex
            signal, or `Feature`s. By default, the dataset's usual input.
        where: Only the rows with these values, such as `{"format": "16QAM", "osnr_db": "20..25"}`.
        set: Changes to the recipe, such as `{"seed": 7}`.
        symbols: How many symbols of each example the inputs are made from.
        targets: Any further variables to yield, such as "snr_db", "distance_km" or "link".

    Attributes:
        ids: The id of each example.
        classes: For `format` and any other target that is text, the names that its integers stand for.
            Formats are `FORMATS`, followed by any others that the dataset has. The target `id` stays text.

    Example:
        >>> import osnrbench
        >>> data = osnrbench.TorchDataset("sequences-guard", "val", targets="distance_km")
        >>> list(data[0])
        ['samples', 'osnr_db', 'format', 'distance_km']
    """

    def __init__(
        self,
        dataset: Dataset,
        split: Splits = "",
        inputs: InputLike | Sequence[InputLike] | None = None,
        where: Where | None = None,
        set: Mapping[str, Any] | None = None,
        symbols: int | None = None,
        targets: str | Sequence[str] = (),
    ) -> None:
        keep_freed_memory()
        source = Source.of(dataset, set)
        recipe = source.recipe
        if split == "" and source.loaded is None:
            split = "train"
        symbols = symbol_count(recipe, source.symbols if symbols is None else symbols)
        reads = resolve(inputs or recipe.kind.default_input)
        for input in reads:
            check_input(recipe, input)
        names = ["osnr_db", "format", *([targets] if isinstance(targets, str) else targets)]
        for name in names:
            if name not in recipe.variables:
                raise unknown("target", name, recipe.variables)

        examples = source.examples(source.splits(split), where)
        self.ids = examples.labels["id"]
        self.classes = {"format": recipe.classes, "link": tuple(natural_order(recipe.links))}
        readers = [Input(examples, input, symbols) for input in reads]
        readers += [Input.of_variable(examples, name, symbols) for name in names if name not in examples.labels]
        self._columns = {reader.name: _column(reader) for reader in readers}
        for name in names:
            if name not in self._columns:
                self._columns[name] = self._target(name, examples.labels[name])

    def _target(self, name: str, column: np.ndarray) -> np.ndarray:
        """A label in a type that a loss takes: float32, or int64 for whole numbers and classes."""
        if column.dtype.kind == "f":
            return column.astype(np.float32)
        if column.dtype.kind != "U" or name == "id":
            return column
        distinct, index = np.unique(column, return_inverse=True)
        classes = self.classes.setdefault(name, tuple(natural_order(distinct.tolist())))
        return format_index(distinct, classes)[index]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> Item:
        return self._read([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Item]:
        """What a DataLoader calls. The examples are read together, unless a subclass makes each in its own way."""
        if type(self).__getitem__ is not TorchDataset.__getitem__:
            return [self[index] for index in indices]
        if not any(map(callable, self._columns.values())):
            return self._read(indices)
        parts = (indices[start : start + READ_AT_ONCE] for start in range(0, len(indices), READ_AT_ONCE))
        return [item for part in parts for item in self._read(part)]

    def _read(self, indices: Sequence[int]) -> list[Item]:
        rows = np.asarray(indices)
        arrays = {name: column(rows) if callable(column) else column[rows] for name, column in self._columns.items()}
        columns = [
            array.tolist() if name == "id" else torch.from_numpy(array).unbind() for name, array in arrays.items()
        ]
        return [dict(zip(arrays, values, strict=True)) for values in zip(*columns, strict=True)]
