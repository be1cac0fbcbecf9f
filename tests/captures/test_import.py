"""A table of captures becomes a dataset like any other."""

import numpy as np
import pytest
from helpers import cli
from scipy.io import savemat
from sweeps import capture, sweep, symbols, write_table

import osnrbench
from osnrbench import OsnrbenchError


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    rows = sweep(folder, range(18, 32, 2), count=2100)
    savemat(folder / "été.mat", {"X_rx": capture(1, 25, count=4500), "Y_rx": capture(2, 25, count=4500)})
    rows.append({"file": folder / "été.mat", "osnr_db": "25,0 dB"})
    lines = ["Monday's sweep", "File;OSNR (dB);Power (dBm);Note", *(f"{r['file']};{r['osnr_db']};-3;ok" for r in rows)]
    (folder / "table.csv").write_text("\r\n".join(lines), encoding="cp1252")
    printed = cli("import", folder / "table.csv", "--out", folder / "data", "--baud-gbd", 32, "--symbols", 1000)
    assert "16QAM; examples of 1,000 symbols" in printed
    return folder / "data"


def test_long_captures_are_cut_and_split_by_file(imported):
    splits = {split: osnrbench.load(imported, split) for split in ("train", "val", "test")}
    files = [set(data.file.values) for data in splits.values()]
    assert list(map(len, files)) == [6, 1, 1]
    assert len(set.union(*files)) == 8
    assert {"c18.npy", "c30.npy"} <= files[0]

    everything = osnrbench.load(imported, list(splits))
    assert everything.sizes["example"] == 7 * 2 + 2 * 4
    assert set(everything.osnr_db.values[everything.file.values == "été.mat"]) == {25}
    assert set(everything.power_dbm.values) == {-3}
    assert osnrbench.verify(imported)["ok"]


def test_the_dataset_holds_the_users_symbols_and_the_snr_that_predict_gives(imported):
    data = osnrbench.load(imported, "train", where={"osnr_db": 18})
    original = np.load(imported.parent / "c18.npy")[50:1050]
    stored = data.symbols.values[0] @ [1, 1j]
    assert abs(np.corrcoef(original, stored)[0, 1]) > 0.9999
    assert data.snr_db.values[0] == osnrbench.predict(imported.parent / "c18.npy")[0]["snr_db"]


def test_a_stated_format_measures_a_capture_that_is_too_noisy_to_name(tmp_path):
    np.save(tmp_path / "c.npy", symbols(0, 8.5, count=20_000))
    row = {"file": "c.npy", "osnr_db": 12}
    with pytest.raises(OsnrbenchError, match="line 2: c.npy: trace 0 cannot be measured.*column `format`"):
        osnrbench.import_captures(write_table(tmp_path / "t.csv", [row]), tmp_path / "data")
    table = write_table(tmp_path / "t.csv", [row | {"format": "DP-16-QAM"}])
    data = osnrbench.load(osnrbench.import_captures(table, tmp_path / "data"))
    assert data.snr_db.values[0] == pytest.approx(8.5, abs=0.5)
    assert data.blind_snr.values[0, 0] == -1  # no model learns the label from it


def test_cleaner_captures_vouch_for_their_own_format_only(tmp_path):
    np.save(tmp_path / "noisy.npy", symbols(0, 8.5, count=20_000))
    rows = [{"file": "noisy.npy", "osnr_db": 12}, {"file": "clean.npy", "osnr_db": 25}]
    table = write_table(tmp_path / "t.csv", rows)
    np.save(tmp_path / "clean.npy", symbols(1, 20, "QPSK"))
    with pytest.raises(OsnrbenchError, match="line 2: noisy.npy: trace 0 cannot be measured"):
        osnrbench.import_captures(table, tmp_path / "data")

    np.save(tmp_path / "clean.npy", symbols(1, 20, "16QAM"))
    data = osnrbench.load(osnrbench.import_captures(table, tmp_path / "data"), None, where={"osnr_db": 12})
    assert set(data.format.values) == {"16QAM"}
    assert data.snr_db.values == pytest.approx(8.5, abs=0.5)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"file": "missing.npy"}, "line 3: capture .*missing.npy is not a file"),
        ({"file": "c20.npy"}, "line 3: c20.npy is already in .*line 2"),
        ({"file": "t.csv"}, "line 3: .*t.csv has no complex array"),
        ({"file": "both.npy"}, "line 3: both.npy: its traces have SNRs from"),
        ({"osnr_db": "high"}, "line 3: osnr_db must be a number, not 'high'"),
        ({"osnr_db": ""}, "line 3: osnr_db of c24.npy is empty"),
        ({"osnr_db": 245}, "line 3: osnr_db must be from"),
        ({"format": "QPSK"}, "line 3: c24.npy: trace 0 is 16QAM, not QPSK"),
        ({"split": "tset"}, "line 3: unknown split 'tset'"),
        ({"baud_gbd": ""}, "line 3: baud_gbd is empty"),
        ({"baud_gbd": 32e9}, "line 3: the symbol rate is in GBd"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_row_is_named_and_nothing_is_written(tmp_path, changes, message):
    rows = [row | {"format": "", "split": "train", "baud_gbd": 32} for row in sweep(tmp_path, [20, 24], count=1000)]
    np.save(tmp_path / "both.npy", [symbols(0, 40, count=1000), symbols(0, 18, count=1000)])
    table = write_table(tmp_path / "t.csv", [rows[0], rows[1] | changes])
    before = set(tmp_path.iterdir())
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.import_captures(table, tmp_path / "data")
    assert set(tmp_path.iterdir()) == before


def test_a_file_is_never_in_two_splits(tmp_path):
    savemat(tmp_path / "c.mat", {"first": symbols(0, 20), "second": symbols(1, 20)})
    rows = [
        {"file": "c.mat", "osnr_db": 24, "variable": "first", "split": "train"},
        {"file": "./c.mat", "osnr_db": 24, "variable": "second", "split": "test"},
    ]
    with pytest.raises(OsnrbenchError, match="a file has one split"):
        osnrbench.import_captures(write_table(tmp_path / "t.csv", rows), tmp_path / "data")
