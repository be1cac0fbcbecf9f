"""Pulse shaping."""

import numpy as np

from osnrbench.optics import transmitter
from osnrbench.optics.settings import Link
from osnrbench.signals import draws, fourier


def test_pulses_have_no_interference_after_the_matched_filter():
    streams = draws.Streams("tests")
    sent = transmitter.random_symbols(streams("symbols"), Link(), "16QAM", 1024)
    spectrum = transmitter.transmit(sent, Link(), streams("laser"))
    sampled = fourier.waveform_of(spectrum * transmitter.pulse(2048, 0.2))[:, ::2]
    np.testing.assert_allclose(sampled * sent[0, 0] / sampled[0, 0], sent, atol=1e-4)
    beyond_roll_off = abs(fourier.frequencies(2048, 2.0)) > 0.6
    assert abs(spectrum[:, beyond_roll_off]).max() < 1e-6
