"""The variables of a shard: their dimensions, types and meaning."""

import math
from dataclasses import dataclass

from osnrbench.data.recipe import LINK_FIELDS, Recipe

SYMBOL_STEP = 2.0**-12  # of the packed symbols: ±8 at unit power, with rounding noise 80 dB down


@dataclass(frozen=True)
class Variable:
    meaning: str
    dtype: str = "f8"
    units: str | None = None
    axes: tuple[tuple[str, int], ...] = ()  # after `example`

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(size for _, size in self.axes)

    @property
    def dimensions(self) -> tuple[str, ...]:
        return ("example", *(name for name, _ in self.axes))


def image_variable(kind: str, size: int) -> Variable:
    if kind == "density":
        return Variable("probability per pixel, over -2 to 2", "f4", "1", ((f"q_{size}", size), (f"i_{size}", size)))
    axes = ((f"offset_{size}", size), (f"angle_{size}", size))
    return Variable("Radon transform of the square root of the density", "f4", "1", axes)


def layout(recipe: Recipe) -> dict[str, Variable]:
    out = {
        "id": Variable("opaque name of the example", "str"),
        "osnr_db": Variable("label: signal power over ASE power in 12.5 GHz", units="dB"),
        "format": Variable("label: modulation format", "str"),
        "capture": Variable("equal for rows that share a waveform or a propagation", "i8"),
        "link": Variable("name of the link", "str"),
    }
    for key in recipe.link_variables:
        out[key] = Variable("link setting", units=LINK_FIELDS[key].metadata["units"])
    if monitor := recipe.sequences:
        tuning = (("tuning", len(monitor.offset_ghz)),) if len(monitor.offset_ghz) > 1 else ()
        axes = (*tuning, ("time", monitor.window), ("iq", 2))
        out["samples"] = Variable("ADC samples; the whole channel has unit power", "i2", "1", axes)
    if capture := recipe.constellations:
        out["snr_db"] = Variable("measured against the symbols sent; never a model input", units="dB")
        if any(recipe.extreme_links(link)[1].span_km for link in recipe.links):
            out["gsnr_db"] = Variable("signal power over ASE and nonlinear noise in 12.5 GHz", units="dB")
        axes = (("symbol", capture.symbols), ("iq", 2))
        out["symbols"] = Variable("equalised symbols of one CMA output, at unit power", "i2", "1", axes)
        for size in sorted(capture.image_sizes):
            out |= {f"{kind}_{size}": image_variable(kind, size) for kind in ("density", "radon")}
    return out


def signal_name(recipe: Recipe) -> str:
    return "symbols" if recipe.constellations else "samples"


def example_bytes(recipe: Recipe) -> int:
    """The size of one example on disk, near enough to plan with."""
    return sum(
        48 if variable.dtype == "str" else int(variable.dtype[1]) * math.prod(variable.shape)
        for variable in layout(recipe).values()
    )


def human_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB" if size >= 1e7 else f"{size / 1e6:.1f} MB"
