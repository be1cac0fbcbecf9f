"""Datasets for PyTorch's DataLoader."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset as Base
from torch.utils.data._utils.collate import default_collate_fn_map

from osnrbench.api.datasets import Splits
from osnrbench.data.inputs import Input, check_input
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset, Source
from osnrbench.signals.symbols import format_index

Item = dict[str, torch.Tensor]


class _Row(dict):
    """One example of a `_Batch`. Its type tells the default collate function that the batch is ready."""


class _Batch(Sequence):
    def __init__(self, tensors: Item) -> None:
        self.tensors = tensors

    def __len__(self) -> int:
        return len(self.tensors["osnr_db"])

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return _Batch({name: tensor[row] for name, tensor in self.tensors.items()})
        return _Row({name: tensor[row] for name, tensor in self.tensors.items()})


def _collate(rows: Sequence[Item], **_: Any) -> Item:
    return rows.tensors if isinstance(rows, _Batch) else torch.utils.data.default_collate([dict(row) for row in rows])


default_collate_fn_map[_Row] = _collate


class TorchDataset(Base):
    """Examples as dictionaries of tensors: each input by name, `osnr_db`, and `format` as an index into FORMATS.

    It keeps no file open, so it is safe with DataLoader workers. `ids[i]` is the id of example i.
    """

    def __init__(
        self,
        dataset: Dataset,
        split: Splits = "train",
        inputs: str | Sequence[str] | None = None,
        where: Where | None = None,
        set: Mapping[str, Any] | None = None,
        symbols: int | None = None,
    ) -> None:
        source = Source.of(dataset, set)
        inputs = inputs or source.recipe.kind.default_input
        names = [inputs] if isinstance(inputs, str) else inputs
        for name in names:
            check_input(source.recipe, name)
        examples = source.examples(source.splits(split), where)
        self.ids = examples.labels["id"]
        self._readers = [Input(examples, name, symbols) for name in names]
        self._labels = {
            "osnr_db": examples.labels["osnr_db"].astype(np.float32),
            "format": format_index(examples.labels["format"]),
        }

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> Item:
        return dict(self.__getitems__([index])[0])

    def __getitems__(self, indices: Sequence[int]) -> Sequence[Item]:
        rows = np.asarray(indices)
        arrays = {reader.name: reader(rows) for reader in self._readers}
        arrays |= {name: column[rows] for name, column in self._labels.items()}
        return _Batch({name: torch.from_numpy(array) for name, array in arrays.items()})
