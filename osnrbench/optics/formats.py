"""The six constellations, and symbols drawn from them."""

from functools import cache

import numpy as np

from osnrbench.optics.draws import words
from osnrbench.optics.settings import FORMATS


def format_index(names: np.ndarray) -> np.ndarray:
    """Each name's place in FORMATS."""
    return (names[:, None] == np.array(FORMATS)).argmax(1)


def square(side: int, corner: int = 0) -> np.ndarray:
    """A side × side grid without `corner` × `corner` points at each corner."""
    levels = np.arange(1 - side, side, 2)
    grid = (levels[:, None] + 1j * levels).ravel()
    return grid[np.minimum(abs(grid.real), abs(grid.imag)) < side - 2 * corner]


def unit_power(values: np.ndarray) -> np.ndarray:
    return (values / np.sqrt(np.mean(abs(values) ** 2))).astype(np.complex64)


@cache
def points(format: str) -> np.ndarray:
    """A format's points at unit mean power. 8QAM is the star; 32 and 128QAM are crosses."""
    if format == "8QAM":
        grid = np.concatenate([square(2), (1 + np.sqrt(3)) * 1j ** np.arange(4)])
    else:
        shapes = {"QPSK": (2, 0), "16QAM": (4, 0), "32QAM": (6, 1), "64QAM": (8, 0), "128QAM": (12, 2)}
        grid = square(*shapes[format])
    return unit_power(grid)


def shaped(alphabet: np.ndarray, shaping: float) -> tuple[np.ndarray, np.ndarray]:
    """Points at unit mean power and their Maxwell–Boltzmann probabilities, ∝ exp(−shaping·|a|²) for a in `alphabet`."""
    power = abs(alphabet).astype(float) ** 2
    weights = np.exp(-shaping * power)
    weights /= weights.sum()
    return alphabet * np.float32((weights @ power) ** -0.5), weights


def draw_symbols(bits: np.random.BitGenerator, format: str, n: int, shaping: float = 0.0) -> np.ndarray:
    """Independent symbols of unit mean power, shape (2, n)."""
    draws = words(bits, 2 * n).reshape(2, n)
    if not shaping:
        return points(format).take(draws & (len(points(format)) - 1))
    alphabet, weights = shaped(points(format), shaping)
    return np.repeat(alphabet, np.diff(np.rint(np.cumsum(weights) * 2**16).astype(int), prepend=0)).take(draws)
