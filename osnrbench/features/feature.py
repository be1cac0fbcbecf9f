"""What a feature is, and finding one by its name.

The feature `moments` is `FEATURE` in the module `moments`, and `radon_32` is `sized(32)` in the module `radon`.
A feature that a released model reads is frozen, or stored models would change their answers.
"""

from __future__ import annotations

import importlib
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from osnrbench.errors import OsnrbenchError

if TYPE_CHECKING:
    import numpy as np

MAX_SIZE = 1024  # of an image's side or a histogram
Axes = tuple[tuple[str, int], ...]


class Counted(NamedTuple):
    """A feature's values with the FLOPs that they took, for a function whose work depends on the signal."""

    values: np.ndarray
    flops: float


@dataclass(frozen=True)
class Feature:
    """A model input that is made from one example's signal. Give it wherever an input's name is taken.

    Args:
        name: What the input is called in a batch, a model's card and an ONNX file.
        function: Maps one example's signal to an array of real numbers, or to one number. The signal is
            complex64: (symbol,) for `symbols`, (time,) or (tuning, time) for `samples`, and
            (polarisation, time) for `waveform`.
        signal: The stored signal that it reads. None means whichever the dataset has.
        flops: The FLOPs for one example, or a function that gives them from the signal's length. None means
            unknown, unless `function` returns them in a `Counted`.
        axes: The name and length of each axis of the result, for `load`. By default they are numbered.
        meaning: One line on what the values are.
        batched: Whether `function` maps a whole float32 batch as stored, with I and Q on the last axis.
        shortest: The least length of signal that it needs.
        costly: Whether its values are worth keeping beside the data. Only built-in features are kept.
        coordinates: The values and the units along those `axes` that have any.

    Example:
        >>> import numpy as np
        >>> import osnrbench
        >>> peak = osnrbench.Feature("peak", lambda symbols: abs(symbols).max(), flops=lambda n: 5 * n)
        >>> peak(np.array([1j, -2]))
        Counted(values=array(2., dtype=float32), flops=10)
    """

    name: str
    function: Callable[[np.ndarray], Any]
    signal: str | None = None
    flops: float | Callable[[int], float] | None = None
    axes: Axes | None = None
    meaning: str = "computed from the stored signal"
    batched: bool = False
    shortest: int = 1
    costly: bool = False
    coordinates: dict[str, tuple[list[float], str]] = field(default_factory=dict, compare=False)

    def flops_for(self, length: int) -> float | None:
        """The stated FLOPs for a signal of this many symbols or samples."""
        return self.flops(length) if callable(self.flops) else self.flops

    def __call__(self, signal: np.ndarray) -> Counted:
        """The float32 values for one example's complex signal, and their FLOPs: NaN if those are unknown."""
        import numpy as np

        if self.batched:
            stored = np.stack([signal.real, signal.imag], axis=-1).astype(np.float32)
            result = self.function(stored[None])[0]
        else:
            result = self.function(signal)
        values, flops = result if isinstance(result, Counted) else (result, self.flops_for(signal.shape[-1]))
        values = np.asarray(values)
        if values.dtype.kind == "c":  # as the stored signals are: I and Q on a last axis
            values = np.stack([values.real, values.imag], axis=-1)
        if values.dtype.kind not in "biuf":
            raise OsnrbenchError(f"the input {self.name} must give numbers, not {type(result).__name__}")
        return Counted(values.astype(np.float32), np.nan if flops is None else flops)


def image_axes(image: str, size: int) -> Axes:
    """The axes of a "density" or a "radon" image."""
    rows, columns = ("q", "i") if image == "density" else ("offset", "angle")
    return (f"{rows}_{size}", size), (f"{columns}_{size}", size)


def check_size(name: str, size: int, largest: int = MAX_SIZE) -> None:
    """Refuse a size that a feature such as `radon_N` does not take."""
    if not 2 <= size <= largest:
        raise OsnrbenchError(f"the size in {name}_{size} must be from 2 to {largest}")


@cache
def _modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]


@cache
def named(name: str) -> Feature | None:
    """The built-in feature of this name; None if there is none. This is the one place that parses such names."""
    parts = re.fullmatch(r"([a-z]+(?:_[a-z]+)*)(?:_([1-9][0-9]{0,6}))?", name)
    if not parts or parts[1] not in _modules():
        return None
    module = importlib.import_module(f"{__package__}.{parts[1]}")
    if parts[2]:
        return module.sized(int(parts[2])) if hasattr(module, "sized") else None
    return getattr(module, "FEATURE", None)


def examples_of_names(signal: str) -> list[str]:
    """The built-in features of a signal, for a message; those with a size are shown at 32."""
    candidates = [named(name) for module in _modules() for name in (module, f"{module}_32")]
    return [feature.name for feature in candidates if feature and feature.signal == signal]


def feature_of(given: str | Feature | Callable[[np.ndarray], Any]) -> Feature | None:
    """The feature that a name, a Feature or a plain function stands for; None for other names."""
    if isinstance(given, Feature):
        return given
    if isinstance(given, str):
        return named(given)
    if not callable(given):
        raise OsnrbenchError(f"an input is a name, a function of the signal or a Feature, not {given!r:.60}")
    return Feature(getattr(given, "__name__", type(given).__name__).strip("<>"), given)
