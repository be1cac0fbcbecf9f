"""What a DATASET argument names, and the examples that it leads to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

from osnrbench.data import catalogue
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.manifest import FILE, Manifest, from_ranges
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files.places import expand

if TYPE_CHECKING:
    import numpy as np
    import xarray

    from osnrbench.data.plan import Table
    from osnrbench.data.selection import Where
    from osnrbench.data.storage.examples import Examples

Dataset: TypeAlias = Union[str, PathLike[str], "xarray.Dataset"]


@dataclass(frozen=True)
class Source:
    """A recipe, the folder of its shards, and which of its rows the user means."""

    recipe: Recipe
    folder: Path
    named_by_folder: bool = False  # then it stands for the rows that were asked of that folder
    loaded: Mapping[str, np.ndarray] | None = None  # for the output of `load`: the ids that it has, by split
    symbols: int | None = None  # for the same: the length to which its symbols were cut, if they were

    @classmethod
    def of(cls, dataset: Dataset, changes: Mapping[str, Any] | None = None) -> Source:
        """Resolve an official name, a recipe file, a dataset folder or what `load` gave.

        A bare official name always means itself.
        """
        if not isinstance(dataset, str | PathLike):
            from osnrbench.data.loaded import source_of

            if changes:
                raise OsnrbenchError("a loaded dataset cannot be changed with `set`; give `set` to load instead")
            return source_of(dataset)
        path = expand(dataset)
        name, version = catalogue.split_version(str(dataset))
        if isinstance(dataset, str) and name in catalogue.names() and not (version and path.exists()):
            recipe = catalogue.official(name, version)
        elif path.is_dir():
            recipe = Manifest.read(path).recipe
            if recipe.changed(changes).digest == recipe.digest:
                return cls(recipe, path.absolute(), named_by_folder=True)
        elif path.is_file():
            recipe = catalogue.read_recipe(path)
        elif len(path.parts) > 1 or path.suffix:
            raise OsnrbenchError(f"there is no recipe file or dataset folder {path}")
        else:
            raise unknown("dataset", str(dataset), catalogue.names())
        recipe = recipe.changed(changes)
        return cls(recipe, catalogue.default_folder(recipe))

    def manifest(self) -> Manifest | None:
        """The folder's manifest; None if nothing was ever stored there."""
        return Manifest.read(self.folder) if (self.folder / FILE).exists() else None

    def splits(self, named: str | Sequence[str] | None = None) -> list[str]:
        """The splits named; or, if none is, every split that the dataset stands for."""
        if named:
            return [named] if isinstance(named, str) else list(dict.fromkeys(named))
        if self.loaded is not None:
            return list(self.loaded)
        requested = Manifest.read(self.folder).requested if self.named_by_folder else {}
        return [split for split in self.recipe.split_names if split in requested] or self.recipe.split_names

    def default_split(self) -> str:
        """The split to score: the ranked one or, for a control, `test`. Of loaded rows, one that they have."""
        available = self.recipe.split_names if self.loaded is None else list(self.loaded)
        for split in self.recipe.ranked_split, "test":
            if split in available and (self.loaded is None or len(available) == 1):
                return split
        if self.loaded is not None and len(available) > 1:
            raise OsnrbenchError(f"the loaded rows are of {' and '.join(available)}; say which with `split`")
        return available[-1]

    def captures(self, splits: Sequence[str], where: Where | None = None) -> dict[str, np.ndarray]:
        """The capture numbers that a selection means. Splits in which nothing matches are left out."""
        import numpy as np

        from osnrbench.data import selection

        requested = Manifest.read(self.folder).requested if self.named_by_folder else {}
        out = {}
        for split in splits:
            self.recipe.check_split(split)
            numbers = selection.select(self.recipe, split, self._conditions([split], where))
            held = np.intersect1d(numbers, from_ranges(requested.get(split, [])), assume_unique=True)
            if 0 < len(held) < len(numbers):
                self._check_holds_each(split, where, numbers, held)
            if len(numbers):
                out[split] = held if len(held) else numbers
        if not out:
            raise _nothing(splits, where)
        return out

    def examples(self, splits: Sequence[str], where: Where | None = None) -> Examples:
        """Open a selection, after checking its shards and generating whatever is missing."""
        from osnrbench.data import selection
        from osnrbench.data.generation.generate import fill
        from osnrbench.data.storage.examples import Examples

        captures = self.captures(splits, where)
        examples = Examples(self.folder, fill(self.folder, self.recipe, captures), captures)
        examples = examples.subset(selection.matches(examples.labels, self._conditions(splits, where)))
        if not len(examples):
            raise _nothing(splits, where)
        return examples

    def labels(self, split: str, where: Where | None = None) -> Table:
        """A selection's labels. Unless `where` names a variable of the signal, nothing is simulated or read."""
        from osnrbench.data import plan, selection

        captures = self.captures([split], where)[split]
        if not set(where or ()) <= set(self.recipe.label_variables):
            return self.examples([split], where).labels
        rows = plan.table(self.recipe, split, captures)
        rows = plan.take(rows, selection.matches(rows, self._conditions([split], where)))
        if not len(rows["id"]):
            raise _nothing([split], where)
        return rows

    def _check_holds_each(self, split: str, where: Where | None, wanted: np.ndarray, held: np.ndarray) -> None:
        """Refuse a list of formats or links of which the folder has only some: it would pass for the whole list."""
        from osnrbench.data import plan

        for key in {"format", "link"}.intersection(where or ()):
            asked = set(plan.table(self.recipe, split, wanted, [key])[key].tolist())
            lacking = ",".join(sorted(asked - set(plan.table(self.recipe, split, held, [key])[key].tolist())))
            if lacking:
                raise OsnrbenchError(
                    f"{self.folder} was generated without {key} {lacking} in {split}; leave that out, or add it by "
                    f"`osnrbench generate FOLDER --split {split} --where {key}={lacking}`"
                )

    def _conditions(self, splits: Sequence[str], where: Where | None) -> dict[str, list[Any]]:
        """`where`, checked, and narrowed to the loaded rows if there are such."""
        from osnrbench.data import selection

        conditions = selection.checked(self.recipe, where)
        if self.loaded is None:
            return conditions
        for split in splits:
            if split not in self.loaded:
                raise OsnrbenchError(f"the loaded rows are of {' and '.join(self.loaded)}, and none is of {split}")
        ids = {name for split in splits for name in self.loaded[split].tolist()}
        return conditions | {"id": list(ids.intersection(conditions.get("id", ids)))}


def _nothing(splits: Sequence[str], where: Where | None) -> OsnrbenchError:
    conditions = " and ".join(f"{key}={value}" for key, value in (where or {}).items())
    return OsnrbenchError(f"no example of {', '.join(splits)} has {conditions}")
