"""The released baselines still give the answers that are on the leaderboard."""

import csv
import json
from functools import cache

import numpy as np
import pytest
from helpers import ROOT

import osnrbench
from osnrbench.data import catalogue, plan
from osnrbench.data.source import Source
from osnrbench.evaluation import running
from osnrbench.features.feature import named
from osnrbench.training import recipes, saved

RELEASED = [name for name in recipes.names() if recipes.released(name)]
CAPTURES = 24  # of each ranked split, spread over its links and formats
NONLINEAR_CAPTURES = 3  # each takes half a second, and gives eight examples
# Processors round differently. That moves most estimates by under 0.01 dB, but now and then it flips a decision
# or a quantised value, which was seen to move one by 0.1 dB.
USUAL_DB = 0.02
SAME_DB = 0.15
SAME_SHARE = 0.9


def entry_of(name):
    """A model's submission on the dataset that it was made for. An old version's entry has the plain name."""
    dataset = catalogue.official(recipes.baseline(name).data)
    table = dataset.name if dataset.version == 1 else f"{dataset.name}-v{dataset.version}"
    return ROOT / "leaderboard" / f"{table}--{name.removesuffix('-v1')}"


@cache
def some_ranked_examples(dataset):
    recipe = catalogue.official(dataset)
    split = recipe.ranked_split
    count = NONLINEAR_CAPTURES if "nonlinear" in dataset else CAPTURES
    captures = np.linspace(0, recipe.captures(split) - 1, count).astype(int) + plan.first_capture_label(split)
    return Source.of(dataset).examples([split], {"capture": captures.tolist()})


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_model_gives_its_submitted_answers(name):
    """This also holds every feature that a released model reads, and the DSP behind it, still."""
    examples = some_ranked_examples(recipes.baseline(name).data)
    run = running.run(osnrbench.load_model(name), examples, workers=1)
    with (entry_of(name) / "predictions.csv").open(encoding="utf-8") as file:
        by_id = {row["id"]: row for row in csv.DictReader(file)}
    submitted = [by_id[id] for id in examples.labels["id"]]

    moved_db = abs(run.estimates.osnr_db - [float(row["osnr_db"]) for row in submitted])
    assert np.median(moved_db) < USUAL_DB
    same = moved_db < SAME_DB
    if run.estimates.format is not None:
        same &= run.estimates.format == [row["format"] for row in submitted]
    assert same.mean() >= SAME_SHARE
    cost = json.loads((entry_of(name) / "submission.json").read_text())["cost"]
    assert run.cost.flops == pytest.approx(cost["flops"], rel=0.01)


@pytest.mark.parametrize("name", RELEASED)
def test_released_weights_were_made_by_their_recipe(name):
    card = saved.read_card(recipes.folder_of(name))
    recipe = recipes.baseline(name)
    ignored = {"description", "data", "options"} if recipe.compression else {"description", "data"}
    assert card.recipe.model_dump(exclude=ignored) == recipe.model_dump(exclude=ignored)

    dataset = catalogue.official(recipe.data)
    assert (card.trained_on.dataset.name, card.trained_on.dataset.version) == (dataset.name, dataset.version)
    assert card.trained_on.dataset.official != card.trained_on.extra
    if recipe.compression and recipe.compression.ratio:
        weights = saved.read_weights(recipes.folder_of(name), card)
        kept = sum(array.size for key, array in weights.items() if key.endswith(("weight", "bias")) or "lstm" in key)
        assert kept <= (1 - recipe.compression.ratio) * card.original_parameters


def test_all_released_weights_stay_under_20_mb():
    assert sum(path.stat().st_size for path in (ROOT / "baselines").rglob("*.safetensors")) < 20e6


def odd_signals(shape):
    """Silence, a constant, noise and one spike."""
    noise = np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]
    spike = 7 * (np.arange(np.prod(shape)) == 3).reshape(shape)
    return [signal.astype(np.complex64) for signal in (np.zeros(shape), np.ones(shape), noise, spike)]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *((name, (500,)) for name in ("moments", "ring-likelihood", "evm", "fusion", "fusion-160km", "fusion-field")),
        ("fusion-field", (64,)),
        ("spectrum-mlp", (3, 1024)),
        *((name, (2, 8192)) for name in ("receiver", "waveform-spectrum", "waveform-cnn")),
    ],
)
def test_estimates_are_finite_for_any_signal(name, shape):
    model = osnrbench.load_model(name)
    feature = named(model.inputs[0])
    values = np.array([feature(signal).values for signal in odd_signals(shape)])
    side = {"hybrid_error_deg": 5, "baud_gbd": 32, "measured_transceiver_snr_db": 25}
    batch = {feature.name: values} | {key: np.full(len(values), side[key], np.float32) for key in model.inputs[1:]}
    assert np.isfinite(model.predict(batch).osnr_db).all()
