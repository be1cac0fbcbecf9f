"""`asynchronous_histogram_N`: the distribution of a waveform's amplitude, sampled without a symbol clock.

The amplitude is √((|x|² + |y|²)/2), the root of what one photodiode would see, so it does not depend on the state
of polarisation. Stored samples drift only slowly against the symbols, so they would favour a few instants of the
pulse. The waveform is therefore taken again at a step that visits all instants evenly.
"""

import numpy as np

from osnrbench.features.feature import Counted, Feature, check_size
from osnrbench.optics.clock import resample
from osnrbench.signals.fourier import spectrum_of

MAX_AMPLITUDE = 2.5  # at unit mean power; one sample in 20,000 of a dispersed signal lies beyond
# In stored samples. Its multiples cover a symbol more evenly than those of any other number.
GOLDEN_STEP = (1 + 5**0.5) / 2


def amplitudes(waveform: np.ndarray, step: float) -> Counted:
    """The amplitude at unit mean power, every `step` samples from the first, and the FLOPs."""
    rows, length = waveform.shape
    count = int((length - 1) / step) + 1
    field = resample(spectrum_of(waveform), step, 0.0, count)
    intensity = (field.real**2 + field.imag**2).sum(axis=0)
    intensity /= max(float(intensity.mean()), np.finfo(np.float32).tiny)

    # One FFT of the waveform, then the chirp-z transform: two FFTs a row, one of the chirp, and three products.
    size = length + count
    flops = 5 * rows * length * np.log2(length) + 5 * (2 * rows + 1) * size * np.log2(size) + 12 * rows * size
    return Counted(np.sqrt(intensity), flops + (4 * rows + 3) * count)


def amplitude_bins(values: np.ndarray, bins: int) -> np.ndarray:
    """Each amplitude's bin over [0, MAX_AMPLITUDE); the last bin also takes everything beyond."""
    return np.minimum(values * np.float32(bins / MAX_AMPLITUDE), bins - 1).astype(int)


def asynchronous_histogram(waveform: np.ndarray, bins: int) -> Counted:
    """The share of amplitudes in each bin."""
    values, flops = amplitudes(waveform, GOLDEN_STEP)
    counts = np.bincount(amplitude_bins(values, bins), minlength=bins)
    return Counted(counts / len(values), flops + 2 * len(values))


def sized(bins: int) -> Feature:
    """The histogram with this many bins."""
    check_size("asynchronous_histogram", bins)
    return Feature(
        f"asynchronous_histogram_{bins}",
        lambda waveform: asynchronous_histogram(waveform, bins),
        "waveform",
        axes=((f"amplitude_{bins}", bins),),
        meaning=f"share of asynchronous samples per bin of amplitude, over 0 to {MAX_AMPLITUDE}",
    )
