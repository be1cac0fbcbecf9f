"""`spectrum_N`: a waveform's power spectral density in N bins, as an optical spectrum analyser would show it."""

import numpy as np
from scipy import fft

from osnrbench.features.feature import Counted, Feature, check_size

MAX_BINS = 4096
HOPS_PER_SEGMENT = 2  # Hann windows that overlap by half keep most of the samples' information
SILENCE = 1e-20  # keeps the logarithm of an empty bin finite


def welch(waveform: np.ndarray, bins: int) -> np.ndarray:
    """Welch's mean of Hann-windowed periodograms over time and polarisation.

    Args:
        waveform: (polarisation, time) complex samples, at least `bins` long.
        bins: The length of a segment.

    Returns:
        (bins,) densities in FFT order, whose mean is the waveform's mean power.
    """
    window = np.sin(np.pi * (np.arange(bins, dtype=np.float32) + 0.5) / bins) ** 2
    hop = max(1, bins // HOPS_PER_SEGMENT)
    segments = np.lib.stride_tricks.sliding_window_view(waveform, bins, axis=-1)[:, ::hop]
    spectra = fft.fft(segments * window, overwrite_x=True)
    return (spectra.real**2 + spectra.imag**2).mean(axis=(0, 1)) / (window @ window)


def welch_flops(waveform: np.ndarray, bins: int) -> float:
    """Per windowed sample: 2 for the window, 5·log₂(bins) for the FFT, and 4 to square and add."""
    return HOPS_PER_SEGMENT * waveform.size * (6 + 5 * np.log2(bins))


def spectrum(waveform: np.ndarray, bins: int) -> Counted:
    """The density in dB, from minus to plus half the sample rate. Bin `bins // 2` is at zero frequency."""
    density_db = 10 * np.log10(fft.fftshift(welch(waveform, bins)) + SILENCE)
    return Counted(density_db, welch_flops(waveform, bins))


def sized(bins: int) -> Feature:
    """The spectrum with this many bins."""
    check_size("spectrum", bins, MAX_BINS)
    return Feature(
        f"spectrum_{bins}",
        lambda waveform: spectrum(waveform, bins),
        "waveform",
        axes=((f"frequency_{bins}", bins),),
        meaning="power spectral density in dB, over both polarisations and the whole sampled band",
        shortest=bins,
    )
