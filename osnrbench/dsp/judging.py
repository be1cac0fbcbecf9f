"""The verdicts on a demodulated waveform: each polarisation's format and SNR, or why it has none."""

from dataclasses import replace

import numpy as np

from osnrbench.dsp import blind, refusals, soft
from osnrbench.dsp.deciding import Output, mean_power
from osnrbench.dsp.demodulation import Demodulation
from osnrbench.dsp.frontend import middle
from osnrbench.dsp.recognition import Verdict, identify
from osnrbench.signals.symbols import points

# What makes an output beyond doubt. A denser format that is mistaken for QPSK reaches a curvature of 0.75.
SURE_CURVATURE = 0.85
CHECKED_SYMBOLS = 8192
MOST_UNEVEN = 0.1  # of a point's share of the symbols, besides five standard deviations
MOST_DISTORTION = 0.05  # of the noise power, in the points' distances from their places
GAUSSIAN_KURTOSIS = (1.85, 2.15)  # of the errors; bursts, spikes and interference raise it

# Two polarisations of one signal have like noise. A sparser format this far below the other's SNR is the other's
# format, folded by the equaliser onto its most significant bits, which a pattern made of delayed copies allows.
FOLDED_DB = 2.0


def refusal(reason: str) -> Verdict:
    """A verdict without symbols.

    Args:
        reason: Why there are none.

    Returns:
        The verdict.

    Example:
        >>> refusal("noise").reason
        'noise'
    """
    none = np.empty(0, np.complex64)
    return Verdict(reason=reason, used=np.empty(0, int), left_out={}, given=none, symbols=none)


def beyond_doubt(output: Output) -> bool:
    """Whether every point is resolved, equally used and in its place, in steady Gaussian noise.

    No other format can do that, and nothing is left for `identify` to model, which would double the time.

    Args:
        output: From `directed.refine`.

    Returns:
        True if the output's own format and noise can stand.

    Example:
        >>> from osnrbench.dsp import demodulation, example
        >>> beyond_doubt(demodulation.demodulate(example.example_waveform(), 80, 32).outputs[0])
        True
    """
    alphabet = points(output.format)
    if output.curvature < SURE_CURVATURE or output.shaping or len(alphabet) < 4:
        return False
    lowest, highest = GAUSSIAN_KURTOSIS
    if not lowest < blind.kurtosis(output.symbols - output.decisions) < highest:
        return False

    part = middle(output.symbols, CHECKED_SYMBOLS)
    priors = np.full(len(alphabet), 1 / len(alphabet))
    found = soft.decide(part, alphabet, priors, soft.nearest(alphabet.tobytes()), output.noise)
    expected = len(part) / len(alphabet)
    if abs(found.counts - expected).max() > MOST_UNEVEN * expected + 5 * np.sqrt(expected) or expected < 50:
        return False
    distortion = np.mean(abs(found.sums / found.counts - alphabet) ** 2) - output.noise / expected
    return bool(distortion < MOST_DISTORTION * output.noise)


def _verdict(output: Output) -> Verdict:
    """`identify` recovers the carrier afresh, so that a wrong guess at the format leaves no mark on the phases."""
    if not beyond_doubt(output):
        verdict = identify(output.turning)
        return verdict if verdict.snr_db is None else replace(verdict, snr_db=verdict.snr_db - output.overfit_db)
    count = len(output.symbols)
    return Verdict(
        format=output.format,
        snr_db=float(-10 * np.log10(output.noise)),
        snr_error_db=float(10 / np.log(10) / np.sqrt(count * output.curvature)),
        entropy_bit=float(np.log2(len(points(output.format)))),
        carrier_recovered=False,
        frequency_offset=output.frequency,
        used=np.arange(count),
        left_out={},
        given=output.turning * mean_power(output.turning) ** -0.5,
        symbols=output.symbols * mean_power(output.symbols) ** -0.5,
    )


def judge(found: Demodulation) -> tuple[Verdict, ...]:
    """Name each output's format and measure its SNR, and refuse one that is only the other again.

    Args:
        found: From `demodulation.demodulate_from`.

    Returns:
        One verdict per polarisation.

    Example:
        >>> from osnrbench.dsp import demodulation, example
        >>> [verdict.format for verdict in judge(demodulation.demodulate(example.example_waveform(), 80, 32))]
        ['16QAM', '16QAM']
    """
    verdicts = [_verdict(output) for output in found.outputs]
    if len(verdicts) == 1:
        reason = verdicts[0].reason
        return (replace(verdicts[0], reason=reason + refusals.MIXED) if reason else verdicts[0],)

    snrs_db = [verdict.snr_db for verdict in verdicts if verdict.snr_db is not None]
    if len(snrs_db) == 2:
        worse = int(np.argmin(snrs_db))
        sparser = (verdicts[worse].entropy_bit or 0) < (verdicts[1 - worse].entropy_bit or 0) - 0.5
        if refusals.same_polarisation(found):
            verdicts[worse] = refusal(refusals.TWICE)
        elif sparser and np.ptp(snrs_db) > FOLDED_DB:
            verdicts[worse] = refusal(refusals.FOLDED)
    return tuple(verdicts)
