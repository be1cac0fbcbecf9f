import json
import shutil

import numpy as np
import pytest
import torch
from helpers import cli
from osnrbench.baselines.networks.convolution import Convolution

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.api.folds import roles
from osnrbench.baselines.networks.parts import Tap
from osnrbench.evaluation.costs import torch_flops
from osnrbench.training import loop as training
from osnrbench.training import models, neural, saved, taylor

LSTM_FLOPS = 64 * (2 * 4 * 48 * (8 + 48) + 9 * 48)
NARROW = {
    "options": dict.fromkeys(["stage1", "stage2", "block1", "block2", "block3", "block4", "attention"], 16),
    "batch": 16,
}


def released(name):
    return neural.restore(*models.read(name))


def cost(name):
    network = released(name)
    return torch_flops.count(network, *network.example())


def test_the_architectures_have_the_papers_counts():
    assert cost("sa-resnet").parameters == 750_983
    assert [round(cost(name).operations["convolution"] / 1e6, 2) for name in ("sa-resnet", "sa-resnet-64")] == [
        40.47,
        161.87,
    ]
    lstm = cost("lstm")
    assert lstm.parameters == 14_922
    # Beside the layers: standardising 128 values, 64 leaky ReLUs and the choice among 10 levels.
    assert lstm.flops == pytest.approx(LSTM_FLOPS + 2 * 48 * 64 + 2 * 64 * 10 + 2 * 128 + 64 + 10, rel=0.01)


def test_soft_labels():
    targets = training.soft_labels(torch.tensor([15.2, 17.0, 30.0]), torch.tensor([15.0, 16, 17]))
    np.testing.assert_allclose(targets, [[0.8, 0.2, 0], [0, 0, 1], [0, 0, 1]], atol=1e-6)


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, tiny, monkeypatch):
    settings, keep = {**NARROW, "epochs": 4, "settle": 0.25}, training._keep
    whole = osnrbench.train("sa-resnet", tiny, set=settings, out=tmp_path / "whole")

    def stop_after_two(path, network, optimiser, history, best):
        keep(path, network, optimiser, history, best)
        if len(history) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(training, "_keep", stop_after_two)
    with pytest.raises(KeyboardInterrupt):
        osnrbench.train("sa-resnet", tiny, set=settings, out=tmp_path / "parts")
    with pytest.raises(OsnrbenchError, match="other settings"):
        osnrbench.train("sa-resnet", tiny, set={**settings, "rate": 0.1}, out=tmp_path / "parts")
    parts = osnrbench.train("sa-resnet", tiny, set=settings, out=tmp_path / "parts")
    assert saved.read_card(parts) == saved.read_card(whole)
    best = min(saved.read_card(whole).history, key=training._badness)
    assert osnrbench.evaluate(tiny, whole, split="val")["mae_db"] == pytest.approx(best["val_mae_db"], abs=1e-4)


def test_the_lstm_learns_the_guard_band_and_nothing_at_the_centre(tmp_path):
    changes = ["--where", "link=16QAM-100km", "--set", "epochs=1", "--set", "batch=64", "--set", "input=samples_36"]
    accuracy = {}
    for data in "sequences", "sequences-guard":
        card = cli("train", "lstm", "--data", data, *changes, "--out", tmp_path / data, "--json")
        assert card["trained_on"]["dataset"]["name"] == data and card["levels_db"] == list(range(15, 25))
        accuracy[data] = osnrbench.evaluate(data, tmp_path / data, split="test", where={"link": "16QAM-100km"})[
            "osnr_accuracy"
        ]
    assert accuracy["sequences"] < 0.15 < 0.4 < accuracy["sequences-guard"]


@pytest.mark.parametrize(
    "baseline, changes, message",
    [
        ("moments", {"split": "test"}, "held out"),
        ("sa-resnet", {"validation": "offgrid"}, "held out"),
        ("lstm", {}, "needs a dataset of samples"),
        ("sa-resnet", {"epoch": 3}, "did you mean 'epochs'"),
        ("sa-resnet", {"input": "histogram_32"}, "cannot take these inputs"),
    ],
)
def test_bad_training_jobs_are_refused(tmp_path, tiny, baseline, changes, message):
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.train(baseline, tiny, set=changes, out=tmp_path / "m")
    assert osnrbench.train("moments", tiny, out=tmp_path / "m").is_dir()


@pytest.mark.parametrize(
    "name, group", [("sa-resnet", "stage1"), ("sa-resnet", "block3"), ("sa-resnet", "attention"), ("lstm", "hidden")]
)
def test_removing_channels_equals_silencing_them(name, group):
    network, gone = released(name), torch.tensor([1, 6])
    inputs = [torch.rand(3, *network.card.shape) * 0.1]
    smaller = taylor.without(network, group, gone)
    for tap in (layer for layer in network.modules() if isinstance(layer, Tap) and layer.group == group):
        tap.seen = []
        tap.register_forward_hook(lambda _tap, _inputs, output: output.index_fill(1, gone, 0))
    torch.testing.assert_close(smaller(*inputs)[1], network(*inputs)[1], atol=1e-3, rtol=1e-3)
    assert neural.parameter_count(smaller) < neural.parameter_count(network)


def test_the_taylor_score_is_activation_times_gradient():
    network, x = released("lstm"), torch.randn(1, 64, 2) * 0.03

    class OneExample:
        def run(self, network, rows):
            return network(x)[1].logsumexp(1).sum(), None

    scores = taylor.importance(network, OneExample(), [None])["hidden"]
    # The derivative of the loss with respect to a gain on each unit is the same quantity, found another way.
    network.zero_grad()
    OneExample().run(network, None)[0].backward()
    outgoing = network.body.lstm.weight_hh_l0, network.body.head[0].weight
    torch.testing.assert_close(scores, sum((w * w.grad).sum(0) for w in outgoing).abs().detach(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("method", ["taylor", "projection"])
def test_compression_reaches_the_ratio_with_a_really_smaller_model(tmp_path, tiny, method):
    original = osnrbench.train("sa-resnet", tiny, set={**NARROW, "epochs": 1}, out=tmp_path / "original")
    smaller = osnrbench.compress(original, method, 0.5, tiny, out=tmp_path / "smaller")
    before, after = (osnrbench.evaluate(tiny, model) for model in (original, smaller))
    assert 0.45 < after["parameters"] / before["parameters"] <= 0.5 and after["flops"] < 0.8 * before["flops"]
    assert (smaller / saved.WEIGHTS).stat().st_size < 0.6 * (original / saved.WEIGHTS).stat().st_size


@pytest.mark.parametrize(
    "kernel, groups, size, stride",
    [(3, 1, 1, 1), (3, 1, 2, 2), (5, 32, 2, 1), (5, 32, 4, 2), (3, 1, 4, 1), (3, 1, 16, 1)],
)
def test_fast_convolutions_and_their_gradients_equal_plain_ones(kernel, groups, size, stride):
    layer = Convolution(32, 32 if groups > 1 else 40, kernel, stride, kernel // 2, groups=groups, bias=size == 16)
    x = torch.randn(3, 32, size, size, requires_grad=True)
    outputs = layer(x), torch.nn.Conv2d.forward(layer, x)
    fast, plain = ((y, *torch.autograd.grad(y.square().mean(), (x, layer.weight))) for y in outputs)
    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    "name",
    ["resnet18", "googlenet", "mobilenet-v2", "efficientnet-b0", "histogram-mlp", "fusion", "evm", "ring-likelihood"],
)
def test_the_other_baselines_train_and_reload(tmp_path, tiny, name):
    model = osnrbench.train(name, tiny, set={"epochs": 1, "extra_captures": 8 * (name == "fusion")}, out=tmp_path)
    assert osnrbench.evaluate(tiny, model)["n"] == 24
    assert saved.read_card(model).trained_on.extra == (name == "fusion")


def test_folds_keep_captures_whole_and_score_each_once(tmp_path, tiny_sequences):
    capture = np.arange(50).repeat(15)
    folds = [roles(capture, 5, fold) for fold in range(5)]
    assert (sum(scored for _, _, scored in folds) == 1).all()
    for masks in folds:
        assert sorted(number for mask in masks for number in set(capture[mask])) == list(range(50))
    result = cli(
        "train",
        "lstm-taylor-60",
        "--data",
        tiny_sequences,
        "--folds",
        2,
        "--set",
        "epochs=1",
        "--out",
        tmp_path,
        "--json",
    )
    maes = [fold["mae_db"] for fold in result["folds"]]
    assert (result["mean"]["mae_db"], result["std"]["mae_db"]) == pytest.approx((np.mean(maes), np.std(maes, ddof=1)))
    assert saved.read_card(tmp_path / "lstm" / "fold-2").trained_on.where == {"fold": "2 of 2"}


def test_a_damaged_or_mismatched_model_is_refused(tmp_path):
    folder = shutil.copytree(models.locate("lstm"), tmp_path / "m")
    card = json.loads((folder / saved.CARD).read_text())
    for changes, message in [
        ({"recipe": card["recipe"] | {"options": {"hidden": 10**6}}}, "does not describe its weights"),
        ({"weights_sha256": "0" * 64}, "damaged"),
        ({"format_version": 2}, "upgrade osnrbench"),
    ]:
        (folder / saved.CARD).write_text(json.dumps(card | changes))
        with pytest.raises(OsnrbenchError, match=message):
            osnrbench.load_model(folder)
