"""Files written in format version 1, which every later release must open. Never regenerate them."""

import shutil

import pytest
from helpers import ROOT

import osnrbench
from osnrbench.leaderboard import standings

STORED = ROOT / "tests" / "stored" / "1"


@pytest.mark.parametrize(
    "dataset, model, examples, mae_db",
    [
        ("constellations", "sa-resnet", 2, 3.1515),
        ("constellations", "moments", 2, 0.7235),
        ("sequences", "lstm", 30, 0.3333),
    ],
)
def test_stored_datasets_and_models_open_whole(tmp_path, dataset, model, examples, mae_db):
    folder = shutil.copytree(STORED / dataset, tmp_path / dataset)
    assert osnrbench.verify(folder)["ok"]
    assert osnrbench.load(folder, "val").compute().sizes["example"] == examples
    assert osnrbench.evaluate(folder, STORED / "models" / model, split="val")["mae_db"] == pytest.approx(
        mae_db, abs=1e-3
    )
    assert (folder / "manifest.json").read_bytes() == (STORED / dataset / "manifest.json").read_bytes()


def test_a_stored_submission_and_its_verification_open_whole():
    (entry,) = standings.read_board(STORED / "leaderboard")["constellations"]
    assert (entry.submission.name, entry.tier, entry.claim.scores["n"]) == ("stored", "verified", 2400)
