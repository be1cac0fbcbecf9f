"""Equalised symbols of a coherent link, and their images."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from osnrbench.data.kinds.base import Kind, PhysicalCheck
from osnrbench.data.settings import ends
from osnrbench.data.variables import Variable
from osnrbench.features.feature import MAX_SIZE, image_axes
from osnrbench.optics.settings import MAX_TAPS
from osnrbench.signals.formats import FORMATS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from osnrbench.data.plan import Table
    from osnrbench.data.recipe import Recipe
    from osnrbench.data.storage.examples import Examples
    from osnrbench.optics.settings import Link
    from osnrbench.signals.formats import Format

NONLINEAR_SHARD_CAPTURES = 12  # a propagation takes about a second
SHORTEST_SPAN_KM = 10
POLARISATION_SUFFIXES = ("", "_y")  # of the variables of the equaliser's first and second output


def is_nonlinear(recipe: Recipe) -> bool:
    """Whether any link needs split-step propagation."""
    return recipe.turns_on("span_km")


class Constellations(Kind, table="constellations"):
    """The table `[constellations]`; `docs/datasets.md` describes its keys."""

    symbols: int = Field(ge=256, le=1_000_000)
    image_symbols: int = Field(ge=1)
    image_sizes: tuple[Annotated[int, Field(ge=2, le=MAX_SIZE)], ...] = Field(max_length=8)
    cma_taps: int = Field(ge=3, le=MAX_TAPS)
    loadings: int = Field(1, ge=1, le=100)  # examples that share one propagation
    equaliser: Literal["auto", "cma", "pilot"] = "auto"
    carrier_recovery: bool = False
    polarisations: int = Field(1, ge=1, le=2)
    store_sent: bool = False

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
            if largest.noise_figure_db and not largest.span_km:
                raise ValueError("noise_figure_db needs amplified spans; set span_km, or noise_figure_db = 0")
            if largest.noise_figure_db and any(split.osnr == "grid" for split in recipe.splits.values()):
                raise ValueError('noise_figure_db moves OSNRs off the grid; give every split osnr = "uniform"')

    def equaliser_for(self, recipe: Recipe) -> Literal["auto", "cma", "pilot"]:
        """The recipe's equaliser. "auto" becomes "pilot" where formats or shaping go beyond the papers' receiver.

        The choice holds for the whole dataset, so that the receiver's traces cannot give a format away.
        """
        other_formats = any(format not in FORMATS for format in recipe.formats)
        set_by_entropy = recipe.turns_on("entropy_bit", "entropy_share")
        return "pilot" if self.equaliser == "auto" and (other_formats or set_by_entropy) else self.equaliser

    @property
    def signal(self) -> str:
        return "symbols"

    def arrays(self, recipe: Recipe) -> dict[str, Variable]:
        out = {"snr_db": Variable("measured against the symbols sent; never a model input", units="dB")}
        if is_nonlinear(recipe):
            out["gsnr_db"] = Variable("signal power over ASE and nonlinear noise in 12.5 GHz", units="dB")
        output = "pilot-aided" if self.equaliser_for(recipe) == "pilot" else "CMA"
        axes = (("symbol", self.symbols), ("iq", 2))
        out["symbols"] = Variable(f"equalised symbols of one {output} output, at unit power", "i2", "1", axes)
        if self.polarisations == 2:
            out["symbols_y"] = Variable("equalised symbols of the other polarisation, at unit power", "i2", "1", axes)
            out["snr_y_db"] = Variable("of symbols_y, against the symbols sent; never a model input", units="dB")
        for suffix in POLARISATION_SUFFIXES[: self.polarisations] if self.store_sent else ():
            out[f"sent{suffix}"] = Variable(f"what was sent as symbols{suffix}; never a model input", "i2", "1", axes)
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
    def other_signals(self) -> tuple[str, ...]:
        return ("symbols_y",) if self.polarisations == 2 else ()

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
        return self.carrier_recovery

    def without_stored_features(self) -> dict[str, Any]:
        return {"image_sizes": []}

    def fill(self, recipe: Recipe, link: Link, format: Format, keys: list[str], rows: Table) -> None:
        from osnrbench.data.kinds.constellations import chain

        chain.fill(self, recipe, link, format, keys, rows)

    def notices(self, recipe: Recipe) -> list[str]:
        from osnrbench.data.kinds.constellations import losses

        return losses.notices(self, recipe)

    def captures_per_shard(self, recipe: Recipe) -> int:
        return NONLINEAR_SHARD_CAPTURES if is_nonlinear(recipe) else super().captures_per_shard(recipe)

    def milliseconds_per_example(self) -> float:
        return 6.5

    def card_lines(self, recipe: Recipe) -> list[str]:
        lines = super().card_lines(recipe)
        if recipe.turns_on("noise_figure_db"):
            lines.append(
                "- The OSNR ranges below are of the loaded noise alone; the amplifiers' ASE lowers each label."
            )
        return lines

    def physical_check(self, examples: Examples) -> PhysicalCheck:
        from osnrbench.data.kinds.constellations import check

        return check.against_closed_form(self, examples)

    def draw(self, figure: Figure, examples: Examples) -> None:
        from osnrbench.data.kinds.constellations import gallery

        gallery.draw(figure, examples)
