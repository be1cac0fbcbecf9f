"""Statistics of the amplitudes alone, which need no carrier recovery."""

import numpy as np

from osnrbench.dsp.rings import amplitude_counts
from osnrbench.features.feature import Counted, Feature, check_size

MAX_AMPLITUDE = 2.0


def histogram(symbols: np.ndarray, bins: int) -> tuple[np.ndarray, float]:
    """The share of amplitudes in each bin over [0, 2), and the FLOPs spent."""
    return amplitude_counts(symbols, bins, MAX_AMPLITUDE) / len(symbols), 6 * len(symbols) + bins


def sized(bins: int) -> Feature:
    check_size("histogram", bins)
    return Feature(f"histogram_{bins}", lambda symbols: Counted(*histogram(symbols, bins)), "symbols")
