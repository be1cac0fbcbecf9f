"""Users' functions and modules, as `evaluate` runs them."""

import json
import threading

import numpy as np
import pytest
import sweeps
import torch
from helpers import TINY
from torch import nn
from torch.nn.utils import prune

import osnrbench
from osnrbench import OsnrbenchError

pytestmark = pytest.mark.filterwarnings("ignore")  # PyTorch deprecates several ways of making the modules here


def test_a_function_sees_only_shuffled_signals(tiny):
    seen = []

    def model(symbols, hybrid_error_deg):
        seen.append(symbols[:, 0, 0])
        assert symbols.shape[1:] == (3000, 2) and (hybrid_error_deg == 5).all()
        return np.full(len(symbols), 12.0), ["qpsk"] * len(symbols)

    scores = osnrbench.evaluate(tiny, model, inputs=["symbols", "hybrid_error_deg"])
    stored = osnrbench.load(tiny, "offgrid")
    assert scores["mae_db"] == pytest.approx(abs(stored.osnr_db - 12).mean())
    assert scores["format_accuracy"] == 0.5
    in_order = list(stored.symbols[:, 0, 0].values)
    assert sorted(seen[0]) == sorted(in_order) and list(seen[0]) != in_order


def with_memory():
    recent = [20.0]

    def smoothed(images):
        recent.append(0.5 * recent[-1] + 100 * images[:, 16, 0].mean())
        return np.full(len(images), recent[-1])

    return smoothed


@pytest.mark.parametrize(
    "model, inputs, message",
    [
        (lambda x: x, "osnr_db", "may not read osnr_db"),
        (lambda x: x, "snr_db", "may not read snr_db"),
        (lambda x: x, "distance_km", "may not read distance_km"),
        (lambda x: x, "samples", "needs a dataset of samples"),
        (lambda x: x, None, "say what the model reads"),
        (lambda x: nn.functional.dropout(torch.tensor(x)).sum((1, 2)), "radon_32", "must not use dropout"),
        (with_memory(), "radon_32", "memory of earlier examples"),
        (lambda x: x[:, 0, 0] * np.nan, "radon_32", "24 non-finite"),
        (lambda x: x[:, 0], "radon_32", r"shape \(24, 32\)"),
        (lambda x: (x[:, 0, 0], x[:, 0, :5]), "radon_32", "6 scores in the order QPSK"),
        (lambda x: (x[:, 0, 0], ["OOK"] * len(x)), "radon_32", "24 formats are blank or unknown"),
        (lambda x: {"osnr": x[:, 0, 0]}, "radon_32", "did you mean 'osnr_db'"),
        (nn.Linear, "radon_32", "pass an instance"),
        ("lstm", None, "needs a dataset of samples"),
        ("sa-resnt", None, "did you mean 'sa-resnet'"),
    ],
)
def test_cheating_and_misfit_models_are_refused(tiny, model, inputs, message):
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.evaluate(tiny, model, inputs=inputs)


@pytest.mark.parametrize(
    "model, one_at_a_time",
    [
        (lambda x: 12 + 1000 * (x[:, 16, 0] - x[:, 16, 0].mean()), True),
        (lambda x: 12 + 0 * x.reshape(1, 1024).sum(), True),
        (lambda x: 12 + 0 * x.squeeze()[:, 0, 0], False),  # this one fails on a batch of one
        (lambda x: [12.0] * len(x), False),
    ],
)
def test_an_answer_never_depends_on_the_other_examples(tiny, model, one_at_a_time):
    scores = osnrbench.evaluate(tiny, model, inputs="radon_32")
    assert scores["mae_db"] == pytest.approx(abs(osnrbench.load(tiny, "offgrid").osnr_db - 12).mean())
    assert scores["one_at_a_time"] == one_at_a_time


def test_a_module_is_scored_in_evaluation_mode_and_left_as_it_was(tiny):
    module = nn.Sequential(nn.Dropout(0.5), nn.Linear(20, 1).eval())
    scores = osnrbench.evaluate(tiny, module, inputs="histogram_20")
    assert [scores[key] for key in ("flops", "parameters", "bytes")] == [40, 21, 84]
    assert scores["feature_flops"] == 6 * 3000 + 20
    assert [part.training for part in module.modules()] == [True, True, False]


class Line(nn.Module):
    def __init__(self, finish=lambda osnr_db: osnr_db):
        super().__init__()
        torch.manual_seed(0)
        self.layer = nn.Linear(20, 1)
        self.finish = finish

    def forward(self, histogram):
        return self.finish(self.layer(histogram))


def pruned():
    module = Line()
    prune.identity(module.layer, "weight")
    module.lock = threading.Lock()  # neither this nor a pruned weight can be copied
    return module


MODULES = {
    "double": lambda: Line().double(),
    "bfloat16": lambda: Line().bfloat16(),
    "pruned": pruned,
    "quantised": lambda: torch.ao.quantization.quantize_dynamic(Line()),
    "traced": lambda: torch.jit.trace(Line(), torch.ones(2, 20)),
    "exported for batches of 5": lambda: torch.export.export(Line(), (torch.ones(5, 20),)).module(),
    "a list of outputs": lambda: Line(lambda osnr_db: [osnr_db, torch.zeros(len(osnr_db), 6)]),
    "a dictionary": lambda: Line(lambda osnr_db: {"osnr_db": osnr_db.squeeze(), "embedding": osnr_db}),
}


@pytest.mark.parametrize("name", MODULES)
def test_every_form_of_a_module_scores_the_same(tiny, name):
    plain = osnrbench.evaluate(tiny, Line(), inputs="histogram_20")
    scores = osnrbench.evaluate(tiny, MODULES[name](), inputs="histogram_20")
    assert scores["mae_db"] == pytest.approx(plain["mae_db"], abs=0.01)
    assert scores["flops_by_operation"]["dense"] == 40
    assert scores["parameters"] == 21


def test_an_operation_without_a_formula_is_named_and_the_run_is_kept(tiny):
    module = Line(lambda osnr_db: torch.linalg.svdvals(osnr_db[:, None]))
    scores = osnrbench.evaluate(tiny, module, inputs="histogram_20")
    assert scores["flops"] is scores["flops_by_operation"] is None
    assert (scores["n"], scores["parameters"], scores["uncounted"]) == (24, 21, ["_linalg_svd"])
    assert "no formula for _linalg_svd" in str(scores)


def test_a_device_that_cannot_be_used_is_refused(tiny):
    with pytest.raises(OsnrbenchError, match="the device 'abacus' cannot be used"):
        osnrbench.evaluate(tiny, Line(), inputs="histogram_20", device="abacus")


def test_own_functions_are_inputs_and_their_cost_is_never_taken_for_zero(tiny):
    def peak(symbols):
        return abs(symbols).max()

    def model(peaks, lengths):
        assert (lengths == 3000).all()
        return 10 * peaks

    scores = osnrbench.evaluate(tiny, model, inputs=[peak, len])
    stored = osnrbench.load(tiny, "offgrid", features=peak, symbols=3000)
    assert scores["mae_db"] == pytest.approx(abs(10 * stored.peak - stored.osnr_db).values.mean(), abs=1e-5)
    assert scores["feature_flops"] is None
    stated = osnrbench.Feature("peak", peak, flops=lambda symbols: 5 * symbols)
    assert osnrbench.evaluate(tiny, lambda peaks: peaks, inputs=stated)["feature_flops"] == 15_000


def test_loaded_rows_score_like_the_same_selection(tiny):
    loaded = osnrbench.load(tiny, "val", symbols=2000)
    scores = osnrbench.evaluate(loaded.isel(example=(loaded.format == "QPSK").values), "moments")
    selected = osnrbench.evaluate(tiny, "moments", split="val", where={"format": "QPSK"}, symbols=2000)
    assert scores | {"where": {}} == selected | {"where": {}}


def test_scores_over_more_than_six_formats_follow_the_datasets_classes(tmp_path):
    changes = TINY | {"formats": {"BPSK": [10, 11]}}
    data = osnrbench.generate("constellations", tmp_path, "offgrid", set=changes, workers=1)

    def naming(place, classes):
        return lambda x: (x[:, 0, 0], np.eye(classes)[[place] * len(x)])

    assert osnrbench.evaluate(data, naming(6, 7), inputs="symbols")["format_accuracy"] == 1
    assert osnrbench.evaluate(data, naming(0, 6), inputs="symbols")["confusion"]["BPSK"]["QPSK"] == 12
    assert osnrbench.TorchDataset(data, "offgrid")[0]["format"] == 6


def test_a_score_says_how_its_data_stand_to_the_training_data(tmp_path, tiny):
    folder = osnrbench.train("ring-likelihood", data=tiny, set={"split": "train"}, out=tmp_path / "model")

    def note(dataset=tiny, model=folder, **options):
        scores = osnrbench.evaluate(dataset, model, workers=1, **options)
        json.dumps(scores)
        return scores["note"]

    assert note() is None
    assert note(set={"seed": 5}, split="train") is None
    assert "training rows" in note(split="train")
    assert "with 3,000 symbols, not 1,000" in note(symbols=1000)
    assert "at 28 GBd, not 32" in note(set={"baud_gbd": 32})
    assert "trained on constellations v1, not" in note(model="moments")
    assert note("constellations", "moments", set={"splits.offgrid.captures": 1}) is None


def test_measured_symbols_are_turned_into_the_rings_that_a_model_knows(tmp_path):
    rows = sweeps.sweep(tmp_path, [24, 26], slope=2.24, transceiver_snr_db=40, count=16_000)
    table = sweeps.write_table(tmp_path / "table.csv", [row | {"split": "test"} for row in rows])
    data = osnrbench.import_captures(table, out=tmp_path / "data", baud_gbd=28)
    scores = osnrbench.evaluate(data, "sa-resnet")
    assert scores["format_accuracy"] == 1
    assert "turned into rings" in scores["note"]
