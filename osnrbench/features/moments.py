"""`moments`: the even moments of the amplitude."""

import numpy as np

from osnrbench.features.feature import Feature

ORDERS = (4, 6, 8, 10)


def moments(symbols: np.ndarray) -> np.ndarray:
    """E|y|⁴, E|y|⁶, E|y|⁸ and E|y|¹⁰, after scaling y to unit power."""
    power = (symbols.real**2 + symbols.imag**2).astype(float)
    power /= max(power.mean(), 1e-30)
    square = power * power
    cube = square * power
    return np.array([square.sum(), cube.sum(), square @ square, square @ cube]) / len(power)


def flops(symbols: int) -> int:
    """Per symbol: the power 3, its mean and the scaling 2, two powers 2, two sums 2 and two dot products 4."""
    return 13 * symbols


FEATURE = Feature(
    "moments",
    moments,
    "symbols",
    flops=flops,
    axes=(("moment", len(ORDERS)),),
    meaning="even moments of the amplitude at unit power",
    coordinates={"moment": (list(ORDERS), "1")},
)
