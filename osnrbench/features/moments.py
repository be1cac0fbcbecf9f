"""`moments`: the even moments of the amplitude."""

import numpy as np

from osnrbench.features.feature import Counted, Feature


def moments(symbols: np.ndarray) -> tuple[np.ndarray, float]:
    """E|y|⁴, E|y|⁶, E|y|⁸ and E|y|¹⁰ at unit power, and the FLOPs spent."""
    power = (symbols.real**2 + symbols.imag**2).astype(float)
    power /= max(power.mean(), 1e-30)
    square = power * power
    cube = square * power
    return np.array([square.sum(), cube.sum(), square @ square, square @ cube]) / len(power), 13 * len(power)


FEATURE = Feature("moments", lambda symbols: Counted(*moments(symbols)), "symbols")
