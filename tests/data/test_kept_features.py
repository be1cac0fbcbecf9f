"""Costly features, kept beside the data."""

import shutil

import numpy as np
import pytest

import osnrbench
from osnrbench.data.generation import features
from osnrbench.data.inputs import Input
from osnrbench.data.source import Source


@pytest.fixture
def folder(tmp_path, tiny):
    return shutil.copytree(tiny, tmp_path / "data", ignore=shutil.ignore_patterns(features.FOLDER))


@pytest.fixture
def computed(monkeypatch):
    """How many examples each call has computed."""
    counts = []
    compute = Input.compute
    monkeypatch.setattr(Input, "compute", lambda self, rows: counts.append(len(rows)) or compute(self, rows))
    return counts


def prepared(folder, where=None, symbols=None):
    reader = Input(Source.of(folder).examples(["val"], where), "decisions", symbols)
    reader.prepare()
    return reader(np.arange(len(reader.examples))), reader.flops()


def test_a_feature_is_computed_once_and_keeps_its_cost(folder, computed):
    plain = Input(Source.of(folder).examples(["val"]), "decisions")
    expected = plain(np.arange(16))
    for _ in range(2):
        values, flops = prepared(folder)
        np.testing.assert_array_equal(values, expected)
        assert flops == plain.flops()
    np.testing.assert_array_equal(prepared(folder, {"format": "16QAM"})[0], expected[8:])
    assert computed == [16, 16]


def test_other_code_other_lengths_and_damage_never_give_a_stale_value(folder, computed, monkeypatch):
    first = prepared(folder)[0]
    (path,) = (folder / features.FOLDER).iterdir()
    path.write_bytes(path.read_bytes().replace(first[3].tobytes(), bytes(8)))
    np.testing.assert_array_equal(prepared(folder)[0], first)
    monkeypatch.setattr(features, "_code_digest", lambda: "another release")
    prepared(folder)
    assert not path.exists()
    assert not np.array_equal(prepared(folder, symbols=1000)[0], first)
    assert computed == [16] * 4


def test_a_few_rows_do_not_cost_a_whole_shard(folder, computed):
    prepared(folder, {"osnr_db": 20})
    assert computed == [2]


def test_workers_make_the_same_values(folder, monkeypatch):
    monkeypatch.setattr(features, "FEWEST_FOR_WORKERS", 0)
    osnrbench.generate(folder, split=["val", "test"], workers=2, features="decisions")
    assert len(list((folder / features.FOLDER).iterdir())) == 2
    plain = Input(Source.of(folder).examples(["val"]), "decisions")
    np.testing.assert_allclose(prepared(folder)[0], plain(np.arange(16)), rtol=1e-5)
