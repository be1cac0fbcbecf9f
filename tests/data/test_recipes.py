import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from osnrbench import OsnrbenchError
from osnrbench.data import catalogue, fingerprint, plan
from osnrbench.data.kinds.constellations import Constellations
from osnrbench.data.recipe import Recipe
from osnrbench.data.settings import LINK_FIELDS
from osnrbench.data.source import Source
from osnrbench.files.places import bundled

OFFICIAL = catalogue.official("constellations")
TEXT = (bundled("datasets") / "constellations.toml").read_text(encoding="utf-8")


def test_the_datasets_have_the_designed_sizes():
    sizes = {split: OFFICIAL.examples(split) for split in OFFICIAL.splits}
    assert sizes == {"train": 6720, "val": 1440, "test": 1440, "offgrid": 2400, "offgrid-val": 600}
    assert len(catalogue.official("constellations-links").links) == 7
    assert catalogue.official("sequences-guard").examples("test") == 11 * 10 * 50 * 15


@pytest.mark.parametrize("name", [*catalogue.names(), *catalogue.superseded_names()])
def test_the_physics_matches_the_committed_fingerprint(name):
    recipe = catalogue.official(name)
    committed = fingerprint.committed(recipe)
    for split, captures in fingerprint.compute(recipe).items():
        for number, values in captures.items():
            assert fingerprint.agree(values, committed[split][number]), "raise the version: see docs/architecture.md"


@pytest.mark.parametrize("changes", [{"hybrid_error_deg": 5.2}, {"roll_off": 0.25}, {"linewidth_khz": 110}])
def test_a_small_change_to_the_physics_fails_the_fingerprint(changes):
    committed = fingerprint.committed(OFFICIAL)["train"]
    changed = OFFICIAL.changed(changes)
    assert not all(fingerprint.agree(fingerprint.simulated(changed, "train", int(n)), v) for n, v in committed.items())


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("distance_km", "distanse_km", "distanse_km.*did you mean 'distance_km'"),
        ("cma_taps", "cma_tap", "did you mean 'cma_taps'"),
        ("roll_off = 0.2", "roll_off = 1.7", "roll_off = 1.7 is impossible.*0.01 to 0.9"),
        ("roll_off = 0.2", "roll_off = nan", "roll_off"),
        ("roll_off = 0.2", 'roll_off = "0,2"', "roll_off must be a number"),
        ("QPSK =", "QPKS =", "did you mean 'QPSK'"),
        ("QPSK = [10, 25]", "QPSK = [25, 10]", "rising"),
        ("captures = 70", "captures = 7000000", "exceed the limit"),
        ("captures = 70", "captures = true", "must be a number"),
        ('["hybrid_error_deg"]', '["snr_db"]', "side information 'snr_db'"),
        ("symbols = 20000", "symbols = 2000", "lower it to 2000"),
        ("seed = 0", "seed = = 0", "not valid TOML"),
        ('name = "constellations"', 'name = "../x"', "name"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(tmp_path, old, new, message):
    (tmp_path / "r.toml").write_text(TEXT.replace(old, new), encoding="utf-8")
    with pytest.raises(OsnrbenchError, match=message):
        catalogue.read_recipe(tmp_path / "r.toml")


def test_only_the_exact_recipe_is_official(tmp_path):
    (tmp_path / "r.toml").write_bytes(TEXT.replace("km = 160", "km = 160.0").replace("\n", "\r\n").encode("utf-8-sig"))
    assert catalogue.identity(catalogue.read_recipe(tmp_path / "r.toml")).official
    for changes in {"seed": 7}, {"distance_km": 161}, {"splits.test.captures": 16}:
        changed = OFFICIAL.changed(changes)
        assert not catalogue.identity(changed).official
        assert catalogue.default_folder(changed) != catalogue.default_folder(OFFICIAL)
        assert not set(plan.table(changed, "test")["id"]) & set(plan.table(OFFICIAL, "test")["id"])


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)
KEYS = [*Recipe.model_fields, *LINK_FIELDS, *Constellations.model_fields, "splits.train", "links.a.set", "formats.QPSK"]


@given(st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2))
def test_any_change_gives_a_recipe_that_round_trips_or_one_clear_error(changes):
    try:
        recipe = OFFICIAL.changed(changes)
    except OsnrbenchError as error:
        assert "\n" not in str(error)
    else:
        assert Recipe.parse(recipe.model_dump(mode="json"), "").digest == recipe.digest


@given(st.sampled_from(catalogue.names()), st.integers(0, 2**62), st.sets(st.integers(0, 59), min_size=1))
def test_any_part_of_a_plan_equals_that_part_of_the_whole(name, seed, numbers):
    recipe, numbers = catalogue.official(name).changed({"seed": seed}), np.array(sorted(numbers))
    whole, part = plan.table(recipe, "val", np.arange(60)), plan.table(recipe, "val", numbers)
    for key, column in part.items():
        np.testing.assert_array_equal(column, whole[key].reshape(60, -1)[numbers].ravel())


@pytest.mark.parametrize("name", catalogue.names())
def test_splits_share_no_stream_capture_or_id(name):
    recipe = catalogue.official(name)
    keys = [
        key for split in recipe.splits for key in plan.stream_keys(recipe, split, np.arange(recipe.captures(split)))
    ]
    rows = plan.concatenate([plan.table(recipe, split, names=["id", "capture"]) for split in recipe.splits])
    assert len(set(keys)) == len(keys) == len(set(rows["capture"].tolist()))
    assert len(set(rows["id"].tolist())) == len(rows["id"])


def test_side_information_and_launch_power_do_not_predict_the_label():
    for name, key in ("constellations-field", "baud_gbd"), ("constellations-nonlinear-v1", "launch_dbm"):
        rows = plan.table(catalogue.official(name), "train")
        assert abs(np.corrcoef(rows[key], rows["osnr_db"])[0, 1]) < 0.1


def test_a_superseded_version_stays_official_under_its_own_name():
    current, first = (Source.of(name) for name in ("constellations-field", "constellations-field-v1"))
    assert (
        [source.recipe.version for source in (first, current)] == catalogue.versions("constellations-field") == [1, 2]
    )
    assert catalogue.identity(first.recipe).official
    assert first.folder != current.folder
    assert not catalogue.identity(first.recipe.changed({"version": 2})).official
    with pytest.raises(OsnrbenchError, match="up to version 2, not version 3"):
        Source.of("constellations-field-v3")
