"""Every experiment from end to end, on a few examples, with a check of what it finds."""

from pathlib import Path

import numpy as np
import pytest
from helpers import cli

import osnrbench
from osnrbench.data.source import Source
from osnrbench.experiments import overlap
from osnrbench.experiments.lab import Job, Lab
from osnrbench.experiments.paper2 import jobs

FEW = {f"splits.{split}.captures": 1 for split in ("train", "val", "test")} | {"splits.offgrid.captures": 2}
SMALL = FEW | {"formats": {"QPSK": [10, 15], "16QAM": [20, 25]}}
ONE_EPOCH = {"epochs": 1, "extra_captures": 0}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.fixture
def reproduce(out, monkeypatch):
    """Runs an experiment, and gives its tables as lists of dictionaries."""
    monkeypatch.setattr(jobs, "RATIOS", (80,))
    monkeypatch.setattr(jobs, "COMPARED", ("mobilenet-v2",))
    monkeypatch.setattr("osnrbench.training.taylor.STEPS_BETWEEN_ROUNDS", 0)
    monkeypatch.setattr("osnrbench.training.taylor.FILTERS_PER_ROUND", 200)
    monkeypatch.setattr("osnrbench.training.taylor.SCORED_EXAMPLES", 4)

    def run(name, set=ONE_EPOCH, set_data=SMALL):
        result = osnrbench.reproduce(name, out, set=set, set_data=set_data)
        assert all(Path(file).exists() for file in result["files"])
        assert any(file.endswith(".png") for file in result["files"])
        again = osnrbench.reproduce(name, out, set=set, set_data=set_data, estimate=True)
        assert again["notes"][-1].startswith("0 models to train")
        return [[dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for rows in result["tables"].values()]

    return run


def number(cell):
    return float(cell.split()[0].replace(",", ""))


def mae_of(out, baseline, split):
    """What `evaluate` itself gives for the model that the experiments trained from this baseline's recipe."""
    model = Lab(out, set=ONE_EPOCH, set_data=SMALL).model(Job(baseline))
    return pytest.approx(osnrbench.evaluate("constellations", model, split=split, set=SMALL)["mae_db"], abs=1e-3)


def test_paper_1_is_at_chance_at_the_centre_and_states_the_bound(reproduce):
    *_, summary, dispersion, leak = reproduce("lstm", set_data=FEW)
    assert {row["Samples"]: row["4.343/√N"] for row in summary} == {"36": "0.72", "48": "0.63", "64": "0.54"}
    assert all(number(row["sequences"]) < 20 for row in dispersion)
    assert {row["ps/nm"] for row in dispersion} == {"1360", "1530", "1700", "1870", "2040"}
    assert len(leak) == 4


def test_overlapping_windows_leak_their_label_and_new_captures_show_it(tmp_path):
    job = Job("lstm", data="sequences", where={"link": "16QAM-100km"})
    windows = overlap.sliding_windows(Source.of("sequences", FEW).examples(["train"], job.where), "x").inputs["x"]
    np.testing.assert_array_equal(windows[1, :-1], windows[0, 1:])
    leaky, honest = overlap.scores(Lab(tmp_path, set={"epochs": 25}, set_data=FEW), job).values()
    assert leaky["osnr_accuracy"] > 0.5
    assert honest["osnr_accuracy"] < 0.2


def test_figures_7_and_8_show_the_evaluators_own_scores(reproduce, out):
    (by_model,) = reproduce("figure-7")
    (by_format,) = reproduce("figure-8")
    plain = next(row for row in by_model if (row["Pixels"], row["Symbols"]) == ("32", "16,000"))
    assert number(plain["MAE on offgrid"]) == mae_of(out, "sa-resnet", "offgrid")
    assert number(plain["MAE on test"]) == mae_of(out, "sa-resnet", "test")
    assert by_model[0]["Epochs"] == "1 + 1"
    row = by_format[-1]
    assert row["All"] == plain["MAE on test"]
    assert number(row["All"]) == pytest.approx((number(row["QPSK"]) + number(row["16QAM"])) / 2, abs=1e-3)


def test_figure_9_has_the_papers_counts(reproduce):
    (rows,) = reproduce("figure-9")
    assert [(row["Parameters"], row["Convolution FLOPs"]) for row in rows[:2]] == [
        ("750,983", "40.5 M"),
        ("750,983", "162 M"),
    ]


def test_figures_10_and_11_are_of_models_that_reached_their_ratio(reproduce, out):
    ((whole, *smaller),) = reproduce("figure-10")
    assert len(smaller) == 2
    for row in smaller:
        assert number(row["Parameters"]) <= 0.2 * number(whole["Parameters"])
        assert number(row["All FLOPs"]) < 0.5 * number(whole["All FLOPs"])
    (rows,) = reproduce("figure-11")
    assert [row["Model"] for row in rows] == ["sa-resnet", "sa-resnet-taylor-80", "sa-resnet-projection-80"]
    assert number(rows[1]["MAE on test"]) == mae_of(out, "sa-resnet-taylor-80", "test")


def test_figure_13_and_fusion_score_each_link_on_its_own_rows(reproduce):
    (by_link,) = reproduce("figure-13")
    (against,) = reproduce("fusion")
    tuned = {row["Link"]: row["MAE on offgrid"] for row in by_link if row["Model"] == "sa-resnet"}
    assert {row["Link"]: row["sa-resnet for that link"] for row in against} == tuned
    assert list(tuned) == list(jobs.LINKS)
    assert len(set(tuned.values())) == 7


def test_cross_validation_trains_five_different_models(reproduce, out):
    ((ours, _),) = reproduce("cross-validation")
    assert len(list(out.glob("models/folds-*/sa-resnet/fold-*/model.json"))) == 5
    assert number(ours["MAE, dB"].partition("±")[2]) > 0


def test_costs_rank_the_features_by_their_flops(reproduce, out):
    (rows,) = reproduce("costs")
    by_model = {row["Model"]: row for row in rows}
    assert by_model["moments"]["Feature FLOPs"] == "208 k"  # 13 for each of 16,000 symbols
    assert number(by_model["evm"]["MAE at 16,000"]) == mae_of(out, "evm", "offgrid")
    assert number(by_model["evm"]["MAE at 16,000"]) < 0.3


def test_the_floor_is_the_sampling_error_of_a_noise_power(reproduce):
    ((row,),) = reproduce("floor", set_data=SMALL | {"splits.train.captures": 10, "splits.val.captures": 5})
    # A power from 16,000 Gaussian samples has a standard deviation of 4.343/√16,000 dB, and 0.8 of that is its MAE.
    assert number(row["QPSK"]) == pytest.approx(0.8 * 4.343 / 16_000**0.5, rel=0.3)


def test_the_papers_whole_grid_is_available(tmp_path):
    for name, models in ("figure-7", 71), ("figure-13", 490), ("lstm", 52):
        assert f"{models} models to train" in cli("reproduce", name, "--full", "--estimate", "--out", tmp_path)


def test_a_fine_tuned_model_is_not_reused_once_the_released_weights_change(tmp_path, monkeypatch):
    lab = Lab(tmp_path)
    job = jobs.tuned_for("480km", "sa-resnet")
    before = lab._folder(job)
    other = lab.card(Job("sa-resnet-taylor-80"))
    monkeypatch.setattr(Lab, "card", lambda *_: other)
    assert lab._folder(job) != before
