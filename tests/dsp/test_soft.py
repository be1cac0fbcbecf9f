"""Soft decisions and blind carrier recovery, against their plain statements and the truth."""

import numpy as np
import pytest
from laboratory import gaussian
from plain_decisions import phase_path, soft_decisions

from osnrbench.dsp import carrier, rings, soft
from osnrbench.signals.symbols import points


def received(format, count, noise):
    rng = np.random.default_rng(0)
    sent = rng.choice(points(format), count)
    return sent, (sent + gaussian(rng, count) * noise**0.5).astype(np.complex64)


@pytest.mark.parametrize(("format", "noise"), [("QPSK", 0.3), ("16QAM", 0.05), ("128QAM", 0.004)])
def test_the_kernel_follows_the_equations(format, noise):
    alphabet = points(format)
    priors = np.random.default_rng(1).dirichlet(np.full(len(alphabet), 20))
    _, symbols = received(format, 700, noise)
    near = soft.nearest(alphabet.tobytes())
    found = soft.decide(symbols, alphabet, priors, near, noise)

    rivals = near[soft.cell_index(symbols)]
    plain = soft_decisions(symbols, alphabet[rivals], priors[rivals], noise)
    for name in "mean", "radial", "squared":
        np.testing.assert_allclose(getattr(found, name), plain[name], rtol=2e-3, atol=2e-4)
    counts = np.bincount(rivals.ravel(), plain["shares"].ravel(), len(alphabet))
    np.testing.assert_allclose(found.counts, counts, atol=1e-2)
    assert found.log_likelihood == pytest.approx(np.log(plain["density"] / (np.pi * noise)).mean(), abs=1e-3)


def test_repeated_decisions_find_the_noise_where_hard_ones_miss_it():
    alphabet = points("16QAM")
    _, symbols = received("16QAM", 50_000, 0.1)
    noise = 0.03
    for _ in range(6):
        noise = soft.decide(symbols, alphabet, np.full(16, 1 / 16), soft.nearest(alphabet.tobytes()), noise).noise
    assert noise == pytest.approx(0.1, rel=0.03)
    assert np.mean(abs(symbols[:, None] - alphabet).min(axis=1) ** 2) < 0.08


def test_the_phase_search_is_the_viterbi_algorithm():
    rng = np.random.default_rng(2)
    table = np.tile(rng.normal(size=(carrier.RADII, carrier.ANGLES)), 2).astype(np.float32)
    radius = rng.integers(carrier.RADII, size=1000, dtype=np.uint32)
    angle = rng.integers(carrier.ANGLES, size=1000, dtype=np.uint32)
    found = carrier._search(table, radius, angle, 0.3) % carrier.ANGLES
    np.testing.assert_array_equal(found, phase_path(table, radius, angle, 0.3))


@pytest.mark.parametrize("format", ["BPSK", "8PSK", "16QAM", "32QAM"])
def test_the_carrier_is_found_up_to_the_constellations_symmetry(format):
    sent, symbols = received(format, 8000, 0.005)
    phase = 2 * np.pi * 0.011 * np.arange(8000) + np.random.default_rng(3).normal(0, 0.005, 8000).cumsum()
    found = carrier.recover((symbols * np.exp(1j * phase)).astype(np.complex64), points(format), 23)
    assert found.offset == pytest.approx(0.011, abs=1e-4)
    agreement = np.vdot(sent, found.symbols * found.turn) / len(sent)
    assert (agreement ** carrier.symmetry(points(format).tobytes())).real > 0.9


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_values_that_are_not_finite_index_nothing_outside_the_tables(bad):
    symbols = np.full(100, complex(bad, bad), np.complex64)
    assert soft.cell_index(symbols).max() < soft.CELLS**2
    assert rings.amplitude_counts(symbols, 16, 2.0).sum() == 100
    assert len(carrier.recover(symbols, points("16QAM"), 20).turn) == 100
