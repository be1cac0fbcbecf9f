"""The simulated receiver's kernels and solvers, each against its plain statement."""

import numpy as np
import pytest

from osnrbench.dsp import cma, pilots, reference
from osnrbench.dsp.fir import Fir, as_complex, as_rows
from osnrbench.signals.draws import Streams, complex_normal
from osnrbench.signals.symbols import draw_symbols

STREAMS = Streams("equalisers")
FIRST = 9
SYMBOLS = 5000
TAPS = 7
WAVEFORM = complex_normal(STREAMS("waveform"), (2, 2 * SYMBOLS + 40))
WEIGHTS = complex_normal(STREAMS("weights"), (2 * TAPS,)).astype(complex)
INPUTS = np.array([WAVEFORM[row, 2 * FIRST + delay :: 2][:SYMBOLS] for row in (0, 1) for delay in range(-3, 4)])


def test_the_filter_is_weights_times_inputs():
    output = as_complex(Fir(WAVEFORM, FIRST, TAPS).output(WEIGHTS, SYMBOLS))
    np.testing.assert_allclose(output, WEIGHTS @ INPUTS, atol=1e-5)


def test_correlation_and_covariance_are_means_over_the_inputs():
    fir = Fir(WAVEFORM, FIRST, TAPS)
    error = complex_normal(STREAMS("error"), (SYMBOLS,))
    np.testing.assert_allclose(fir.correlate(as_rows(error)), INPUTS.conj() @ error / SYMBOLS, atol=1e-6)
    np.testing.assert_allclose(fir.covariance(SYMBOLS, 0), INPUTS.conj() @ INPUTS.T / SYMBOLS, atol=1e-5)


def test_the_modulus_error_is_godards():
    output = 3 * draw_symbols(STREAMS("symbols"), "16QAM", SYMBOLS)[0]
    rows = as_rows(output)
    power, kurtosis = cma._modulus_error(rows)
    assert power == pytest.approx(np.mean(abs(output) ** 2), rel=1e-4)
    unit = output / np.sqrt(power)
    assert kurtosis == pytest.approx(np.mean(abs(unit) ** 4), rel=1e-4)
    np.testing.assert_allclose(as_complex(rows), (abs(unit) ** 2 - kurtosis) * unit, atol=1e-3)


def test_the_tracker_averages_all_products_but_a_symbols_own():
    products = 1 + complex_normal(STREAMS("products"), (300,))
    distance = abs(np.subtract.outer(np.arange(300), np.arange(300)))
    sums = np.where(distance > 0, 0.9**distance, 0) @ products
    np.testing.assert_allclose(reference.track_phase(products, 0.9), sums / abs(sums), atol=1e-5)


def test_pilots_find_a_known_filter_under_a_turning_phase_from_the_first_symbols_alone():
    sent = (WEIGHTS @ INPUTS * np.exp(2j * np.pi * 3e-4 * np.arange(SYMBOLS))).astype(np.complex64)
    sent[pilots.LEAST_PILOTS :] = np.nan
    found = pilots.train(Fir(WAVEFORM, FIRST, TAPS), sent)
    turn = np.vdot(found, WEIGHTS)
    np.testing.assert_allclose(found * turn / abs(turn), WEIGHTS, atol=0.01)
