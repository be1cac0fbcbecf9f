"""Features of waveforms and sequences, on signals that are made here without the simulator."""

import numpy as np
import pytest
from scipy import signal, stats

from osnrbench.features import band_edges
from osnrbench.features.feature import named

SYMBOLS = 16_384


def gaussian(rng, *shape):
    return rng.normal(size=(*shape, 2)) @ [0.5**0.5, 0.5**0.5 * 1j]


def pulses(symbols, roll_off, root=True):
    """Raised-cosine pulses, or their root, at two samples per symbol and about unit power."""
    f_baud = abs(np.fft.fftfreq(2 * symbols.shape[1], 0.5))
    response = np.cos(np.pi / 2 * np.clip((f_baud - (1 - roll_off) / 2) / roll_off, 0, 1)) ** (1 if root else 2)
    return 2 * np.fft.ifft(np.tile(np.fft.fft(symbols), 2) * response)


def values(name, waveform):
    return named(name)(waveform.astype(np.complex64)).values


def test_the_spectrum_agrees_with_scipy():
    waveform = pulses(gaussian(np.random.default_rng(0), 2, SYMBOLS), 0.2) + 0.1 * np.exp(1j * np.arange(2 * SYMBOLS))
    _, expected = signal.welch(waveform, nperseg=128, return_onesided=False, detrend=False)
    expected_db = 10 * np.log10(np.fft.fftshift(expected.mean(axis=0)))
    strong = expected_db > -30
    assert values("spectrum_128", waveform)[strong] == pytest.approx(expected_db[strong], abs=0.1)


def test_the_histogram_of_noise_follows_the_chi_distribution():
    shares = values("asynchronous_histogram_25", gaussian(np.random.default_rng(1), 2, 2 * SYMBOLS))
    expected = np.diff(stats.chi(4, scale=0.5).cdf(np.linspace(0, 2.5, 26)))
    assert shares.sum() == pytest.approx(1)
    assert shares == pytest.approx(expected, abs=0.008)


def test_the_histogram_does_not_depend_on_the_sampling_phase():
    rng = np.random.default_rng(2)
    fine = signal.resample(pulses(1j ** rng.integers(4, size=(2, SYMBOLS)), 0.5, root=False), 4 * SYMBOLS, axis=1)
    on_symbols = values("asynchronous_histogram_25", fine[:, ::2])
    between_symbols = values("asynchronous_histogram_25", fine[:, 1::2])
    assert on_symbols == pytest.approx(between_symbols, abs=0.015)


def test_the_eye_of_qpsk_is_open_in_the_middle_despite_a_clock_error():
    rng = np.random.default_rng(3)
    exact = pulses(1j ** rng.integers(4, size=(2, SYMBOLS)), 0.5, root=False)
    drifting = signal.resample(exact, 2 * SYMBOLS + 7, axis=1)[:, 101:-100]
    eye = values("eye_40", drifting)
    amplitudes = (np.arange(40)[:, None] + 0.5) * 2.5 / 40
    columns = eye / eye.sum(axis=0)
    spread = np.sqrt((columns * amplitudes**2).sum(axis=0) - (columns * amplitudes).sum(axis=0) ** 2)
    assert eye.sum() == pytest.approx(1)
    assert spread[[0, 19, 20, 39]].max() < 0.2 * spread[[9, 10, 29, 30]].min()


@pytest.mark.parametrize("name", ["spectrum_64", "eye_16", "asynchronous_histogram_16", "waveform_64"])
def test_silence_gives_finite_values_and_a_cost(name):
    result = named(name)(np.zeros((2, 4096), np.complex64))
    assert np.isfinite(result.values).all()
    assert result.flops >= 0


@pytest.mark.parametrize(("roll_off", "snr_db"), [(0.1, 10), (0.3, 25)])
def test_the_band_edges_measure_noise_that_lies_only_under_a_gaussian_signal(roll_off, snr_db):
    rng = np.random.default_rng(4)
    f_baud = np.fft.fftfreq(2 * SYMBOLS, 0.5)
    spectrum = np.fft.fft(pulses(gaussian(rng, 2, SYMBOLS), roll_off))
    spectrum *= np.exp([[0.4j], [-0.4j]] * f_baud + 30j * f_baud**2)  # DGD, and a little dispersion
    noise = np.fft.fft(gaussian(rng, 2, 2 * SYMBOLS)) * np.sqrt(2 / 10 ** (snr_db / 10))
    spectrum = stats.unitary_group.rvs(2, random_state=rng) @ spectrum + noise * (abs(f_baud) < (1 + roll_off) / 2)

    image = np.fft.fft(np.fft.ifft(spectrum).conj()) * np.exp(2000j * f_baud**2)  # dispersed twice, as images are
    skewed = spectrum + 0.15j * f_baud * image

    found = band_edges.edge_spectra(*np.fft.ifft([skewed, image]).astype(np.complex64))
    for density in (found.noise[:2].mean(), found.steady_noise[:2].mean()):
        assert 10 * np.log10(found.signal[-10:].mean() / density - 1) == pytest.approx(snr_db, abs=0.4)
    assert found.overlap == pytest.approx(roll_off, rel=0.2)
    assert found.dgd_symbols == pytest.approx(0.8 / (2 * np.pi), abs=0.01)


def test_subbands_place_a_tone_and_ignore_the_gain():
    rng = np.random.default_rng(5)
    samples = gaussian(rng, 3, 1024)
    samples[2] += 3 * np.exp(2j * np.pi * 0.3125 * np.arange(1024))  # in the seventh band of eight
    levels_db = values("subbands_8", samples)
    assert levels_db.argmax() == 2 * 8 + 6
    assert levels_db.max() == pytest.approx(10 * np.log10(1 + 9 * 8), abs=0.5)
    assert values("subbands_8", 7 * samples) == pytest.approx(levels_db, abs=1e-3)
