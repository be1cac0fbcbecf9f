"""Random streams and the kernels that shape them, each against its plain statement."""

import hashlib

import numpy as np
import pytest
from scipy import stats

from osnrbench.signals import draws
from osnrbench.signals.bits import Bits

STREAMS = draws.Streams("tests")


@pytest.mark.parametrize("key", ["", "a", "constellations/0/train/default/QPSK/10.0/0/ase", "données"])
def test_bits_are_those_of_numpys_sfc64(key):
    expected = np.random.SFC64(np.frombuffer(hashlib.sha256(key.encode()).digest(), "<u4"))
    bits = Bits(key)
    assert bits.random_raw() == expected.random_raw()
    for count in 1000, 0, 3:
        np.testing.assert_array_equal(bits.random_raw(count), expected.random_raw(count))


def test_phasor_is_exact_to_single_precision():
    turns = np.linspace(-1e5, 1e5, 100_003)
    assert abs(draws.phasor(turns) - np.exp(2j * np.pi * turns)).max() < 2e-6


def test_complex_normal_is_the_box_muller_transform():
    raw = STREAMS("z").random_raw(10_000).view(np.int32)
    uniform = ((raw[::2] & 0x7FFFFFFF) + 0.5) / 2**31
    expected = np.sqrt(-3 * np.log(uniform)) * np.exp(2j * np.pi * raw[1::2] / 2**32)
    np.testing.assert_allclose(draws.complex_normal(STREAMS("z"), (10_000,), 3.0), expected, atol=2e-5)


def test_complex_normal_is_gaussian_and_circular():
    z = draws.complex_normal(STREAMS("z"), (1_000_000,), 3.0).astype(complex)
    assert stats.kstest(z.real / np.sqrt(1.5), "norm").pvalue > 0.01
    assert stats.kstest(abs(z) ** 2 / 3, "expon").pvalue > 0.01
    assert abs(np.mean(z**2)) < 0.02


def test_a_lasers_phase_is_the_running_sum_of_its_steps():
    bits = STREAMS("laser")
    start = bits.random_raw() / 2**64
    steps = draws.complex_normal(bits, (501,), 2 * 1e-3 / 56 / (2 * np.pi)).view(np.float32)[:1001]
    turns = start + np.cumsum(steps, dtype=float) + 0.25 / 56 * np.arange(1001)
    np.testing.assert_allclose(
        draws.laser(STREAMS("laser"), 1001, 56, 1000, 0.25), np.exp(2j * np.pi * turns), atol=2e-6
    )


def test_laser_has_its_linewidth_and_offset():
    field = draws.laser(STREAMS("laser"), 400_001, 56, 100, 0.25)
    steps = np.angle(field[1:] * field[:-1].conj())
    assert steps.var() == pytest.approx(2 * np.pi * 100e3 / 56e9, rel=0.01)
    assert steps.mean() == pytest.approx(2 * np.pi * 0.25 / 56, rel=1e-3)
