"""`decisions`: the format, and the noise power after blind carrier recovery and a decision-directed equaliser.

This feature is frozen, and so is `equalise`, which `descriptors` reads too.
"""

from typing import NamedTuple

import numpy as np

from osnrbench.dsp import carrier, rings, soft
from osnrbench.dsp.loop import DecisionLoop
from osnrbench.features.feature import Counted, Feature
from osnrbench.signals.formats import FORMATS
from osnrbench.signals.kernel import kernel
from osnrbench.signals.symbols import points, shaped

PASSES = 4  # of soft decisions; the symbols are corrected between each two
LONGEST_LAG = 3  # of the equaliser, on each side
LAGS = range(1, LONGEST_LAG + 1)
LEAST_VISIBLE = 0.25  # soft decisions are taken to show at least this share of a distortion

# FLOPs per symbol.
DECISION_FLOPS = 18  # each pass, besides the work for each point: turning, the cell, the mean and the error
CORRECTION_FLOPS = 52  # each correction: its gain and the phase tracker
LAG_FLOPS = 32  # each correction and lag: two complex correlations and two complex taps, at 8 each
SUMMARY_FLOPS = 60  # once: scaling, and the statistics of the error


class Equalised(NamedTuple):
    """Symbols after the last pass. Arrays and powers are on the scale of the unshaped format."""

    symbols: np.ndarray  # equalised, with the carrier removed
    decisions: soft.Decisions  # on those; `decisions.mean` and `decisions.noise` are the estimates
    assumed_noise: float  # the power with which those decisions were made
    taps: np.ndarray  # the interference that was removed, from the earliest neighbour to the latest
    to_unit_power: float  # multiplies a power on this scale into one at unit signal power
    flops: float


@kernel
def _subtract_taps(padded: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """y[k] − Σ_m taps[m]·y[k + m − LONGEST_LAG], where `padded` is y with LONGEST_LAG zeros at each end."""
    out = np.empty(len(padded) - 2 * LONGEST_LAG, np.complex64)
    for k in range(len(out)):
        total = padded[k + LONGEST_LAG]
        for m in range(2 * LONGEST_LAG + 1):
            total -= taps[m] * padded[k + m]
        out[k] = total
    return out


def _interference(error: np.ndarray, mean: np.ndarray, noise: float) -> np.ndarray:
    """How much of each neighbour is in a symbol, from the earliest to the latest, with the gain's error between.

    Each tap is the correlation of the decisions' `error` with their `mean` at that lag.
    """
    taps = np.empty(2 * LONGEST_LAG + 1, np.complex64)
    taps[LONGEST_LAG] = np.vdot(mean, error).real
    for lag in LAGS:
        taps[LONGEST_LAG + lag] = np.vdot(mean[lag:], error[:-lag])
        taps[LONGEST_LAG - lag] = np.vdot(mean[:-lag], error[lag:])

    # Soft decisions follow part of any distortion, so each correction is enlarged by what they hide.
    visible = max(np.vdot(error, error).real / len(error) / noise, LEAST_VISIBLE)
    energy = np.vdot(mean, mean).real or 1.0  # silence has none, and no taps
    return taps / np.float32(energy * visible)


def equalise(symbols: np.ndarray, format: str, snr_db: float, shaping: float = 0.0) -> Equalised:
    """Recover the carrier of complex64 symbols at unit power, then equalise them by their own decisions.

    Args:
        symbols: Shape (symbol,).
        format: The name of their format.
        snr_db: A first estimate of their SNR.
        shaping: Points are expected in proportion to exp(−shaping·|a|²).
    """
    alphabet = points(format)
    stretched, priors = shaped(alphabet, shaping)
    stretch = float(abs(stretched[0] / alphabet[0]))
    noise = 10 ** (-snr_db / 10)
    recovered = carrier.recover(symbols * np.float32(np.sqrt(1 + noise) / stretch), alphabet, snr_db)
    near = soft.nearest(alphabet.tobytes())
    loop = DecisionLoop(recovered.symbols, recovered.turn, alphabet, priors, near, noise / stretch**2)

    taps = np.zeros(2 * LONGEST_LAG + 1, complex)
    margin = np.zeros(LONGEST_LAG, np.complex64)
    for remaining in reversed(range(PASSES)):
        assumed_noise = loop.noise
        turned = loop.turned()
        decisions = loop.decide(turned, tally=False)
        if remaining:
            step = _interference(turned - decisions.mean, decisions.mean, assumed_noise)
            loop.symbols = _subtract_taps(np.concatenate([margin, loop.symbols, margin]), step)
            taps += step
            loop.track(decisions)

    decision_flops = PASSES * (DECISION_FLOPS + soft.FLOPS_PER_POINT * near.shape[1])
    correction_flops = (PASSES - 1) * (CORRECTION_FLOPS + LAG_FLOPS * len(LAGS))
    flops = recovered.flops + len(symbols) * (decision_flops + correction_flops + SUMMARY_FLOPS)
    return Equalised(turned, decisions, assumed_noise, np.delete(taps, LONGEST_LAG), stretch**2, flops)


def decisions(symbols: np.ndarray) -> Counted:
    """The index of the most likely of the paper's formats, and the noise power at unit signal power.

    The FLOPs depend on that format, since QPSK and 8QAM have fewer points to weigh.
    """
    fits = rings.fit(symbols)
    best = int(fits.log_likelihood.argmax())
    equalised = equalise(symbols, FORMATS[best], fits.snr_db[best])
    noise = equalised.decisions.noise * equalised.to_unit_power
    return Counted(np.array([best, noise]), fits.flops + equalised.flops)


FEATURE = Feature(
    "decisions",
    decisions,
    "symbols",
    axes=(("decision", 2),),
    meaning="the index of the most likely format, and the noise power at unit signal power",
    costly=True,
)
