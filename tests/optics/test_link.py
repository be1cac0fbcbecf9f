"""The whole coherent link: the label and the SNR that it gives."""

from dataclasses import replace

import numpy as np
import pytest

from osnrbench import FORMATS
from osnrbench.data import catalogue
from osnrbench.dsp import simulated
from osnrbench.optics import coherent, receiver
from osnrbench.optics.budget import closed_form_snr_db
from osnrbench.optics.settings import Link
from osnrbench.signals import fourier
from osnrbench.signals.draws import Streams

RECIPE = catalogue.official("constellations")
PAPERS = RECIPE.extreme_links("default")[0]

# Signal over what the CMA and the lasers add by themselves at the highest OSNR, less 1.5 dB for the scatter of a mean.
OWN_ERROR_DB = {"QPSK": 35, "8QAM": 31, "16QAM": 31, "32QAM": 31, "64QAM": 31, "128QAM": 31}


def mean_snr_db(link, format, osnr_db, captures=1, **dsp):
    snrs_db = []
    for capture in range(captures):
        streams = Streams(f"{format}/{osnr_db}/{capture}")
        arrival = coherent.propagate(link, format, 20_000, streams)
        (reception,) = simulated.receive(arrival, link, osnr_db, simulated.Dsp(20_000, **dsp), streams)
        snrs_db.append(reception.snr_db)
    return np.mean(snrs_db)


@pytest.mark.parametrize("changes", [{}, {"baud_gbd": 64, "pdl_db": 2, "shaping": 0.5, "wss_count": 4}])
@pytest.mark.parametrize("osnr_db", [14, 27.3, 40])
def test_the_ase_that_reaches_the_receiver_matches_the_label(monkeypatch, changes, osnr_db):
    link = replace(PAPERS, **changes)
    detect = receiver.detect
    seen = []

    def watched(optical, *rest):
        seen.append(optical.copy())
        return detect(optical, *rest)

    monkeypatch.setattr(receiver, "detect", watched)
    arrival = coherent.propagate(link, "QPSK", 200_000, Streams("ase"))
    simulated.detected(arrival, link, osnr_db, simulated.Dsp(200_000), Streams(f"ase{osnr_db}"))
    noise = seen[0] - arrival.spectrum
    in_reference_band = abs(fourier.frequencies(noise.shape[1], 2 * link.baud_gbd)) < 6.25
    measured = np.sum(abs(arrival.spectrum) ** 2) / np.sum(abs(noise[:, in_reference_band]) ** 2)
    assert 10 * np.log10(measured) == pytest.approx(osnr_db, abs=0.05)


@pytest.mark.parametrize("format", FORMATS)
def test_the_cma_follows_the_closed_form_but_for_its_own_small_error(format):
    for osnr_db in RECIPE.grid("train", format)[::3]:
        closed_form_db = closed_form_snr_db(osnr_db, 28, 5)
        with_own_error_db = closed_form_snr_db(osnr_db, 28, 5, OWN_ERROR_DB[format])
        assert with_own_error_db - 0.2 < mean_snr_db(PAPERS, format, osnr_db, 8) < closed_form_db + 0.05


@pytest.mark.parametrize("format", [*FORMATS, "BPSK", "8PSK", "256QAM"])
def test_pilots_follow_the_closed_form_on_every_format(format):
    for osnr_db in 15, 25, 35:
        snr_db = mean_snr_db(PAPERS, format, osnr_db, 3, equaliser="pilot")
        assert snr_db == pytest.approx(closed_form_snr_db(osnr_db, 28, 5), abs=0.25)


@pytest.mark.parametrize("osnr_db", [12, 20, 28, 35])
def test_pilots_follow_the_closed_form_on_64qam_at_4_bits(osnr_db):
    snr_db = mean_snr_db(replace(PAPERS, entropy_bit=4), "64QAM", osnr_db, equaliser="pilot")
    assert snr_db == pytest.approx(closed_form_snr_db(osnr_db, 28, 5), abs=0.3)


def test_transceiver_noise_adds_to_the_ase():
    snr_db = mean_snr_db(Link(transceiver_snr_db=15), "QPSK", 15 + 10 * np.log10(28 / 12.5))
    assert snr_db == pytest.approx(15 - 3.01, abs=0.2)


def test_neighbours_interfere_only_where_they_overlap():
    alone = mean_snr_db(Link(), "QPSK", 30)
    apart = mean_snr_db(Link(neighbour_pairs=1, spacing_baud=1.2), "QPSK", 30)
    overlapping = mean_snr_db(Link(neighbour_pairs=1, spacing_baud=1), "QPSK", 30)
    assert apart == pytest.approx(alone, abs=0.05)
    assert overlapping < alone - 6
