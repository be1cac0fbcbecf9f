"""A format's points as an array, probabilistic shaping, and random symbols."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from osnrbench.errors import OsnrbenchError
from osnrbench.signals import formats
from osnrbench.signals.bits import Bits
from osnrbench.signals.draws import words
from osnrbench.signals.formats import FORMATS, Format
from osnrbench.signals.kernel import kernel

WORD_VALUES = 2**16  # each symbol is chosen by one 16-bit word


def format_index(names: np.ndarray, classes: Sequence[str] = FORMATS) -> np.ndarray:
    """Each name's place in `classes`. A name that is not among them is an error."""
    matches = names[:, None] == np.array(classes)
    strangers = names[~matches.any(axis=1)]
    if len(strangers):
        raise OsnrbenchError(f"the format {strangers[0]} is not one of {', '.join(classes)}")
    return matches.argmax(axis=1)


def unit_power(values: np.ndarray) -> np.ndarray:
    """Complex values scaled to a mean power of 1, as complex64."""
    return (values / np.sqrt(np.mean(abs(values) ** 2))).astype(np.complex64)


@cache
def points(format: str | Format) -> np.ndarray:
    """A format's points at unit mean power. The array is shared: do not write to it."""
    if isinstance(format, str):
        format = formats.named(format)
    return unit_power(np.array(format.points, complex))


def shaped(alphabet: np.ndarray, shaping: float) -> tuple[np.ndarray, np.ndarray]:
    """Maxwell–Boltzmann shaping: P(a) ∝ exp(−shaping·|a|²) for each point a of `alphabet`.

    Returns the points, stretched so that their mean power under P is 1, and P.
    """
    power = abs(alphabet).astype(float) ** 2
    probabilities = np.exp(-shaping * power)
    probabilities /= probabilities.sum()
    stretch = np.float32((probabilities @ power) ** -0.5)
    return alphabet * stretch, probabilities


def draw_symbols(bits: Bits, format: str | Format, n: int, shaping: float = 0.0) -> np.ndarray:
    """Independent symbols of unit mean power for both polarisations, shape (2, n)."""
    draws = words(bits, 2 * n).reshape(2, n)
    table = _symbol_table(format, shaping)
    out = np.empty((2, n), np.complex64)
    _look_up(table.view(np.uint64), draws.ravel(), out.view(np.uint64).ravel())
    return out


@lru_cache(maxsize=2)
def _symbol_table(format: str | Format, shaping: float) -> np.ndarray:
    """A table, of a length that divides 2¹⁶, in which each point takes up its share of the entries."""
    alphabet = points(format)
    if not shaping and WORD_VALUES % len(alphabet) == 0:
        return alphabet
    alphabet, probabilities = shaped(alphabet, shaping)
    ends = np.rint(np.cumsum(probabilities) * WORD_VALUES).astype(int)
    return np.repeat(alphabet, np.diff(ends, prepend=0))


@kernel
def _look_up(table: np.ndarray, draws: np.ndarray, out: np.ndarray) -> None:
    """out ← table[draws mod len(table)], for a length that is a power of two."""
    mask = np.uint16(len(table) - 1)
    for k in range(draws.size):
        out[k] = table[draws[k] & mask]
