"""Why a waveform gives no format: what it is instead, as far as can be told."""

import numpy as np
from scipy import fft

from osnrbench.dsp import blind, edges, patterns
from osnrbench.dsp.acquisition import acquire
from osnrbench.dsp.demodulation import Demodulation
from osnrbench.dsp.frontend import Capture, density

ONE_AXIS = 0.6  # the improperness from which a waveform is nearer to a real signal than to QAM
STILL_AXIS = 0.2  # and from which it leans to one axis more than a usual IQ imbalance makes it
STRONG_CARRIER = 0.2  # the share of the power; on-off keying has half, and a leaking modulator a tenth at most
ONLY_TONE = 0.97  # the share of the power in spurs above which nothing else is worth a search
STRONG_TONE = 0.05  # and from which a tone is worth naming
LENGTH_MARGIN = 1.5  # on the fewest symbols, since the spectrum's width gives their rate only roughly
FULL_BAND = 0.8  # of the sample rate, which samples at one per symbol fill
AXIS_LINE = 0.3  # |E y²| / E|y|² at the best frequency: near 1 along one axis, and 0.1 for QAM
TONE_WIDTH = 1 / 100  # of the sample rate
NOISE_KURTOSIS = 1.9  # and above
AXIS_SYMBOLS = 1024  # over which a laser's phase holds still enough for that line
SAME_NOISE = 0.5  # the correlation from which two outputs' errors are the same noise

TONE = "the waveform is a tone at {:.4g} GHz, with no modulation"
INTENSITY = "the signal is intensity-modulated, as OOK and PAM are; only coherent formats are supported"
REAL = (
    "the waveform lies along one axis: an intensity-modulated signal, or only one of I and Q; "
    "a coherent format needs both"
)
NOISE = "no symbol clock was found: the waveform is noise, or has fewer than 1.25 or more than 16 samples per symbol"
SYMBOLS = "no symbol clock was found, and the samples look like symbols already; leave out the sample rate"
TWICE = "this polarisation repeats the other one; the waveform holds no second signal"
FOLDED = "this polarisation is much noisier than the other, and shows fewer points: it was not equalised"
MIXED = "; with one polarisation recorded, the signal may be a mixture of two"


def unmodulated(capture: Capture) -> str | None:
    """What a waveform is, if its spectrum alone shows that it carries no symbols.

    Args:
        capture: From `frontend.condition`.

    Returns:
        One line, or None if there may be a signal.

    Example:
        >>> from osnrbench.dsp.frontend import condition
        >>> unmodulated(condition(np.exp(0.25j * np.pi * np.arange(4096))[None], 80))
        'the waveform is a tone at 10 GHz, with no modulation'
    """
    if capture.spur_share > ONLY_TONE:
        return TONE.format(capture.spurs_ghz[0])
    return None if capture.spectrum.any() else "the waveform is constant"


def _broad_line_ghz(capture: Capture) -> float | None:
    """Where a laser's line lies that holds most of the power, but is too broad to count as a spur."""
    frequencies_ghz, power = density(capture, round(2 / TONE_WIDTH))
    if (power + np.roll(power, 1)).max() <= 0.5 * power.sum():
        return None
    return capture.spurs_ghz[0] if capture.spurs_ghz else float(frequencies_ghz[power.argmax()])


def no_clock(capture: Capture, baud_gbd: float | None) -> str:
    """Why no symbol clock was found.

    Args:
        capture: From `frontend.condition`.
        baud_gbd: The symbol rate that was given, if any.

    Returns:
        One line.

    Example:
        >>> from osnrbench.dsp.example import example_capture
        >>> print(no_clock(example_capture(), baud_gbd=40))  # doctest: +ELLIPSIS
        there is no symbol clock at 40 GBd, but one at 32 GBd: ... 100 GS/s
    """
    rate = capture.sample_rate_gsps
    if baud_gbd and (other := acquire(capture)):
        found_gbd = other.clock.baud_gbd
        return (
            f"there is no symbol clock at {baud_gbd:g} GBd, but one at {found_gbd:.5g} GBd: the symbol rate or "
            f"the sample rate is wrong; the two would agree at {rate * baud_gbd / found_gbd:.5g} GS/s"
        )
    if (line_ghz := _broad_line_ghz(capture)) is not None:
        return TONE.format(line_ghz)
    if capture.spur_share > STRONG_TONE:
        return (
            f"the waveform is a tone at {capture.spurs_ghz[0]:.4g} GHz with no symbol clock: "
            "a laser in noise, or the carrier of an intensity-modulated signal"
        )
    if baud_gbd and not edges.FEWEST_SAMPLES_PER_SYMBOL < rate / baud_gbd < edges.MOST_SAMPLES_PER_SYMBOL:
        return f"{rate:g} GS/s and {baud_gbd:g} GBd give {rate / baud_gbd:.3g} samples per symbol, not 1.25 to 16"
    samples = fft.ifft(capture.spectrum, norm="forward")[:, : capture.samples]
    _, width_ghz = edges.occupied_bands(capture)[1]
    if width_ghz > FULL_BAND * rate and blind.kurtosis(samples).max() < NOISE_KURTOSIS:
        return SYMBOLS
    if capture.samples / rate * width_ghz < LENGTH_MARGIN * blind.MIN_SYMBOLS:
        return f"the waveform is too short for its bandwidth: at least {blind.MIN_SYMBOLS} symbols are needed"
    if period_ns := patterns.period_ns(capture):
        return f"the waveform repeats every {period_ns:.4g} ns, too soon for its symbol clock to be told apart"
    return NOISE


def intensity_modulated(found: Demodulation) -> bool:
    """Whether a strong carrier comes with symbols that lie along one axis, whose squares then form a line.

    Args:
        found: From `demodulation.demodulate_from`.

    Returns:
        True for OOK and PAM through a coherent receiver.

    Example:
        >>> from osnrbench.dsp import demodulation, example
        >>> intensity_modulated(demodulation.demodulate(example.example_waveform(), 80, 32))
        False
    """
    capture = found.capture
    # DC is the converter's own offset, unless the signal's axis stands still, as with a homodyne receiver.
    steady_share = capture.dc_share if capture.improperness > STILL_AXIS else 0.0
    if capture.spur_share + steady_share < STRONG_CARRIER:
        return False

    # Two outputs may each be a mixture of two such signals, so their product is tried too.
    rows = np.stack([output.turning[:AXIS_SYMBOLS] for output in found.outputs])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30
    line = abs(fft.fft(rows[:, None] * rows, 4 * AXIS_SYMBOLS)).max()
    return bool(line > AXIS_LINE)


def same_polarisation(found: Demodulation) -> bool:
    """Whether both outputs are one signal: their filters look the same way, or they hold the same noise.

    Args:
        found: From `demodulation.demodulate_from`.

    Returns:
        False for two polarisations, even if they carry the same pattern.

    Example:
        >>> from osnrbench.dsp import demodulation, example
        >>> same_polarisation(demodulation.demodulate(example.example_waveform(), 80, 32))
        False
    """
    if len(found.outputs) < 2:
        return False
    if blind.overlap(found.weights) > blind.MOST_OVERLAP:
        return True
    sizes = np.stack([abs(output.symbols - output.decisions)[:4096] for output in found.outputs])
    first, second = sizes - sizes.mean(axis=1, keepdims=True)
    by_lag = fft.irfft(fft.rfft(first) * fft.rfft(second).conj())
    return bool(by_lag.max() > SAME_NOISE * np.linalg.norm(first) * np.linalg.norm(second))
