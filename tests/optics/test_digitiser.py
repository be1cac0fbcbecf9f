"""The stages between a coherent receiver's photodiodes and its ADCs, each against its definition."""

import numpy as np
import pytest

from osnrbench.optics import clock, polarisation
from osnrbench.signals.draws import Streams, complex_normal
from osnrbench.signals.fourier import spectrum_of, waveform_of


@pytest.mark.parametrize(("bins", "step", "count"), [(96, 1.37, 50), (97, 0.4, 300), (4096, 1.0001, 4000)])
def test_resampling_equals_the_fourier_series(bins, step, count):
    spectrum = complex_normal(Streams("test")("spectrum"), (2, bins), 1 / bins)
    chosen = np.linspace(0, count - 1, 40).astype(int)
    turns = np.fft.fftfreq(bins)[:, None] * (3.3 + step * chosen)
    expected = spectrum @ np.exp(2j * np.pi * turns)
    assert abs(clock.resample(spectrum, step, 3.3, count)[:, chosen] - expected).max() < 2e-5


def test_polarisation_turns_at_its_speed_and_keeps_its_power():
    samples = 4096
    rate_ghz = 1.0
    speed_krad_s = 300
    stokes = []
    for jones in ([1, 0], [0.5**0.5, 0.5**0.5], [0.5**0.5, 0.5**0.5 * 1j]):  # the three axes of the sphere
        steady = np.outer(jones, np.ones(samples)).astype(np.complex64)
        x, y = waveform_of(polarisation.turn(spectrum_of(steady), rate_ghz, speed_krad_s, Streams("test")("axis")))
        assert abs(x) ** 2 + abs(y) ** 2 == pytest.approx(1, abs=1e-5)
        beat = 2 * x[-1].conj() * y[-1]
        stokes.append([abs(x[-1]) ** 2 - abs(y[-1]) ** 2, beat.real, beat.imag])
    angle = np.arccos((np.trace(stokes) - 1) / 2)
    assert angle == pytest.approx(speed_krad_s * 1e3 * (samples - 1) / (rate_ghz * 1e9), rel=1e-3)
