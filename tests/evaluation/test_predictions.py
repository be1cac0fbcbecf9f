"""Predictions files as people save them."""

import json
import pickle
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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encodings_of_excel_score_the_same(tmp_path, encoding):
    (tmp_path / "p.txt").write_text("Résultats à 5 µs\n" + TEXTS["tabs and an index"], encoding=encoding)
    assert score(tmp_path / "p.txt") == (90, pytest.approx(0.35), 1, None)


def test_arrays_score_the_same(tmp_path):
    np.savez(tmp_path / "p.npz", **COLUMNS)
    savemat(tmp_path / "chars.mat", COLUMNS)
    as_cells = {key: column if key == "osnr_db" else column.astype(object) for key, column in COLUMNS.items()}
    savemat(tmp_path / "cells.mat", {"result": as_cells})
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        file["osnr_db"] = COLUMNS["osnr_db"][None]
        for key in "id", "format":
            references = []
            for row, text in enumerate(COLUMNS[key]):
                cell = file.create_dataset(f"#refs#/{key}{row}", data=[[ord(c)] for c in text], dtype="u2")
                cell.attrs["MATLAB_class"] = np.bytes_("char")
                references.append(cell.ref)
            column = file.create_dataset(key, data=[references], dtype=h5py.ref_dtype)
            column.attrs["MATLAB_class"] = np.bytes_("cell")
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
        (CLEAN.replace("128QAM", "OOK"), "15 formats are blank or unknown.*OOK"),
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
    path = tmp_path / "<b>.csv"
    path.write_text(CLEAN)
    command = ["evaluate", "constellations", "--predictions", path, *"--split test --where osnr_db=25".split()]
    assert "0.350" in cli(*command, "--report", tmp_path / "r.html")
    assert cli(*command, "--json")["mae_db"] == pytest.approx(0.35)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "0.350" in page and "floor" in page
    assert "<b>" not in page


def test_scores_are_a_dictionary_that_prints_as_a_table():
    scores = osnrbench.evaluate("constellations", predictions=COLUMNS, split="test", where={"osnr_db": np.int64(25)})
    assert json.loads(json.dumps(scores)) == scores == pickle.loads(pickle.dumps(scores))
    assert "MAE, dB" in repr(scores) and len(repr(scores)) < 2000
    scores["model"] = "<b>"
    assert "<table>" in scores._repr_html_() and "<b>" not in scores._repr_html_()
    scores.clear()
    assert repr(scores) == "{}"


def test_predictions_may_cover_more_of_the_split_than_is_scored():
    where = WHERE | {"format": "QPSK"}
    assert osnrbench.evaluate("constellations", predictions=COLUMNS, split="test", where=where)["n"] == 15


def test_far_too_few_predictions_are_refused_before_any_label_is_made(monkeypatch):
    monkeypatch.delattr(Source, "labels")
    with pytest.raises(OsnrbenchError, match="at least 17,999,910 missing ids"):
        osnrbench.evaluate("constellations", predictions=COLUMNS, set={"splits.offgrid.captures": 3_000_000})


def test_other_labels_survive_saving(tmp_path):
    labels = Source.of("waveforms").labels("val")
    table = {"id": labels["id"], "osnr_db": labels["osnr_db"], "DGD (ps)": labels["dgd_ps"] + 2}
    osnrbench.evaluate("waveforms", predictions=table, split="val", save_predictions=tmp_path / "p.csv")
    scores = osnrbench.evaluate("waveforms", predictions=tmp_path / "p.csv", split="val")
    assert scores["other_labels"]["dgd_ps"]["mae"] == pytest.approx(2)
    assert "DGD MAE, ps" in str(scores)


def test_paths_may_start_at_home_and_predictions_are_never_overwritten(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    options = {"split": "test", "where": WHERE, "save_predictions": "~/p.csv"}
    osnrbench.evaluate("constellations", predictions=COLUMNS, report="~/r.html", **options)
    assert {path.name for path in tmp_path.iterdir()} >= {"p.csv", "r.html"}
    with pytest.raises(OsnrbenchError, match="write to another file"):
        osnrbench.evaluate("constellations", predictions="~/p.csv", **options)
