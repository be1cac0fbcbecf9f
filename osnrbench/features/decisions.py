"""Noise power after blind carrier recovery and a decision-directed equaliser, and what else that reveals."""

import numpy as np

from osnrbench.dsp import carrier, rings, soft
from osnrbench.dsp.reference import track_phase
from osnrbench.features.feature import Counted, Feature
from osnrbench.features.histogram import histogram
from osnrbench.features.moments import moments
from osnrbench.signals.formats import FORMATS
from osnrbench.signals.symbols import points, shaped

PASSES = 4
LAGS = (1, 2, 3)  # of the equaliser, on each side
SHAPINGS = (0.0, 0.12, 0.24, 0.36, 0.48, 0.6)
NOISES, RESIDUES = 6, 8  # how many values of `descriptors` are of each kind


def _analyse(symbols: np.ndarray, format: str, snr_db: float, shaping: float) -> tuple[list[float], list[float], float]:
    """Estimates of the noise power, smaller terms that tell its causes apart, and the FLOPs."""
    alphabet, n = points(format), len(symbols)
    stretched, priors = shaped(alphabet, shaping)
    stretch, noise = float(abs(stretched[0] / alphabet[0])), 10 ** (-snr_db / 10)
    y = symbols * np.float32(np.sqrt(1 + noise) / stretch)
    y, turn, flops = carrier.recover(y, alphabet, snr_db)
    near, noise, taps = soft.nearest(alphabet.tobytes()), noise / stretch**2, np.zeros(2 * len(LAGS), complex)
    for done in range(1, PASSES + 1):
        x = y * turn
        found = soft.decide(x, alphabet, priors, near, noise)
        assumed, noise, error = noise, found.noise, x - found.mean
        if done == PASSES:
            break
        # Soft decisions follow part of any distortion, so each correction is enlarged by what they hide.
        energy = float(np.vdot(found.mean, found.mean).real) * max(np.vdot(error, error).real / n / assumed, 0.25)
        correction = y * np.float32(np.vdot(found.mean, error).real / energy)
        for index, lag in enumerate(LAGS):
            early, late = np.vdot(found.mean[lag:], error[:-lag]), np.vdot(found.mean[:-lag], error[lag:])
            taps[2 * index : 2 * index + 2] += early / energy, late / energy
            correction[:-lag] += y[lag:] * (early / energy)
            correction[lag:] += y[:-lag] * (late / energy)
        y = y - correction
        turn = track_phase(y * found.mean.conj(), carrier.tracker_decay(noise, found.information)).conj()

    power = abs(found.mean) ** 2
    inner, kurtosis = power < 1, float(power @ power / power.sum())
    squared = found.squared * assumed
    by_ring = [float(squared[part].mean()) if part.any() else noise for part in (inner, ~inner)]
    noises = [noise, float(squared.mean()), 2 * float(found.radial.mean()), *by_ring]
    # The CMA leaks the other polarisation in, which colours the error and ties it to the modulus.
    colour = [complex(np.vdot(error[lag:], error[:-lag])) / n for lag in LAGS]
    modulus = float(np.vdot(found.mean * (power - kurtosis), error).real) / n
    residues = [float(np.vdot(taps, taps).real), modulus, colour[0].real, abs(colour[0].imag), colour[1].real]
    residues += [abs(colour[1].imag), abs(colour[2]), float(np.vdot(error, error).real) / n - noises[1]]
    flops += n * (PASSES * (18 + soft.FLOPS_PER_POINT * near.shape[2]) + (PASSES - 1) * (52 + 32 * len(LAGS)) + 60)
    return [value * stretch**2 for value in noises], [value * stretch**2 for value in residues], flops


def decisions(symbols: np.ndarray) -> tuple[np.ndarray, float]:
    """The index of the most likely format and the noise power at unit signal power, and the FLOPs."""
    fits, flops = rings.fit(symbols)
    best = int(fits[:, 0].argmax())
    noises, _, more = _analyse(symbols, FORMATS[best], fits[best, 1], 0.0)
    return np.array([best, noises[0]]), flops + more


def descriptors(symbols: np.ndarray) -> tuple[np.ndarray, float]:
    """The input of `fusion`: NOISES estimates of the noise power, RESIDUES smaller powers, then plain numbers."""
    fits, flops = rings.fit(symbols, SHAPINGS)
    fits[:, 0] -= 6 * (fits[:, 3] > 0)  # shaping has to earn its extra freedom
    best = int(fits[:, 0].argmax())
    noises, residues, more = _analyse(symbols, FORMATS[best], fits[best, 1], fits[best, 3])
    (shares, histogram_flops), (raw_moments, moment_flops) = histogram(symbols, 16), moments(symbols)
    gaps = np.log1p((fits[best, 0] - fits[:, 0]) * (4000 / len(symbols)))
    plain = [np.arange(len(FORMATS)) == best, gaps, fits[best, 3:], np.log(raw_moments[:2] + 1e-9), shares]
    values = np.concatenate([noises, [10 ** (-fits[best, 1] / 10)], residues, *plain])
    return values, flops + more + histogram_flops + moment_flops


FEATURE = Feature("decisions", lambda symbols: Counted(*decisions(symbols)), "symbols", costly=True)
