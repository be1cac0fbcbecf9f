"""Every experiment from end to end, on a few examples and one epoch."""

from pathlib import Path

import pytest
from helpers import cli

from osnrbench.experiments import catalogue, paper2
from osnrbench.experiments.lab import Job, Lab

FEW = {f"splits.{split}.captures": 1 for split in ("train", "val", "test")} | {"splits.offgrid.captures": 2}
SMALL = FEW | {"formats": {"QPSK": [10, 15], "16QAM": [20, 25]}}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.mark.parametrize("name", [name for name in catalogue.EXPERIMENTS if name not in ("figure-12", "figure-14")])
def test_an_experiment_draws_its_figure_and_resumes(out, name, monkeypatch):
    monkeypatch.setattr(paper2, "RATIOS", (80,))
    monkeypatch.setattr(paper2, "COMPARED", ("mobilenet-v2",))
    monkeypatch.setattr("osnrbench.training.taylor.STEPS_BETWEEN_ROUNDS", 0)
    monkeypatch.setattr("osnrbench.training.taylor.FILTERS_PER_ROUND", 200)
    options = {"set": {"epochs": 1, "extra_captures": 0}, "set_data": FEW if name == "lstm" else SMALL}
    result = catalogue.reproduce(name, out, **options)
    assert all(len(rows) > 1 and len({len(row) for row in rows}) == 1 for rows in result["tables"].values())
    assert any(file.endswith(".png") and Path(file).stat().st_size > 5000 for file in result["files"])
    assert catalogue.reproduce(name, out, **options, only_estimate=True)["notes"][-1].startswith("0 models to train")


def test_the_papers_whole_grid_is_available(tmp_path):
    for name, models in ("figure-7", 71), ("figure-13", 490), ("lstm", 52):
        assert f"{models} models to train" in cli("reproduce", name, "--full", "--estimate", "--out", tmp_path)


def test_a_fine_tuned_model_is_not_reused_once_the_released_weights_change(tmp_path, monkeypatch):
    lab, job = Lab(tmp_path), paper2.tuned_for("480km", "sa-resnet")
    before, other = lab._folder(job), lab.card(Job("sa-resnet-taylor-80"))
    monkeypatch.setattr(Lab, "card", lambda *_: other)
    assert lab._folder(job) != before
