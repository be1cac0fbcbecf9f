"""Models written in format version 2, which every later release must open. Never regenerate them."""

import shutil

import pytest
from helpers import ROOT
from torch import nn

import osnrbench

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize(
    "dataset, model, mae_db",
    [("constellations", "own", 1.0075), ("constellations", "int8", 1.3407), ("sequences", "lstm", 0.4333)],
)
def test_a_stored_model_gives_the_same_answers(tmp_path, dataset, model, mae_db):
    data = shutil.copytree(STORED / "1" / dataset, tmp_path / dataset)
    scores = osnrbench.evaluate(data, STORED / "2" / "models" / model, split="val")
    assert scores["mae_db"] == pytest.approx(mae_db, abs=0.03 if model == "int8" else 1e-3)  # a rounding may flip


def test_a_stored_pruned_and_projected_module_is_built_again(tmp_path):
    module = nn.Sequential(nn.Linear(32, 24), nn.ReLU(), nn.Linear(24, 24), nn.ReLU(), nn.Linear(24, 1))
    model = osnrbench.load_model(STORED / "2" / "models" / "own", module=module)
    data = shutil.copytree(STORED / "1" / "constellations", tmp_path / "data")
    assert osnrbench.evaluate(data, model, split="val")["mae_db"] == pytest.approx(1.0075, abs=1e-3)


def test_the_released_int8_model_is_near_its_parent_at_under_a_third_of_its_bytes():
    rows = {"split": "offgrid", "set": {"seed": 31_337, "splits.offgrid.captures": 60}}
    parent = osnrbench.evaluate("constellations", "sa-resnet-taylor-80", **rows)
    small = osnrbench.evaluate("constellations", "sa-resnet-taylor-80-int8", **rows)
    assert small["mae_db"] == pytest.approx(parent["mae_db"], abs=0.03)
    assert small["format_accuracy"] == 1
    assert small["bytes"] < parent["bytes"] / 3
