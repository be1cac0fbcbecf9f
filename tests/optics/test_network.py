"""Switches, amplifiers and their noise."""

import numpy as np
import pytest

from osnrbench.optics import budget, network
from osnrbench.optics.settings import Link

LINK = Link(baud_gbd=30, wss_width_baud=1.25, wss_count=3)


def test_a_switch_is_6_db_down_at_its_edges():
    np.testing.assert_allclose(network.wss(np.array([0, 18.75, -18.75]), LINK), [1, 0.5, 0.5], atol=1e-4)


@pytest.mark.parametrize("baud_gbd", [2, 30, 200])
def test_the_fast_comb_is_one_switch_about_each_slot(baud_gbd):
    link = Link(baud_gbd=baud_gbd, wss_width_baud=1.25, spacing_baud=1.4)
    f_ghz = np.linspace(-4, 4, 2001) * baud_gbd
    slot = np.clip(np.rint(f_ghz / link.spacing_ghz), -1, 1)
    np.testing.assert_allclose(network.comb(f_ghz, link, 0), network.wss(f_ghz, link), atol=2e-5)
    np.testing.assert_allclose(
        network.comb(f_ghz, link, 1), network.wss(f_ghz - slot * link.spacing_ghz, link), atol=2e-5
    )


def test_a_cascade_is_the_power_of_one_switch():
    expected = network.wss(np.fft.fftfreq(1000, 1 / 60), LINK) ** 3
    np.testing.assert_allclose(network.cascade(1000, LINK), expected, atol=1e-5)


def test_noise_adds_between_switches():
    f_ghz = np.array([0.0, 12, 18.75, 40])
    density = np.ones(4)
    for _ in range(3):
        density = density * network.wss(f_ghz, LINK) ** 2 + 1
    np.testing.assert_allclose(network.ase_profile(f_ghz, LINK), density / 4, rtol=1e-5)


def test_amplified_osnr_follows_the_58_db_rule():
    ten_spans_db = budget.amplified_osnr_db(launch_dbm=1, noise_figure_db=5, distance_km=800, span_km=80)
    assert ten_spans_db == pytest.approx(58 + 1 - 5 - 16 - 10, abs=0.05)
