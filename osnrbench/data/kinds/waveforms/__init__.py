"""What a coherent receiver's four ADCs see, before any DSP."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pydantic import Field, ValidationInfo, field_validator

from osnrbench.data.kinds.base import Kind, PhysicalCheck
from osnrbench.data.variables import Variable

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure

    from osnrbench.data.plan import Table
    from osnrbench.data.recipe import Recipe
    from osnrbench.data.storage.examples import Examples
    from osnrbench.optics.settings import Link
    from osnrbench.signals.formats import Format

Range = tuple[float, float]

# The receiver's own settings, which each capture draws from a range and stores as labels.
DRAWN = {
    "bandwidth_baud": Variable("receiver setting: 3 dB bandwidth of its low-pass", units="symbol rates"),
    "clock_error_ppm": Variable("receiver setting: excess of its rate over two samples per symbol", units="ppm"),
    "turning_krad_s": Variable("speed of the state of polarisation on the Poincaré sphere", units="krad/s"),
}
LIMITS = {
    "bandwidth_baud": (0.2, 10),
    "clock_error_ppm": (-1000, 1000),
    "turning_krad_s": (0, 50_000),  # a lightning strike reaches several Mrad/s
}
SHARD_SAMPLES = 200 * 32_768  # about two seconds of work
MILLISECONDS_PER_SAMPLE = 2e-4


class Waveforms(Kind, table="waveforms"):
    """The table `[waveforms]`. `DRAWN` explains the keys that take a number or a range."""

    samples: int = Field(ge=4096, le=2_097_152)  # of each ADC
    adc_bits: int = Field(8, ge=4, le=16)
    bandwidth_baud: Range
    clock_error_ppm: Range = (0.0, 0.0)
    turning_krad_s: Range = (0.0, 0.0)
    # The symbol rate at which `[formats]` states each lowest OSNR. A faster signal needs more, so its range
    # starts higher, at the same SNR. With 0, the ranges hold at every symbol rate.
    lowest_osnr_at_gbd: float = Field(0.0, ge=0, le=300)

    @field_validator(*DRAWN, mode="before")
    @classmethod
    def _number_or_range(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else (value, value)

    @field_validator(*DRAWN)
    @classmethod
    def _within_limits(cls, value: Range, field: ValidationInfo) -> Range:
        low, high = LIMITS[str(field.field_name)]
        if not low <= value[0] <= value[1] <= high:
            raise ValueError(f"use a value or a rising range from {low} to {high}")
        return value

    def check(self, recipe: Recipe) -> None:
        for name in recipe.links:
            largest = recipe.extreme_links(name)[1]
            if largest.span_km or largest.noise_figure_db:
                raise ValueError("waveforms are simulated on linear links only; remove span_km and noise_figure_db")
            if "gain_db" in recipe.settings(name):
                raise ValueError("gain_db does not apply to a receiver with gain control; remove it")

    @property
    def signal(self) -> str:
        return "waveform"

    def arrays(self, recipe: Recipe) -> dict[str, Variable]:
        meaning = "ADC samples at a nominal two per symbol; gain control holds their mean power at 1"
        axes = (("polarisation", 2), ("time", self.samples), ("iq", 2))
        return {"waveform": Variable(meaning, "i1" if self.adc_bits <= 8 else "i2", "1", axes)}

    @property
    def derived_labels(self) -> tuple[str, ...]:
        return ("entropy_bit", "dispersion_ps_nm", "dgd_ps")

    def label_variables(self, recipe: Recipe) -> dict[str, Variable]:
        return super().label_variables(recipe) | DRAWN

    def labels(self, recipe: Recipe, split: str, captures: np.ndarray, names: Sequence[str]) -> Table:
        from osnrbench.data.kinds.waveforms import labels

        return labels.drawn(self, recipe, split, captures, names)

    def step(self, recipe: Recipe) -> float:
        from osnrbench.optics.digitiser import adc_step

        return adc_step(self.adc_bits)

    def fill(self, recipe: Recipe, link: Link, format: Format, keys: list[str], rows: Table) -> None:
        from osnrbench.data.kinds.waveforms import chain

        chain.fill(self, link, format, keys, rows)

    def captures_per_shard(self, recipe: Recipe) -> int:
        return SHARD_SAMPLES // self.samples

    def milliseconds_per_example(self) -> float:
        return MILLISECONDS_PER_SAMPLE * self.samples

    def physical_check(self, examples: Examples) -> PhysicalCheck:
        from osnrbench.data.kinds.waveforms import check

        return check.against_spectrum(self, examples)

    def draw(self, figure: Figure, examples: Examples) -> None:
        from osnrbench.data.kinds.waveforms import gallery

        gallery.draw(figure, examples)
