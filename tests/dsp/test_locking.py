"""Every link that can be decoded locks, on time, and what cannot says which key to change."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from osnrbench import FORMATS
from osnrbench.data import catalogue
from osnrbench.dsp import cma, simulated
from osnrbench.dsp.locking import LockError
from osnrbench.optics import coherent
from osnrbench.optics.budget import closed_form_snr_db
from osnrbench.optics.settings import Link
from osnrbench.signals.draws import Streams

PAPERS = catalogue.official("constellations").extreme_links("default")[0]


def lock(link, format, osnr_db, key="", symbols=20_000, taps=7):
    streams = Streams(f"lock/{key}")
    arrival = coherent.propagate(link, format, symbols, streams)
    return simulated.detected(arrival, link, osnr_db, simulated.Dsp(symbols, taps), streams)


def db(ratio):
    return 10 * np.log10(ratio)


@given(
    baud_gbd=st.floats(10, 200),
    distance_km=st.floats(0, 6000),
    pmd_ps_sqrt_km=st.floats(0, 1.3),
    roll_off=st.floats(0.01, 0.9),
    snr_db=st.floats(0, 25),
    format=st.sampled_from(FORMATS),
)
def test_any_decodable_link_locks(baud_gbd, distance_km, pmd_ps_sqrt_km, roll_off, snr_db, format):
    link = Link(baud_gbd, roll_off, distance_km=distance_km, pmd_ps_sqrt_km=pmd_ps_sqrt_km, frequency_offset_mhz=10)
    equalisers = lock(link, format, snr_db + db(baud_gbd / 12.5), key=repr(link), symbols=8192)
    output = equalisers.best("auto")
    aided_db = db(equalisers.pilot_aided(output.stream).snr)
    assert snr_db - 1.5 < aided_db < snr_db + 0.3
    if output.method != "blind CMA":
        assert db(output.snr) >= aided_db - 1


@pytest.mark.parametrize("baud_gbd, distance_km", [(64, 160), (96, 160), (28, 1000), (96, 1000)])
def test_a_dgd_of_symbols_costs_nothing(baud_gbd, distance_km):
    link = replace(PAPERS, baud_gbd=baud_gbd, distance_km=distance_km)
    for key in range(6):
        output = lock(link, "16QAM", 22, key).best("auto")
        assert db(output.snr) == pytest.approx(closed_form_snr_db(22, baud_gbd, 5), abs=0.5)


def test_a_nearly_noiseless_link_locks():
    for key in range(6):
        output = lock(Link(), "QPSK", 60, key).best("auto")
        assert db(output.snr) == pytest.approx(closed_form_snr_db(60, 28), abs=1)


def test_a_late_lock_gives_way_to_the_next_start(monkeypatch):
    expected = lock(PAPERS, "64QAM", 30).best("auto")
    starts = cma.Equaliser.starts

    def a_symbol_late_first(self):
        yield np.eye(14, dtype=complex)[5]
        yield from starts(self)

    monkeypatch.setattr(cma.Equaliser, "starts", a_symbol_late_first)
    np.testing.assert_array_equal(lock(PAPERS, "64QAM", 30).best("auto").symbols, expected.symbols)


def test_an_unconverged_cma_is_never_accepted(monkeypatch):
    converge = cma.Equaliser.converge

    def leaving_an_echo(self, weights):
        symbols, expected_error = converge(self, weights)
        return symbols + np.float32(0.1) * np.roll(symbols, 1), expected_error

    monkeypatch.setattr(cma.Equaliser, "converge", leaving_an_echo)
    assert lock(PAPERS, "128QAM", 35).best("auto").method == "pilots"


def test_strong_shaping_falls_to_pilots_unless_the_cma_is_demanded():
    equalisers = lock(replace(PAPERS, entropy_bit=4), "64QAM", 25)
    assert equalisers.best("auto").method == "pilots"
    with pytest.raises(LockError, match='equaliser = "pilot"'):
        equalisers.best("cma")


def test_too_short_an_equaliser_names_a_length_that_works():
    link = Link(baud_gbd=100, distance_km=2500, pmd_ps_sqrt_km=7)
    with pytest.raises(LockError, match="350 ps of DGD; set cma_taps = 77"):
        lock(link, "QPSK", 25, symbols=8192).best("auto")
    output = lock(link, "QPSK", 25, symbols=8192, taps=77).best("auto")
    assert db(output.snr) == pytest.approx(closed_form_snr_db(25, 100), abs=1)


def test_a_hopeless_link_is_an_error():
    with pytest.raises(LockError, match="raise the OSNRs"):
        lock(PAPERS, "64QAM", -10, symbols=1000).best("auto")
