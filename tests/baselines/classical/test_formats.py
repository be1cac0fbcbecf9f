"""The classical estimators on data with more formats than the paper's six."""

import pytest
from helpers import splits

import osnrbench


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    changes = {
        "formats": {"QPSK": [18, 21], "256QAM": [30, 33]},
        "splits": splits(1, 8),
        "symbols": 4000,
        "image_symbols": 4000,
    }
    return osnrbench.generate("constellations", tmp_path_factory.mktemp("formats") / "data", set=changes, workers=1)


@pytest.mark.parametrize("baseline, accuracy", [("moments", 1), ("ring-likelihood", 0.5)])
def test_a_seventh_format_is_named_or_else_counted_wrong(data, tmp_path, baseline, accuracy):
    scores = osnrbench.evaluate(data, osnrbench.train(baseline, data, out=tmp_path / "model"))
    assert scores["format_accuracy"] == accuracy
    assert scores["by_format"]["QPSK"]["mae_db"] < 0.5
