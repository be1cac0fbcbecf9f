"""The six constellations, and symbols drawn from them."""

from functools import cache

import numpy as np

from osnrbench.optics.draws import words


def _square(side: int, corner: int = 0) -> np.ndarray:
    """A side × side grid without `corner` × `corner` points at each corner."""
    levels = np.arange(1 - side, side, 2)
    grid = (levels[:, None] + 1j * levels).ravel()
    return grid[np.minimum(abs(grid.real), abs(grid.imag)) < side - 2 * corner]


@cache
def points(format: str) -> np.ndarray:
    """A format's points at unit mean power. 8QAM is the star; 32 and 128QAM are crosses."""
    if format == "8QAM":
        grid = np.concatenate([_square(2), (1 + np.sqrt(3)) * 1j ** np.arange(4)])
    else:
        shapes = {"QPSK": (2, 0), "16QAM": (4, 0), "32QAM": (6, 1), "64QAM": (8, 0), "128QAM": (12, 2)}
        grid = _square(*shapes[format])
    return (grid / np.sqrt(np.mean(abs(grid) ** 2))).astype(np.complex64)


def draw_symbols(bits: np.random.BitGenerator, format: str, n: int, shaping: float = 0.0) -> np.ndarray:
    """Independent symbols of unit mean power, shape (2, n).

    With `shaping` ν, point a of `points(format)` has the Maxwell–Boltzmann probability ∝ exp(−ν|a|²).
    """
    alphabet, draws = points(format), words(bits, 2 * n).reshape(2, n)
    if not shaping:
        return alphabet.take(draws & (len(alphabet) - 1))
    weights = np.exp(-shaping * abs(alphabet).astype(float) ** 2)
    counts = np.diff(np.rint(np.cumsum(weights) / weights.sum() * 2**16).astype(int), prepend=0)
    scale = np.float32(np.average(abs(alphabet) ** 2, weights=counts) ** -0.5)
    return np.repeat(alphabet * scale, counts).take(draws)
