import numpy as np
import pytest
from laboratory import capture

from osnrbench import FORMATS
from osnrbench.features import decisions, histogram, rings
from osnrbench.signals.symbols import unit_power

LOPSIDED = unit_power(capture(np.random.default_rng(0), "8QAM", 400, 15)[0])


def test_histogram_matches_numpy():
    expected = np.histogram(abs(LOPSIDED), 128, (0, 2))[0] / len(LOPSIDED)
    np.testing.assert_allclose(histogram.histogram(LOPSIDED, 128), expected)


@pytest.mark.parametrize("format", FORMATS)
def test_rings_and_decisions_find_the_format_and_snr_through_a_frequency_offset(format):
    symbols, truth = capture(np.random.default_rng(1), format, 16_000, 23, recovered=False)
    fits = rings.rings(unit_power(symbols))
    assert FORMATS[fits[:, 0].argmax()] == format
    assert fits[FORMATS.index(format), 1] == pytest.approx(truth, abs=0.6)
    (index, noise), _ = decisions.decisions(unit_power(symbols))
    assert FORMATS[int(index)] == format
    assert -10 * np.log10(noise) == pytest.approx(truth, abs=0.3)


def test_the_ring_interval_covers_the_snr():
    rng = np.random.default_rng(2)
    fits = np.array([rings.rings(unit_power(capture(rng, "16QAM", 4000, 17.2)[0]))[2] for _ in range(300)])
    assert 0.9 <= np.mean(abs(fits[:, 1] - 17.2) < 1.96 * fits[:, 2]) <= 0.99
