"""A published dataset, read without osnrbench by the manual's examples, and their predictions submitted."""

import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, cli, serving

import osnrbench

DATA = "sequences-guard"
EXAMPLES = ROOT / "docs" / "examples"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = tmp_path_factory.mktemp("outside")
    cli("publish", DATA, "--split", "val", "--split", "offgrid", "--out", work / "published")
    with serving(work / "published") as (url, _):
        cli("download", DATA, "--from", url, "--out", work / "data")
    subprocess.run([sys.executable, EXAMPLES / "with_h5py.py", "data"], cwd=work, check=True)
    return work


def test_predictions_alone_are_self_reported(work):
    stated = ["--name", "Power line", "--author", "A. Tester", "--training-data", "val", "--input", "samples"]
    cli("submit", "data", "--predictions", "predictions.csv", *stated, cwd=work)
    (row,) = cli("leaderboard", "verify", "--json", cwd=work)
    assert row["entry"] == f"{DATA}--power-line"
    assert row["tier"] == "self-reported"
    assert row["claimed_mae_db"] < 0.6


@pytest.mark.skipif(not shutil.which("octave"), reason="needs octave on PATH")
def test_octave_gives_the_same_predictions(work):
    subprocess.run(["octave", "--quiet", EXAMPLES / "with_octave.m"], cwd=work / "published", check=True)
    from_octave = osnrbench.evaluate(DATA, predictions=work / "published" / "predictions.mat")
    from_python = osnrbench.evaluate(DATA, predictions=work / "predictions.csv")
    assert from_octave["mae_db"] == pytest.approx(from_python["mae_db"], abs=1e-3)
