"""Each stage alone, against a closed form or an independent implementation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, stats

from osnrbench import FORMATS
from osnrbench.optics import fibre, monitor, network, receiver, transmitter
from osnrbench.optics.settings import Link, Monitor
from osnrbench.signals import draws, fourier
from osnrbench.signals import symbols as formats

STREAMS = draws.Streams("tests")
N = 1 << 16


def db(x):
    return 10 * np.log10(x)


def white(rows=2, n=N):
    return draws.complex_normal(STREAMS("white"), (rows, n), 1 / n)


def test_complex_normal_is_gaussian_and_circular():
    z = draws.complex_normal(STREAMS("z"), (1_000_000,), 3.0).astype(complex)
    assert stats.kstest(z.real / np.sqrt(1.5), "norm").pvalue > 0.01
    assert stats.kstest(abs(z) ** 2 / 3, "expon").pvalue > 0.01
    assert abs(np.mean(z**2)) < 0.02


def test_phasor_is_exact_to_single_precision():
    turns = np.linspace(-1e5, 1e5, 100_003)
    assert abs(draws.phasor(turns) - np.exp(2j * np.pi * turns)).max() < 2e-6


def test_laser_has_its_linewidth_and_offset():
    field = draws.laser(STREAMS("laser"), 400_001, 56, 100, 0.25)
    steps = np.angle(field[1:] * field[:-1].conj())
    assert steps.var() == pytest.approx(2 * np.pi * 100e3 / 56e9, rel=0.01)
    assert steps.mean() == pytest.approx(2 * np.pi * 0.25 / 56, rel=1e-3)


@pytest.mark.parametrize("n", [16, 250, 999, 40_960])
def test_fourier_matches_numpy(n):
    x = white(2, n) * np.float32(np.sqrt(n))
    np.testing.assert_allclose(fourier.spectrum_of(x), np.fft.fft(x, norm="forward"), atol=1e-6)
    np.testing.assert_allclose(fourier.waveform_of(fourier.spectrum_of(x)), x, atol=1e-5)


@pytest.mark.parametrize("m, n, shift", [(8, 20, 3), (20, 8, -5), (9, 7, 0), (8, 8, 30), (10, 10, -7)])
def test_reband_moves_each_frequency(m, n, shift):
    source, target = (np.rint(np.fft.fftfreq(size) * size) for size in (m, n))
    moved = fourier.reband((source + 100)[None].astype(np.complex64), n, shift)[0]
    assert list(moved) == [f - shift + 100 if f - shift in source else 0 for f in target]


def test_formats_have_their_textbook_kurtosis():
    for format, size, kurtosis in zip(
        FORMATS, (4, 8, 16, 32, 64, 128), (1, 4 / 3, 1.32, 1.31, 1.381, 1.343), strict=True
    ):
        points = formats.points(format)
        assert len(set(points)) == size
        assert np.mean(abs(points) ** 2) == pytest.approx(1)
        assert np.mean(abs(points) ** 4) == pytest.approx(kurtosis, abs=1e-3)


def test_shaping_follows_maxwell_boltzmann_at_unit_power():
    symbols = formats.draw_symbols(STREAMS("s"), "64QAM", 200_000, 0.8)
    values, counts = np.unique(symbols, return_counts=True)
    power = abs(values) ** 2 / np.mean(abs(values) ** 2)
    assert np.polyfit(power, np.log(counts), 1)[0] == pytest.approx(-0.8, abs=0.02)
    assert np.mean(abs(symbols) ** 2) == pytest.approx(1, abs=0.005)


def test_pulses_have_no_interference_after_the_matched_filter():
    sent = formats.draw_symbols(STREAMS("s"), "16QAM", 1024)
    spectrum = transmitter.transmit(sent, Link(), STREAMS("l"))
    sampled = fourier.waveform_of(spectrum * transmitter.pulse(2048, 0.2))[:, ::2]
    np.testing.assert_allclose(sampled * sent[0, 0] / sampled[0, 0], sent, atol=1e-4)
    assert abs(spectrum[:, abs(fourier.frequencies(2048, 2.0)) > 0.6]).max() < 1e-6


def test_dispersion_matches_opticommpy():
    from optic.models.channels import linearFiberChannel
    from optic.utils import parameters

    settings = parameters()
    vars(settings).update(L=160, alpha=0, D=16, Fc=299_792_458 / 1550e-9, Fs=56e9)
    spectrum = white(2, 4096) * transmitter.pulse(4096, 0.2)
    theirs = linearFiberChannel(fourier.waveform_of(spectrum).T.astype(complex), settings).T[:, 500:-500]
    ours = fourier.waveform_of(spectrum * fibre.dispersion(4096, 56.0, 2560.0))[:, 500:-500]
    assert db(np.sum(abs(ours - theirs) ** 2) / np.sum(abs(theirs) ** 2)) < -50


def jones(link):
    columns = [np.zeros((2, 256), np.complex64) for _ in range(2)]
    for index, column in enumerate(columns):
        column[index] = 1
        fibre.birefringence(column, link, STREAMS("polarisation"))
    return np.array(columns).T  # frequency, output, input


def test_dgd_by_jones_eigenanalysis():
    matrices = jones(Link(distance_km=160, pmd_ps_sqrt_km=16 / 160**0.5))
    first, second = np.linalg.eigvals(matrices[10] @ np.linalg.inv(matrices[0]))
    assert abs(np.angle(first / second)) / (2 * np.pi * 10 * 56e9 / 256) == pytest.approx(16e-12, rel=1e-3)
    np.testing.assert_allclose(np.linalg.svd(matrices, compute_uv=False), 1, atol=1e-5)


def test_pdl_is_the_ratio_of_singular_values():
    gains = np.linalg.svd(jones(Link(pdl_db=2)), compute_uv=False)
    np.testing.assert_allclose(20 * np.log10(gains[:, 0] / gains[:, 1]), 2, atol=1e-3)


def test_wss_is_6_db_down_at_its_edges_and_noise_adds_between_switches():
    link = Link(baud_gbd=30, wss_width_baud=1.25, wss_count=3)
    np.testing.assert_allclose(network.wss(np.array([0, 18.75, -18.75]), link), [1, 0.5, 0.5], atol=1e-4)
    f_ghz = np.array([0.0, 12, 18.75, 40])
    passed, built = network.wss(f_ghz, link) ** 2, np.ones(4)
    for _ in range(3):
        built = built * passed + 1
    np.testing.assert_allclose(network.ase_profile(f_ghz, link), built / 4)


def test_front_end_errors_act_on_q_alone():
    optical, ideal = white(), Link()
    clean = fourier.waveform_of(receiver.detect(optical, ideal, STREAMS))
    flawed = fourier.waveform_of(
        receiver.detect(optical, replace(ideal, hybrid_error_deg=10, iq_imbalance_db=1), STREAMS)
    )
    np.testing.assert_allclose(flawed.real, clean.real, atol=1e-4)
    expected = 10 ** (1 / 20) * (clean.imag * np.cos(np.radians(10)) + clean.real * np.sin(np.radians(10)))
    np.testing.assert_allclose(flawed.imag, expected, atol=1e-4)
    one_sample = Link(baud_gbd=50, iq_skew_ps=10)
    skewed = fourier.waveform_of(receiver.detect(optical, one_sample, STREAMS))
    np.testing.assert_allclose(skewed, clean.real + 1j * np.roll(clean.imag, 1, axis=1), atol=1e-3)


def test_bessel_matches_scipy():
    f_ghz = np.linspace(0, 10, 50)
    expected = signal.freqs(*signal.bessel(4, 1.5, analog=True, norm="mag"), f_ghz)[1]
    np.testing.assert_allclose(monitor.bessel(f_ghz, 1.5), expected, atol=1e-7)


@pytest.mark.parametrize("offset, bandwidth, rate", [(0, 1, 5), (22, 1, 5), (17, 2, 1), (0, 30, 60), (90, 1, 5)])
def test_monitor_power_is_the_filtered_spectrum_of_signal_and_noise(offset, bandwidth, rate):
    link = Link(baud_gbd=30, linewidth_khz=100, distance_km=100)
    receiver = Monitor((offset,), bandwidth, rate, 8, 64, 500)
    samples = monitor.observe(
        link, receiver, offset, "16QAM", np.full(8, 18), [STREAMS.under(str(k)) for k in range(8)]
    )
    f_ghz = np.linspace(-400, 400, 160_001)
    density = transmitter.root_raised_cosine((f_ghz + offset) / 30, 0.2) ** 2 / 30 + 10**-1.8 / 12.5
    expected = np.trapezoid(density * abs(monitor.bessel(f_ghz, bandwidth)) ** 2, f_ghz)
    assert db(np.mean(abs(samples) ** 2) / expected) == pytest.approx(0, abs=0.05)
