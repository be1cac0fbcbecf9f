"""Equalised symbols of a coherent link, and their images."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, model_validator

from osnrbench.data.kinds.base import Kind, PhysicalCheck
from osnrbench.data.settings import ends
from osnrbench.data.variables import Variable
from osnrbench.features.feature import MAX_SIZE, image_axes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from osnrbench.data.plan import Table
    from osnrbench.data.recipe import Recipe
    from osnrbench.data.storage.examples import Examples
    from osnrbench.optics.settings import Link
    from osnrbench.signals.formats import Format

NONLINEAR_SHARD_CAPTURES = 12  # a propagation takes about a second
SHORTEST_SPAN_KM = 10


def is_nonlinear(recipe: Recipe) -> bool:
    """Whether any link needs split-step propagation."""
    return any(recipe.extreme_links(link)[1].span_km for link in recipe.links)


class Constellations(Kind, table="constellations"):
    """The table `[constellations]`."""

    symbols: int = Field(ge=256, le=1_000_000)
    image_symbols: int = Field(ge=1)
    image_sizes: tuple[Annotated[int, Field(ge=2, le=MAX_SIZE)], ...] = Field(max_length=8)
    cma_taps: int = Field(ge=3, le=63)
    loadings: int = Field(1, ge=1, le=100)  # examples that share one propagation

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.image_symbols > self.symbols:
            raise ValueError(f"image_symbols = {self.image_symbols} exceeds symbols; lower it to {self.symbols}")
        if self.cma_taps % 2 == 0:
            raise ValueError(f"cma_taps must be odd; try {self.cma_taps + 1}")
        return self

    def check(self, recipe: Recipe) -> None:
        for name in recipe.links:
            settings = recipe.settings(name)
            largest = recipe.extreme_links(name)[1]
            if largest.span_km and (largest.wss_count or largest.pdl_db):
                raise ValueError("a nonlinear link (span_km) takes no wss_count or pdl_db; set them to 0")
            if largest.span_km and ends(settings["span_km"])[0] < SHORTEST_SPAN_KM:
                raise ValueError(f"span_km must be 0, for a linear link, or at least {SHORTEST_SPAN_KM}")
            if "gain_db" in settings:
                raise ValueError("gain_db does not apply to symbols stored at unit power; remove it")

    @property
    def signal(self) -> str:
        return "symbols"

    def arrays(self, recipe: Recipe) -> dict[str, Variable]:
        out = {"snr_db": Variable("measured against the symbols sent; never a model input", units="dB")}
        if is_nonlinear(recipe):
            out["gsnr_db"] = Variable("signal power over ASE and nonlinear noise in 12.5 GHz", units="dB")
        axes = (("symbol", self.symbols), ("iq", 2))
        out["symbols"] = Variable("equalised symbols of one CMA output, at unit power", "i2", "1", axes)
        meanings = {
            "density": "probability per pixel, over -2 to 2",
            "radon": "Radon transform of the square root of the density",
        }
        for size in sorted(self.image_sizes):
            for image, meaning in meanings.items():
                out[f"{image}_{size}"] = Variable(meaning, "f4", "1", image_axes(image, size))
        return out

    @property
    def rows_per_capture(self) -> int:
        return self.loadings

    @property
    def default_input(self) -> str:
        return "radon_32"

    @property
    def stored_symbols(self) -> int:
        return self.symbols

    @property
    def ranked_symbols(self) -> int:
        return self.image_symbols

    @property
    def carrier_recovered(self) -> bool:
        return False

    def without_stored_features(self) -> dict[str, Any]:
        return {"image_sizes": []}

    def fill(self, recipe: Recipe, link: Link, format: Format, keys: list[str], rows: Table) -> None:
        from osnrbench.data.kinds.constellations import chain

        chain.fill(self, link, format, keys, self.step(recipe), rows)

    def captures_per_shard(self, recipe: Recipe) -> int:
        return NONLINEAR_SHARD_CAPTURES if is_nonlinear(recipe) else super().captures_per_shard(recipe)

    def milliseconds_per_example(self) -> float:
        return 6.5

    def physical_check(self, examples: Examples) -> PhysicalCheck:
        from osnrbench.data.kinds.constellations import check

        return check.against_closed_form(self, examples)

    def draw(self, figure: Figure, examples: Examples) -> None:
        from osnrbench.data.kinds.constellations import gallery

        gallery.draw(figure, examples)
