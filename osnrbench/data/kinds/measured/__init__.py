"""Equalised symbols from a laboratory. Their labels are stored in the recipe, since no plan can give them.

Each example is a unit of storage of its own, because captures differ in length. The `capture` variable is what
keeps the examples of one file together.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, model_validator

from osnrbench.data.kinds.base import Kind
from osnrbench.data.settings import LINK_FIELDS
from osnrbench.data.variables import COMMON, Variable
from osnrbench.files.strict import Strict

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

    from osnrbench.data.plan import Table
    from osnrbench.data.recipe import Recipe
    from osnrbench.data.storage.examples import Examples

MAX_FILES = 100_000
LINK = "default"
STEP = 2.0**-12  # of the packed symbols: ±8 at unit power, with rounding noise 80 dB down
# Flaws that a table need not mention. A model that asks for one reads it as absent, unless the table states it.
UNSTATED_IS_OFF = ("hybrid_error_deg", "iq_imbalance_db", "iq_skew_ps", "pdl_db")
RESERVED = (*COMMON, "file", "symbols", "snr_db", "blind_snr", "split", "example", "symbol", "iq", "shard", "row")

SettingName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]


class MeasuredFile(Strict):
    """One row of a user's table, and how many examples were cut from its file."""

    file: str = Field(max_length=1000)
    split: str
    osnr_db: float
    format: str
    settings: dict[SettingName, float] = {}
    examples: int = Field(ge=1)
    sha256: str = Field(pattern=r"^[0-9a-f]{64}$")  # of its packed symbols, so that the recipe's hash covers them


class Measured(Kind, table="measured"):
    """The table `[measured]`, which `import` writes."""

    simulated: ClassVar[bool] = False

    symbols: int = Field(ge=64, le=10_000_000)  # per example
    recovered: bool | None = None  # whether the carrier was removed; None if the files differ in that
    files: tuple[MeasuredFile, ...] = Field(min_length=1, max_length=MAX_FILES)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        first = self.files[0]
        for name in first.settings:
            if name in RESERVED:
                raise ValueError(f"a setting cannot be called {name}; give that column another name")
        for other in self.files:
            if differing := set(first.settings) ^ set(other.settings):
                raise ValueError(f"only one of {first.file} and {other.file} has {min(differing)}; give it for all")
        return self

    def check(self, recipe: Recipe) -> None:
        if {one.split for one in self.files} != set(recipe.splits):
            raise ValueError("the files' splits are not those of [splits]")
        if {one.format for one in self.files} != set(recipe.formats):
            raise ValueError("the files' formats are not those of [formats]")
        for split, size in recipe.splits.items():
            if size.captures != sum(one.examples for one in self.files if one.split == split):
                raise ValueError(f"the files of {split} do not hold its {size.captures:,} examples")

    @property
    def signal(self) -> str:
        return "symbols"

    def arrays(self, recipe: Recipe) -> dict[str, Variable]:
        axes = (("symbol", self.symbols), ("iq", 2))
        return {
            "snr_db": Variable("of the whole trace, estimated blindly; never a model input", units="dB"),
            "blind_snr": Variable("the feature of that name, of the whole trace", "f4", axes=(("measure", 3),)),
            "symbols": Variable("measured symbols, with each example at unit power", "i2", "1", axes),
        }

    def label_variables(self, recipe: Recipe) -> dict[str, Variable]:
        out = COMMON | {
            "osnr_db": Variable("label: OSNR as the laboratory states it", units="dB"),
            "capture": Variable("equal for rows that were cut from one file", "i8"),
            "file": Variable("the file that the example was cut from", "str"),
        }
        for name in self.files[0].settings:
            units = LINK_FIELDS[name].metadata["units"] if name in LINK_FIELDS else None
            out[name] = Variable("setting, as the laboratory states it", units=units)
        return out

    def labels(self, recipe: Recipe, split: str, captures: np.ndarray, names: Sequence[str]) -> Table:
        import numpy as np

        from osnrbench.data import plan

        files = [one for one in self.files if one.split == split]
        ends = np.cumsum([one.examples for one in files])
        file_of_row = np.searchsorted(ends, captures, side="right")

        def column(name: str) -> np.ndarray:
            if name == "id":
                return plan.ids(f"{recipe.digest}/{split}", captures)
            if name == "capture":
                return file_of_row + plan.first_capture_label(split)
            if name == "link":
                return np.full(len(captures), LINK)
            of_files = [one.settings[name] if name in one.settings else getattr(one, name) for one in files]
            return np.array(of_files)[file_of_row]

        return {name: column(name) for name in names}

    def capture_count(self, recipe: Recipe, split: str) -> int:
        return recipe.splits[split].captures

    @property
    def windows_per_capture(self) -> int:
        return max(one.examples for one in self.files)

    def step(self, recipe: Recipe) -> float:
        return STEP

    @property
    def default_input(self) -> str:
        return "radon_32"

    @property
    def stored_symbols(self) -> int:
        return self.symbols

    @property
    def carrier_recovered(self) -> bool | None:
        return self.recovered

    def setting_left_off(self, recipe: Recipe, key: str) -> float | None:
        return 0.0 if key in UNSTATED_IS_OFF and key not in self.files[0].settings else None

    def draw(self, figure: Figure, examples: Examples) -> None:
        from osnrbench.data.kinds.constellations import gallery

        gallery.draw(figure, examples)

    def card_lines(self, recipe: Recipe) -> list[str]:
        carrier = {True: "recovered", False: "not recovered", None: "recovered in some files"}[self.recovered]
        return [
            "The data are measured, not simulated. Every label is as the laboratory stated it, and osnrbench has",
            "not checked it. The licence is for their owner to state.",
            "",
            f"- Files: {len(self.files):,}, cut into examples of {self.symbols:,} symbols; no file is in two splits",
            f"- Carrier: {carrier}",
        ]
