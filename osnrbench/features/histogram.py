"""`histogram_N`: the histogram of the amplitudes in N bins, which needs no carrier recovery."""

import numpy as np

from osnrbench.dsp.rings import FLOPS_PER_AMPLITUDE, amplitude_counts
from osnrbench.features.feature import Feature, check_size

MAX_AMPLITUDE = 2.0  # for symbols at unit power


def histogram(symbols: np.ndarray, bins: int) -> np.ndarray:
    """The share of amplitudes in each bin over [0, 2). The last bin also takes all beyond."""
    return amplitude_counts(symbols, bins, MAX_AMPLITUDE) / len(symbols)


def flops(symbols: int, bins: int) -> int:
    """Counting each amplitude, then one division per bin."""
    return FLOPS_PER_AMPLITUDE * symbols + bins


def sized(bins: int) -> Feature:
    """The histogram with this many bins."""
    check_size("histogram", bins)
    axis = f"amplitude_{bins}"
    centres = (np.arange(bins) + 0.5) * (MAX_AMPLITUDE / bins)
    return Feature(
        f"histogram_{bins}",
        lambda symbols: histogram(symbols, bins),
        "symbols",
        flops=lambda symbols: flops(symbols, bins),
        axes=((axis, bins),),
        meaning="share of the symbols in each bin of amplitude, over 0 to 2",
        coordinates={axis: (centres.tolist(), "1")},
    )
