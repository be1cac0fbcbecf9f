"""A selection of stored examples: labels in memory, signals and images read on demand."""

from __future__ import annotations

import copy
from collections import defaultdict
from pathlib import Path

import numpy as np

from osnrbench.data import plan
from osnrbench.data.storage import shards
from osnrbench.data.storage.manifest import Manifest, Shard, from_ranges
from osnrbench.errors import OsnrbenchError


class Examples:
    """Rows of a dataset folder. It keeps no file open, so it can be pickled, forked and shared by threads."""

    def __init__(self, folder: Path, manifest: Manifest, captures: dict[str, np.ndarray]) -> None:
        """Open the given capture numbers of each split, in the plan's order."""
        self.folder = folder
        self.manifest = manifest
        self.recipe = manifest.recipe
        self.variables = manifest.recipe.variables
        self.splits = list(captures)
        self.shards: list[Shard] = []
        self._paths: list[str] = []
        self._offsets: list[dict[str, int]] = []  # of each shard: where its arrays begin in the file

        pieces = []
        for split, numbers in captures.items():
            wanted = np.zeros(self.recipe.captures(split), bool)
            wanted[numbers] = True
            for shard in manifest.of(split):
                keep = np.repeat(wanted[from_ranges(shard.captures)], self.recipe.rows_per_capture)
                if keep.any():
                    pieces.append(plan.take(self._open(shard), keep))
        rows = plan.concatenate(pieces)
        self.labels = plan.take(rows, np.argsort(rows["capture"], kind="stable"))
        self._shard = self.labels.pop("/shard")
        self._row = self.labels.pop("/row")

    @classmethod
    def of_shard(cls, folder: Path, manifest: Manifest, shard: Shard) -> Examples:
        """All the rows of one shard."""
        return cls(folder, manifest.only(shard), {shard.split: from_ranges(shard.captures)})

    def _open(self, shard: Shard) -> plan.Table:
        """Note where a shard's arrays are. Returns its labels, with each row's place under names no variable has."""
        path = shard.path(self.folder)
        found = shards.contents(path, self.recipe, shard)
        count = len(found.labels["id"])
        places = {"/shard": np.full(count, len(self.shards)), "/row": np.arange(count)}
        self.shards.append(shard)
        self._paths.append(str(path.absolute()))
        self._offsets.append(found.offsets)
        self._step = np.float32(found.step)
        return found.labels | places

    def __len__(self) -> int:
        return len(self._row)

    def subset(self, chosen: np.ndarray) -> Examples:
        """The rows that a mask or a list of numbers chooses."""
        out = copy.copy(self)
        out.labels = plan.take(self.labels, chosen)
        out._shard = self._shard[chosen]
        out._row = self._row[chosen]
        return out

    def rows_by_shard(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each shard's file: the numbers of the rows here that it holds, and their numbers there."""
        order = self._shard.argsort(kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(self._shard[order])) + 1)
        return {self.shards[self._shard[rows[0]]].file: (rows, self._row[rows]) for rows in groups}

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
        return raw * self._step if variable.is_packed else raw

    def _read_into(self, out: np.ndarray, name: str, shard: np.ndarray, row: np.ndarray) -> None:
        """Runs of whole neighbouring rows are one read each, and each file is opened once."""
        read_bytes = out[0].nbytes
        stored_bytes = self.variables[name].bytes
        breaks = (np.diff(shard) != 0) | (np.diff(row) != 1) | (read_bytes < stored_bytes)
        starts = np.flatnonzero(np.r_[True, breaks])
        stops = np.r_[starts[1:], len(out)]
        runs = defaultdict(list)
        for index, *run in np.stack([shard[starts], row[starts], starts, stops], axis=1).tolist():
            runs[index].append(run)

        memory = out.data.cast("B")
        for index, reads in runs.items():
            with open(self._paths[index], "rb", buffering=0) as file:
                for first_row, start, stop in reads:
                    file.seek(self._offsets[index][name] + first_row * stored_bytes)
                    target = memory[start * read_bytes : stop * read_bytes]
                    if file.readinto(target) != len(target):
                        raise OsnrbenchError(f"{self._paths[index]} was cut short while in use")
