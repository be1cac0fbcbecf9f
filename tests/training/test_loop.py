import numpy as np
import pytest
import torch
from helpers import cli

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.evaluation.costs import torch_flops
from osnrbench.features.feature import named
from osnrbench.training import batches, checkpoints, models, neural, saved
from osnrbench.training.data import LabelledInputs

LSTM_FLOPS = 64 * (2 * 4 * 48 * (8 + 48) + 9 * 48)
WIDTHS = ("stage1", "stage2", "block1", "block2", "block3", "block4", "attention")
NARROW = {"options": dict.fromkeys(WIDTHS, 16), "batch": 16}


def cost(name):
    network = neural.restore(*models.read(name))
    return torch_flops.count(network, *network.example())


def test_the_architectures_have_the_papers_counts():
    assert cost("sa-resnet").parameters == 750_983
    assert round(cost("sa-resnet").operations["convolution"] / 1e6, 2) == 40.47
    assert round(cost("sa-resnet-64").operations["convolution"] / 1e6, 2) == 161.87
    assert cost("lstm").parameters == 14_922
    # Beside the layers: standardising 128 values, 64 leaky ReLUs and the choice among 10 levels.
    assert cost("lstm").flops == pytest.approx(LSTM_FLOPS + 2 * 48 * 64 + 2 * 64 * 10 + 2 * 128 + 64 + 10, rel=0.01)


def test_soft_labels():
    targets = batches.soft_labels(torch.tensor([15.2, 17.0, 30.0]), torch.tensor([15.0, 16, 17]))
    np.testing.assert_allclose(targets, [[0.8, 0.2, 0], [0, 0, 1], [0, 0, 1]], atol=1e-6)


def test_the_augmentation_gives_the_images_of_turned_and_mirrored_constellations():
    rng = np.random.default_rng(0)
    points = np.array([1.2, 0.5j, -0.4 - 0.9j])  # with no symmetry that could hide a wrong turn
    symbols = rng.choice(points, 20_000) + rng.normal(0, 0.1, (20_000, 2)) @ [1, 1j]
    radon = named("radon_32")
    step = np.radians(np.diff(radon.coordinates["angle_32"][0])[0])
    turns = np.exp(1j * step * np.arange(32))
    moved = [turn * one for one in (symbols, symbols.conj()) for turn in turns]
    true_images = torch.tensor(np.array([radon(one.astype(np.complex64)).values for one in moved]))

    torch.manual_seed(0)
    augmented = batches.rotated(true_images[:1].expand(600, -1, -1))
    distances, nearest = torch.cdist(augmented.flatten(1), true_images.flatten(1)).min(1)
    assert distances.max() < 0.3 * torch.pdist(true_images.flatten(1)).min()
    assert len(nearest.unique()) == 64


@pytest.mark.parametrize("count", [640, 701, 9])
def test_stratified_batches_use_every_row_once_and_have_the_same_mix(count):
    card = saved.read_card(models.locate("sa-resnet"))
    card = card.changed(recipe=card.recipe.changed({"stratify": True}))
    osnr_db = np.random.default_rng(0).uniform(10, 40, count)
    rows = LabelledInputs({"radon_32": np.zeros(count)}, {"osnr_db": osnr_db, "format": np.full(count, "QPSK")})
    torch.manual_seed(0)
    epoch = batches.Batches(card, rows).shuffled()
    assert sorted(torch.cat(epoch).tolist()) == list(range(count))
    assert np.ptp([len(batch) for batch in epoch]) <= 1
    assert np.std([osnr_db[batch].mean() for batch in epoch]) < 0.15  # random batches of 64 differ by 1.1 dB


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, tiny, monkeypatch):
    settings = {**NARROW, "epochs": 4, "settle": 0.25}
    whole = osnrbench.train("sa-resnet", tiny, set=settings, out=tmp_path / "whole")
    write = checkpoints.write

    def stop_after_two(path, network, optimiser, progress):
        write(path, network, optimiser, progress)
        if len(progress.history) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "write", stop_after_two)
    with pytest.raises(KeyboardInterrupt):
        osnrbench.train("sa-resnet", tiny, set=settings, out=tmp_path / "parts")
    with pytest.raises(OsnrbenchError, match="other settings"):
        osnrbench.train("sa-resnet", tiny, set={**settings, "rate": 0.1}, out=tmp_path / "parts")
    parts = osnrbench.train("sa-resnet", tiny, set=settings, out=tmp_path / "parts")
    assert saved.read_card(parts) == saved.read_card(whole)
    best_mae_db = saved.read_card(whole).best_epoch["val_mae_db"]
    assert osnrbench.evaluate(tiny, whole, split="val")["mae_db"] == pytest.approx(best_mae_db, abs=1e-4)


def test_the_lstm_learns_the_guard_band_and_nothing_at_the_centre(tmp_path):
    rows = {"link": "16QAM-100km"}
    settings = {"epochs": 1, "batch": 64}
    osnrbench.train("lstm", "sequences", rows, settings, tmp_path / "sequences", inputs="samples_36")
    options = ["--where", "link=16QAM-100km", "--set", "epochs=1", "--set", "batch=64", "--input", "samples_36"]
    card = cli("train", "lstm", *options, "--device", "cpu", "--out", tmp_path / "sequences-guard", "--json")
    assert card["trained_on"]["dataset"]["name"] == "sequences-guard"
    assert card["levels_db"] == list(range(15, 25))
    at_centre, in_guard = (
        osnrbench.evaluate(data, tmp_path / data, split="test", where=rows)["osnr_accuracy"]
        for data in ("sequences", "sequences-guard")
    )
    assert at_centre < 0.15 < 0.4 < in_guard


@pytest.mark.parametrize(
    "name",
    ["resnet18", "googlenet", "mobilenet-v2", "efficientnet-b0", "histogram-mlp", "fusion", "evm", "ring-likelihood"],
)
def test_the_other_baselines_train_and_reload(tmp_path, tiny, name):
    model = osnrbench.train(name, tiny, set={"epochs": 1, "extra_captures": 8 * (name == "fusion")}, out=tmp_path)
    assert osnrbench.evaluate(tiny, model)["n"] == 24
    assert saved.read_card(model).trained_on.extra == (name == "fusion")
