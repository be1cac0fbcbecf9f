import json
import shutil

import numpy as np
import pytest
from helpers import TINY

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data.kinds.measured import writing
from osnrbench.features.feature import named
from osnrbench.signals.symbols import points
from osnrbench.training import jobs, models, saved
from osnrbench.training.folds import roles

MLP = {"extra_captures": 0, "options.width": 16, "input": "histogram_32", "batch": 8}


@pytest.mark.parametrize(
    "baseline, changes, message",
    [
        ("moments", {"split": "test"}, "held out"),
        ("sa-resnet", {"validation": "offgrid"}, "held out"),
        ("lstm", {}, "needs a dataset of samples"),
        ("sa-resnet", {"epoch": 3}, "did you mean 'epochs'"),
        ("sa-resnet", {"input": "histogram_32"}, "cannot take these inputs"),
        ("sa-resnet", {"architecture": "parts"}, "unknown architecture"),
        ("sa-resnet", {"targets": ["colour"]}, "unknown target"),
        ("sa-resnet", {"start_from": "lstm"}, "has architecture lstm"),
        ("no_such.module:Net", {}, "cannot import"),
    ],
)
def test_bad_training_jobs_are_refused(tmp_path, tiny, baseline, changes, message):
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.train(baseline, tiny, set=changes, out=tmp_path / "m")
    assert osnrbench.train("moments", tiny, out=tmp_path / "m").is_dir()


def test_a_device_that_is_not_there_is_refused(tmp_path, tiny):
    with pytest.raises(OsnrbenchError, match="cuda:99"):
        osnrbench.train("histogram-mlp", tiny, set=MLP, out=tmp_path, device="cuda:99")


@pytest.mark.parametrize("older_job", [False, True])
def test_other_rows_of_one_recipe_are_another_job(tmp_path, tiny, older_job):
    small = osnrbench.generate("constellations", tmp_path / "small", set=TINY, where={"format": "QPSK"}, workers=1)
    model = osnrbench.train("moments", small, out=tmp_path / "m")
    if older_job:
        job = json.loads((model / jobs.JOB).read_text())
        del job["rows"], job["recipe"]["targets"]
        (model / jobs.JOB).write_text(json.dumps(job))
    with pytest.raises(OsnrbenchError, match="other rows"):
        osnrbench.train("moments", tiny, out=model)
    assert osnrbench.train("moments", small, out=model) == model


def test_a_tilde_is_the_home_folder(tmp_path, tiny, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert osnrbench.train("histogram-mlp", tiny, set={**MLP, "epochs": 1}, out="~/m") == tmp_path / "m"
    assert osnrbench.compress("~/m", "int8", data=tiny, out="~/q") == tmp_path / "q"
    assert osnrbench.export("~/q", "~/q.onnx") == tmp_path / "q.onnx"
    osnrbench.cross_validate("moments", 2, tiny, out="~/folds")
    assert (tmp_path / "folds" / "moments" / "fold-2").is_dir()


def test_loaded_rows_are_trained_on_as_they_are_and_never_held_out_ones(tmp_path, tiny):
    rows = osnrbench.load(tiny, "train")
    qpsk = rows.isel(example=rows["format"].values == "QPSK")
    card = saved.read_card(osnrbench.train("histogram-mlp", qpsk, set={"epochs": 1}, out=tmp_path / "m"))
    assert card.trained_on.examples == 21  # of 24, with 3 set aside for validation
    assert card.trained_on.coverage.formats == ("QPSK",)
    assert not card.trained_on.extra
    with pytest.raises(OsnrbenchError, match="other rows"):
        osnrbench.train("histogram-mlp", rows, set={"epochs": 1}, out=tmp_path / "m")
    with pytest.raises(OsnrbenchError, match="held out"):
        osnrbench.train("histogram-mlp", osnrbench.load(tiny, "test"), out=tmp_path / "other")
    with pytest.raises(OsnrbenchError, match="held out"):
        osnrbench.cross_validate("moments", 2, osnrbench.load(tiny, "offgrid"), out=tmp_path / "other")


@pytest.fixture(scope="module")
def laboratory(tmp_path_factory):
    """Captures of a seventh format, shorter than ours and with labels beyond ours, and no validation split."""
    rng = np.random.default_rng(0)

    def capture(osnr_db):
        noise = rng.normal(0, np.sqrt(10 ** (-(osnr_db - 28) / 10) / 2), (4, 2000, 2)) @ [1, 1j]
        examples = rng.choice(points("8PSK"), (4, 2000)) + noise
        return writing.Capture(f"{osnr_db}.npy", "test" if osnr_db % 4 == 0 else "train", osnr_db, "8PSK", examples, 0)

    folder = tmp_path_factory.mktemp("laboratory") / "data"
    writing.write(folder, "laboratory", map(capture, range(38, 51)))
    return folder


def test_a_released_model_is_fine_tuned_on_measured_data_of_another_format(tmp_path, laboratory):
    before = osnrbench.evaluate(laboratory, "histogram-mlp")
    settings = {"epochs": 25, "batch": 8}
    tuned = osnrbench.train("histogram-mlp", laboratory, set=settings, out=tmp_path, start_from="histogram-mlp")
    after = osnrbench.evaluate(laboratory, tuned)
    assert after["mae_db"] < 2 < 10 < before["mae_db"]
    assert after["format_accuracy"] == 1
    provenance = osnrbench.load_model(tuned).provenance
    assert (provenance.formats, provenance.symbols) == (("8PSK",), 2000)


@pytest.mark.parametrize("name", ["fusion", "sa-resnet-taylor-80"])
def test_other_networks_take_a_seventh_format(tmp_path, laboratory, name):
    settings = {"epochs": 1, "compression": None, "start_from": None if name == "fusion" else name}
    model = osnrbench.train(name, laboratory, set=settings, out=tmp_path)
    assert saved.read_card(model).formats == (*osnrbench.FORMATS, "8PSK")
    assert osnrbench.evaluate(laboratory, model)["n"] == 12


def test_a_classifier_gains_levels_and_keeps_the_ones_it_had(tmp_path, tiny_sequences):
    lower = osnrbench.generate(tiny_sequences, tmp_path / "d", set={"formats.16QAM": [12, 16]}, workers=1)
    tuned = osnrbench.train("lstm", lower, set={"epochs": 1, "rate": 1e-9}, out=tmp_path / "m", start_from="lstm")
    card, weights = models.read(tuned)
    assert card.levels_db == tuple(range(12, 25))
    np.testing.assert_allclose(
        weights["body.head.3.weight"][3:], models.read("lstm")[1]["body.head.3.weight"], atol=1e-6
    )


def test_further_targets_come_out_as_extras(tmp_path):
    changes = {**TINY, "distance_km": [100, 400], "side_information": []}
    data = osnrbench.generate("constellations", tmp_path / "d", set=changes, workers=1)
    settings = {**MLP, "epochs": 60, "targets": ["distance_km"], "rate": 0.02, "weight_decay": 0}
    model = osnrbench.train("histogram-mlp", data, set=settings, out=tmp_path / "m")
    rows = osnrbench.load(data, "train")
    histograms = [named("histogram_32")(pairs[:3000] @ [1, 1j]).values for pairs in rows["symbols"].values]
    estimates = osnrbench.load_model(model).predict({"histogram_32": np.array(histograms)})
    assert np.corrcoef(estimates.extras["distance_km"], rows["distance_km"])[0, 1] > 0.5  # it has seen these rows


def test_a_released_card_of_version_1_has_a_provenance():
    plain = osnrbench.load_model("sa-resnet").provenance
    assert (plain.splits, plain.baud_gbd, plain.symbols) == (("train",), (28, 28), 16_000)
    assert plain.formats == osnrbench.FORMATS
    extra = osnrbench.load_model("histogram-mlp").provenance
    assert (extra.dataset, extra.splits) == (plain.dataset, ())


def test_folds_keep_captures_whole_and_score_each_once(tmp_path, tiny_sequences, quick_pruning):
    capture = np.arange(50).repeat(15)
    folds = [roles(capture, 5, fold) for fold in range(5)]
    assert (sum(masks.scored for masks in folds) == 1).all()
    for masks in folds:
        assert sorted(number for mask in masks for number in set(capture[mask])) == list(range(50))

    result = osnrbench.cross_validate("lstm-taylor-60", 2, tiny_sequences, set={"epochs": 1}, out=tmp_path)
    maes = [fold["mae_db"] for fold in result["folds"]]
    assert result["mean"]["mae_db"] == pytest.approx(np.mean(maes))
    assert result["std"]["mae_db"] == pytest.approx(np.std(maes, ddof=1))
    assert saved.read_card(tmp_path / "lstm" / "fold-2").trained_on.where == {"fold": "2 of 2"}


def test_a_damaged_or_mismatched_model_is_refused(tmp_path):
    folder = shutil.copytree(models.locate("lstm"), tmp_path / "m")
    card = json.loads((folder / saved.CARD).read_text())
    for changes, message in [
        ({"recipe": card["recipe"] | {"options": {"hidden": 10**6}}}, "does not describe its weights"),
        ({"removed": {"lstm:out": 10**12}}, "does not describe its weights"),
        ({"ranks": {"head.0": 10**12}}, "does not describe its weights"),
        ({"weights_sha256": "0" * 64}, "damaged"),
        ({"format_version": saved.FORMAT_VERSION + 1}, "upgrade osnrbench"),
    ]:
        (folder / saved.CARD).write_text(json.dumps(card | changes))
        with pytest.raises(OsnrbenchError, match=message):
            osnrbench.load_model(folder)
