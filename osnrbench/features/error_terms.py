"""What the error after soft decisions is made of, beyond white noise.

ASE is independent from symbol to symbol. Anything else leaves a trace in the error e = y − â, where â is the soft
decision. Each statistic here is a power relative to the signal's, and is near zero for white noise.
"""

import numpy as np
from scipy import fft

# Equaliser-enhanced phase noise acts as a delay and a dispersion that wander, within the fibre's memory of 30 to
# 1,600 symbols. Kerr noise and the phase tracker's error are much faster.
BLOCKS = (4, 16, 64, 256, 1024)  # symbols over which a wandering distortion is taken to hold still
DERIVATIVE_REACH = 4  # symbols on each side, which hold 87 % of the energy of a sinc pulse's derivative
FAR_LAGS = range(4, 13)  # beyond the short equaliser; narrow switches reach this far
SEGMENT = 64  # symbols in one periodogram of the error
COLOUR_EDGES = (0, 8, 16, 22, 26, 29, 31, 33)  # bins of |f|; finer towards R/2, where filters and neighbours act
CROSSTALK_LAGS = 5  # an equaliser of 11 half-spaced taps colours what it leaks no farther than this
RIPPLE_POINTS = 32  # frequencies at which the ripple is read
DISTORTIONS = 4  # phase, gain, delay and dispersion
COUNT = DISTORTIONS * len(BLOCKS) + 1 + len(COLOUR_EDGES) - 1 + 3 * CROSSTALK_LAGS - 2
FLOPS_PER_SYMBOL = (
    12 * DERIVATIVE_REACH  # the patterns
    + (7 + 3 * len(BLOCKS)) * DISTORTIONS
    + 16 * len(FAR_LAGS)
    + (5 * np.log2(SEGMENT) + 4)
    + 8 * CROSSTALK_LAGS
)


def _patterns(decided: np.ndarray) -> list[np.ndarray]:
    """How a small phase, gain, delay and dispersion change the symbols: jâ, â, â′, and jâ″ less its part along â."""
    padded = np.pad(decided, DERIVATIVE_REACH)
    slope = np.zeros_like(decided)
    curvature = np.zeros_like(decided)
    for lag in range(1, DERIVATIVE_REACH + 1):
        later = padded[DERIVATIVE_REACH + lag :][: len(decided)]
        earlier = padded[DERIVATIVE_REACH - lag :][: len(decided)]
        slope += (later - earlier) * np.float32((-1) ** lag / lag)
        curvature += (later + earlier) * np.float32((-1) ** lag / lag**2)
    return [decided * np.complex64(1j), decided, slope, curvature * np.complex64(1j)]


def _wandering_power(pattern: np.ndarray, error: np.ndarray) -> list[float]:
    """For each of `BLOCKS`: the power of the part of the error that is `pattern` times a slowly varying factor.

    With tₖ = Re(patternₖ*·eₖ), it is the mean of tₖ·tₘ over the pairs k ≠ m of one block, over the pattern's power.
    """
    projections = (pattern.conj() * error).real
    pattern_power = max(float(np.vdot(pattern, pattern).real) / len(pattern), np.finfo(float).tiny)
    powers = []
    for block in BLOCKS:
        block = min(block, len(projections))
        whole = projections[: len(projections) // block * block]
        sums = whole.reshape(-1, block) @ np.ones(block, np.float32)
        powers.append(float(sums @ sums - whole @ whole) / (len(whole) * (block - 1)) / pattern_power)
    return powers


def _far_interference(decided: np.ndarray, error: np.ndarray) -> float:
    """The power that taps at `FAR_LAGS` would remove, less what they would take from white noise."""
    taps = [np.vdot(decided[lag:], error[:-lag]) for lag in FAR_LAGS]
    taps += [np.vdot(decided[:-lag], error[lag:]) for lag in FAR_LAGS]
    energy = max(float(np.vdot(decided, decided).real), np.finfo(float).tiny)
    by_chance = len(taps) * float(np.vdot(error, error).real) / len(error)
    return (float(np.vdot(taps, taps).real) / energy - by_chance) / len(error)


def _colour(error: np.ndarray) -> np.ndarray:
    """The error's density in each band of `COLOUR_EDGES`, less its mean."""
    segments = error[: len(error) // SEGMENT * SEGMENT].reshape(-1, SEGMENT)
    density = (abs(fft.fft(segments, norm="ortho")) ** 2).mean(axis=0)
    band = np.searchsorted(COLOUR_EDGES, abs(fft.fftfreq(SEGMENT, 1 / SEGMENT)), side="right") - 1
    return np.bincount(band, density) / np.bincount(band) - density.mean()


def _ripple(error: np.ndarray) -> np.ndarray:
    """The size of the error's autocorrelation at each lag, then the troughs and crests of the spectra that it gives.

    A CMA leaks the other polarisation through a few random taps. The leak's spectrum ripples, and is never
    negative, so the depth of its trough hints at its power. Each spectrum takes one more lag than the last.
    """
    lags = np.arange(1, CROSSTALK_LAGS + 1)
    correlation = np.array([np.vdot(error[lag:], error[:-lag]) for lag in lags]) / len(error)
    waves = np.exp(2j * np.pi / RIPPLE_POINTS * np.outer(lags, np.arange(RIPPLE_POINTS)))
    spectra = (2 * (correlation[:, None] * waves).real).cumsum(axis=0)[1:]
    return np.concatenate([abs(correlation), spectra.min(axis=1), spectra.max(axis=1)])


def error_terms(symbols: np.ndarray, decided: np.ndarray) -> np.ndarray:
    """`COUNT` powers: each distortion's wander over each block length, far interference, colour and ripple.

    Args:
        symbols: (symbol,) complex64, equalised and with the carrier removed; at least `SEGMENT` of them.
        decided: The soft decision on each.
    """
    error = symbols - decided
    wandering = [_wandering_power(pattern, error) for pattern in _patterns(decided)]
    return np.concatenate([*wandering, [_far_interference(decided, error)], _colour(error), _ripple(error)])
