"""Paths, locks and whole folders."""

import errno
import os
import sys

import pytest
from helpers import TINY

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.files.atomic import new_folder
from osnrbench.files.locks import locked
from osnrbench.files.spreadsheet import csv_cell


def test_a_tilde_means_home_wherever_a_path_is_taken(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    written = [
        osnrbench.generate("constellations", "~/data", set=TINY, workers=1),
        osnrbench.plot("~/data", "~/gallery.png", where={"osnr_db": 20}),
        osnrbench.publish("~/data", "~/site", "val"),
        osnrbench.train("moments", "~/data", out="~/model"),
        osnrbench.export("histogram-mlp", "~/model.onnx"),
    ]
    osnrbench.evaluate("~/data", "~/model", report="~/report.html", save_predictions="~/mine.csv")
    assert osnrbench.evaluate("~/data", predictions="~/mine.csv")["n"] == 24
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert all(path.exists() for path in written)


def test_a_folder_in_use_is_refused_where_waiting_is_not_wanted(tmp_path):
    with locked(tmp_path, wait=False), pytest.raises(OsnrbenchError, match="another run"), locked(tmp_path, wait=False):
        pass


@pytest.mark.skipif(sys.platform == "win32", reason="replaces flock")
@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks_neither_hangs_nor_ends_in_a_traceback(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    refusal = pytest.raises(OsnrbenchError, match="cannot lock|another run")
    with refusal, locked(tmp_path, wait=False), locked(tmp_path, wait=False):  # a lock that is given excludes others
        pass
    if code == errno.ENOLCK:
        with pytest.raises(OsnrbenchError, match="cannot lock"), locked(tmp_path, wait=True):
            pass


def test_a_new_folder_appears_whole_or_not_at_all(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "out") as draft:
        (draft / "half").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_text_that_a_spreadsheet_would_run_stays_text():
    cells = ["=1+1", " @SUM(A1)", "-x", "-1.5e3", "plain", -2]
    assert list(map(csv_cell, cells)) == ["'=1+1", "' @SUM(A1)", "'-x", "-1.5e3", "plain", -2]
