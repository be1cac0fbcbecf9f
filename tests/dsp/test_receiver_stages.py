"""Each stage of the blind receiver alone, against a closed form or a plain statement of what it computes."""

from dataclasses import replace

import numpy as np
import pytest
from oscilloscope import Bench, capture
from scipy import fft

from osnrbench.dsp import (
    blind,
    clock,
    directed,
    edges,
    frontend,
    offset,
    patterns,
    readings,
    resampling,
    residue,
    separation,
    timing,
)
from osnrbench.dsp.filters import REACH, TAP_TIMES, TAPS, FilterBank


def noise(shape, seed=0):
    return np.random.default_rng(seed).standard_normal((*shape, 2)).view(complex)[..., 0] / np.sqrt(2)


def conditioned(bench):
    return frontend.condition(capture(bench), bench.sample_rate_gsps)


def true_samples(bench):
    """Two samples per symbol, by the bench's own settings, so that no earlier search is involved."""
    true_clock = timing.Clock(bench.baud_gbd, bench.offset_ghz, bench.dispersion_ps_nm)
    return resampling.resample(conditioned(bench), true_clock)


def test_iq_correction_restores_a_proper_signal_up_to_one_gain():
    signal = noise((200_000,))
    skewed = 5 + signal.real + 0.6j * (signal.imag * np.cos(0.3) + signal.real * np.sin(0.3))
    corrected, _ = frontend.correct_iq(skewed)
    assert abs(np.corrcoef(corrected, signal)[0, 1]) > 0.9999


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_conditioning_ignores_scale_and_glitches(scale):
    signal = noise((1, 4096))
    glitched = signal * scale
    glitched[0, [5, 900]] = np.nan, 1e6 * scale
    spectrum = frontend.condition(glitched, 80).spectrum
    assert abs(np.corrcoef(spectrum[0], fft.fft(signal[0]))[0, 1]) > 0.999


def test_spurs_go_but_the_lines_of_a_pattern_stay():
    bench = Bench(format="QPSK", prbs=7, y_delay=60)
    assert conditioned(bench).spur_share < 0.01
    spurs_ghz = conditioned(replace(bench, prbs=None, spurs_db=-10)).spurs_ghz
    assert sorted(np.round(spurs_ghz[:4])) == [-20, -10, 10, 20]


def test_the_occupied_band_is_the_channel_and_not_its_neighbours():
    centre_ghz, width_ghz = edges.occupied_bands(conditioned(Bench(neighbours=1.3, offset_ghz=2)))[0]
    assert centre_ghz == pytest.approx(2, abs=0.4)
    assert width_ghz == pytest.approx(28, rel=0.03)


@pytest.mark.parametrize("hint", [None, 28.013])
@pytest.mark.parametrize("dispersion_ps_nm", [0, -3000, 40_000])
def test_the_search_and_the_timing_find_rate_and_dispersion(hint, dispersion_ps_nm):
    found = conditioned(Bench(dispersion_ps_nm=dispersion_ps_nm, dgd=0.5, offset_ghz=-1.5))
    measured = timing.measure(found, next(clock.find_clocks(found, hint)))
    assert measured.baud_gbd == pytest.approx(28, rel=2e-6)
    assert measured.dispersion_ps_nm == pytest.approx(dispersion_ps_nm, abs=40)
    assert measured.centre_ghz == pytest.approx(-1.5, abs=0.3)
    assert measured.wander is None


def test_noise_has_no_clock():
    assert not list(clock.find_clocks(frontend.condition(noise((2, 30_000)), 80), baud_gbd=32))


def test_the_timing_follows_a_drifting_clock():
    bench = Bench(clock_drift_ppm=400, symbols=20_000, snr_db=25)
    found = conditioned(bench)
    wander = timing.measure(found, next(clock.find_clocks(found, 28))).wander
    ends_and_middle = wander(np.array([0, 0.5, 1]) * bench.symbols / bench.baud_gbd)
    sag = ends_and_middle @ [0.5, -1, 0.5]
    assert sag == pytest.approx(400e-6 * bench.symbols / 8, rel=0.05)


def test_interpolation_equals_the_fourier_series():
    frequencies = np.linspace(-0.24, 0.24, 31)
    amplitudes = noise((31,))
    positions = np.random.default_rng(1).uniform(10, 490, 1000)

    def series(times):
        return np.exp(2j * np.pi * times[:, None] * frequencies) @ amplitudes

    error = resampling.interpolate(series(np.arange(500))[None], positions)[0] - series(positions)
    assert 10 * np.log10(np.var(error) / np.var(series(positions))) < -55


def test_the_filter_bank_equals_its_sum_and_fits_by_least_squares():
    samples = noise((2, 6000))
    weights = noise((1, 2, TAPS), seed=1)
    padded = np.pad(samples, [(0, 0), (2 * REACH, TAPS)])
    plain = [np.sum(weights[0] * padded[:, 2 * k : 2 * k + TAPS]) for k in range(3000)]
    bank = FilterBank(samples)
    np.testing.assert_allclose(bank.apply(weights)[0], plain, atol=1e-4)
    assert np.linalg.norm(bank.fit(np.array([plain])) - weights) < 0.03 * np.linalg.norm(weights)
    assert bank.freedoms() == pytest.approx(2 * TAPS, abs=0.1)


def test_the_second_order_start_and_one_rotation_open_the_eye():
    samples = true_samples(Bench(format="QPSK", snr_db=30, dgd=0.3))
    mixed = FilterBank(samples).apply(blind.matched_start(samples, roll_off=0.2))
    rotation, _ = separation.by_variance(mixed)
    assert blind.kurtosis(rotation @ mixed).max() < 1.02


def test_the_constant_modulus_removes_what_the_start_cannot_see():
    bench = Bench(format="QPSK", snr_db=30)
    wrong_clock = timing.Clock(bench.baud_gbd, bench.offset_ghz, dispersion_ps_nm=250)
    weights, kurtoses = blind.equalise(resampling.resample(conditioned(bench), wrong_clock))
    assert kurtoses.max() < 1.02
    assert blind.overlap(weights) < 0.01
    assert readings.residual_dispersion_ps_nm(weights, bench.baud_gbd) == pytest.approx(-250, abs=15)


@pytest.mark.parametrize(("format", "snr_db"), [("QPSK", 6), ("16QAM", 12), ("64QAM", 25)])
def test_the_directed_pass_leaves_the_noise_that_was_added(format, snr_db):
    samples = true_samples(Bench(format=format, snr_db=snr_db, dgd=0.4, linewidth_khz=10, floor_db=-80))
    refined = directed.refine(samples, blind.equalise(samples)[0])
    for output in refined.outputs:
        assert output.format == format
        assert -10 * np.log10(output.noise) == pytest.approx(snr_db, abs=0.25)
    assert readings.differential_delay_ps(refined.weights, 28) == pytest.approx(0.4e3 / 28, abs=1)


def test_the_residue_fits_leave_noise_alone():
    error, regressor = noise((2, 20_000)).astype(np.complex64)
    assert residue.transmitter_image(error, regressor)[1] == 0
    assert residue.drift(error, regressor)[1] == 0
    assert residue.tone(error, 0.1)[1] == 0


def test_a_leaking_carrier_settles_the_quarter():
    errors = noise((10_000,)) + 0.1 * 1j ** np.arange(10_000)
    assert offset.carrier_frequency(0.01, errors, spurs=[], centre=0) == pytest.approx(0.26)
    assert offset.carrier_frequency(0.01, noise((10_000,)), spurs=[], centre=-0.2) == pytest.approx(-0.24)


@pytest.mark.parametrize("order", [7, 9, 11])
def test_a_pattern_shows_its_period_and_random_symbols_none(order):
    bench = Bench(format="QPSK", prbs=order, y_delay=60, snr_db=11)
    assert patterns.period_ns(conditioned(bench)) * bench.baud_gbd == pytest.approx(2**order - 1, abs=0.15)
    assert patterns.period_ns(conditioned(replace(bench, prbs=15))) is None


def test_readings_of_a_known_filter():
    frequencies = fft.fftfreq(512, 0.5)
    delay_symbols = clock.edge_delay_ns(100, 32) * 32
    inverse = np.exp(1j * np.pi * delay_symbols * frequencies**2) * np.cos(np.pi / 2 * frequencies) ** 2
    taps = np.exp(-2j * np.pi * TAP_TIMES[:, None] * frequencies) @ inverse
    assert readings.residual_dispersion_ps_nm(taps[None, None], 32) == pytest.approx(100, abs=1)
