"""Sampling by a clock that is not locked to the transmitter's."""

import numpy as np
from scipy import fft

from osnrbench.signals.draws import phasor
from osnrbench.signals.fourier import fast_length, spectrum_of, waveform_of


def resample(spectrum: np.ndarray, step: float, start: float, count: int) -> np.ndarray:
    """A band-limited periodic waveform at the times tₘ = start + m·step, without interpolation error.

    The sum x(tₘ) = Σₖ X[k]·exp(j2π·k·tₘ/n) is a chirp-z transform. Since k·m = (k² + m² − (m − k)²)/2, it is
    a convolution with a chirp, which three FFTs give (Bluestein's algorithm).

    Args:
        spectrum: (polarisations, n) bins, in the order and scale of `spectrum_of`.
        step: The time between new samples, in old samples.
        start: The time of the first new sample, in old samples.
        count: How many samples to take.

    Returns:
        (polarisations, count) complex64 samples.
    """
    rows, n = spectrum.shape
    size = fast_length(n + count)
    chirp_rate = step / (2 * n)  # turns per bin²
    bins = np.arange(n, dtype=float) - n // 2
    times = np.arange(count, dtype=float)

    chirped = np.zeros((rows, size), np.complex64)
    chirped[:, :n] = fft.fftshift(spectrum, axes=1) * phasor(bins * (start / n + chirp_rate * bins))

    # Entry i of the chirp stands for m − k = i + n // 2, and negative i wrap round to its end.
    lags = np.arange(size, dtype=float) + n // 2
    lags[count:] -= size
    chirp = phasor(-chirp_rate * lags**2)[None]

    product = spectrum_of(chirped)
    product *= spectrum_of(chirp) * np.float32(size)
    return waveform_of(product)[:, :count] * phasor(chirp_rate * times**2)
