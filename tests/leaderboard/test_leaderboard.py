"""From an outside model to the built site."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import ROOT, cli, serving

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.evaluation import predictions
from osnrbench.evaluation.estimator import Estimates
from osnrbench.leaderboard import site, standings, submissions

DATA = "sequences-guard"
MARKUP = "<img src=x onerror=document.title='broken'> $\\x$ & </script>"
FACTS = {"authors": [MARKUP], "description": MARKUP, "training_data": MARKUP, "inputs": [], "symbols": None, "cost": {}}


class Memoriser(torch.nn.Module):
    """Looks the label up by a hash of the window, by bisection."""

    def __init__(self, samples, osnr_db):
        super().__init__()
        self.step = float(np.diff(np.unique(samples[:100])).min())
        self.mix = torch.randint(-(10**9), 10**9, (64, 2), generator=torch.Generator().manual_seed(0)).double()
        self.keys, order = self.key(torch.tensor(samples)).sort()
        self.labels = torch.tensor(osnr_db, dtype=torch.float32)[order]

    def key(self, samples):
        return ((samples / self.step).round().double() * self.mix).sum((1, 2))

    def forward(self, samples):
        key = self.key(samples)
        place = (key * 0).long()
        for bit in range(16, -1, -1):
            trial = (place + 2**bit).clamp(max=len(self.keys) - 1)
            place = torch.where(self.keys[trial] <= key, trial, place)
        return self.labels[place]


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Publish, serve, download, train outside models, submit them and some cheats, verify and build."""
    work = tmp_path_factory.mktemp("board")
    root = work / "leaderboard"
    cli("publish", DATA, "--split", "val", "--split", "offgrid", "--out", work / "published")
    with serving(work / "published") as (url, _):
        cli("download", DATA, "--from", url, "--out", work / "data")
    for script, *arguments in ["with_h5py.py", "data"], ["with_pytorch.py"]:
        subprocess.run([sys.executable, ROOT / "docs" / "examples" / script, *arguments], cwd=work, check=True)
    stated = ["--author", "A. Tester", "--training-data", "val", "--input", "samples"]
    cli("submit", "data", "--name", "Power line", "--predictions", "predictions.csv", "--flops", 1, *stated, cwd=work)

    ranked = osnrbench.load(DATA, "offgrid")
    predictions.write(work / "labels.csv", ranked.id.values, Estimates(ranked.osnr_db.values))
    names = {"input_names": ["samples"], "dynamic_axes": {"samples": {0: "n"}}, "dynamo": False}
    torch.onnx.export(
        Memoriser(ranked.samples.values, ranked.osnr_db.values), (torch.zeros(2, 64, 2),), work / "memory.onnx", **names
    )
    for name, file, model in [
        (MARKUP, None, work / "model.onnx"),
        ("twin", None, work / "model.onnx"),
        ("built in", None, "whitened-power"),
        ("copied", work / "labels.csv", None),
        ("copied with a model", work / "labels.csv", work / "model.onnx"),
        ("memorised", None, work / "memory.onnx"),
    ]:
        submissions.submit(
            root, DATA, FACTS | {"name": name, "inputs": [] if model else ["samples"]}, file, model and str(model)
        )
    cli("leaderboard", "verify", cwd=work)
    cli("leaderboard", "build", "--out", "site", cwd=work)
    return work


def test_honest_models_are_verified_and_cheats_are_not(board):
    entries = {entry.submission.name: entry for entry in standings.read_board(board / "leaderboard")[DATA]}
    assert {name: entry.tier for name, entry in entries.items()} == {
        **dict.fromkeys([MARKUP, "twin", "built in"], "verified"),
        **dict.fromkeys(["Power line", "copied"], "self-reported"),
        **dict.fromkeys(["copied with a model", "memorised"], "failed verification"),
    }
    assert entries["memorised"].claim.scores["mae_db"] < 1e-3
    assert [rank for rank, _, _ in standings.ranked(list(entries.values()), verified=True)] == [1, 2, 2]
    assert "Power line" in (board / "site" / f"{DATA}.all.html").read_text(encoding="utf-8")
    assert "Power line" not in (board / "site" / "index.html").read_text(encoding="utf-8")


@pytest.fixture
def twin(board, tmp_path):
    for name in "verified", f"{DATA}--twin":
        shutil.copytree(board / "leaderboard" / name, tmp_path / name)
    return tmp_path / f"{DATA}--twin"


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"verified": True}, "unknown key 'verified'"),
        ({"mae_db": 0.1}, "its predictions give"),
        ({"link": "javascript:alert(1)"}, "link"),
        ({"inputs": ["osnr_db"]}, "may not read"),
        ({"model": "../model.py"}, "must hold exactly"),
    ],
)
def test_a_submission_cannot_state_what_is_not_so(twin, changes, message):
    path = twin / "submission.json"
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | changes))
    with pytest.raises(OsnrbenchError, match=message):
        standings.read_board(twin.parent)


def test_an_entry_that_changes_loses_its_verification(board, twin):
    shutil.copyfile(board / "memory.onnx", twin / "model.onnx")
    assert standings.read_board(twin.parent)[DATA][0].tier == "self-reported"


def test_submit_refuses_controls_changed_recipes_and_extra_symbols(tmp_path, tiny):
    for dataset, changes, message in (
        ("sequences", {}, "control"),
        (tiny, {}, "official"),
        ("constellations", {"symbols": 20_000}, "16,000"),
    ):
        with pytest.raises(OsnrbenchError, match=message):
            submissions.submit(tmp_path, dataset, FACTS | {"name": "x"} | changes, None, "moments")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize("width", [1280, 375])
def test_the_site_in_a_browser(board, width):
    from playwright.sync_api import sync_playwright

    with serving(board / "site") as (url, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, errors = browser.new_page(viewport={"width": width, "height": 800}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(url)
        names = page.locator("td.name")
        assert names.first.inner_text() == "built in" and MARKUP in names.all_inner_texts()
        page.get_by_role("button", name="FLOPs", exact=True).click()
        assert names.last.inner_text() == "built in"
        for link in "All claims", MARKUP:
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.get_by_role("link", name=link).click()
        assert page.locator("h1").inner_text() == MARKUP and page.locator("body").inner_text().count(MARKUP) == 4
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()
    assert not errors and all(address.startswith((url, "data:")) for address in requests)


@pytest.mark.skipif(not shutil.which("octave"), reason="needs octave on PATH")
def test_the_octave_example(board):
    subprocess.run(
        ["octave", "--quiet", ROOT / "docs" / "examples" / "with_octave.m"], cwd=board / "published", check=True
    )
    files = board / "published" / "predictions.mat", board / "predictions.csv"
    octave, python = (osnrbench.evaluate(DATA, predictions=file)["mae_db"] for file in files)
    assert octave == pytest.approx(python, abs=1e-3) and octave < 0.6


def test_the_readme_table_comes_from_the_records():
    assert site.markdown(standings.read_board(ROOT / "leaderboard")) in (ROOT / "README.md").read_text(encoding="utf-8")
