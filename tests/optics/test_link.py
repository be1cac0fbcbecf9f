"""The whole coherent link: labels, SNR and lock."""

from dataclasses import replace

import numpy as np
import pytest

from osnrbench import FORMATS
from osnrbench.data import catalogue
from osnrbench.dsp import cma, simulated
from osnrbench.optics import coherent, receiver
from osnrbench.optics.budget import closed_form_snr_db
from osnrbench.optics.settings import Link
from osnrbench.signals import fourier
from osnrbench.signals.draws import Streams

RECIPE = catalogue.official("constellations")
DEFAULT = RECIPE.extreme_links("default")[0]


def example(link, format, osnr_db, key=0, symbols=20_000):
    streams = Streams(f"{format}/{osnr_db}/{key}")
    return simulated.receive(coherent.propagate(link, format, symbols, streams), link, osnr_db, symbols, 7, streams)


@pytest.mark.parametrize("changes", [{}, {"baud_gbd": 64, "pdl_db": 2, "shaping": 0.5, "wss_count": 4}])
@pytest.mark.parametrize("osnr_db", [14, 27.3, 40])
def test_the_ase_that_reaches_the_receiver_matches_the_label(monkeypatch, changes, osnr_db):
    link, seen, detect = replace(DEFAULT, **changes), [], receiver.detect
    monkeypatch.setattr(
        receiver, "detect", lambda optical, *rest: seen.append(optical.copy()) or detect(optical, *rest)
    )
    arrival = coherent.propagate(link, "QPSK", 200_000, Streams("ase"))
    simulated.receive(arrival, link, osnr_db, 200_000, 7, Streams(f"ase{osnr_db}"))
    noise = seen[0] - arrival.spectrum
    in_reference_band = abs(fourier.frequencies(noise.shape[1], 2 * link.baud_gbd)) < 6.25
    measured = np.sum(abs(arrival.spectrum) ** 2) / np.sum(abs(noise[:, in_reference_band]) ** 2)
    assert 10 * np.log10(measured) == pytest.approx(osnr_db, abs=0.05)


@pytest.mark.parametrize("format", FORMATS)
def test_mean_snr_follows_the_closed_form_at_every_osnr(format):
    for osnr_db in RECIPE.grid("train", format):
        snr_db = np.mean([example(DEFAULT, format, osnr_db, key)[1] for key in range(4)])
        assert snr_db == pytest.approx(closed_form_snr_db(osnr_db, 28, 5), abs=0.2 if format == "QPSK" else 1.5)


def test_transceiver_noise_adds_to_the_ase():
    snr_db = example(Link(transceiver_snr_db=15), "QPSK", 15 + 10 * np.log10(28 / 12.5))[1]
    assert snr_db == pytest.approx(15 - 3.01, abs=0.2)


def test_neighbours_interfere_only_where_they_overlap():
    alone, apart, overlapping = (
        example(Link(neighbour_pairs=pairs, spacing_baud=spacing), "QPSK", 30)[1]
        for pairs, spacing in [(0, 1), (1, 1.2), (1, 1)]
    )
    assert apart == pytest.approx(alone, abs=0.05)
    assert overlapping < alone - 6


def test_a_failed_lock_is_equalised_again_from_another_start(monkeypatch):
    expected, starts = example(DEFAULT, "64QAM", 30), cma.Equaliser.starts

    def a_symbol_late_first(self):
        yield np.eye(14, dtype=complex)[5]
        yield from starts(self)

    monkeypatch.setattr(cma.Equaliser, "starts", a_symbol_late_first)
    np.testing.assert_array_equal(example(DEFAULT, "64QAM", 30)[0], expected[0])


def test_an_unconverged_equaliser_is_never_accepted(monkeypatch):
    converge = cma.Equaliser.converge

    def leaving_an_echo(self, weights):
        symbols, expected_error = converge(self, weights)
        return symbols + np.float32(0.1) * np.roll(symbols, 1), expected_error

    monkeypatch.setattr(cma.Equaliser, "converge", leaving_an_echo)
    with pytest.raises(simulated.LockError):
        example(DEFAULT, "128QAM", 35)


def test_a_hopeless_link_is_an_error():
    with pytest.raises(simulated.LockError, match="did not lock"):
        example(DEFAULT, "64QAM", -8, symbols=1000)
