"""Maximum-likelihood fits of a format's rings to the amplitudes, which need no carrier recovery.

In circular Gaussian noise the amplitude of each ring of points has a Rice distribution. A format is a
mixture of those, and is compared with the histogram of amplitudes at each SNR on a grid.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import i0e

from osnrbench.signals.formats import FORMATS
from osnrbench.signals.kernel import kernel
from osnrbench.signals.symbols import points, shaped

BINS = 256
REACH = 2.4  # the histogram's last amplitude, at unit power
SNR_STEP_DB = 0.5
SNRS_DB = np.arange(-2, 42 + SNR_STEP_DB, SNR_STEP_DB)
BACKGROUND = 1e-6  # a flat density, so that one outlier cannot rule a format out
LEAST_CURVATURE = 1e-3  # keeps the standard error finite where the likelihood is flat
FLOPS_PER_AMPLITUDE = 6  # two squares, their sum, its root, a scaling and a count


class RingFits(NamedTuple):
    """The best fit of each of the paper's formats. Each array has shape (format,)."""

    log_likelihood: np.ndarray
    snr_db: np.ndarray
    snr_error_db: np.ndarray  # the standard error
    shaping: np.ndarray
    flops: float


@kernel
def amplitude_counts(symbols: np.ndarray, bins: int, reach: float) -> np.ndarray:
    """Counts of |symbol| in equal bins over [0, reach); the last bin also takes everything beyond."""
    scale = np.float32(bins / reach)
    indices = np.empty(symbols.size, np.uint32)
    for k in range(symbols.size):
        amplitude = np.sqrt(symbols[k].real * symbols[k].real + symbols[k].imag * symbols[k].imag)
        indices[k] = np.int32(min(amplitude * scale, np.float32(bins - 1)))
    counts = np.zeros(bins, np.int32)
    for index in indices:
        counts[min(index, np.uint32(bins - 1))] += 1  # a NaN gives any index
    return counts


def rice(amplitude: np.ndarray, radius: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """The density of |radius + n| for circular Gaussian n of power `noise`."""
    gaussian = np.exp(-((amplitude - radius) ** 2) / noise)
    return 2 * amplitude / noise * gaussian * i0e(2 * amplitude * radius / noise)


def rings_of(alphabet: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising radii of a constellation's rings, and the ring of each point."""
    return np.unique(abs(alphabet).round(4), return_inverse=True)


@cache
def _templates(shaping: float) -> np.ndarray:
    """The log-probability of each amplitude bin at unit total power, indexed [format, SNR, bin]."""
    width = REACH / BINS
    amplitude = (np.arange(BINS) + 0.5) * width
    noise = 1 / (1 + 10 ** (SNRS_DB[:, None] / 10))
    binned_noise = noise + width**2 / 6  # a bin's width blurs like this much more noise

    densities = np.zeros((len(FORMATS), len(SNRS_DB), BINS))
    for density, format in zip(densities, FORMATS, strict=True):
        alphabet, priors = shaped(points(format), shaping)
        radii, ring = rings_of(alphabet)
        for radius, prior in zip(radii, np.bincount(ring, priors), strict=True):
            density += prior * rice(amplitude, radius * np.sqrt(1 - noise), binned_noise)
    densities += BACKGROUND
    return np.log(densities / densities.sum(axis=-1, keepdims=True))


def fit_flops(symbols: int, shapings: int = 1) -> int:
    """Counting the amplitudes, then one dot product with the counts for each format, shaping and SNR."""
    return FLOPS_PER_AMPLITUDE * symbols + 2 * BINS * len(FORMATS) * shapings * len(SNRS_DB)


def fit(symbols: np.ndarray, shapings: tuple[float, ...] = (0.0,)) -> RingFits:
    """Fit each of the paper's six formats to complex64 symbols at unit power, at the best of `shapings`."""
    counts = amplitude_counts(symbols, BINS, REACH).astype(float)
    likelihood = np.stack([_templates(shaping) @ counts for shaping in shapings], axis=1)
    best = likelihood.reshape(len(FORMATS), -1).argmax(axis=1)
    shaping, level = np.unravel_index(best, likelihood.shape[1:])
    level = level.clip(1, len(SNRS_DB) - 2)

    # A parabola through the best SNR and its two neighbours gives the peak and its width.
    formats = np.arange(len(FORMATS))
    below, at, above = (likelihood[formats, shaping, level + side] for side in (-1, 0, 1))
    slope = (above - below) / 2
    curvature = np.maximum(2 * at - above - below, LEAST_CURVATURE)
    shift = (slope / curvature).clip(-1, 1)
    return RingFits(
        log_likelihood=at + slope * shift - curvature * shift**2 / 2,
        snr_db=SNRS_DB[level] + SNR_STEP_DB * shift,
        snr_error_db=SNR_STEP_DB / np.sqrt(curvature),
        shaping=np.array(shapings)[shaping],
        flops=fit_flops(len(symbols), len(shapings)),
    )
