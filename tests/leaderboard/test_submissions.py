"""From an outside model to its tier: submitting, checking and verifying."""

import json
import shutil
import signal
import subprocess

import numpy as np
import onnx
import psutil
import pytest
import torch
from helpers import COMMAND, cli, wait_until

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.data import catalogue
from osnrbench.data.source import Source
from osnrbench.evaluation.isolation import Limits
from osnrbench.leaderboard import entries, records, rules, standings
from osnrbench.training import recipes

DATA = "sequences-field"
SIGNAL = "float[n, 3, 1024, 2] samples"
AUTHOR = {"author": "A. Tester", "training_data": "train"}

ENDLESS = """
    most = Constant<value = int64 {9000000000000000000}>()
    go = Constant<value = bool {1}>()
    start = ReduceMean<axes = [1, 2, 3], keepdims = 0>(samples)
    osnr_db = Loop(most, go, start) <body = step (int64 i, bool again, float[n] x) => (bool on, float[n] y) {
        on = Identity(again)
        y = Sin(x)
    }>
"""
GREEDY = """
    mean = ReduceMean<keepdims = 0>(samples)
    shape = Constant<value = int64[1] {150000000}>()
    many = Expand(mean, shape)
    total = ReduceMax<keepdims = 0>(many)
    each = ReduceMean<axes = [1, 2, 3], keepdims = 0>(samples)
    osnr_db = Add(each, total)
"""


def write_graph(path, signal, body, **metadata):
    header = '<ir_version: 8, opset_import: ["": 17]>'
    model = onnx.parser.parse_model(f"{header} model ({signal}) => (float[n] osnr_db) {{ {body} }}")
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def edit(folder, **changes):
    path = folder / "submission.json"
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | changes))


def copy_as(folder, name):
    """The same entry under another name."""
    copy = shutil.copytree(folder, folder.with_name(f"{DATA}--{name}"))
    edit(copy, name=name)
    return copy


class PowerRatio(torch.nn.Module):
    """OSNR from the ratio of the powers at the channel's centre and edge."""

    def __init__(self):
        super().__init__()
        self.line = torch.nn.Linear(3, 1)
        self.line.weight.data = torch.tensor([[2.0, 0.0, -2.0]])
        self.line.bias.data = torch.tensor([12.0])

    def forward(self, samples):
        return self.line(samples.square().mean((2, 3)).log())[:, 0]


class Memoriser(torch.nn.Module):
    """Gives the label of the public example whose start is most alike."""

    def __init__(self, samples, osnr_db):
        super().__init__()
        self.known = self.direction(torch.tensor(samples))
        self.labels = torch.tensor(osnr_db, dtype=torch.float32)

    def direction(self, samples):
        return torch.nn.functional.normalize(samples[:, 0, :16].flatten(1))

    def forward(self, samples):
        return self.labels[(self.direction(samples) @ self.known.T).argmax(1)]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Honest entries, cheats and broken models, all verified together."""
    work = tmp_path_factory.mktemp("board")
    root = work / "leaderboard"
    public = osnrbench.load(DATA, "test")
    labels = {"id": public.id.values, "osnr_db": public.osnr_db.values}
    stated = {"inputs": "samples", "root": root, **AUTHOR}

    honest = osnrbench.submit(DATA, "honest", model=PowerRatio(), **stated)
    edit(honest, cost={"flops": 1, "feature_flops": 0, "parameters": 1})
    osnrbench.submit(DATA, "built in", model="whitened-power-field", **stated)
    osnrbench.submit(DATA, "copied", predictions=labels, flops=1, feature_flops=0, **stated)
    osnrbench.submit(DATA, "copied with a model", predictions=labels, model="whitened-power-field", **stated)
    osnrbench.submit(DATA, "memorised", model=Memoriser(public.samples.values, labels["osnr_db"]), **stated)
    write_graph(copy_as(honest, "endless") / "model.onnx", SIGNAL, ENDLESS)
    write_graph(copy_as(honest, "greedy") / "model.onnx", SIGNAL, GREEDY)
    (copy_as(honest, "damaged") / "model.onnx").write_text("not a model")
    malformed = copy_as(honest, "a-malformed")
    edit(malformed, inputs=["osnr_db"])

    with pytest.MonkeyPatch.context() as patch, pytest.raises(OsnrbenchError, match="a-malformed.*may not read"):
        patch.setattr(rules, "LIMITS", Limits(spare_seconds=3, memory_gb=0.5))
        osnrbench.verify_leaderboard(root)
    shutil.rmtree(malformed)
    return root


@pytest.fixture(scope="module")
def judged(root):
    return {entry.submission.name: entry for entry in standings.read_board(root)[DATA]}


@pytest.fixture
def honest(root, tmp_path):
    """A copy of one verified entry, to be changed."""
    for name in "verified", f"{DATA}--honest":
        shutil.copytree(root / name, tmp_path / name)
    return tmp_path / f"{DATA}--honest"


def test_honest_models_are_verified_whatever_the_others_do(judged):
    assert {name: entry.tier for name, entry in judged.items()} == {
        **dict.fromkeys(["honest", "built in"], "verified"),
        "copied": "self-reported",
        **dict.fromkeys(["copied with a model", "memorised", "endless", "greedy", "damaged"], "failed verification"),
    }
    assert judged["memorised"].claim.mae_db < 1e-3
    assert "time limit" in judged["endless"].remark
    assert "memory limit of 0.5 GB" in judged["greedy"].remark
    assert judged["damaged"].remark.startswith("It did not run: model.onnx is not an ONNX model")


def test_measured_costs_replace_stated_ones(judged):
    assert judged["honest"].submission.cost.flops == 1
    assert judged["honest"].costs.flops > 2 * 3 * 1024 * 2  # a square and a sum for each sample
    assert judged["honest"].costs.parameters > 1
    assert judged["copied"].costs.flops == 1


@pytest.mark.parametrize("stated", [None, 16_000])
def test_the_cap_on_symbols_holds_whatever_the_model_asks_for(tmp_path, stated):
    counts_symbols = """
        zeros = Sub(symbols, symbols)
        ones = Cos(zeros)
        thousands = Constant<value = float {2000}>()
        axes = Constant<value = int64[2] {1, 2}>()
        numbers = ReduceSum<keepdims = 0>(ones, axes)
        osnr_db = Div(numbers, thousands)
    """
    path = write_graph(tmp_path / "model.onnx", "float[n, s, 2] symbols", counts_symbols, symbols="20000")
    source = Source.of("constellations", {"formats": {"QPSK": [10, 13]}, "splits.offgrid.captures": 2})
    run = rules.run_ranked(source, rules.open_model(path, ["symbols"]), stated)
    assert run.symbols == 16_000
    assert run.estimates.osnr_db.tolist() == [16, 16]


def models_run_by(parent):
    children = [process for process in psutil.process_iter(["ppid", "cmdline"]) if process.info["ppid"] == parent.pid]
    return [child for child in children if "isolation" in " ".join(child.info["cmdline"] or ())]


def test_ctrl_c_stops_verification_and_its_child_and_keeps_the_last_record(root, honest):
    shutil.copyfile(root / f"{DATA}--endless" / "model.onnx", honest / "model.onnx")
    record = honest.parent / "verified" / f"{DATA}.json"
    before = record.read_bytes()
    command = [*COMMAND, "leaderboard", "verify", "--root", honest.parent]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: models_run_by(process))
        (child,) = models_run_by(process)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert not child.is_running()
    assert record.read_bytes() == before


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
def test_a_submission_cannot_state_what_is_not_so(honest, changes, message):
    edit(honest, **changes)
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.check_leaderboard(honest.parent)


def test_an_entry_that_changes_loses_its_verification_but_line_ends_do_not_count(root, honest):
    predictions = honest / "predictions.csv"
    predictions.write_bytes(predictions.read_bytes().replace(b"\n", b"\r\n"))
    assert osnrbench.check_leaderboard(honest.parent)[0]["tier"] == "verified"
    shutil.copyfile(root / f"{DATA}--memorised" / "model.onnx", honest / "model.onnx")
    assert osnrbench.check_leaderboard(honest.parent)[0]["tier"] == "self-reported"


def test_external_data_are_taken_into_the_entry(honest, tmp_path, monkeypatch):
    model = onnx.load(honest / "model.onnx")
    onnx.save(model, tmp_path / "split.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    assert (tmp_path / "weights").stat().st_size
    monkeypatch.setenv("HOME", str(tmp_path))
    stated = ["--name", "split", "--author", "Li, Wei", "--training-data", "train"]
    cli("submit", DATA, *stated, "--model", "~/split.onnx", "--root", "~/new")

    folder = tmp_path / "new" / f"{DATA}--split"
    submission = entries.read(folder)
    assert submission.authors == ["Li, Wei"]
    assert submission.mae_db == pytest.approx(entries.read(honest).mae_db, abs=1e-5)
    assert not any(tensor.external_data for tensor in onnx.load(folder / "model.onnx").graph.initializer)


def test_a_trained_folder_is_submitted_as_onnx_with_its_training_data(tmp_path):
    small = {"splits.train.captures": 40, "splits.val.captures": 10}
    data = osnrbench.generate(DATA, tmp_path / "data", split=["train", "val"], set=small, workers=1)
    trained = osnrbench.train(PowerRatio(), data=data, inputs="samples", set={"epochs": 1}, out=tmp_path / "mine")
    submission = entries.read(osnrbench.submit(DATA, "mine", model=trained, root=tmp_path / "board", **AUTHOR))
    assert submission.model == "model.onnx"
    assert submission.trained_on.name == DATA
    assert submission.mae_db == pytest.approx(osnrbench.evaluate(DATA, trained)["mae_db"], abs=1e-4)


def test_submit_refuses_what_cannot_be_ranked_and_leaves_nothing(tmp_path, tiny):
    for dataset, arguments, message in (
        ("sequences", {"model": "lstm"}, "control"),
        (tiny, {"model": "moments"}, "official"),
        ("constellations", {"model": "moments", "symbols": 20_000}, "16,000"),
        ("constellations", {"model": np.mean, "inputs": "symbols"}, "hold no Python"),
        ("constellations", {"model": PowerRatio(), "inputs": np.abs}, "your own input function"),
        ("constellations", {}, "give predictions"),
    ):
        with pytest.raises(OsnrbenchError, match=message):
            osnrbench.submit(dataset, "x", root=tmp_path, **AUTHOR, **arguments)
    assert not list(tmp_path.iterdir())


def test_versions_have_their_own_files_tables_and_weights(monkeypatch):
    old, new = (catalogue.identity(catalogue.official("constellations-field", version)) for version in (1, 2))
    assert [rules.file_stem(old), rules.file_stem(new)] == ["constellations-field", "constellations-field-v2"]
    assert [rules.table_name(old), rules.table_name(new)] == ["constellations-field-v1", "constellations-field"]
    monkeypatch.setattr(recipes, "released", {"net", "net-v1", "other"}.__contains__)
    assert rules.baseline_for("net", old) == "net-v1"
    assert rules.baseline_for("net", new) == "net"
    assert rules.baseline_for("other", old) == "other"


def test_a_record_keeps_further_labels(tmp_path):
    dataset = catalogue.identity(catalogue.official("waveforms"))
    given = osnrbench.Estimates(np.array([20.0]), np.array(["QPSK"]), extras={"dgd_ps": np.array([7.5]), "own": [1]})
    record = records.Record(dataset=dataset, seed=5, date="2030-01-01", entries={"one": records.Rerun(digest="")})
    answers = {"one": rules.scored(given, catalogue.official("waveforms"))}
    records.write(tmp_path, records.Verification(record, answers))
    kept = records.read(tmp_path, dataset).answers["one"]
    assert kept.format.tolist() == ["QPSK"]
    assert {label: values.tolist() for label, values in kept.extras.items()} == {"dgd_ps": [7.5]}
