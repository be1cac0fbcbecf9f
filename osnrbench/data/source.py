"""What a DATASET argument names, and the examples that it leads to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osnrbench.data import catalogue
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.layout import layout
from osnrbench.data.storage.manifest import FILE, Manifest, from_ranges
from osnrbench.errors import OsnrbenchError, unknown

if TYPE_CHECKING:
    import numpy as np

    from osnrbench.data.plan import Table, Where
    from osnrbench.data.storage.examples import Examples

Dataset = str | PathLike[str]


@dataclass(frozen=True)
class Source:
    recipe: Recipe
    folder: Path
    named_by_folder: bool = False  # then it stands for the rows that were asked of that folder

    @classmethod
    def of(cls, dataset: Dataset, changes: Mapping[str, Any] | None = None) -> Source:
        """Resolve an official name, a recipe file or a dataset folder. A bare official name always means itself."""
        path = Path(dataset).expanduser()
        if isinstance(dataset, str) and dataset in catalogue.names():
            recipe = catalogue.official(dataset)
        elif path.is_dir():
            if not (path / FILE).exists():
                raise OsnrbenchError(f"{path} is not a dataset folder: it has no {FILE}")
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
        return Manifest.read(self.folder) if (self.folder / FILE).exists() else None

    def default_split(self) -> str:
        """The ranked split; for a control, `test`."""
        return self.recipe.ranked_split or ("test" if "test" in self.recipe.splits else self.recipe.split_names[-1])

    def captures(self, splits: Sequence[str], where: Where | None = None) -> dict[str, np.ndarray]:
        """The capture numbers that a selection means. Splits in which nothing matches are left out."""
        import numpy as np

        from osnrbench.data import plan

        per_example = [name for name, variable in layout(self.recipe).items() if not variable.axes]
        for key in where or ():
            if key not in per_example:
                raise unknown("variable", key, per_example)
        requested = Manifest.read(self.folder).requested if self.named_by_folder else {}
        out = {}
        for split in splits:
            self.recipe.check_split(split)
            numbers = plan.select(self.recipe, split, where)
            held = np.intersect1d(numbers, from_ranges(requested.get(split, [])), assume_unique=True)
            if len(numbers):
                out[split] = held if len(held) else numbers
        if not out:
            raise _nothing(splits, where)
        return out

    def examples(self, splits: Sequence[str], where: Where | None = None) -> Examples:
        """Open a selection, after checking its shards and generating whatever is missing."""
        from osnrbench.data import plan
        from osnrbench.data.generation.generate import fill
        from osnrbench.data.storage.examples import Examples

        captures = self.captures(splits, where)
        examples = Examples(self.folder, fill(self.folder, self.recipe, captures), captures)
        examples = examples.subset(plan.matches(examples.labels, where or {}))
        if not len(examples):
            raise _nothing(splits, where)
        return examples

    def labels(self, split: str, where: Where | None = None) -> Table:
        """A selection's labels. Unless `where` names a measured variable, nothing is simulated or read."""
        from osnrbench.data import plan

        captures = self.captures([split], where)[split]
        if not set(where or ()) <= set(plan.variables(self.recipe)):
            return self.examples([split], where).labels
        rows = plan.table(self.recipe, split, captures)
        rows = plan.take(rows, plan.matches(rows, where or {}))
        if not len(rows["id"]):
            raise _nothing([split], where)
        return rows


def _nothing(splits: Sequence[str], where: Where | None) -> OsnrbenchError:
    conditions = " and ".join(f"{key}={value}" for key, value in (where or {}).items())
    return OsnrbenchError(f"no example of {', '.join(splits)} has {conditions}")
