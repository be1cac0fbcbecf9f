"""What a kind of dataset knows. Nothing outside this package asks which kind it has.

A kind's module must import nothing heavy at its top, since `list` and `info` read every recipe.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from osnrbench.data import settings
from osnrbench.data.derived import DERIVED
from osnrbench.data.variables import COMMON, Variable
from osnrbench.files.strict import Strict

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

    from osnrbench.data.plan import Table
    from osnrbench.data.recipe import Recipe
    from osnrbench.data.storage.examples import Examples
    from osnrbench.optics.settings import Link
    from osnrbench.signals.formats import Format

_DEFINED: dict[str, type[Kind]] = {}
_NOT_KINDS = ("base", "simulation")  # the other modules of this package


def kind_names() -> list[str]:
    """The names of the built-in kinds, and of any that a program has defined."""
    modules = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    return sorted({*modules, *_DEFINED} - set(_NOT_KINDS))


def kind_named(name: str) -> type[Kind]:
    """The class of one of `kind_names()`."""
    if name not in _DEFINED:
        importlib.import_module(f"{__package__}.{name}")
    return _DEFINED[name]


@dataclass(frozen=True)
class PhysicalCheck:
    """How some examples' signals compare with what their labels imply."""

    gap_db: np.ndarray  # per example: measured less expected
    contradicts: np.ndarray  # per example: whether the gap is too wide to be believed


class Kind(Strict):
    """A kind of dataset. Its fields are the keys of its table in a recipe.

    A subclass names that table, as in `class Sequences(Kind, table="sequences")`. It must give `signal`,
    `arrays` and `fill`; everything else has a default.
    """

    table: ClassVar[str]
    simulated: ClassVar[bool] = True  # whether a missing shard can be made again

    def __init_subclass__(cls, table: str = "", **options: Any) -> None:
        super().__init_subclass__(**options)
        if table:
            cls.table = table
            _DEFINED[table] = cls

    # What the data are.

    @property
    def signal(self) -> str:
        """The name of the variable that features are made from: I and Q on its last axis, packed as int8 or int16."""
        raise NotImplementedError

    def arrays(self, recipe: Recipe) -> dict[str, Variable]:
        """The variables that are not labels: the signal, and whatever is measured or made from it."""
        raise NotImplementedError

    def label_variables(self, recipe: Recipe) -> dict[str, Variable]:
        """The variables that `labels` gives: known without reading any signal."""
        units = {key: settings.LINK_FIELDS[key].metadata["units"] for key in recipe.link_variables}
        stated = {key: Variable("link setting", units=units[key]) for key in units}
        wanted = {*self.derived_labels, *recipe.side_information, *stated}
        if "entropy_share" in stated:
            wanted.add("entropy_bit")
        return COMMON | stated | {name: DERIVED[name].variable for name in DERIVED if name in wanted}

    @property
    def derived_labels(self) -> tuple[str, ...]:
        """The labels of `data.derived` that every dataset of this kind has, such as "dispersion_ps_nm"."""
        return ()

    def labels(self, recipe: Recipe, split: str, captures: np.ndarray, names: Sequence[str]) -> Table:
        """The named labels of the given rising capture numbers, one row per example, exact on every machine."""
        from osnrbench.data import plan

        return plan.drawn(recipe, split, captures, names)

    def capture_count(self, recipe: Recipe, split: str) -> int:
        """How many captures a split has. A capture here is what a shard never divides."""
        return recipe.cells(split) * recipe.splits[split].captures

    @property
    def rows_per_capture(self) -> int:
        """How many examples come from one capture."""
        return 1

    @property
    def windows_per_capture(self) -> int:
        """How many examples of a capture share its noise level, so that their estimates may be combined."""
        return 1

    def step(self, recipe: Recipe) -> float:
        """The value of one count of the packed signal: by default ±8 at unit power, with rounding 80 dB down."""
        return 2.0**-12

    def coordinates(self) -> dict[str, tuple[list[float], str]]:
        """The values and the units along those dimensions that have any."""
        return {}

    def check(self, recipe: Recipe) -> None:
        """Raise ValueError if the recipe as a whole does not suit this kind."""

    # What a model may see.

    @property
    def default_input(self) -> str:
        """What `TorchDataset` yields unless it is told otherwise."""
        return self.signal

    @property
    def other_signals(self) -> tuple[str, ...]:
        """Further arrays that a model may read by name, such as a second polarisation."""
        return ()

    @property
    def stored_symbols(self) -> int | None:
        """The length of the stored symbols; None unless the signal is `symbols`."""
        return None

    @property
    def ranked_symbols(self) -> int | None:
        """How many of them a model sees by default, and stored images were made from."""
        return self.stored_symbols

    @property
    def carrier_recovered(self) -> bool | None:
        """Whether stored symbols stand still, or turn into rings; None if that is unknown or does not apply."""
        return None

    def setting_left_off(self, recipe: Recipe, key: str) -> float | None:
        """The value of a link setting that no link of the recipe turns on, which is no secret; else None."""
        if key not in settings.LINK_FIELDS or key in DERIVED:
            return None
        ways_to_set_it = settings.SHAPING_KEYS if key in settings.SHAPING_KEYS else (key,)
        return None if recipe.turns_on(*ways_to_set_it) else settings.default(key)

    def without_stored_features(self) -> dict[str, Any]:
        """Changes to the recipe that leave out stored features, for extra training data that are read once."""
        return {}

    # How to simulate it.

    def fill(self, recipe: Recipe, link: Link, format: Format, keys: list[str], rows: Table) -> None:
        """Simulate captures of one link and format into `rows`, which has their labels and empty `arrays`.

        `keys` holds each capture's key for `Streams`. The signal is written in counts of `step`.
        """
        raise NotImplementedError

    def simulate(self, recipe: Recipe, split: str, captures: np.ndarray) -> Table:
        """Every variable of the given rising capture numbers."""
        from osnrbench.data.kinds import simulation

        return simulation.simulate(recipe, split, captures)

    def notices(self, recipe: Recipe) -> list[str]:
        """What a user should be told before an unofficial recipe is generated, one line each. It may simulate."""
        return []

    def captures_per_shard(self, recipe: Recipe) -> int:
        """The most captures in one task, so that progress is seen and an interruption loses little."""
        return 1000

    def milliseconds_per_example(self) -> float:
        """One core's rough time to simulate an example, for estimates of a job's length."""
        return 10.0

    # How to check it and show it.

    def physical_check(self, examples: Examples) -> PhysicalCheck | None:
        """Compare the examples' measured SNR with their labels, if this kind can."""
        return None

    def draw(self, figure: Figure, examples: Examples) -> None:
        """Draw a gallery of examples, all of one link, on an empty figure. By default it is one signal's start."""
        import numpy as np

        trace = examples.read(self.signal, np.arange(1)).reshape(-1, 2)[:256]
        axes = figure.subplots()
        axes.plot(trace, label=["I", "Q"])
        axes.set(xlabel="Sample", ylabel="Amplitude")
        axes.legend()

    def card_lines(self, recipe: Recipe) -> list[str]:
        """Markdown for the dataset's card, on where the data come from."""

        def listed(table: dict[str, settings.Setting]) -> list[str]:
            return [f"`{key}` {settings.describe(value)}" for key, value in table.items()]

        receiver = [f"`{key}` {value}" for key, value in self.model_dump(mode="json").items()]
        lines = [
            "The data are simulated by osnrbench, and every label is exact by construction. Licence: MIT.",
            "",
            f"- Link: {', '.join(listed(recipe.link))}",
            f"- Receiver: {', '.join(receiver)}",
        ]
        for name, variant in recipe.links.items():
            if changes := [*variant.formats, *listed(variant.set)]:
                lines.append(f"- Link `{name}`: {', '.join(changes)}")
        return lines
