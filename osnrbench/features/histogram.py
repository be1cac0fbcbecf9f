"""Statistics of the amplitudes alone, which need no carrier recovery."""

import numpy as np

from osnrbench.dsp.rings import amplitude_counts

MAX_AMPLITUDE = 2.0


def histogram(symbols: np.ndarray, bins: int) -> tuple[np.ndarray, float]:
    """The share of amplitudes in each bin over [0, 2), and the FLOPs spent."""
    return amplitude_counts(symbols, bins, MAX_AMPLITUDE) / len(symbols), 6 * len(symbols) + bins


def moments(symbols: np.ndarray) -> tuple[np.ndarray, float]:
    """E|y|⁴, E|y|⁶, E|y|⁸ and E|y|¹⁰ at unit power, and the FLOPs spent."""
    power = (symbols.real**2 + symbols.imag**2).astype(float)
    power /= max(power.mean(), 1e-30)
    square = power * power
    cube = square * power
    return np.array([square.sum(), cube.sum(), square @ square, square @ cube]) / len(power), 13 * len(power)
