"""First estimates of noise and shaping from the amplitudes alone, from which the fits in the plane start."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from osnrbench.dsp import rings
from osnrbench.dsp.recognition.candidates import Candidate

BINS = 160
REACH = 3.2  # the histogram's last amplitude at unit power, which shaped signals come near
NOISES = 10 ** (np.arange(-37, 5) / 10)  # that are tried, on the format's own scale
LEAST_RESOLUTION = 1.3  # spacing² / noise below which no rings are left to fit
BLUR = 0.03  # of every ring at unit power, so that compression and coarse steps rule no format out
SHAPING_STEP = 0.04  # each trial shaping lowers the signal's power by about this share
OWN_AMPLITUDES = np.linspace(0, 4, 400)  # where each ring's density is computed, on the format's own scale
WIDE_SHARE = 0.01  # of symbols is given a Rayleigh amplitude, so that bursts and tails rule no format out
BACKGROUND = 1e-6  # the least probability of a bin
SHAPING_MARGIN = 5.0  # log-likelihood by which shaping must help before it is tried


class Start(NamedTuple):
    """Where a fit begins."""

    candidate: Candidate
    shaping: float
    noise: float  # on the format's own scale
    log_likelihood: float = 0.0  # of the amplitudes


@cache
def _shapings(candidate: Candidate) -> np.ndarray:
    """The trial shapings from 0 up, in equal steps of the signal's power in dB."""
    fine = np.linspace(0, candidate.strongest_shaping, 200)
    lowered = -np.log(candidate.priors(fine) @ candidate.power)
    steps = np.arange(SHAPING_STEP, lowered[-1], SHAPING_STEP)
    return np.concatenate([[0.0], np.interp(steps, lowered, fine).round(3)])


@cache
def _templates(candidate: Candidate) -> np.ndarray:
    """The log-probability of each amplitude bin at unit total power, indexed [shaping, noise, bin]."""
    radii, ring = rings.rings_of(candidate.points)
    priors = candidate.priors(_shapings(candidate))
    ring_priors = priors @ np.eye(len(radii))[ring]
    centres = (np.arange(BINS) + 0.5) * (REACH / BINS)

    noises = NOISES[: max(np.searchsorted(NOISES, candidate.spacing**2 / LEAST_RESOLUTION), 1)]
    densities = np.empty((len(priors), len(noises), BINS))
    for level, noise in enumerate(noises):
        own_densities = ring_priors @ rings.rice(OWN_AMPLITUDES, radii[:, None], noise)
        scales = np.sqrt(priors @ candidate.power + noise)
        for shaping, scale in enumerate(scales):
            densities[shaping, level] = np.interp(centres * scale, OWN_AMPLITUDES, own_densities[shaping])
    densities = ndimage.gaussian_filter1d(densities, BLUR * BINS / REACH)

    rayleigh = centres * np.exp(-(centres**2))
    shares = (1 - WIDE_SHARE) * densities / densities.sum(axis=-1, keepdims=True)
    return np.log(shares + WIDE_SHARE * rayleigh / rayleigh.sum() + BACKGROUND)


def histogram(symbols: np.ndarray) -> np.ndarray:
    """The counts that `starts` reads, of complex64 symbols at unit power."""
    return rings.amplitude_counts(symbols, BINS, REACH).astype(float)


def starts(candidate: Candidate, counts: np.ndarray) -> list[Start]:
    """The best fit to the amplitudes without shaping, and the best with it if that is clearly better."""
    likelihood = _templates(candidate) @ counts

    def start(index: int) -> Start:
        shaping = float(_shapings(candidate)[index])
        level = likelihood[index].argmax()
        noise = NOISES[level] + 2 * BLUR**2 * candidate.mean_power(shaping)
        return Start(candidate, shaping, float(noise), likelihood[index, level])

    uniform = start(0)
    shaped = start(int(likelihood.max(axis=1).argmax()))
    return [uniform, shaped] if shaped.log_likelihood > uniform.log_likelihood + SHAPING_MARGIN else [uniform]


def flops(candidate: Candidate) -> int:
    """Those of `starts`: one dot product with each template."""
    return 2 * _templates(candidate).size


def phaseless_evidence(symbols: np.ndarray) -> float:
    """The log-likelihood of the amplitudes' own histogram with a uniform phase, less ½ for each bin.

    A constellation has been found only if it explains the symbols better than this.
    """
    count = len(symbols)
    bins = int(np.sqrt(count) / 2)
    power = np.sort(abs(symbols) ** 2)
    edges = power[np.linspace(0, count - 1, bins + 1).astype(int)]  # each bin holds as many symbols
    areas = np.pi * np.diff(edges).clip(1e-4).astype(float)
    return float(count * -np.log(bins * areas).mean() - bins / 2)
