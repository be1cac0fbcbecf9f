"""The floors, against closed forms and against their own records."""

import importlib.util

import numpy as np
import pytest
from helpers import ROOT

import osnrbench
from osnrbench.data import catalogue
from osnrbench.data.source import Source
from osnrbench.evaluation import floor
from osnrbench.optics.budget import closed_form_snr_db

MAE_PER_STD = np.sqrt(2 / np.pi)  # of a Gaussian error


def test_the_informed_noise_is_the_closed_form_with_only_its_sampling_error(tmp_path):
    changes = {"formats": {"64QAM": [20, 26]}, "splits": {"offgrid": {"captures": 60, "osnr": "uniform"}}}
    folder = osnrbench.generate("constellations", tmp_path / "data", set={**changes, "image_sizes": []}, workers=1)
    examples = Source.of(folder).examples(["offgrid"])
    error_db = -10 * np.log10(floor.informed_noise(examples)) - closed_form_snr_db(examples.labels["osnr_db"], 28, 5)
    assert error_db.mean() == pytest.approx(0, abs=0.2)  # the phase tracker and the lasers cost a little
    assert error_db.std() == pytest.approx(4.343 / np.sqrt(16_000), rel=0.35)


def test_the_recorded_floor_of_constellations_is_that_sampling_error():
    recipe = catalogue.official("constellations")
    curve = floor.recorded(recipe, ["default"])["QPSK"]
    inside = [curve[str(level)] for level in range(11, 20)]  # where the hybrid's noise hardly counts
    assert np.mean(inside) == pytest.approx(MAE_PER_STD * 4.343 / np.sqrt(16_000), rel=0.15)
    assert floor.mae_db(recipe) == pytest.approx(0.057, abs=0.001)


def test_the_ideal_estimate_is_the_median_of_the_posterior():
    """With a Gaussian error in the other noise alone, the posterior can be integrated directly."""
    others = np.random.default_rng(0).normal(1e-2, 5e-4, 200_000)
    grid_db = np.linspace(20, 36, 20_001)
    posterior = np.exp(-0.5 * ((1.1e-2 - 10 ** (-grid_db / 10) - 1e-2) / 5e-4) ** 2).cumsum()
    expected_db = grid_db[np.searchsorted(posterior, posterior[-1] / 2)]
    assert floor.ideal_osnr_db(1.1e-2, np.ones_like(others), others, (20, 36)) == pytest.approx(expected_db, abs=0.03)
    assert floor.ideal_osnr_db(1e-3, np.ones_like(others), others, (20, 36)) == 36


@pytest.mark.parametrize("name", ["sequences-guard", "sequences-field", "constellations-field", "waveforms"])
def test_a_recorded_floor_is_what_its_script_gives(name):
    spec = importlib.util.spec_from_file_location("floors", ROOT / "benchmarks" / "floors.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    scores = script.scores_by_link(name, examples=1500).values()
    again_db = np.average([own["mae_db"] for own in scores], weights=[own["n"] for own in scores])
    assert floor.mae_db(catalogue.official(name)) == pytest.approx(again_db, rel=0.12)


def test_a_floor_holds_for_any_seed_and_for_no_other_change():
    recipe = catalogue.official("waveforms")
    assert floor.mae_db(recipe.changed({"seed": 5})) == floor.mae_db(recipe)
    assert floor.mae_db(recipe.changed({"adc_bits": 6})) is None
    assert floor.recorded(catalogue.official("constellations-field-v1"), ["default"]) is None
    assert set(floor.recorded(recipe, ["shaped", "default"])) == set(recipe.formats)
