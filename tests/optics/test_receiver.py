"""The coherent front end."""

import numpy as np

from osnrbench.optics import receiver
from osnrbench.optics.settings import Link
from osnrbench.signals import draws, fourier

STREAMS = draws.Streams("tests")
SAMPLES = 4096
OPTICAL = draws.complex_normal(STREAMS("white"), (2, SAMPLES), 1 / SAMPLES)


def detected(**settings):
    return fourier.waveform_of(receiver.detect(OPTICAL, Link(**settings), STREAMS))


def test_an_ideal_front_end_multiplies_by_its_oscillator():
    oscillator = draws.laser(STREAMS("oscillator"), SAMPLES, 56, 100, 0.5)
    expected = fourier.waveform_of(OPTICAL) * oscillator
    np.testing.assert_allclose(detected(linewidth_khz=100, frequency_offset_mhz=500), expected, atol=1e-4)


def test_hybrid_error_and_imbalance_act_on_q_alone():
    clean = detected()
    error = np.radians(10)
    q = 10 ** (1 / 20) * (clean.imag * np.cos(error) + clean.real * np.sin(error))
    np.testing.assert_allclose(detected(hybrid_error_deg=10, iq_imbalance_db=1), clean.real + 1j * q, atol=1e-4)


def test_skew_delays_q_alone():
    clean = detected()
    one_sample_late = clean.real + 1j * np.roll(clean.imag, 1, axis=1)
    np.testing.assert_allclose(detected(baud_gbd=50, iq_skew_ps=10), one_sample_late, atol=1e-3)
