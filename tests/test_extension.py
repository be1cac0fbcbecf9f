"""A kind, a feature and a format, each added in one file and none known to the package."""

import re

import toy_feature
import toy_kind  # noqa: F401  Defining the class is what adds the kind.
from helpers import ROOT
from torch import nn

import osnrbench


class Small(nn.Module):
    def __init__(self, classes):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(2, 32), nn.SiLU(), nn.Linear(32, 1 + classes))

    def forward(self, features):
        outputs = self.layers(features)
        return outputs[:, 0], outputs[:, 1:]


def test_a_toy_kind_feature_and_format_generate_train_and_evaluate(tmp_path):
    data = osnrbench.generate(ROOT / "tests" / "toy_format.toml", tmp_path / "data", workers=1)
    assert osnrbench.verify(data)["ok"]
    assert osnrbench.plot(data, tmp_path / "toy.png").exists()
    assert osnrbench.load(data, "val", features=toy_feature.FEATURE).spread.shape == (40, 2)

    settings = {"epochs": 30, "batch": 32, "rate": 0.02}
    model = osnrbench.train(Small(7), data=data, inputs=toy_feature.FEATURE, set=settings, out=tmp_path / "model")
    scores = osnrbench.evaluate(data, model, inputs=toy_feature.FEATURE, report=tmp_path / "report.html")
    assert scores["mae_db"] < 0.3
    assert scores["confusion"]["triangle"]["triangle"] == scores["confusion"]["QPSK"]["QPSK"] == 50
    assert scores["feature_flops"] == 40_000
    assert "triangle" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_nothing_outside_the_kinds_asks_which_kind_it_has():
    asking = re.compile(r"isinstance\([\w.]*\bkind\b|kind\.table (==|!=|in)|recipe\.(constellations|sequences)\b")
    sources = [path for path in (ROOT / "osnrbench").rglob("*.py") if "kinds" not in path.parts]
    assert len(sources) > 50
    assert not [path.name for path in sources if asking.search(path.read_text(encoding="utf-8"))]
