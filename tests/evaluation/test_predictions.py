"""Predictions files as people save them."""

import subprocess
import sys

import h5py
import numpy as np
import pytest
from helpers import cli
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data.source import Source
from osnrbench.evaluation import predictions

WHERE = {"osnr_db": 25}
LABELS = Source.of("constellations").labels("test", WHERE)
COLUMNS = {"id": LABELS["id"], "osnr_db": 25 + np.arange(90) % 5 / 4 - 0.25, "format": LABELS["format"]}
ROWS = list(zip(*(column.tolist() for column in COLUMNS.values()), strict=True))
CLEAN = "id,osnr_db,format\n" + "".join(f"{i},{v},{f}\n" for i, v, f in ROWS)


def score(source):
    scores = osnrbench.evaluate("constellations", predictions=source, split="test", where=WHERE)
    return scores["n"], scores["mae_db"], scores["format_accuracy"], scores["flops"]


def comma(value):
    return str(value).replace(".", ",")


TEXTS = {
    "clean": CLEAN,
    "spreadsheet": "\ufeffMy results, run 3;;\r\n\r\nFormat;OSNR (dB);ID\r\n;;\r\n"
    + "".join(f"{f.lower().replace('qam', '-qam')};{comma(v)};{i.upper()}\r\n" for i, v, f in reversed(ROWS)),
    "tabs and an index": "\tid\tosnr_db\tformat\n"
    + "".join(f"{k}\t{i}\t{v}\tDP-{f}\n" for k, (i, v, f) in enumerate(ROWS)),
    "quoted decimal commas": '"id", "osnr_db", "format"\n'
    + "".join(f'"{i}", "{comma(v)}", "{f}"\n' for i, v, f in ROWS),
    "spaces": CLEAN.replace(",", "   "),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_scores_the_same_however_it_was_saved(tmp_path, name):
    (tmp_path / "p.csv").write_bytes(TEXTS[name].encode())
    assert score(tmp_path / "p.csv") == (90, pytest.approx(0.35), 1, None)


def test_arrays_score_the_same(tmp_path):
    np.savez(tmp_path / "p.npz", **COLUMNS)
    savemat(tmp_path / "chars.mat", COLUMNS)
    savemat(
        tmp_path / "cells.mat",
        {"result": {k: v.astype(object if k != "osnr_db" else float) for k, v in COLUMNS.items()}},
    )
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        file["osnr_db"] = COLUMNS["osnr_db"][None]
        for key in "id", "format":
            cells = [
                file.create_dataset(f"#refs#/{key}{k}", data=[[ord(c)] for c in text], dtype="u2")
                for k, text in enumerate(COLUMNS[key])
            ]
            for cell in cells:
                cell.attrs["MATLAB_class"] = np.bytes_("char")
            file.create_dataset(key, data=[[cell.ref for cell in cells]], dtype=h5py.ref_dtype).attrs[
                "MATLAB_class"
            ] = np.bytes_("cell")
    for source in COLUMNS, *tmp_path.iterdir():
        assert score(source) == (90, pytest.approx(0.35), 1, None)


LINES = CLEAN.splitlines(keepends=True)


@pytest.mark.parametrize(
    "text, message",
    [
        ("".join(LINES[:-2]), f"2 missing ids: '{ROWS[-2][0]}'"),
        (CLEAN + LINES[1], f"1 duplicate ids: '{ROWS[0][0]}'"),
        (CLEAN + "x123,20,QPSK\n", "1 foreign ids.*'x123'"),
        (CLEAN.replace(",25.75,", ",nan,"), "18 non-finite"),
        (CLEAN.replace(",25.75,", ",,"), "18 non-finite or blank"),
        (CLEAN.replace("128QAM", "256QAM"), "15 formats are blank or unknown.*256QAM"),
        (CLEAN.replace(".", ","), "line 2: more cells than the header"),
        (CLEAN.replace("osnr_db", "estimate"), "no header row"),
        (CLEAN.replace("format", "OSNR dB"), "two columns named osnr_db"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_predictions_are_refused_with_a_count_and_examples(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(OsnrbenchError, match=message):
        score(tmp_path / "p.csv")


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "p.npz", id=COLUMNS["id"].astype(object), osnr_db=COLUMNS["osnr_db"])
    with pytest.raises(OsnrbenchError, match="never unpickled"):
        score(tmp_path / "p.npz")


@given(
    st.sampled_from([".csv", ".npz", ".mat", ".npy"]),
    st.binary(max_size=200),
    st.sampled_from([b"", CLEAN[:80].encode()]),
)
def test_any_bytes_give_a_table_or_a_clear_error(tmp_path_factory, suffix, tail, head):
    path = tmp_path_factory.getbasetemp() / f"fuzz{suffix}"
    path.write_bytes(head + tail)
    try:
        rows = predictions.read(path)
    except OsnrbenchError as error:
        assert path.name in str(error)
    else:
        assert len(rows["id"]) == len(rows["osnr_db"])


def test_scoring_predictions_needs_no_pytorch_and_no_signals(tmp_path, monkeypatch):
    monkeypatch.setenv("OSNRBENCH_HOME", str(tmp_path / "home"))
    (tmp_path / "p.csv").write_text(CLEAN)
    call = f"osnrbench.evaluate('constellations', predictions='p.csv', split='test', where={WHERE})"
    subprocess.run(
        [sys.executable, "-c", f"import sys, osnrbench; {call}; assert 'torch' not in sys.modules"],
        cwd=tmp_path,
        check=True,
    )
    assert not (tmp_path / "home").exists()


def test_the_table_the_json_and_the_report_agree(tmp_path):
    (tmp_path / "<b>.csv").write_text(CLEAN)
    command = [
        "evaluate",
        "constellations",
        "--predictions",
        tmp_path / "<b>.csv",
        "--split",
        "test",
        "--where",
        "osnr_db=25",
    ]
    assert "0.350" in cli(*command, "--report", tmp_path / "r.html")
    assert cli(*command, "--json")["mae_db"] == pytest.approx(0.35)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "0.350" in page and "Confusion matrix" in page and "floor" in page and page.count("data:image/svg") == 2
    assert "<b>" not in page and "http" not in page.replace("http-equiv", "")
