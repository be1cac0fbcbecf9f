"""A small waveform on which to try the blind receiver and each of its stages."""

import numpy as np
from scipy import fft

from osnrbench.dsp.frontend import Capture, condition
from osnrbench.dsp.resampling import resample
from osnrbench.dsp.timing import Clock
from osnrbench.optics.fibre import dispersion_turns
from osnrbench.signals.draws import Streams, complex_normal
from osnrbench.signals.symbols import draw_symbols

SYMBOLS = 8192
SAMPLES = 20_480
SAMPLE_RATE_GSPS = 80.0
BAUD_GBD = 32.0
ROLL_OFF = 0.2
DISPERSION_PS_NM = 1700.0
OFFSET_GHZ = 1.0
SNR = 100.0
ROTATION = np.array([[0.8, 0.6j], [0.6j, 0.8]])


def example_waveform() -> np.ndarray:
    """Two polarisations of 32 GBd 16QAM at 80 GS/s, after 1,700 ps/nm, 1 GHz off, at an SNR of 20 dB.

    Returns:
        Complex samples of shape (2, 20480).

    Example:
        >>> example_waveform().shape
        (2, 20480)
    """
    streams = Streams("example")
    bins = fft.fftfreq(SAMPLES, 1 / SAMPLES).round().astype(int)
    frequencies_ghz = bins * SAMPLE_RATE_GSPS / SAMPLES
    into_roll_off = (abs(frequencies_ghz) / BAUD_GBD - 0.5) / ROLL_OFF + 0.5
    pulse = np.cos(np.pi / 2 * into_roll_off.clip(0, 1))
    fibre = np.exp(2j * np.pi * dispersion_turns(frequencies_ghz, DISPERSION_PS_NM))

    symbols = draw_symbols(streams("symbols"), "16QAM", SYMBOLS)
    spectrum = fft.fft(symbols, norm="ortho")[:, bins % SYMBOLS] * pulse * fibre
    field = fft.ifft(ROTATION @ spectrum + complex_normal(streams("noise"), (2, SAMPLES), 1 / SNR))
    return field * np.exp(2j * np.pi * OFFSET_GHZ / SAMPLE_RATE_GSPS * np.arange(SAMPLES))


def example_capture() -> Capture:
    """The example after the first stage.

    Returns:
        What `frontend.condition` makes of it.

    Example:
        >>> example_capture().spurs_ghz
        ()
    """
    return condition(example_waveform(), SAMPLE_RATE_GSPS)


def example_samples() -> np.ndarray:
    """The example at two samples per symbol, ready for an equaliser.

    Returns:
        What `resampling.resample` makes of it.

    Example:
        >>> example_samples().shape
        (2, 16288)
    """
    return resample(example_capture(), Clock(BAUD_GBD, OFFSET_GHZ, DISPERSION_PS_NM))
