"""The whole blind receiver, on waveforms from a simulator that shares no code with it."""

from dataclasses import replace

import numpy as np
import pytest
from oscilloscope import Bench, capture
from scipy import signal

from osnrbench.captures.waveform_figure import draw
from osnrbench.dsp.demodulation import demodulate
from osnrbench.dsp.receiver import receive
from osnrbench.errors import OsnrbenchError

PLAIN = Bench(symbols=8000, linewidth_khz=50)
NRZ = replace(PLAIN, format="QPSK", snr_db=12, roll_off=None)
ROUGH = {
    "plain": replace(PLAIN, dispersion_ps_nm=12_000, dgd=0.4),
    "narrow NRZ far off centre": replace(NRZ, bandwidth=0.55, offset_ghz=9.3),
    "leak and imbalance": replace(PLAIN, leak_db=-14, transmitter_gain=0.9, transmitter_phase_deg=6),
    "receiver skew": replace(PLAIN, receiver_skew=0.2, receiver_gain=0.7, xy_skew=1.3, dispersion_ps_nm=3000),
    "PRBS7 in NRZ": replace(NRZ, prbs=7, y_delay=60),
    "PRBS7 in Nyquist pulses": replace(NRZ, prbs=7, y_delay=60, roll_off=0.1, dispersion_ps_nm=1400),
    "PRBS11 with near copies": replace(PLAIN, prbs=11, q_delay=12, y_delay=31),
    "PRBS15": replace(NRZ, prbs=15),
    "wandering clock": replace(PLAIN, clock_drift_ppm=500, turn_rad=0.3),
    "one polarisation": replace(PLAIN, rows=1, lit=1),
    "1.25 samples": replace(PLAIN, samples_per_symbol=1.25, roll_off=0.1),
    "16 samples of counts": replace(PLAIN, samples_per_symbol=16, snr_db=14, spurs_db=-15, full_scale=3),
}


def noise(*shape):
    return np.random.default_rng(0).standard_normal((*shape, 2)).view(complex)[..., 0]


def formats(reception):
    return [verdict.format for verdict in reception.verdicts]


@pytest.mark.parametrize("name", ROUGH)
def test_rough_waveforms_are_received_from_the_sample_rate_alone(name):
    bench = ROUGH[name]
    reception = receive(capture(bench), bench.sample_rate_gsps)
    assert formats(reception) == [bench.format] * bench.rows
    assert reception.baud_gbd == pytest.approx(bench.baud_gbd, rel=20e-6)
    assert reception.dispersion_ps_nm == pytest.approx(bench.dispersion_ps_nm, abs=200)
    assert reception.frequency_offset_mhz == pytest.approx(1e3 * bench.offset_ghz, abs=5)
    for verdict in reception.verdicts:
        assert -0.6 < verdict.snr_db - bench.snr_db < 0.2


def test_the_two_outputs_are_different_symbols():
    first, second = (verdict.symbols for verdict in receive(capture(PLAIN), 80, baud_gbd=28.01).verdicts)
    assert abs(signal.correlate(first, second)).max() < 0.1 * len(first)


@pytest.mark.parametrize("mistake", ["swapped", "inverted", "regrouped", "skewed"])
def test_wiring_mistakes_are_repaired(mistake):
    x, y = capture(replace(PLAIN, dispersion_ps_nm=5000, receiver_skew=0.7 * (mistake == "skewed")))
    rows = {
        "swapped": [x, y.imag + 1j * y.real],
        "inverted": [-x.real + 1j * x.imag, y],
        "regrouped": [x.real + 1j * y.real, x.imag + 1j * y.imag],
        "skewed": [x, y],
    }
    reception = receive(np.array(rows[mistake]), 80)
    assert formats(reception) == ["16QAM", "16QAM"]
    assert reception.repair
    assert abs(reception.dispersion_ps_nm) == pytest.approx(5000, abs=200)


@pytest.mark.parametrize("kind", ["one lit", "the same row twice", "a dead row"])
def test_one_signal_is_never_given_twice(kind):
    alone = capture(replace(PLAIN, rows=1, lit=1))[0]
    waveforms = {
        "one lit": capture(replace(PLAIN, lit=1, snr_db=30)),
        "the same row twice": np.stack([alone, alone]),
        "a dead row": np.stack([alone, 0 * alone]),
    }
    assert sorted(formats(receive(waveforms[kind], 80)), key=str) == ["16QAM", None]


TONE = np.exp(2j * np.pi * 0.0513 * np.arange(20_000))
NO_SIGNALS = {
    "noise": (lambda: noise(2, 20_000), "is noise"),
    "filtered noise": (lambda: signal.lfilter(*signal.butter(8, 0.4), noise(2, 20_000)), "is noise"),
    "tone": (lambda: TONE, "tone at 4.10"),
    "noisy tone": (lambda: TONE + 0.3 * noise(2, 20_000), "tone at 4.10"),
    "laser": (lambda: TONE * np.exp(0.1j * noise(20_000).real.cumsum()), "tone at 4."),
    "constant": (lambda: np.full((2, 5000), 3 + 1j), "constant"),
    "photodiode": (lambda: abs(capture(replace(NRZ, format="OOK", rows=1, lit=1, snr_db=20))) ** 2, "intensity"),
    "coherent OOK": (lambda: capture(replace(NRZ, format="OOK", lit=1, snr_db=20)), "intensity"),
    "coherent PAM4": (lambda: capture(replace(NRZ, format="PAM4", rows=1, lit=1, snr_db=25)), "intensity"),
    "homodyne OOK": (lambda: capture(replace(NRZ, format="OOK", lit=1, snr_db=20, offset_ghz=0)), "intensity"),
    "symbols": (lambda: np.sign(noise(9000).view(float)).view(complex), "symbols already"),
}


@pytest.mark.parametrize("name", NO_SIGNALS)
def test_what_is_no_coherent_signal_gets_the_true_reason(name):
    make, words = NO_SIGNALS[name]
    reception = receive(make(), 80)
    assert words in reception.reason
    assert all(verdict.format is None and verdict.reason == reception.reason for verdict in reception.verdicts)
    assert reception.baud_gbd is None


@pytest.mark.parametrize("format", ["OOK", "PAM4"])
@pytest.mark.parametrize(("offset_ghz", "linewidth_khz"), [(0, 0), (0, 200), (0.003, 200), (0.3, 200)])
@pytest.mark.parametrize("lit", [1, 2])
def test_intensity_modulation_is_never_named_bpsk(format, offset_ghz, linewidth_khz, lit):
    bench = replace(NRZ, format=format, snr_db=16, offset_ghz=offset_ghz, linewidth_khz=linewidth_khz, lit=lit)
    for seed in range(2):
        assert "intensity-modulated" in receive(capture(replace(bench, seed=seed)), 80).reason


def test_unsigned_counts_of_unequal_channels_are_not_taken_for_a_carrier():
    bench = replace(PLAIN, receiver_gain=0.4, full_scale=5)
    assert formats(receive(capture(bench), 80)) == ["16QAM", "16QAM"]


def test_a_wrong_sample_rate_is_named_with_the_right_one():
    assert "would agree at 80 GS/s" in receive(capture(PLAIN), 100, baud_gbd=28).reason


@pytest.mark.parametrize(
    ("waveform", "rate", "words"),
    [(noise(5000), 80e9, "in GS/s"), (noise(100), 80, "at least 2,048"), (noise(3, 5000), 80, "one or two rows")],
)
def test_bad_arguments_are_refused(waveform, rate, words):
    with pytest.raises(OsnrbenchError, match=words):
        receive(waveform, rate)


def test_only_the_middle_of_a_long_waveform_is_read():
    waveform = capture(replace(PLAIN, symbols=20_000))
    waveform[:, :15_000] = 0
    reception = receive(waveform.T, 80, max_symbols=4000)
    assert formats(reception) == ["16QAM", "16QAM"]
    assert len(reception.verdicts[0].symbols) == pytest.approx(4000, rel=0.1)


def test_demodulation_is_finite_and_repeatable_even_on_noise():
    first = demodulate(noise(2, 8192), 64, 32)
    second = demodulate(noise(2, 8192), 64, 32)
    assert first.clock.strength == 0
    for output, again in zip(first.outputs, second.outputs, strict=True):
        assert np.isfinite(output.symbols).all() and np.isfinite(output.noise)
        np.testing.assert_array_equal(output.symbols, again.symbols)


def test_the_figure_shows_the_spectrum_and_both_verdicts(tmp_path):
    figure = draw(receive(capture(replace(PLAIN, lit=1)), 80), r"$\bad{name}$.mat")
    figure.savefig(tmp_path / "figure.png")
    titles = [axes.get_title() for axes in figure.axes]
    assert titles[0].startswith("28 GBd, +300 MHz")
    assert sorted(title[3:8] for title in titles[1:]) == ["16QAM", "no fo"]
