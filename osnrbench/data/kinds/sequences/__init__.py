"""Short windows of samples from a low-bandwidth coherent receiver."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, field_validator

from osnrbench.data.kinds.base import Kind
from osnrbench.data.settings import LINK_FIELDS
from osnrbench.data.variables import Variable
from osnrbench.optics.settings import Monitor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from osnrbench.data.plan import Table
    from osnrbench.data.recipe import Recipe
    from osnrbench.data.storage.examples import Examples
    from osnrbench.optics.settings import Link
    from osnrbench.signals.formats import Format

MAX_SYMBOLS = 2_000_000  # simulated per capture


class Sequences(Kind, table="sequences"):
    """The table `[sequences]`; `optics.settings.Monitor` explains its keys."""

    offset_ghz: tuple[Annotated[float, Field(ge=-1000, le=1000)], ...] = Field(min_length=1, max_length=16)
    bandwidth_ghz: float = Field(ge=0.01, le=200)
    adc_gsps: float = Field(ge=0.01, le=500)
    adc_bits: int = Field(ge=2, le=16)
    window: int = Field(ge=2, le=65_536)
    windows: int = Field(ge=1, le=10_000)

    @field_validator("offset_ghz", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else (value,)

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor(**self.model_dump())

    def check(self, recipe: Recipe) -> None:
        for name in recipe.links:
            for key in recipe.settings(name):
                if LINK_FIELDS[key].metadata["coherent_only"]:
                    raise ValueError(f"{key} does not apply to the single-polarisation receiver; remove it")
            widest_ghz = max(recipe.extreme_links(name)[1].baud_gbd, 10 * self.bandwidth_ghz)
            if self.window * self.windows * max(1, widest_ghz / self.adc_gsps) > MAX_SYMBOLS:
                raise ValueError(f"a capture would exceed the limit of {MAX_SYMBOLS:,} symbols; lower `windows`")

    @property
    def signal(self) -> str:
        return "samples"

    def arrays(self, recipe: Recipe) -> dict[str, Variable]:
        tunings = (("tuning", len(self.offset_ghz)),) if len(self.offset_ghz) > 1 else ()
        axes = (*tunings, ("time", self.window), ("iq", 2))
        return {"samples": Variable("ADC samples; the whole channel has unit power", "i2", "1", axes)}

    @property
    def rows_per_capture(self) -> int:
        return self.windows

    @property
    def windows_per_capture(self) -> int:
        return self.windows

    def step(self, recipe: Recipe) -> float:
        from osnrbench.data.kinds.sequences import chain

        return chain.adc_step(self.monitor, recipe)

    def coordinates(self) -> dict[str, tuple[list[float], str]]:
        return {"tuning": (list(self.offset_ghz), "GHz")}

    def fill(self, recipe: Recipe, link: Link, format: Format, keys: list[str], rows: Table) -> None:
        from osnrbench.data.kinds.sequences import chain

        chain.fill(self.monitor, link, format, keys, self.step(recipe), rows)

    def milliseconds_per_example(self) -> float:
        return 0.03

    def draw(self, figure: Figure, examples: Examples) -> None:
        from osnrbench.data.kinds.sequences import gallery

        gallery.draw(figure, self.monitor, examples)
