"""The FLOPs that features state, against operations counted as plain NumPy carries them out."""

import numpy as np
import pytest
from counting import Tally
from laboratory import capture
from plain_decisions import phase_path, soft_decisions

from osnrbench.dsp import carrier, rings, soft
from osnrbench.features import decisions, descriptors
from osnrbench.features.feature import named
from osnrbench.signals.formats import FORMATS
from osnrbench.signals.symbols import points, unit_power
from osnrbench.training import recipes

COUNT = 16_000


def symbols_of(format):
    return unit_power(capture(np.random.default_rng(0), format, COUNT, 24, recovered=False)[0])


def test_the_tally_knows_complex_from_real():
    tally = Tally()
    values = tally.watch(np.ones(10, complex))
    (values * values * 2.0 + values).sum()
    assert tally.flops == 10 * (6 + 2 + 2 + 2)


def test_moments():
    tally = Tally()
    symbols = tally.watch(symbols_of("16QAM"))
    power = symbols.real**2 + symbols.imag**2
    power = power / (power.sum() / COUNT)
    square = power * power
    cube = square * power
    plain = [float(terms.sum()) / COUNT for terms in (square, cube, square * square, square * cube)]

    stated = named("moments")(np.asarray(symbols))
    np.testing.assert_allclose(stated.values, plain, rtol=1e-4)
    assert stated.flops == pytest.approx(tally.flops, rel=0.001)


def ring_flops(symbols, shapings):
    tally = Tally()
    watched = tally.watch(symbols)
    bins = np.sqrt(watched.real**2 + watched.imag**2) * (rings.BINS / rings.REACH)
    counts = tally.watch(np.bincount(np.asarray(bins).astype(int), minlength=rings.BINS).astype(float))
    templates = np.zeros((len(FORMATS), shapings, len(rings.SNRS_DB), rings.BINS))
    (templates * counts).sum(axis=-1)
    return tally.flops + len(symbols)  # and one addition to its bin for each symbol


def test_rings():
    symbols = symbols_of("16QAM")
    assert named("rings")(symbols).flops == pytest.approx(ring_flops(symbols, 1), rel=0.001)


def loop_flops(symbols, format):
    """The heavy steps of `decisions.equalise`: one FFT, the phase search, the soft decisions and the equaliser."""
    tally = Tally()
    watched = tally.watch(symbols)
    alphabet = points(format)
    table = tally.watch(np.zeros((carrier.RADII, 2 * carrier.ANGLES)))
    phase_path(table, np.zeros(COUNT, int), np.zeros(COUNT, int), 1.0)

    rivals = soft.nearest(alphabet.tobytes())[soft.cell_index(symbols)]
    for number in range(decisions.PASSES):
        turned = watched * symbols
        found = soft_decisions(turned, tally.watch(alphabet[rivals]), np.ones(rivals.shape), 0.01)
        error = turned - found["mean"]
        for _ in range(2 * decisions.LONGEST_LAG + 1 if number else 0):
            tap = (found["mean"].conj() * error).sum()
            turned = turned - tap * watched
    return tally.flops + 5 * COUNT * np.log2(COUNT)


@pytest.mark.parametrize("format", ["QPSK", "8QAM", "64QAM"])
@pytest.mark.parametrize(("name", "shapings"), [("decisions", 1), ("descriptors", len(descriptors.SHAPINGS))])
def test_the_features_that_make_up_fusions_cost(name, shapings, format):
    """What is not counted here, the phase tracker, the polar form and the statistics, is under a fifth."""
    symbols = symbols_of(format)
    counted = ring_flops(symbols, shapings) + loop_flops(symbols, format)
    assert counted <= named(name)(symbols).flops <= 1.25 * counted


@pytest.mark.parametrize("name", [name for name in recipes.names() if recipes.released(name)])
def test_every_released_model_reads_an_input_of_known_cost(name):
    feature = named(recipes.baseline(name).input)
    shape = {"symbols": (1024,), "samples": (3, 1024), "waveform": (2, 8192)}[feature.signal]
    signal = np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]
    assert feature(unit_power(signal.ravel()).reshape(shape)).flops >= 0
