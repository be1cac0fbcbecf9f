"""Datasets whose labels are stored, not planned."""

import shutil

import numpy as np
import pytest
from helpers import checksums, serving

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data.kinds.measured.writing import Capture, write
from osnrbench.data.storage import shards


def capture(seed, split="train", examples=3, **changes):
    rng = np.random.default_rng(seed)
    shape = (examples, 1000, 2)
    symbols = (rng.choice([-3, -1, 1, 3], shape) + rng.normal(0, 0.2, shape)) @ [1, 1j]
    values = {"osnr_db": 20.0 + seed, "format": "16QAM", "snr_db": 21.0, "settings": {"baud_gbd": 32, "pump_ma": seed}}
    return Capture(file=f"=µ {seed}.mat", split=split, examples=symbols * 1e-6, **values | changes)


@pytest.fixture
def measured(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 9000)  # two examples, so that files span shards
    write(tmp_path / "lab", "my lab", [capture(0), capture(1, "test", 2), capture(2, examples=4)])
    return tmp_path / "lab"


def test_examples_keep_their_files_labels_and_symbols(measured):
    data = osnrbench.load(measured, "train")
    assert list(data.osnr_db.values) == [20] * 3 + [22] * 4
    assert list(data.capture.values) == [0] * 3 + [1] * 4
    assert data.file.values[-1] == "=µ 2.mat"
    original = capture(2, examples=4).examples[1]
    stored = data.symbols.values[4] @ [1, 1j]
    np.testing.assert_allclose(stored, original / np.sqrt(np.mean(abs(original) ** 2)), atol=2e-4)
    assert osnrbench.verify(measured)["ok"]
    assert "measured, not simulated" in (measured / "README.md").read_text(encoding="utf-8")


def test_only_harmless_settings_reach_a_model(measured):
    scores = osnrbench.evaluate(
        measured, lambda rate, error: rate - 11 + error, inputs=["baud_gbd", "hybrid_error_deg"]
    )
    assert (scores["n"], scores["mae_db"]) == (2, 0)
    for name in "pump_ma", "file", "snr_db":
        with pytest.raises(OsnrbenchError, match=f"may not read {name}"):
            osnrbench.evaluate(measured, lambda value: value, inputs=name)


def test_a_missing_shard_is_an_error_and_never_simulated(measured):
    shutil.rmtree(measured / "test")
    with pytest.raises(OsnrbenchError, match="is measured, so it cannot be simulated"):
        osnrbench.load(measured, "test")
    assert not (measured / "test").exists()
    assert not osnrbench.verify(measured)["ok"]


def test_it_is_published_and_downloaded_like_any_other(measured, tmp_path):
    with serving(osnrbench.publish(measured, tmp_path / "site")) as (url, _):
        copy = osnrbench.download("my-lab", url, out=tmp_path / "copy")
    assert checksums(copy) == checksums(measured)
    assert "MIT" not in (tmp_path / "site" / "croissant.json").read_text()
    assert ",=µ" not in (tmp_path / "site" / "labels.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "second, message",
    [
        (capture(0, "test"), "the same symbols"),
        (capture(1, settings={"baud_gbd": 32}), "has pump_ma; give it for all"),
        (capture(1, "tset"), "did you mean 'test'"),
    ],
)
def test_a_bad_capture_is_named_and_nothing_is_written(tmp_path, second, message):
    with pytest.raises(OsnrbenchError, match=message):
        write(tmp_path / "lab", "lab", [capture(0), second])
    assert not list(tmp_path.iterdir())
