"""`predict` on symbols, without a calibration. Recognition itself is tested with `dsp`."""

import csv

import numpy as np
import pytest
from helpers import cli
from scipy.io import savemat
from sweeps import capture, symbols

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.captures import measuring

X = symbols(0, 20, "16QAM", 1200)
Y = symbols(1, 15, "QPSK", 1200)


def test_the_command_asks_which_variable_then_gives_the_gsnr_and_a_picture(tmp_path):
    file = tmp_path / "c.mat"
    savemat(file, {"tx": X, "rx": np.array([X, Y]) * 1e-9})
    assert "tx (1 × 1,200), rx (2 × 1,200); choose one with --variable" in cli("predict", file, ok=False)

    first, second = cli("predict", file, "--variable", "rx", "--baud-gbd", 25, "--plot", tmp_path / "c.png", "--json")
    assert (first["file"], first["format"], second["format"]) == (str(file), "16QAM", "QPSK")
    assert first["snr_db"] == pytest.approx(20, abs=0.2)
    assert first["gsnr_db"] == pytest.approx(first["snr_db"] + 3.0103)
    assert not {"osnr_db", "osnr_interval_db", "note"} & set(first)
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")


def test_the_symbols_sent_are_not_taken_for_the_signal(tmp_path):
    sent = np.sign(Y.real) + 1j * np.sign(Y.imag)
    savemat(tmp_path / "c.mat", {"X_tx": sent, "Y_tx": sent, "X_rx": X, "Y_rx": Y})
    assert [found["variable"] for found in osnrbench.predict(tmp_path / "c.mat")] == ["X_rx", "Y_rx"]


def test_what_cannot_be_judged_has_nulls_and_a_reason():
    noise = np.random.default_rng(0).normal(size=(5000, 2))
    (found,) = osnrbench.predict(noise, baud_gbd=32, transceiver_snr_db=20)
    assert [found[key] for key in ("format", "snr_db", "gsnr_db", "osnr_db", "osnr_interval_db")] == [None] * 5
    assert "noise" in found["reason"]


def test_only_the_middle_of_a_long_trace_is_judged_and_that_is_said(monkeypatch):
    monkeypatch.setattr(measuring, "MEASURED_SYMBOLS", 1200)
    (found,) = osnrbench.predict(np.r_[Y, X, Y, np.zeros(700)])
    assert (found["format"], found["symbols"], found["left_out"]) == ("16QAM", 3600, 2400)


def test_the_transceivers_snr_gives_an_osnr_whose_interval_widens_and_then_opens():
    widths_db = []
    for osnr_db in 18, 24, 30:
        signal = capture(osnr_db, osnr_db, slope=16 / 12.5, count=20_000)
        (found,) = osnrbench.predict(signal, 16, transceiver_snr_db=19)
        low_db, high_db = found["osnr_interval_db"]
        assert low_db < osnr_db < high_db
        assert found["osnr_db"] == pytest.approx(osnr_db, abs=(high_db - low_db) / 4)
        widths_db.append(high_db - low_db)
    assert widths_db == sorted(widths_db)

    (found,) = osnrbench.predict(capture(0, 45, slope=16 / 12.5), 16, transceiver_snr_db=19)
    assert found["osnr_db"] is found["osnr_interval_db"][1] is None
    assert 30 < found["osnr_interval_db"][0] < 45
    assert "hides the ASE" in found["reason"]

    (found,) = osnrbench.predict(symbols(0, 23), 16, transceiver_snr_db=19)
    assert found["osnr_interval_db"] == [pytest.approx(found["gsnr_db"]), None]
    assert "above the transceiver's 19.00 dB" in found["reason"]


def test_many_files_give_one_table_and_a_broken_one_stops_no_other(tmp_path):
    np.save(tmp_path / "=a.npy", X)
    (tmp_path / "b.npy").write_text("broken")
    savemat(tmp_path / "c.mat", {"X_rx": X, "Y_rx": Y})
    options = ["--baud-gbd", 32, "--transceiver-snr-db", 25, "--out", "results.csv"]
    message = cli("predict", "=a.npy", "b.npy", "c.mat", *options, ok=False, cwd=tmp_path)
    assert "1 of the captures could not be read" in message

    with (tmp_path / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [(row["file"], row["variable"], row["format"]) for row in rows] == [
        ("'=a.npy", "'=a", "16QAM"),
        ("b.npy", "", ""),
        ("c.mat", "X_rx", "16QAM"),
        ("c.mat", "Y_rx", "QPSK"),
    ]
    assert float(rows[0]["osnr_low_db"]) < float(rows[0]["osnr_db"]) < float(rows[0]["osnr_high_db"])
    assert "cannot read b.npy" in rows[1]["reason"]


def test_results_replace_earlier_results_but_never_a_capture(tmp_path):
    np.savetxt(tmp_path / "c.csv", np.c_[X.real, X.imag], delimiter=",")
    with pytest.raises(OsnrbenchError, match="holds no earlier results"):
        osnrbench.predict(tmp_path / "c.csv", out=tmp_path / "c.csv")
    for signal in X, Y:
        osnrbench.predict(signal, out=tmp_path / "results.csv")
    assert "QPSK" in (tmp_path / "results.csv").read_text()


def test_files_of_single_channels_are_grouped_by_their_names(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for run, signal in {"a": X, "b": Y}.items():
        np.save(tmp_path / f"ch1_{run}.npy", signal.real)
        np.save(tmp_path / f"ch2_{run}.npy", signal.imag)
    found = osnrbench.predict([f"~/{path.name}" for path in sorted(tmp_path.iterdir())])
    assert [one["format"] for one in found] == ["16QAM", "QPSK"]
    assert found[1]["file"] == f"{tmp_path / 'ch1_b.npy'} + {tmp_path / 'ch2_b.npy'}"


@pytest.mark.parametrize(
    "options, message",
    [
        ({"baud_gbd": 32e9}, "is in GBd"),
        ({"sample_rate_gsps": 80e9}, "is in GS/s"),
        ({"transceiver_snr_db": 20}, "needs the symbol rate"),
        ({"transceiver_snr_db": float("nan"), "baud_gbd": 32}, "is in dB"),
        ({"transceiver_snr_db": 20, "model": "evm"}, "not both"),
        ({"model": "whitened-power"}, "only models that read symbols"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.predict(X, **options)
