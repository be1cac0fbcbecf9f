"""The released baselines, rescored on examples that none of them has seen."""

import json

import numpy as np
import pytest
from helpers import ROOT

import osnrbench
from osnrbench.data import catalogue
from osnrbench.training import recipes, saved

RELEASED = [name for name in recipes.names() if recipes.released(name)]
CAPTURES = {"constellations": 60, "constellations-links": 8, "constellations-nonlinear": 3}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_model_keeps_its_recorded_score(name):
    data = recipes.baseline(name).data
    entry = ROOT / "leaderboard" / f"{data}--{name}"
    recorded = json.loads((entry / "submission.json").read_text())
    fresh = {"seed": 31_337, f"splits.{catalogue.official(data).ranked_split}.captures": CAPTURES.get(data, 40)}
    scores = osnrbench.evaluate(data, name, set=fresh)
    standard_error = np.diff(scores["intervals"]["mae_db"])[0] / 4
    assert scores["mae_db"] == pytest.approx(recorded["mae_db"], abs=4 * standard_error)
    if accuracy := osnrbench.evaluate(data, predictions=entry / "predictions.csv")["format_accuracy"]:
        assert scores["format_accuracy"] > accuracy - 0.01 - 4 * np.sqrt((1 - accuracy) / scores["n"])
    assert scores["flops"] == pytest.approx(recorded["cost"]["flops"], rel=0.01)


@pytest.mark.parametrize("name", RELEASED)
def test_released_weights_were_made_by_their_recipe(name):
    card, recipe = saved.read_card(recipes.folder_of(name)), recipes.baseline(name)
    ignored = {"description", "options"} if recipe.compression else {"description"}
    assert card.recipe.model_dump(exclude=ignored) == recipe.model_dump(exclude=ignored)
    assert card.trained_on.dataset.official != card.trained_on.extra
    if recipe.compression:
        weights = saved.read_weights(recipes.folder_of(name), card)
        kept = sum(array.size for key, array in weights.items() if key.endswith(("weight", "bias")) or "lstm" in key)
        assert kept <= (1 - recipe.compression.ratio) * card.original_parameters


def test_all_released_weights_stay_under_20_mb():
    assert sum(path.stat().st_size for path in (ROOT / "baselines").rglob("*.safetensors")) < 20e6


@pytest.mark.parametrize("name", ["moments", "ring-likelihood", "evm", "fusion"])
def test_estimates_are_finite_for_any_signal(name):
    from osnrbench.features.feature import named

    model, rng = osnrbench.load_model(name), np.random.default_rng(0)
    traces = np.zeros(500), np.ones(500), rng.normal(size=(500, 2)) @ [1, 1j], 7 * (np.arange(500) == 3)
    values = np.array([named(model.inputs[0])(trace.astype(np.complex64))[0] for trace in traces], np.float32)
    assert np.isfinite(
        model.predict({model.inputs[0]: values, "hybrid_error_deg": np.full(4, 5, np.float32)}).osnr_db
    ).all()
