"""Naming the format and measuring the SNR, on captures that the package's optics did not make."""

import laboratory as lab
import numpy as np
import pytest
from scipy import signal

from osnrbench.dsp.recognition import best_fit, identify, steady
from osnrbench.signals.symbols import points


def noisy(seed, format="16QAM", count=8000, snr_db=20, noise=lab.gaussian):
    """The symbols sent, and those received."""
    rng = np.random.default_rng(seed)
    sent = rng.choice(points(format), count).astype(complex)
    return sent, sent + noise(rng, count) * 10 ** (-snr_db / 20)


@pytest.mark.parametrize("format", lab.LOWEST_SNR_DB)
def test_flawed_captures_get_their_format_and_snr(format):
    rng = np.random.default_rng(len(points(format)))
    counts = [16_000] * 4 if format == "256QAM" else [2000] * 6 + [16_000] * 2
    for count in counts:
        symbols, truth_db = lab.flawed(rng, format, count)
        verdict = identify(symbols)
        assert verdict.format == format
        assert verdict.snr_db == pytest.approx(truth_db, abs=0.5)


@pytest.mark.parametrize(
    ("format", "entropy_bit", "snr_db"),
    [("16QAM", 3.5, 14), ("64QAM", 5.56, 22), ("64QAM", 4.0, 18), ("256QAM", 7.0, 26)],
)
def test_shaped_qam_is_named_with_its_entropy(format, entropy_bit, snr_db):
    rng = np.random.default_rng(0)
    sent = lab.shaped_symbols(rng, format, 16_000, entropy_bit)
    received = sent + lab.gaussian(rng, len(sent)) * 10 ** (-snr_db / 20)
    verdict = identify(received * np.exp(1j * lab.free_carrier(rng, len(sent))))
    assert (verdict.format, verdict.shaped, verdict.carrier_recovered) == (format, True, False)
    assert verdict.entropy_bit == pytest.approx(entropy_bit, abs=0.08)
    assert verdict.snr_db == pytest.approx(snr_db, abs=0.3)


@pytest.mark.parametrize(
    ("spoilt", "spoil"),
    [
        (slice(0, 1000), lambda part, noise: 3 * noise),
        (slice(0, 2000), lambda part, noise: 0.05 * noise),
        (slice(3000, 4500), lambda part, noise: noise),
        (slice(0, 1500), lambda part, noise: part + 0.35 * noise),
        (slice(6000, 8000), lambda part, noise: 0 * part),
        (slice(5000, 8000), lambda part, noise: 1.4 * part),
        (slice(4000, 4020), lambda part, noise: 30 * noise),
    ],
    ids=["loud start", "quiet start", "noise of equal power", "converging", "dropout", "gain step", "spike"],
)
def test_an_unsteady_stretch_is_left_out_and_counted(spoilt, spoil):
    _, symbols = noisy(1)
    count = spoilt.stop - spoilt.start
    symbols[spoilt] = spoil(symbols[spoilt], lab.gaussian(np.random.default_rng(2), count))
    verdict = identify(symbols)
    assert verdict.format == "16QAM"
    assert verdict.snr_db == pytest.approx(20, abs=0.3)
    assert sum(verdict.left_out.values()) == pytest.approx(count, rel=0.05, abs=5)
    assert len(verdict.used) + sum(verdict.left_out.values()) == len(symbols)


def test_a_steady_trace_is_used_whole():
    assert identify(noisy(3, count=50_000)[1]).left_out == {}


@pytest.mark.parametrize("noise", lab.HEAVY_TAILS)
@pytest.mark.parametrize(("format", "snr_db"), [("QPSK", 6), ("16QAM", 11), ("16QAM", 17)])
def test_heavy_tails_count_in_full(format, snr_db, noise):
    sent, symbols = noisy(4, format, 32_000, snr_db, lab.HEAVY_TAILS[noise])
    verdict = identify(symbols)
    assert verdict.format == format
    assert verdict.snr_db == pytest.approx(lab.true_snr_db(sent, symbols), abs=0.3)


def test_iq_imbalance_keeps_the_format_counts_as_noise_and_is_pointed_out():
    sent, symbols = noisy(5, snr_db=22)
    symbols = lab.imbalanced(symbols, gain_db=2.5, phase_deg=8)
    verdict = identify(symbols)
    assert verdict.format == "16QAM"
    assert verdict.snr_db == pytest.approx(lab.true_snr_db(sent, symbols), abs=0.3)
    assert "IQ imbalance" in verdict.remark


@pytest.mark.parametrize(("order", "delays"), [(7, [0, 1]), (7, [0, 31]), (9, [0, 100, 200, 300])])
def test_a_short_pattern_whose_q_is_a_delayed_i_is_named(order, delays):
    sent = lab.prbs_symbols(order, 8000, delays)
    verdict = identify(sent + 0.15 * lab.gaussian(np.random.default_rng(6), len(sent)))
    assert verdict.format == ("QPSK" if len(delays) == 2 else "16QAM")


@pytest.mark.parametrize("name", lab.STRANGERS)
def test_another_constellation_is_never_given_a_known_name(name):
    rng = np.random.default_rng(7)
    alphabet = lab.STRANGERS[name]
    symbols, _ = lab.capture(rng, alphabet, 6000, 3 * np.log2(len(alphabet)) + 8)
    verdict = identify(symbols)
    assert verdict.format is verdict.snr_db is None
    assert verdict.reason


UNJUDGEABLE = {
    "this is noise": lab.gaussian(np.random.default_rng(8), 20_000),
    "constant": np.ones(1000, complex),
    "holds bits": np.random.default_rng(8).integers(2, size=(4000, 2)) @ [1, 1j],
    "the symbols sent": noisy(8, "64QAM")[0] * np.exp(0.01j * np.arange(8000)),
    "oversampled": signal.resample(noisy(8)[1], 16_000),
    "a tone": np.exp(0.3j * np.arange(4000)) + 0.01 * lab.gaussian(np.random.default_rng(8), 4000),
    "one line": noisy(8)[1].real * (1 + 1j),
    "too noisy": noisy(8, "256QAM", snr_db=18)[1],
    "rectangular 8QAM": lab.capture(np.random.default_rng(8), lab.STRANGERS["rectangular 8QAM"], 4000, 20)[0],
}


@pytest.mark.parametrize("reason", UNJUDGEABLE)
def test_what_cannot_be_judged_gets_the_true_reason(reason):
    verdict = identify(UNJUDGEABLE[reason])
    assert verdict.format is verdict.snr_db is None
    assert reason in verdict.reason


def test_a_stated_format_is_measured_in_more_noise_but_refused_if_it_does_not_fit():
    _, symbols = noisy(9, count=32_000, snr_db=8.5)
    assert identify(symbols).format is None
    assert identify(symbols, "16QAM").snr_db == pytest.approx(8.5, abs=0.5)
    assert "do not fit QPSK" in identify(noisy(9)[1], "QPSK").reason


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_the_scale_does_not_matter(scale):
    _, symbols = noisy(10)
    assert identify(symbols * scale).snr_db == pytest.approx(identify(symbols).snr_db, abs=1e-3)


def test_the_quick_guess_always_answers():
    assert best_fit(noisy(11, "32QAM", 4000, 22)[1]).format == "32QAM"
    assert np.isfinite(best_fit(UNJUDGEABLE["this is noise"][:4000]).snr_db)


def test_the_best_runs_are_those_of_an_exhaustive_search():
    every_marking = (np.arange(2**10)[:, None] >> np.arange(10)) & 1
    edges = abs(np.diff(every_marking)).sum(axis=1)  # each costs half the penalty
    for ratios in np.random.default_rng(12).normal(0, 2, (50, 10)).astype(np.float32):
        best = every_marking[(every_marking @ ratios - 1.5 * edges).argmax()]
        assert steady.best_runs(ratios, 3.0).tolist() == best.astype(bool).tolist()
