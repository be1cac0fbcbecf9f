"""Why a waveform gives no format: what it is instead, as far as can be told."""

import numpy as np
from scipy import fft, ndimage

from osnrbench.dsp import blind, clock, edges
from osnrbench.dsp.demodulation import Demodulation
from osnrbench.dsp.frontend import Capture

ONE_AXIS = 0.6  # the improperness from which a waveform is nearer to a real signal than to QAM
STRONG_CARRIER = 0.3  # the share of the power; on-off keying has half, and a leaking modulator a tenth at most
TONE_WIDTH = 1 / 100  # of the sample rate
NOISE_KURTOSIS = 1.9  # and above
SAME_NOISE = 0.5  # the correlation from which two outputs' errors are the same noise

INTENSITY = "the signal is intensity-modulated, as OOK and PAM are; only coherent formats are supported"
REAL = (
    "the waveform lies along one axis: an intensity-modulated signal, or only one of I and Q; "
    "a coherent format needs both"
)
NOISE = "no symbol clock was found: the waveform is noise, or has fewer than 1.25 or more than 16 samples per symbol"
SYMBOLS = "no symbol clock was found, and the samples look like symbols already; leave out the sample rate"
TOO_FEW = f"too few symbols to equalise: at least {blind.MIN_SYMBOLS} must be whole, and a pattern 31 long"
TWICE = "this polarisation repeats the other one; the waveform holds no second signal"
MIXED = "; with one polarisation recorded, the signal may be a mixture of two"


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
    if peak := next(clock.find_clocks(capture), None):
        if baud_gbd is None or abs(peak.baud_gbd / baud_gbd - 1) < edges.HINT_TOLERANCE:
            return f"there is a symbol clock at {peak.baud_gbd:.5g} GBd, but {TOO_FEW}"
        return (
            f"there is no symbol clock at {baud_gbd:g} GBd, but one at {peak.baud_gbd:.5g} GBd: the symbol rate or "
            f"the sample rate is wrong; the two would agree at {rate * baud_gbd / peak.baud_gbd:.5g} GS/s"
        )
    if capture.spur_share > 0.5:
        return f"the waveform is a tone at {capture.spurs_ghz[0]:.4g} GHz, with no modulation"
    if not capture.spectrum.any():
        return "the waveform is constant"
    power = (abs(capture.spectrum) ** 2).sum(axis=0)
    width = max(int(TONE_WIDTH * len(power)), 1)
    bands = width * ndimage.uniform_filter1d(power, width, mode="wrap")
    if bands.max() > 0.5 * power.sum():
        return f"the waveform is a tone at {fft.fftfreq(len(power), 1 / rate)[power.argmax()]:.4g} GHz, with no symbols"
    if capture.spur_share > 0.05:
        return f"the waveform is noise and a tone at {capture.spurs_ghz[0]:.4g} GHz, with no symbol clock"
    if baud_gbd and not edges.FEWEST_SAMPLES_PER_SYMBOL < rate / baud_gbd < edges.MOST_SAMPLES_PER_SYMBOL:
        return f"{rate:g} GS/s and {baud_gbd:g} GBd give {rate / baud_gbd:.3g} samples per symbol, not 1.25 to 16"
    samples = fft.ifft(capture.spectrum)[:, : capture.samples]
    return SYMBOLS if blind.kurtosis(samples * len(power)).max() < NOISE_KURTOSIS else NOISE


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
    if found.capture.spur_share < STRONG_CARRIER:
        return False
    first = found.outputs[0].turning
    squares = (first * np.stack([output.turning for output in found.outputs]))[:, :1024]
    line = abs(fft.fft(squares, 4096)).max() / (abs(first[:1024]) ** 2).sum()
    return bool(line > 0.3)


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
