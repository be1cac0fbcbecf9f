import numpy as np
import pytest
import torch
from torch import nn

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.training import models, neural, projection, saved, taylor
from osnrbench.training.batches import Batches
from osnrbench.training.channels import Groups
from osnrbench.training.data import LabelledInputs
from osnrbench.training.importance import importance
from osnrbench.training.own import copied


def released(name):
    return neural.restore(*models.read(name))


def rows_for(network, count):
    rng = np.random.default_rng(0)
    inputs = {name: rng.random((count, *shape), np.float32) * 0.1 for name, shape in network.card.shapes.items()}
    labels = {"osnr_db": rng.uniform(16, 23, count), "format": np.full(count, "16QAM")}
    card = network.card.changed(recipe=network.card.recipe.changed({"rotate": False}))
    return Batches(card, LabelledInputs(inputs, labels))


def wrapped(module):
    """A module of 16 samples as a network."""
    card = saved.read_card(models.locate("lstm"))
    recipe = card.recipe.changed({"architecture": "tests:Module"})
    return neural.Network(card.changed(recipe=recipe, shape=(16, 2), levels_db=()), module).eval()


class Joined(nn.Module):
    """Channels that are flattened time-first and joined after raw inputs, both of which the library misplaces."""

    def __init__(self):
        super().__init__()
        self.first = nn.Conv1d(2, 8, 5)
        self.last = nn.Linear(32 + 12 * 8, 1)

    def forward(self, x):
        maps = self.first(x.mT).relu().mT
        return self.last(torch.cat([x.flatten(1), maps.flatten(1)], 1))


class Recurrent(nn.Module):
    def __init__(self, kind=nn.GRU, state=False, **options):
        super().__init__()
        self.before = nn.Linear(2, 8)
        self.first = kind(8, 12, batch_first=True, **options)
        self.last = nn.Linear(12 * (1 + self.first.bidirectional), 1)
        self.state = state

    def forward(self, x):
        output, state = self.first(self.before(x).tanh())
        return self.last(torch.cat([*state[-2:]], 1) if self.state else output[:, -1])


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(2, 16)
        self.position = nn.Parameter(torch.zeros(1, 16, 16))
        self.encoder = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.last = nn.Linear(16, 1)

    def forward(self, x):
        return self.last(self.encoder(self.first(x) + self.position).mean(1))


class Separable(nn.Sequential):
    def __init__(self):
        stem = nn.Conv1d(2, 16, 3, bias=False), nn.BatchNorm1d(16), nn.PReLU(), nn.Conv1d(16, 16, 3, groups=16)
        grouped = nn.Conv1d(16, 32, 1), nn.GroupNorm(4, 32), nn.Conv1d(32, 16, 3, groups=2)
        super().__init__(*stem, *grouped, nn.Flatten(), nn.Linear(160, 1))

    def forward(self, x):
        return super().forward(x.mT)


def silence(layer, channels, axis):
    with torch.no_grad():
        layer.weight.index_fill_(axis, channels, 0)


@pytest.mark.parametrize(
    "name, root",
    [("sa-resnet", "blocks.2.first.0"), ("sa-resnet", "blocks.0.second.0"), ("sa-resnet", "attention.value")]
    + [("histogram-mlp", "first"), ("lstm", "lstm")],
)
def test_removing_channels_equals_silencing_them(name, root):
    network = released(name)
    (group,) = (group for group in Groups().of(network) if f"{root}:out" in group.ties)
    channels = group.units[[1, 6]].flatten()
    smaller = copied(network)
    taylor.remove(smaller, [(group, channels)])

    for place in group.ties:
        if place.endswith(":in"):
            silence(network.body.get_submodule(place.removesuffix(":in")), channels, 1)
    if name == "lstm":
        network.body.lstm.weight_hh_l0.data[:, channels] = 0
    inputs = rows_for(network, 3).inputs
    torch.testing.assert_close(smaller(*inputs), network(*inputs), atol=1e-3, rtol=1e-3)
    assert neural.parameter_count(smaller) < neural.parameter_count(network)


def test_channels_are_followed_through_flattening_and_joining():
    network = wrapped(Joined())
    (group,) = Groups().of(network)
    smaller = copied(network)
    taylor.remove(smaller, [(group, torch.tensor([2]))])
    silence(network.body.first, torch.tensor([2]), 0)
    network.body.first.bias.data[2] = 0
    inputs = rows_for(network, 3).inputs
    torch.testing.assert_close(smaller(*inputs), network(*inputs))


def test_the_taylor_score_is_activation_times_gradient():
    network = released("sa-resnet-taylor-80")
    (group,) = (group for group in Groups().of(network) if group.root == "blocks.3.first.0")
    batches = rows_for(network, 5)
    (scores,) = importance(network, [group], batches, torch.arange(5))

    seen = []
    network.body.blocks[3].second.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    (gradient,) = torch.autograd.grad(5 * batches.run(network, torch.arange(5)).loss, seen)
    expected = (seen[0] * gradient).sum((2, 3)).abs().sum(0).detach()
    torch.testing.assert_close(scores, expected, rtol=1e-3, atol=1e-4 * float(expected.max()))


def test_the_score_of_a_recurrent_unit_counts_every_time_step():
    network = released("lstm")
    (group,) = (group for group in Groups().of(network) if group.root == "lstm")
    batches = rows_for(network, 1)
    (scores,) = importance(network, [group], batches, torch.arange(1))

    gain = torch.ones(48, requires_grad=True)
    lstm = network.body.lstm

    def step_by_step(x):
        state = None
        for step in x.split(1, dim=1):
            hidden, cell = nn.LSTM.forward(lstm, step, state)[1]
            state = hidden * gain, cell
        return None, state

    lstm.forward = step_by_step
    (expected,) = torch.autograd.grad(batches.run(network, torch.arange(1)).loss, gain)
    torch.testing.assert_close(scores, expected.abs(), rtol=1e-3, atol=1e-4 * float(expected.abs().max()))


@pytest.mark.parametrize("layer", [nn.Linear(2, 12), nn.Conv1d(16, 12, 2, bias=False)], ids=["dense", "convolution"])
@pytest.mark.parametrize("rank", [1, 2])
def test_projection_is_the_best_approximation_of_its_rank(layer, rank):
    outputs = 16 * 12 if isinstance(layer, nn.Linear) else 12
    network = wrapped(nn.Sequential(copied(layer), nn.Flatten(), nn.Linear(outputs, 1)))
    batches = rows_for(network, 200)
    (x,) = network.body_inputs(*batches.inputs)
    axis = -1 if isinstance(layer, nn.Linear) else 1
    before = layer(x).detach().movedim(axis, -1).reshape(-1, 12).double().numpy()
    projection.project_layer(network.body, "0", projection.components(network, batches)["0"], rank)
    after = network.body[0](x).detach().movedim(axis, -1).reshape(-1, 12)

    left, values, right = np.linalg.svd(before - before.mean(0), full_matrices=False)  # Eckart and Young
    best = before.mean(0) + left[:, :rank] * values[:rank] @ right[:rank]
    np.testing.assert_allclose(after, best, atol=1e-4)


@pytest.mark.parametrize("method", ["taylor", "projection"])
@pytest.mark.parametrize("name", ["sa-resnet", "histogram-mlp"])
def test_compression_reaches_the_ratio_with_a_really_smaller_model(tmp_path, tiny, quick_pruning, name, method):
    widths = dict.fromkeys(["stage1", "stage2", "block1", "block2", "block3", "block4", "attention"], 16)
    settings = {"epochs": 1, "extra_captures": 0, "options": widths if name == "sa-resnet" else {"width": 64}}
    original = osnrbench.train(name, tiny, set=settings, out=tmp_path / "original")
    smaller = osnrbench.compress(original, method, 0.5, tiny, out=tmp_path / "smaller")
    before, after = (osnrbench.evaluate(tiny, model) for model in (original, smaller))
    assert 0.45 < after["parameters"] / before["parameters"] <= 0.5
    assert after["flops"] < 0.8 * before["flops"]
    assert (smaller / saved.WEIGHTS).stat().st_size < 0.6 * (original / saved.WEIGHTS).stat().st_size


MODULES = {
    "lstm": lambda: Recurrent(nn.LSTM),
    "deep_gru": lambda: Recurrent(num_layers=2, bidirectional=True, state=True),
    "transformer": Transformer,
    "separable": Separable,
}


@pytest.mark.parametrize("steps", [("taylor", "projection"), ("projection", "taylor")], ids="-".join)
@pytest.mark.parametrize("name", MODULES)
def test_any_module_is_compressed_and_built_again_from_its_card(quick_pruning, name, steps):
    torch.manual_seed(0)
    network = wrapped(MODULES[name]())
    batches = rows_for(network, 64)
    whole = neural.parameter_count(network)
    for method, share in zip(steps, (0.75, 0.7), strict=True):
        shrink = taylor.prune if method == "taylor" else projection.project
        target = int(share * whole)
        has_factored_matrices = any(".weight" in name for name in network.card.ranks)  # which cannot be narrowed
        if target < neural.parameter_count(network) and not has_factored_matrices:
            network = shrink(network, batches, target).eval()
    assert 0.55 * whole < neural.parameter_count(network) <= 0.75 * whole
    again = neural.restore(network.card, network.weights(), MODULES[name]())
    torch.testing.assert_close(again(*batches.inputs), network(*batches.inputs))


def test_a_width_that_the_forward_spells_out_is_left_alone(quick_pruning):
    class Fixed(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = nn.Linear(32, 12)
            self.rest = nn.Sequential(nn.Linear(12, 40), nn.ReLU(), nn.Linear(40, 1))

        def forward(self, x):
            return self.rest(self.first(x.flatten(1)).view(len(x), 12))

    network = wrapped(Fixed())
    taylor.prune(network, rows_for(network, 8), 700)
    assert set(network.card.removed) == {"rest.0:out", "rest.2:in"}
    with pytest.raises(OsnrbenchError, match="cannot take .* below 453 parameters"):
        taylor.prune(network, rows_for(network, 8), 100)


@pytest.mark.parametrize(
    "model, method, ratio, message",
    [
        ("lstm", "int8", 0.5, "takes no ratio"),
        ("lstm", "taylor", None, "needs a ratio"),
        ("lstm", "distil", 0.5, "method"),
        ("moments", "int8", None, "classical"),
    ],
)
def test_bad_compression_is_refused(tmp_path, model, method, ratio, message):
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.compress(model, method, ratio, out=tmp_path)
