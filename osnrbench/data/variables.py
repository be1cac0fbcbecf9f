"""The description of one variable of a dataset."""

import math
from dataclasses import dataclass

TEXT_BYTES = 48  # what HDF5 spends on one short string


@dataclass(frozen=True)
class Variable:
    """A value or an array that every example has."""

    meaning: str
    dtype: str = "f8"  # NumPy's code, or "str"
    units: str | None = None
    axes: tuple[tuple[str, int], ...] = ()  # the name and length of each dimension after `example`

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(size for _, size in self.axes)

    @property
    def dimensions(self) -> tuple[str, ...]:
        return ("example", *(name for name, _ in self.axes))

    @property
    def is_packed(self) -> bool:
        """Whether it is stored as whole counts, to be multiplied by its `scale_factor`."""
        return self.dtype in ("i1", "i2")

    @property
    def bytes(self) -> int:
        """The size of one example's value on disk."""
        return TEXT_BYTES if self.dtype == "str" else int(self.dtype[1:]) * math.prod(self.shape)


# What every dataset has, whatever its kind.
COMMON = {
    "id": Variable("opaque name of the example", "str"),
    "osnr_db": Variable("label: signal power over ASE power in 12.5 GHz", units="dB"),
    "format": Variable("label: modulation format", "str"),
    "capture": Variable("equal for rows that share a waveform or a propagation", "i8"),
    "link": Variable("name of the link", "str"),
}


def human_size(size: float) -> str:
    """A number of bytes in GB or MB."""
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e7 else f"{size / 1e6:.1f} MB"
