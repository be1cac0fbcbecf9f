"""Formats' points, shaping and entropy."""

import numpy as np
import pytest
from scipy import stats

from osnrbench.signals import draws, entropy, formats, symbols

STREAMS = draws.Streams("tests")


@pytest.mark.parametrize(
    "format, size, kurtosis",
    [
        ("BPSK", 2, 1),
        ("QPSK", 4, 1),
        ("8PSK", 8, 1),
        ("8QAM", 8, 4 / 3),
        ("16QAM", 16, 1.32),
        ("32QAM", 32, 1.31),
        ("64QAM", 64, 1.381),
        ("128QAM", 128, 1.343),
        ("256QAM", 256, 1.395),
    ],
)
def test_formats_have_their_textbook_kurtosis(format, size, kurtosis):
    points = symbols.points(format)
    assert len(set(points)) == size
    assert np.mean(abs(points) ** 2) == pytest.approx(1)
    assert np.mean(abs(points) ** 4) == pytest.approx(kurtosis, abs=1e-3)


def test_each_word_chooses_one_point():
    chosen = draws.words(STREAMS("s"), 2002).reshape(2, 1001) % 32
    np.testing.assert_array_equal(symbols.draw_symbols(STREAMS("s"), "32QAM", 1001), symbols.points("32QAM")[chosen])


def test_shaping_follows_maxwell_boltzmann_at_unit_power():
    sent = symbols.draw_symbols(STREAMS("s"), "64QAM", 200_000, 0.8)
    values, counts = np.unique(sent, return_counts=True)
    power = abs(values) ** 2 / np.mean(abs(values) ** 2)
    assert np.polyfit(power, np.log(counts), 1)[0] == pytest.approx(-0.8, abs=0.02)
    assert np.mean(abs(sent) ** 2) == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize(
    "format, bits", [("16QAM", 2.6), ("64QAM", 4), ("64QAM", 6), ("256QAM", 2.5), ("256QAM", 7.99)]
)
def test_the_shaping_for_an_entropy_gives_that_entropy(format, bits):
    shaping = entropy.shaping_for(formats.named(format), bits)
    _, probabilities = symbols.shaped(symbols.points(format), shaping)
    assert stats.entropy(probabilities, base=2) == pytest.approx(bits, abs=1e-5)
