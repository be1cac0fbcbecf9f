"""Transforms and bands against NumPy."""

import numpy as np
import pytest

from osnrbench.signals import draws, fourier


@pytest.mark.parametrize("n", [16, 250, 999, 40_960])
def test_transforms_match_numpy(n):
    waveform = draws.complex_normal(draws.Streams("tests")("white"), (2, n))
    spectrum = fourier.spectrum_of(waveform)
    np.testing.assert_allclose(spectrum, np.fft.fft(waveform, norm="forward"), atol=1e-6)
    np.testing.assert_allclose(fourier.waveform_of(spectrum), waveform, atol=1e-5)
    np.testing.assert_array_equal(fourier.frequencies(n, 56.0), np.fft.fftfreq(n, 1 / 56))


@pytest.mark.parametrize("m, n, shift", [(8, 20, 3), (20, 8, -5), (9, 7, 0), (8, 8, 30), (10, 10, -7)])
def test_reband_moves_each_frequency(m, n, shift):
    source = np.rint(np.fft.fftfreq(m) * m)
    target = np.rint(np.fft.fftfreq(n) * n)
    (moved,) = fourier.reband((source + 100)[None].astype(np.complex64), n, shift)
    assert list(moved) == [f - shift + 100 if f - shift in source else 0 for f in target]
