import json
import warnings

import numpy as np
import pytest
import torch
from helpers import cli
from torch import nn

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.training import models, saved

QUICK = {"epochs": 2, "batch": 16}
SOURCE = """
from torch import nn

class Net(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(32, width), nn.ReLU())
        self.osnr = nn.Linear(width, 1)
        self.format = nn.Linear(width, 6)

    def forward(self, histogram):
        x = self.trunk(histogram)
        return self.osnr(x)[:, 0], self.format(x)
"""


def perceptron(inputs=32, width=24):
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, 1))


class Around(nn.Module):
    def __init__(self, function, layer=None):
        super().__init__()
        self.function = function
        self.layer = layer or perceptron()

    def forward(self, x):
        return self.function(self.layer, x)


def weight_normed():
    with warnings.catch_warnings(action="ignore"):
        return nn.utils.weight_norm(nn.Linear(32, 1))


MODULES = {
    "lazy": lambda: nn.Sequential(nn.LazyLinear(8), nn.LazyBatchNorm1d(), nn.LazyLinear(1)),
    "double": lambda: perceptron().double(),
    "only_double": lambda: Around(lambda layer, x: layer(x.double()), perceptron().double()),
    "half": lambda: perceptron().bfloat16(),
    "offset_dict": lambda: Around(lambda layer, x: {"osnr_db": 20 + layer(x).squeeze()}),
    "looping": lambda: Around(lambda layer, x: torch.stack([layer(row) for row in x])),
    "weight_normed": weight_normed,
    "traced": lambda: torch.jit.trace(perceptron(), torch.ones(2, 32)),
}


@pytest.mark.filterwarnings("ignore:`torch.jit")
@pytest.mark.parametrize("name", MODULES)
def test_a_module_is_trained_and_left_as_it_was(tmp_path, tiny, name):
    module = MODULES[name]()
    before = repr(module.state_dict())
    random_state = torch.get_rng_state()
    folder = osnrbench.train(module, tiny, set=QUICK, out=tmp_path, inputs="histogram_32")
    assert repr(module.state_dict()) == before
    assert module.training
    assert torch.equal(torch.get_rng_state(), random_state)

    card = saved.read_card(folder)
    assert card.graph_sha256
    scores = osnrbench.evaluate(tiny, osnrbench.load_model(folder, module=MODULES[name]()), split="val")
    assert scores["mae_db"] == pytest.approx(card.best_epoch["val_mae_db"], abs=1e-3)
    assert scores["mae_db"] < 10  # an offset of 20 that was left in would give 100
    assert scores["format_accuracy"] is None


def test_a_folder_is_used_in_other_processes_without_its_class(tmp_path, tiny):
    (tmp_path / "mine.py").write_text(SOURCE)
    recipe = 'architecture = "mine:Net"\ninput = "histogram_32"\noptions = {width = 40}\n[training]\nepochs = 40\n'
    (tmp_path / "wide.toml").write_text(recipe + "batch = 8\nrate = 0.01")
    folder = osnrbench.train(tmp_path / "wide.toml", tiny, out=tmp_path / "model")
    options = ["--method", "projection", "--ratio", 0.5, "--module", "mine:Net", "--data", tiny]
    card = cli("compress", folder, *options, "--json", cwd=tmp_path)
    assert card["folder"].endswith("wide-projection-50")

    (tmp_path / "mine.py").write_text("raise SystemExit('a folder must not import this')")
    scores = cli("evaluate", tiny, "--model", card["folder"], "--split", "val", "--json", cwd=tmp_path)
    assert scores["mae_db"] == pytest.approx(min(card["history"], key=saved.badness)["val_mae_db"], abs=1e-3)
    assert scores["mae_db"] < 1.5
    assert scores["format_accuracy"] == 1
    assert scores["parameters"] == card["parameters"] <= (40 * 33 + 7 * 41) / 2
    exported = osnrbench.export(tmp_path / card["folder"], tmp_path / "model.onnx")
    assert exported.read_bytes() == (tmp_path / card["folder"] / saved.GRAPH).read_bytes()
    with pytest.raises(OsnrbenchError, match="module=Net"):
        osnrbench.compress(folder, "taylor", 0.5, tiny, out=tmp_path / "pruned")


def test_a_class_is_built_under_the_seed_and_another_module_is_another_job(tmp_path, tiny):
    def checksum(module, out, **settings):
        folder = osnrbench.train(module, tiny, set=QUICK | settings, out=tmp_path / out, inputs="histogram_32")
        return saved.read_card(folder).weights_sha256

    assert checksum(perceptron, "a") == checksum(perceptron, "b") != checksum(perceptron, "c", seed=1)
    first = checksum(Around(lambda layer, x: layer(x)), "d")
    assert checksum(Around(lambda layer, x: layer(x)), "d") == first
    for other in Around(lambda layer, x: 2 * layer(x)), Around(lambda layer, x: layer(x), perceptron(width=9)):
        with pytest.raises(OsnrbenchError, match="another module"):
            checksum(other, "d")


def test_inputs_may_be_functions(tmp_path, tiny, monkeypatch):
    def moments(symbols):
        return [np.mean(abs(symbols) ** 4), 1e6 * np.mean(abs(symbols) ** 6)]

    class Joining(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = perceptron(3)

        def forward(self, own, hybrid_error_deg):
            return self.layers(torch.cat([own, hybrid_error_deg[:, None]], 1))

    inputs = [moments, "hybrid_error_deg"]
    settings = {"epochs": 30, "batch": 8, "rate": 0.02}
    folder = osnrbench.train(Joining(), tiny, set=settings, out=tmp_path / "m", inputs=inputs)
    mae_db = osnrbench.evaluate(tiny, folder)["mae_db"]
    assert mae_db < 1.5

    monkeypatch.setattr(models, "_GIVEN", {})  # as in another process
    with pytest.raises(OsnrbenchError, match="give the same `inputs`"):
        osnrbench.evaluate(tiny, folder)
    assert osnrbench.evaluate(tiny, folder, inputs=inputs)["mae_db"] == mae_db
    other = osnrbench.Feature(saved.read_card(folder).recipe.input, lambda symbols: abs(symbols[:2]))
    with pytest.raises(OsnrbenchError, match="other input functions"):
        osnrbench.train(Joining(), tiny, set=settings, out=folder, inputs=[other, "hybrid_error_deg"])


def test_a_run_outlives_a_failed_export(tmp_path, tiny, monkeypatch, capsys):
    def fail(*_, **__):
        raise RuntimeError("no such operator")

    monkeypatch.setattr(torch.onnx, "export", fail)
    folder = osnrbench.train(perceptron(), tiny, set=QUICK, out=tmp_path, inputs="histogram_32")
    assert "no such operator" in capsys.readouterr().err
    mae_db = osnrbench.evaluate(tiny, folder)["mae_db"]
    monkeypatch.setattr(models, "_GIVEN", {})
    with pytest.raises(OsnrbenchError, match="module=Sequential"):
        osnrbench.evaluate(tiny, folder)
    assert osnrbench.evaluate(tiny, osnrbench.load_model(folder, module=perceptron()))["mae_db"] == mae_db
    with pytest.raises(OsnrbenchError, match="does not describe its weights"):
        osnrbench.load_model(folder, module=perceptron(width=9))


def test_a_module_with_computed_weights_is_pruned_and_restored(tmp_path, tiny, quick_pruning):
    def make():
        module = perceptron()
        nn.utils.parametrizations.weight_norm(module[0])
        return module

    module = make()
    whole = osnrbench.train(module, tiny, set=QUICK, out=tmp_path / "whole", inputs="histogram_32")
    half = osnrbench.compress(whole, "taylor", 0.5, tiny, out=tmp_path / "half", module=module)
    scores = osnrbench.evaluate(tiny, osnrbench.load_model(half, module=make), split="val")
    assert scores["mae_db"] == pytest.approx(saved.read_card(half).best_epoch["val_mae_db"], abs=1e-3)
    assert scores["parameters"] <= saved.read_card(whole).parameters / 2
    assert module(torch.ones(1, 32)).shape == (1, 1)


def test_a_module_is_cross_validated(tmp_path, tiny):
    result = osnrbench.cross_validate(perceptron(), 2, tiny, set=QUICK, out=tmp_path, inputs="histogram_32")
    assert sum(fold["n"] for fold in result["folds"]) == 64
    assert json.loads(json.dumps(result))["mean"]["format_accuracy"] is None


def test_a_module_trained_elsewhere_is_exported_and_quantised_as_it_is(tmp_path, tiny):
    torch.manual_seed(0)
    module = Around(lambda layer, x: 15 + 3 * layer(x), perceptron(width=512))
    job = {"inputs": "histogram_32", "data": tiny}
    exported = osnrbench.export(module, tmp_path / "m.onnx", **job)
    quantised = osnrbench.compress(module, "int8", out=tmp_path / "q", **job)
    whole = osnrbench.evaluate(tiny, module, inputs="histogram_32")
    assert osnrbench.evaluate(tiny, exported)["mae_db"] == pytest.approx(whole["mae_db"], abs=1e-4)
    small = osnrbench.evaluate(tiny, quantised)
    assert small["mae_db"] == pytest.approx(whole["mae_db"], abs=0.02)
    assert small["parameters"] == whole["parameters"]
    assert small["bytes"] < 0.4 * whole["bytes"]


@pytest.mark.parametrize(
    "module, inputs, message",
    [
        (perceptron(), None, "say what the module reads"),
        (perceptron(), "radon_64", r"cannot take these inputs or options, radon_64 \(batch, 64, 64\)"),
        (nn.Linear(32, 7), "histogram_32", "one OSNR per example"),
        (Around(lambda layer, x: (layer(x), x[:, :4])), "histogram_32", "gives 4 format scores, and must give 6"),
        (perceptron().requires_grad_(False), "histogram_32", "cannot be trained"),
        (perceptron(), lambda symbols: np.full(32, np.nan), "not finite"),
        (perceptron(), "osnr_db", "may not read"),
        (3, "histogram_32", "not a PyTorch module"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(tmp_path, tiny, module, inputs, message):
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.train(module, tiny, out=tmp_path, inputs=inputs)
