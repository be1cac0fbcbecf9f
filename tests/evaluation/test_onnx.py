"""ONNX files as exporters write them, and the child process in which they run."""

import contextlib
import signal
import subprocess

import numpy as np
import onnx
import onnx.parser
import psutil
import pytest
from helpers import COMMAND, cli, wait_until

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.evaluation import onnx_file
from osnrbench.evaluation.isolation import Limits
from osnrbench.evaluation.onnx_child import open_onnx
from osnrbench.evaluation.onnx_model import OnnxEstimator
from osnrbench.training import recipes

WEIGHTS = np.linspace(0, 0.02, 1024)[:, None]
BATCH = {"radon_32": np.ones((3, 32, 32), np.float32)}


def save(path, text, dtype=np.float32, **options):
    """Save a graph in ONNX's text form, which may read the weights `w`."""
    model = onnx.parser.parse_model('<ir_version: 9, opset_import: ["" : 17]> graph ' + text)
    model.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS.astype(dtype), "w"))
    onnx.save(model, path, **options)
    return path


def dense(path, batch="N", type="float", **options):
    return save(path, f"({type}[{batch}, 1024] x) => ({type}[{batch}, 1] y) {{ y = MatMul(x, w) }}", **options)


def looping(path, turn):
    """A graph that repeats `turn`, from `a` to `b`, for ever."""
    body = f"turn (int64 i, bool go, float[] a) => (bool more, float[] b) {{ more = Identity(go) {turn} }}"
    loop = f'yes = Constant<value = bool {{1}}>() y = Loop("", yes, radon_32) <body = {body}>'
    return save(path, f"(float[N, 32, 32] radon_32) => (float[] y) {{ {loop} }}")


@pytest.mark.parametrize(
    "options",
    [{"batch": 1}, {"batch": 5}, {"type": "float16", "dtype": np.float16}, {"save_as_external_data": True}],
    ids=str,
)
def test_what_exporters_write_scores_like_the_same_sum_in_numpy(tmp_path, tiny, options):
    expected = osnrbench.evaluate(tiny, lambda x: x.reshape(-1, 1024) @ WEIGHTS, inputs="radon_32")
    scores = osnrbench.evaluate(tiny, OnnxEstimator(dense(tmp_path / "m.onnx", **options), ["radon_32"]))
    assert scores["mae_db"] == pytest.approx(expected["mae_db"], abs=0.01)
    assert (scores["flops"], scores["parameters"]) == (2048, 1024)
    assert scores["bytes"] == (2048 if "dtype" in options else 4096)


def test_outputs_are_told_by_name_or_else_by_shape(tmp_path):
    body = """flat = Flatten(radon_32) y = MatMul(flat, w) dgd_ps = Neg(y) z = Concat<axis = 1>(y, y, y, y, y, y)"""
    ports = "(float[N, 32, 32] radon_32) => (float[N, 6] z, float[N, 1] y, float[N, 1] dgd_ps)"
    estimates = OnnxEstimator(save(tmp_path / "m.onnx", f"{ports} {{ {body} }}")).predict(BATCH)
    np.testing.assert_allclose([estimates.osnr_db, -estimates.extras["dgd_ps"]], WEIGHTS.sum(), rtol=1e-5)
    assert list(estimates.format) == ["QPSK"] * 3


@pytest.mark.parametrize("location", ["../weights", "below/weights", "link", "absolute", "absent"])
def test_external_data_must_lie_beside_the_file(tmp_path, location):
    folder = tmp_path / "model"
    (folder / "below").mkdir(parents=True)
    path = dense(folder / "m.onnx", save_as_external_data=True, location="weights")
    for copy in tmp_path / "weights", folder / "below" / "weights":
        copy.write_bytes((folder / "weights").read_bytes())
    (folder / "link").symlink_to(tmp_path / "weights")
    assert WEIGHTS.astype("f4").tobytes() in onnx_file.self_contained(path)

    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location.replace("absolute", str(tmp_path / "weights"))
    path.write_bytes(model.SerializeToString())
    with pytest.raises(OsnrbenchError, match="beside"):
        onnx_file.read(path)


def test_the_command_scores_a_file_and_says_what_is_wrong_with_one(tmp_path, tiny):
    path = dense(tmp_path / "m.onnx")
    assert cli("evaluate", tiny, "--model", path, "--input", "radon_32", "--json")["flops"] == 2048
    with pytest.raises(OsnrbenchError, match="unknown input 'x'"):
        osnrbench.evaluate(tiny, path)
    path.write_text("id,osnr_db\n")
    with pytest.raises(OsnrbenchError, match="not an ONNX model"):
        osnrbench.evaluate(tiny, path)


@pytest.mark.parametrize(
    "turn, limits, message",
    [
        ("b = Neg(a)", Limits(spare_seconds=0.1), "time limit of 0.25 s an example"),
        ("b = Concat<axis = 0>(a, a)", Limits(memory_gb=0.4), "memory limit of 0.4 GB"),
    ],
)
def test_a_model_is_stopped_at_its_limits(tmp_path, turn, limits, message):
    before = set(psutil.Process().children())
    model = open_onnx(looping(tmp_path / "m.onnx", turn), limits=limits)
    with pytest.raises(OsnrbenchError, match=message):
        model.predict(BATCH)
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_endless_model_ends_with_its_command(tmp_path, tiny, stop):
    path = looping(tmp_path / "m.onnx", "b = Neg(a)")
    command = subprocess.Popen([*COMMAND, "evaluate", tiny, "--model", path], stderr=subprocess.DEVNULL)

    def in_their_loops():
        with contextlib.suppress(psutil.NoSuchProcess):  # some libraries run a short command as they load
            return [child for child in psutil.Process(command.pid).children() if child.cpu_times().user > 1]

    try:
        wait_until(in_their_loops)
        (child,) = in_their_loops()
        command.send_signal(stop)
        assert command.wait(20) == (-stop if stop == signal.SIGKILL else 130)
    finally:
        command.kill()
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, seconds=20)


def is_network_of_the_papers_data(name):
    recipe = recipes.baseline(name)
    is_network = recipe.training != recipes.Training() and not recipe.is_int8
    return recipes.released(name) and is_network and recipe.data in ("constellations", "sequences-guard")


@pytest.mark.parametrize("name", list(filter(is_network_of_the_papers_data, recipes.names())))
def test_a_baseline_scores_the_same_as_onnx(tmp_path, tiny, tiny_sequences, name):
    reads_windows = recipes.baseline(name).data == "sequences-guard"
    data = tiny_sequences if reads_windows else tiny
    windows = 5 if reads_windows else 1
    ours = osnrbench.evaluate(data, name, windows=windows)
    exported = osnrbench.evaluate(data, OnnxEstimator(osnrbench.export(name, tmp_path / "m.onnx")), windows=windows)
    assert exported["mae_db"] == pytest.approx(ours["mae_db"], abs=1e-3)
    assert exported["format_accuracy"] == ours["format_accuracy"]
    assert exported["flops"] == pytest.approx(ours["flops"], rel=0.03)
    assert exported["note"] == ours["note"]
