"""`--where`, and rows chosen from what `load` gave."""

import numpy as np
import pytest
from helpers import TINY

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data import selection
from osnrbench.data.source import Source


@pytest.mark.parametrize(
    "wanted, expected",
    [
        ("20..", [20, 21, 22, 23]),
        ("..12", [10, 11, 12]),
        (" 12 .. 20.5 ", [12, 13, 20]),
        (["..10", "23.."], [10, 23]),
        ("-5..10", [10]),
        (range(11, 13), [11, 12]),
    ],
)
def test_a_range_may_be_open_at_either_end(tiny, wanted, expected):
    assert sorted(set(osnrbench.load(tiny, "val", {"osnr_db": wanted}).osnr_db.values)) == expected


@pytest.mark.parametrize("wanted", ["..", "25..20", "20...25", "20-25", "nan", "1..2..3"])
def test_what_is_no_range_is_refused(tiny, wanted):
    with pytest.raises(OsnrbenchError, match="takes a number or a rising range"):
        osnrbench.load(tiny, "val", {"osnr_db": wanted})


def test_a_format_that_a_folder_lacks_is_explained(tmp_path):
    folder = osnrbench.generate("constellations", tmp_path, "val", {"format": "16QAM"}, TINY, workers=1)
    assert set(osnrbench.load(folder, "val", {"format": "16-qam"}).format.values) == {"16QAM"}
    with pytest.raises(OsnrbenchError, match="generated without format QPSK.*--split val --where format=QPSK"):
        osnrbench.load(folder, "val", {"format": ["16QAM", "QPSK"]})
    with pytest.raises(OsnrbenchError, match="recipe has no 64QAM; choose from QPSK, 16QAM"):
        osnrbench.load(folder, "val", {"format": ["16QAM", "64QAM"]})
    with pytest.raises(OsnrbenchError, match="did you mean '16QAM'"):
        osnrbench.load(folder, "val", {"format": "16QAN"})


def test_selecting_in_pieces_gives_the_same_captures(monkeypatch):
    recipe = Source.of("sequences-guard").recipe
    where = {"osnr_db": "17..18", "format": "QPSK"}
    whole = selection.select(recipe, "offgrid", where)
    monkeypatch.setattr(selection, "ROWS_AT_ONCE", 7001)
    np.testing.assert_array_equal(selection.select(recipe, "offgrid", where), whole)


@pytest.mark.parametrize(
    "choose",
    [
        lambda data: data,
        lambda data: data.isel(example=[5, 1, 9]),
        lambda data: data.isel(example=3),
        lambda data: data.where(data.format == "16QAM", drop=True),
        lambda data: data[["id", "radon_32"]].compute(),
    ],
)
def test_loaded_rows_stand_for_the_same_stored_rows(tiny, choose):
    data = choose(osnrbench.load(tiny, "val"))
    source = Source.of(data)
    assert source.default_split() == "val"
    assert source.symbols is None
    assert sorted(source.examples(["val"]).labels["id"]) == sorted(np.atleast_1d(data.id.values))


def test_loaded_symbols_that_were_cut_keep_their_length(tiny):
    assert Source.of(osnrbench.load(tiny, "val", symbols=1000)).symbols == 1000
    assert Source.of(osnrbench.load(tiny, "val").isel(symbol=slice(500))).symbols == 500


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda data: data.assign(osnr_db=data.osnr_db + 1), "osnr_db was changed"),
        (lambda data: data.assign(symbols=data.symbols * 2), "symbols was changed"),
        (lambda data: data.isel(symbol=slice(100, 600)), "symbols was changed"),
        (lambda data: data.where(data.format == "16QAM"), "blank or repeated"),
        (lambda data: data.drop_vars("id"), "lacks the `id`"),
        (lambda data: data.osnr_db, "a DataArray is not a dataset"),
    ],
)
def test_loaded_values_that_were_changed_are_refused_and_not_ignored(tiny, change, message):
    with pytest.raises(OsnrbenchError, match=message):
        Source.of(change(osnrbench.load(tiny, "val")))
