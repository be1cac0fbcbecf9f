"""Each term of the error answers to its own distortion, with the power that was put in."""

import numpy as np
import pytest

from osnrbench.features import diagnostics, error_terms
from osnrbench.signals.symbols import points

SYMBOLS = 32_768
NOISE = 2e-3
ADDED = 1e-3
WANDERING = len(error_terms.BLOCKS) * error_terms.DISTORTIONS
rng = np.random.default_rng(0)
SENT = rng.choice(points("16QAM"), SYMBOLS)
WHITE = rng.normal(size=(SYMBOLS, 2)) @ [1, 1j] * np.sqrt(NOISE / 2)
SLOW = np.repeat(rng.choice([-1, 1], SYMBOLS // 256), 256)  # holds still over 256 symbols
TURNS = np.fft.fftfreq(SYMBOLS)


def terms_with(distortion):
    scaled = distortion * np.sqrt(ADDED / max(np.mean(abs(distortion) ** 2), 1e-30))
    return error_terms.error_terms((SENT + WHITE + scaled).astype(np.complex64), SENT)


def test_white_noise_leaves_every_term_near_zero():
    terms = terms_with(np.zeros(SYMBOLS))
    assert terms.shape == (error_terms.COUNT,)
    assert abs(terms).max() < 0.1 * NOISE


@pytest.mark.parametrize(
    ("place", "response"),
    [(0, 1j), (1, 1), (2, 1j * TURNS), (3, 1j * (TURNS**2 - 1 / 12))],
    ids=["phase", "gain", "delay", "dispersion"],
)
def test_a_wandering_distortion_shows_in_its_own_row_up_to_its_own_speed(place, response):
    terms = terms_with(SLOW * np.fft.ifft(np.fft.fft(SENT) * response))
    wandering = terms[:WANDERING].reshape(error_terms.DISTORTIONS, -1)
    assert wandering[place, :4] == pytest.approx(ADDED, rel=0.2)
    assert wandering[place, 4] < 0.4 * ADDED
    assert abs(np.delete(wandering, place, axis=0)).max() < 0.15 * ADDED  # pairs of neighbours share a little


def test_an_echo_is_far_interference():
    assert terms_with(np.roll(SENT, 7))[WANDERING] == pytest.approx(ADDED, rel=0.1)


def test_a_neighbour_colours_the_edge_of_the_band():
    edge = np.fft.ifft(np.fft.fft(rng.normal(size=SYMBOLS)) * (abs(TURNS) > 0.48))
    colour = terms_with(edge)[WANDERING + 1 :][: len(error_terms.COLOUR_EDGES) - 1]
    assert colour.argmax() == len(colour) - 1
    assert colour[0] == pytest.approx(-ADDED, rel=0.15)


def test_the_carrier_terms_are_the_offset_and_the_walk():
    walk = 4e-5
    phase = -0.03 * np.arange(SYMBOLS) + np.random.default_rng(1).normal(0, np.sqrt(walk), SYMBOLS).cumsum()
    offset, log_walk = diagnostics.carrier_terms((SENT * np.exp(1j * phase)).astype(np.complex64), SENT)
    assert offset == pytest.approx(0.03, abs=2e-4)
    assert np.exp(log_walk) == pytest.approx(2 / 3 * walk, rel=0.2)  # means of blocks walk two thirds as far
