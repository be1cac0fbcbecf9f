"""The low-bandwidth receiver."""

import numpy as np
import pytest
from scipy import signal

from osnrbench.optics import monitor, network, transmitter
from osnrbench.optics.settings import Link, Monitor
from osnrbench.signals.draws import Streams


def test_bessel_matches_scipy():
    f_ghz = np.linspace(0, 10, 50)
    _, expected = signal.freqs(*signal.bessel(4, 1.5, analog=True, norm="mag"), f_ghz)
    np.testing.assert_allclose(monitor.bessel(f_ghz, 1.5), expected, atol=1e-7)


@pytest.mark.parametrize(
    "offset_ghz, bandwidth_ghz, adc_gsps, switches",
    [(0, 1, 5, 0), (22, 1, 5, 0), (17, 2, 1, 0), (0, 30, 60, 0), (90, 1, 5, 0), (-14, 1, 5, 6)],
)
def test_power_is_the_filtered_spectrum_of_signal_and_noise(offset_ghz, bandwidth_ghz, adc_gsps, switches):
    link = Link(baud_gbd=30, linewidth_khz=100, distance_km=100, wss_count=switches, wss_width_baud=1.25)
    receiver = Monitor((offset_ghz,), bandwidth_ghz, adc_gsps, adc_bits=8, window=64, windows=500)
    captures = [Streams(f"tests/{number}") for number in range(8)]
    samples = monitor.observe(link, receiver, offset_ghz, "16QAM", np.full(8, 18), captures)

    f_ghz = np.linspace(-400, 400, 160_001)
    channel = (transmitter.root_raised_cosine(f_ghz / 30, 0.2) * network.wss(f_ghz, link) ** switches) ** 2
    density = channel / np.trapezoid(channel, f_ghz) + 10**-1.8 / 12.5 * network.ase_profile(f_ghz, link)
    expected = np.trapezoid(density * abs(monitor.bessel(f_ghz - offset_ghz, bandwidth_ghz)) ** 2, f_ghz)
    assert 10 * np.log10(np.mean(abs(samples) ** 2) / expected) == pytest.approx(0, abs=0.05)
