"""A selection of stored examples: labels in memory, signals and images read on demand."""

from __future__ import annotations

import copy
from pathlib import Path

import numpy as np

from osnrbench.data import plan
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage import shards
from osnrbench.data.storage.layout import layout, signal_name
from osnrbench.data.storage.manifest import Manifest, from_ranges
from osnrbench.errors import OsnrbenchError


class Examples:
    """Rows of a dataset folder. It keeps no file open, so it can be pickled, forked and shared by threads."""

    def __init__(self, folder: Path, manifest: Manifest, captures: dict[str, np.ndarray]) -> None:
        """Open the given capture numbers of each split, in the plan's order."""
        self.recipe: Recipe = manifest.recipe
        self.folder, self.splits, self.variables = folder, list(captures), layout(manifest.recipe)
        self._paths: list[str] = []
        self._offsets: list[dict[str, int]] = []
        pieces = []
        for split, numbers in captures.items():
            wanted = np.zeros(self.recipe.captures(split), bool)
            wanted[numbers] = True
            for shard in manifest.of(split):
                keep = np.repeat(wanted[from_ranges(shard.captures)], self.recipe.rows_per_capture)
                if keep.any():
                    found = shards.contents(shard.path(folder), self.recipe, shard)
                    places = {"shard": np.full(len(keep), len(self._paths)), "row": np.arange(len(keep))}
                    pieces.append(plan.take(found.labels | places, keep))
                    self._paths.append(str(shard.path(folder).absolute()))
                    self._offsets.append(found.offsets)
                    self._step = np.float32(found.step)
        rows = plan.concatenate(pieces)
        self.labels = plan.take(rows, np.argsort(rows["capture"], kind="stable"))
        self._shard, self._row = self.labels.pop("shard"), self.labels.pop("row")

    def __len__(self) -> int:
        return len(self._row)

    def subset(self, chosen: np.ndarray) -> Examples:
        out = copy.copy(self)
        out.labels, out._shard, out._row = plan.take(self.labels, chosen), self._shard[chosen], self._row[chosen]
        return out

    def read(self, name: str, rows: np.ndarray, length: int | None = None) -> np.ndarray:
        """A stored variable of the given rows; arrays come as float32, with packed signals unpacked.

        Of an array's first axis, only the first `length` values are read.
        """
        if name in self.labels:
            return self.labels[name][rows]
        variable = self.variables[name]
        raw = np.empty((len(rows), length or variable.shape[0], *variable.shape[1:]), f"<{variable.dtype}")
        if len(rows):
            self._read_into(raw, name, self._shard[rows], self._row[rows])
        return raw * self._step if name == signal_name(self.recipe) else raw

    def _read_into(self, out: np.ndarray, name: str, shard: np.ndarray, row: np.ndarray) -> None:
        size, memory = out[0].nbytes, out.data.cast("B")
        stride = size // out.shape[1] * self.variables[name].shape[0]
        # Runs of whole neighbouring rows are one read each, and each file is opened once.
        starts = np.flatnonzero(np.r_[True, (np.diff(shard) != 0) | (np.diff(row) != 1) | (size < stride)])
        runs: dict[int, list[tuple[int, int, int]]] = {}
        for index, *run in zip(
            shard[starts].tolist(), row[starts].tolist(), starts.tolist(), [*starts[1:].tolist(), len(out)], strict=True
        ):
            runs.setdefault(index, []).append((run[0], run[1], run[2]))
        for index, reads in runs.items():
            with open(self._paths[index], "rb", buffering=0) as file:
                for first, start, stop in reads:
                    file.seek(self._offsets[index][name] + first * stride)
                    if file.readinto(memory[start * size : stop * size]) != (stop - start) * size:
                        raise OsnrbenchError(f"{self._paths[index]} was cut short while in use")
