"""From a sweep to a true OSNR."""

import json

import numpy as np
import pytest
from helpers import cli
from sweeps import SLOPE, TRANSCEIVER_SNR_DB, capture, sweep, write_table

import osnrbench
from osnrbench import OsnrbenchError

SWEEP_DB = [17, 20, 24, 28, 33, 39]


def setups(folder):
    return json.loads((folder / "calibration.json").read_text())["setups"]


def calibrated(folder, rows, **options):
    return osnrbench.calibrate(write_table(folder / "table.csv", rows), folder / "model", **options)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    return calibrated(folder, sweep(folder, SWEEP_DB, count=20_000), baud_gbd=25)


def test_it_finds_the_transceiver_and_the_slope(lab):
    (setup,) = setups(lab)
    assert setup["transceiver_snr_db"] == pytest.approx(TRANSCEIVER_SNR_DB, abs=0.05)
    assert setup["slope_over_textbook"] == pytest.approx(SLOPE / 2, rel=0.02)
    assert setup["leave_one_out_mae_db"] < 0.1
    assert 35 < setup["highest_osnr_db"] < 42
    assert [one["file"] for one in setup["captures"] if one["fits"]] == [f"c{osnr_db}.npy" for osnr_db in SWEEP_DB]


@pytest.mark.parametrize("osnr_db", [16, 22, 31])
def test_new_captures_get_their_true_osnr(lab, osnr_db):
    (found,) = osnrbench.predict(capture(osnr_db, osnr_db, count=20_000), model=lab)
    low_db, high_db = found["osnr_interval_db"]
    assert found["osnr_db"] == pytest.approx(osnr_db, abs=0.15)
    assert low_db < osnr_db < high_db


def test_other_set_ups_get_no_osnr(lab):
    for signal, baud_gbd, reason in [
        (capture(0, 20, "QPSK"), 25, "is for 16QAM at 25 GBd, not QPSK"),
        (capture(0, 20), 32, "not 16QAM at 32 GBd"),
        (capture(0, 55), 25, "hides the ASE"),
    ]:
        (found,) = osnrbench.predict(signal, baud_gbd, model=lab)
        assert found["osnr_db"] is None
        assert reason in found["reason"]


def test_a_dataset_gives_the_same_model_and_evaluate_agrees_with_predict(tmp_path):
    rows = [row | {"split": "val" if row["osnr_db"] == 24 else "train"} for row in sweep(tmp_path, SWEEP_DB[:4])]
    rows += [row | {"split": "test"} for row in sweep(tmp_path, [22])]
    from_table = calibrated(tmp_path, rows)
    data = osnrbench.import_captures(tmp_path / "table.csv", tmp_path / "data", symbols=2000)
    from_dataset = osnrbench.calibrate(data, tmp_path / "again")
    assert setups(from_dataset) == setups(from_table)
    assert len(setups(from_table)[0]["captures"]) == 4

    (found,) = osnrbench.predict(tmp_path / "c22.npy", model=from_dataset)
    scores = osnrbench.evaluate(data, from_dataset)
    assert scores["mae_db"] == pytest.approx(abs(found["osnr_db"] - 22), abs=1e-4)


def test_a_wrong_label_is_pointed_out_and_left_out(tmp_path):
    rows = sweep(tmp_path, SWEEP_DB)
    rows[2]["osnr_db"] = 21.5
    table = write_table(tmp_path / "table.csv", rows)
    printed = cli("calibrate", table, "--out", tmp_path / "model", "--plot", tmp_path / "curve.svg")
    (flagged,) = [line for line in printed.splitlines() if "does not fit" in line]
    assert "c24.npy" in flagged
    assert "transceiver's SNR: 19.0" in printed or "transceiver's SNR: 18.9" in printed
    assert "Does not fit" in (tmp_path / "curve.svg").read_text()
    assert osnrbench.predict(capture(0, 23), model=tmp_path / "model")[0]["osnr_db"] == pytest.approx(23, abs=0.15)


def test_each_format_has_its_own_curve_and_a_lone_capture_shares_one_only_if_it_fits(tmp_path):
    rows = sweep(tmp_path, SWEEP_DB[:4]) + sweep(tmp_path, [12, 16, 20, 26], "q", format="QPSK", transceiver_snr_db=16)
    model = calibrated(tmp_path, rows)
    assert [round(setup["transceiver_snr_db"]) for setup in setups(model)] == [19, 16]

    for transceiver_snr_db, calibrates in (19, True), (16, False):
        folder = tmp_path / str(transceiver_snr_db)
        folder.mkdir()
        rows = sweep(folder, SWEEP_DB) + sweep(folder, [25], "q", format="QPSK", transceiver_snr_db=transceiver_snr_db)
        assert [setup["calibrated"] for setup in setups(calibrated(folder, rows))] == [True, calibrates]


def test_two_polarisations_with_unequal_noise_get_one_true_osnr(tmp_path):
    def both(osnr_db):
        return [capture([osnr_db, snr_db], osnr_db, transceiver_snr_db=snr_db) for snr_db in (18, 20)]

    for osnr_db in SWEEP_DB:
        np.save(tmp_path / f"{osnr_db}.npy", both(osnr_db))
    model = calibrated(tmp_path, [{"file": f"{osnr_db}.npy", "osnr_db": osnr_db} for osnr_db in SWEEP_DB])
    x, y = osnrbench.predict(both(27)[::-1], model=model)
    assert x["osnr_db"] == y["osnr_db"] == pytest.approx(27, abs=0.15)
    (alone,) = osnrbench.predict(both(27)[0], model=model)
    assert alone["osnr_interval_db"][0] < 27 < (alone["osnr_interval_db"][1] or np.inf)


def test_a_polarisation_whose_equaliser_converged_badly_does_not_lower_the_osnr(tmp_path):
    def both(osnr_db, worse_snr_db=19):
        return [capture([osnr_db, 0], osnr_db), capture([osnr_db, 1], osnr_db, transceiver_snr_db=worse_snr_db)]

    for osnr_db in SWEEP_DB:
        np.save(tmp_path / f"{osnr_db}.npy", both(osnr_db, 17.5 if osnr_db == 28 else 19))
    model = calibrated(tmp_path, [{"file": f"{osnr_db}.npy", "osnr_db": osnr_db} for osnr_db in SWEEP_DB])
    x, y = osnrbench.predict(both(26, 17.5), model=model)
    assert x["osnr_db"] == y["osnr_db"] == pytest.approx(26, abs=0.2)
    x, y = osnrbench.predict(both(26, 13), model=model)
    assert y["osnr_db"] is None
    assert "below the other polarisation's" in y["reason"]


@pytest.mark.parametrize(
    "osnrs_db, labels_db, message",
    [
        ([18, 22, 26], None, "at least 4 captures, not 3"),
        ([20, 20.5, 21, 21.5], None, "span 3 dB"),
        ([18, 22, 26, 30], [30, 26, 22, 18], "does not clearly rise"),
    ],
)
def test_a_sweep_that_cannot_calibrate_says_why_and_leaves_nothing(tmp_path, osnrs_db, labels_db, message):
    rows = sweep(tmp_path, osnrs_db, count=2000)
    for row, label_db in zip(rows, labels_db or osnrs_db, strict=True):
        row["osnr_db"] = label_db
    with pytest.raises(OsnrbenchError, match=message):
        calibrated(tmp_path, rows)
    assert {path.suffix for path in tmp_path.iterdir()} == {".npy", ".csv"}
