"""Maximum-likelihood fits of each format's mixture of Rice distributions to the amplitudes."""

from functools import cache

import numpy as np
from scipy.special import i0e

from osnrbench.signals.formats import FORMATS
from osnrbench.signals.kernel import kernel
from osnrbench.signals.symbols import points, shaped

BINS, REACH = 256, 2.4
SNR_STEP_DB = 0.5
SNRS_DB = np.arange(-2, 42 + SNR_STEP_DB, SNR_STEP_DB)


@kernel
def amplitude_counts(symbols: np.ndarray, bins: int, reach: float) -> np.ndarray:
    """Counts of |symbol| in equal bins over [0, reach); the last bin also takes everything beyond."""
    places, scale = np.empty(symbols.size, np.uint32), np.float32(bins / reach)
    for k in range(symbols.size):
        amplitude = np.sqrt(symbols[k].real * symbols[k].real + symbols[k].imag * symbols[k].imag)
        places[k] = np.int32(min(amplitude * scale, np.float32(bins - 1)))
    counts = np.zeros(bins, np.int32)
    for place in places:
        counts[place] += 1
    return counts


def rice(amplitude: np.ndarray, radius: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The density of |radius + n| for circular Gaussian n of power `noise`."""
    return 2 * amplitude / noise * np.exp(-((amplitude - radius) ** 2) / noise) * i0e(2 * amplitude * radius / noise)


@cache
def _templates(shaping: float) -> np.ndarray:
    """The log-probability of each amplitude bin at unit total power, indexed [format, SNR, bin]."""
    width = REACH / BINS
    amplitude, noise = (np.arange(BINS) + 0.5) * width, 1 / (1 + 10 ** (SNRS_DB[:, None] / 10))
    out = np.zeros((len(FORMATS), len(SNRS_DB), BINS))
    for density, format in zip(out, FORMATS, strict=True):
        alphabet, weights = shaped(points(format), shaping)
        radii, ring = np.unique(abs(alphabet).round(4), return_inverse=True)
        for radius, weight in zip(radii, np.bincount(ring, weights), strict=True):
            density += weight * rice(amplitude, radius * np.sqrt(1 - noise), noise + width**2 / 6)
    out += 1e-6  # so that one outlier cannot rule a format out
    return np.log(out / out.sum(-1, keepdims=True))


def fit(symbols: np.ndarray, shapings: tuple[float, ...] = (0.0,)) -> tuple[np.ndarray, float]:
    """For each format, its best (log-likelihood, SNR in dB, that SNR's standard error, shaping), and the FLOPs."""
    counts = amplitude_counts(symbols, BINS, REACH).astype(float)
    likelihood = np.stack([_templates(shaping) @ counts for shaping in shapings], 1)
    shaping, level = np.unravel_index(likelihood.reshape(len(FORMATS), -1).argmax(1), likelihood.shape[1:])
    level = level.clip(1, len(SNRS_DB) - 2)
    below, at, above = (likelihood[np.arange(len(FORMATS)), shaping, level + side] for side in (-1, 0, 1))
    slope, curvature = (above - below) / 2, np.maximum(2 * at - above - below, 1e-3)
    shift = (slope / curvature).clip(-1, 1)
    peak = at + slope * shift - curvature * shift**2 / 2
    columns = (
        peak,
        SNRS_DB[level] + SNR_STEP_DB * shift,
        SNR_STEP_DB / np.sqrt(curvature),
        np.array(shapings)[shaping],
    )
    return np.stack(columns, 1), 6 * len(symbols) + 2 * BINS * likelihood.size
