"""What laboratories send instead of random symbols: short patterns that repeat, and delayed copies of one lane.

Blind methods assume independent symbols. These functions tell the other stages how far that holds.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from osnrbench.dsp.filters import REACH
from osnrbench.dsp.frontend import Capture

LONGEST_PERIOD_SAMPLES = 2**15  # a longer pattern is as good as random
LEAST_REPEATS = 2.5
REPEAT_CORRELATION = 0.25  # a pattern in wideband noise still reaches this
COPY_CORRELATION = 0.33  # Q as a delayed copy of I gives 0.5, less its share of noise
SYMBOLS = 8192  # on which correlations between symbols are measured


def period_ns(capture: Capture) -> float | None:
    """The time after which a capture repeats itself, if it soon does.

    Args:
        capture: From `frontend.condition`.

    Returns:
        The shortest lag that is as correlated as any, and whose double is too; or None.

    Example:
        >>> from osnrbench.dsp.frontend import condition
        >>> pattern = np.exp(2j * np.pi * np.random.default_rng(0).random(1000))
        >>> round(period_ns(condition(np.resize(pattern, (1, 6500)), sample_rate_gsps=100)), 2)
        10.0
    """
    power = (abs(capture.spectrum) ** 2).sum(axis=0)
    sizes = abs(fft.rfft(power))
    longest = min(int(capture.samples / LEAST_REPEATS), LONGEST_PERIOD_SAMPLES)
    # Between two samples a peak is low on both, so each lag counts with its higher neighbour.
    sides = np.maximum(sizes[:longest], sizes[2 : longest + 2])
    heights = np.hypot(sizes[1 : longest + 1], sides) / (sizes[0] + 1e-30) / (1 - np.arange(longest) / capture.samples)
    beyond_the_pulse = int((heights < REPEAT_CORRELATION / 2).argmax())
    heights[: beyond_the_pulse or longest] = 0
    if heights.max() < REPEAT_CORRELATION:
        return None

    first = 1 + int((heights > 0.75 * heights.max()).argmax())
    lag = first + int(sizes[first : first + 8].argmax())
    if sizes[2 * lag - 2 : 2 * lag + 3].max(initial=sizes[lag] * (2 * lag + 3 > len(sizes))) < 0.4 * sizes[lag]:
        return None  # a single copy, not a period
    before, at, after = sizes[lag - 1 : lag + 2]
    between = (after - before) / (2 * max(2 * at - before - after, 1e-30))
    return float(lag + np.clip(between, -0.5, 0.5)) / capture.sample_rate_gsps


def _correlations(symbols: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """|E y[p, k + lag]·y*[q, k]| at unit power, indexed [p, q, lag], for lags up to REACH + 2.

    A row's correlation with itself is left out at lag 0, and at lag 1, where a narrow receiver leaves some.
    """
    rows = np.stack([row[:SYMBOLS] for row in symbols])
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30
    count = rows.shape[1]
    conjugate = rows.conj().T
    sizes = abs(np.stack([rows[:, lag:] @ conjugate[: count - lag] for lag in range(REACH + 3)], axis=-1))
    for row in range(len(rows)):
        sizes[row, row, :2] = 0
    return sizes


def shortest_copy(symbols: Sequence[np.ndarray] | np.ndarray) -> int:
    """The shortest lag at which symbols repeat themselves, as when Q or Y is a delayed copy of I.

    A filter that reached so far could average a symbol with its copy, and the noise would read too low.

    Args:
        symbols: Those of each polarisation, roughly equalised.

    Returns:
        The lag, or one beyond any filter's reach.

    Example:
        >>> bits = np.random.default_rng(0).choice([-1, 1], 2000)
        >>> shortest_copy([bits + 1j * np.roll(bits, 7)])
        7
    """
    copied = _correlations(symbols).max(axis=(0, 1)) > COPY_CORRELATION
    copied[0] = False
    return int(copied.argmax()) if copied.any() else REACH + 3


def colour(symbols: np.ndarray) -> float:
    """How far symbols are from white and mutually uncorrelated: the summed squares of their correlations.

    An equaliser leaves them white. One that colours them has found structure in the pattern, as the parity
    checks of a PRBS offer, and not in the channel.

    Args:
        symbols: Shape (polarisations, symbols).

    Returns:
        About 70 / symbols by chance, for two polarisations.

    Example:
        >>> noise = np.random.default_rng(0).standard_normal((1, 8000))
        >>> round(colour(noise + np.roll(noise, 5)), 1)
        0.3
    """
    return float((_correlations(symbols) ** 2).sum())
