"""`eye_N`: an N × N eye diagram of a waveform's amplitude, as a sampling oscilloscope would draw it.

Nothing is compensated, so dispersion closes the eye as it does in a laboratory. Only the clock is recovered, from
the line that the intensity has at the symbol rate. Where dispersion has washed that line out, any instant of a
symbol looks like any other, and the clock no longer matters.
"""

import numpy as np
from scipy import fft

from osnrbench.features.asynchronous_histogram import MAX_AMPLITUDE, amplitude_bins, amplitudes
from osnrbench.features.feature import Counted, Feature, check_size
from osnrbench.optics.digitiser import SAMPLES_PER_SYMBOL

SYMBOLS_SHOWN = 2
# In stored samples. It is golden, to visit all instants evenly, and short enough for the intensity not to alias.
STEP = (5**0.5 - 1) / 2
CLOCK_RANGE = 1e-3  # the symbol rate is sought within 1,000 ppm of half the sample rate
PADDING = 4  # of the FFT; with a parabola through its peak, the clock slips under 1 % of a symbol in a capture


def symbol_clock(intensity: np.ndarray) -> np.ndarray:
    """The time of each value in symbols, with whole numbers where the mean intensity peaks.

    The phase is that of the intensity's line at the symbol rate (the square timing recovery of Oerder and Meyr).
    """
    ripple = intensity - intensity.mean()
    size = fft.next_fast_len(PADDING * len(ripple), real=True)
    strength = abs(fft.rfft(ripple, size))
    nominal = size * STEP / SAMPLES_PER_SYMBOL
    first = int(nominal * (1 - CLOCK_RANGE))
    last = int(nominal * (1 + CLOCK_RANGE)) + 1
    peak = first + int(strength[first : last + 1].argmax())
    below, at, above = strength[peak - 1 : peak + 2].tolist()
    curvature = 2 * at - above - below
    shift = np.clip((above - below) / (2 * curvature), -1, 1) if curvature > 0 else 0.0

    symbols = np.arange(len(ripple)) * ((peak + shift) / size)
    line = ripple @ np.exp(-2j * np.pi * symbols)
    return symbols + np.angle(line) / (2 * np.pi)


def eye(waveform: np.ndarray, size: int) -> Counted:
    """The share of samples per pixel, (amplitude, time), with a symbol's centre in the middle of the time axis."""
    values, flops = amplitudes(waveform, STEP)
    symbols = symbol_clock(values**2)
    columns = np.floor(symbols * (size / SYMBOLS_SHOWN)).astype(int) % size
    counts = np.bincount(amplitude_bins(values, size) * size + columns, minlength=size * size)

    padded = PADDING * len(values)
    clock_flops = 2.5 * padded * np.log2(padded) + 2 * padded + 12 * len(values)
    return Counted(counts.reshape(size, size) / len(values), flops + clock_flops + 5 * len(values))


def sized(size: int) -> Feature:
    """The eye diagram with this many pixels along each side."""
    check_size("eye", size)
    return Feature(
        f"eye_{size}",
        lambda waveform: eye(waveform, size),
        "waveform",
        axes=((f"amplitude_{size}", size), (f"instant_{size}", size)),
        meaning=f"share of samples per pixel, over amplitudes of 0 to {MAX_AMPLITUDE} and {SYMBOLS_SHOWN} symbols",
    )
