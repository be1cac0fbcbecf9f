"""Outside models, ONNX and FLOPs."""

import numpy as np
import onnx
import pytest
import torch
from helpers import cli
from onnx import TensorProto, helper
from torch import nn

import osnrbench
from osnrbench import OsnrbenchError
from osnrbench.evaluation.costs import torch_flops
from osnrbench.training import recipes

LSTM_FLOPS = 64 * (2 * 4 * 48 * (8 + 48) + 9 * 48)


def test_flops_of_convolution_lstm_attention_and_fft_match_hand_counts():
    convolution = torch_flops.count(nn.Conv2d(4, 6, 3, 2, 1, groups=2), torch.ones(1, 4, 8, 8))
    assert (convolution.flops, convolution.parameters) == (2 * 6 * 16 * 2 * 9, 6 * 2 * 9 + 6)
    assert torch_flops.count(nn.LSTM(8, 48, batch_first=True), torch.ones(1, 64, 8)).flops == pytest.approx(
        LSTM_FLOPS, rel=0.01
    )
    x = torch.ones(1, 10, 16)
    attention = torch_flops.count(nn.MultiheadAttention(16, 2, batch_first=True).eval(), x, x, x).flops
    assert attention == pytest.approx(4 * 2 * 10 * 16 * 16 + 2 * 2 * 10 * 10 * 16 + 6 * 2 * 10 * 10, rel=0.03)

    class Fused(nn.Module):
        def forward(self, x):
            return torch.fft.fft(nn.functional.scaled_dot_product_attention(x, x, x))

    operations = torch_flops.count(Fused(), torch.ones(1, 2, 10, 8)).operations
    assert (operations["attention"], operations["fft"]) == (2 * 10 * 10 * (4 * 8 + 6), 20 * 2.5 * 8 * 3)


def test_an_operation_without_a_formula_is_an_error():
    class Inverse(nn.Module):
        def forward(self, x):
            return torch.linalg.inv(x)

    with pytest.raises(OsnrbenchError, match="no formula"):
        torch_flops.count(Inverse(), torch.eye(3))


def test_a_function_sees_only_shuffled_signals(tiny):
    seen = []

    def model(symbols, hybrid_error_deg):
        seen.append(symbols[:, 0, 0])
        assert symbols.shape[1:] == (3000, 2) and (hybrid_error_deg == 5).all()
        return np.full(len(symbols), 12.0), ["qpsk"] * len(symbols)

    scores = osnrbench.evaluate(tiny, model, inputs=["symbols", "hybrid_error_deg"])
    stored = osnrbench.load(tiny, "offgrid")
    assert scores["mae_db"] == pytest.approx(abs(stored.osnr_db - 12).mean()) and scores["format_accuracy"] == 0.5
    assert sorted(seen[0]) == sorted(stored.symbols[:, 0, 0].values) and list(seen[0]) != list(
        stored.symbols[:, 0, 0].values
    )


@pytest.mark.parametrize(
    "model, inputs, message",
    [
        (lambda x: x, "osnr_db", "may not read osnr_db"),
        (lambda x: x, "snr_db", "may not read snr_db"),
        (lambda x: x, "distance_km", "may not read distance_km"),
        (lambda x: x, "samples", "needs a dataset of samples"),
        (lambda x: x, None, "say what the model reads"),
        (lambda x: x[:, 16, 0] - x[:, 16, 0].mean(), "radon_32", "alone and in a batch"),
        (lambda x: x[:, 0, 0] * np.nan, "radon_32", "24 non-finite"),
        (lambda x: x[:, 0], "radon_32", r"shape \(24, 32\)"),
        ("lstm", None, "needs a dataset of samples"),
        ("sa-resnt", None, "did you mean 'sa-resnet'"),
    ],
)
def test_cheating_and_misfit_models_are_refused(tiny, model, inputs, message):
    with pytest.raises(OsnrbenchError, match=message):
        osnrbench.evaluate(tiny, model, inputs=inputs)


def test_a_module_is_scored_in_evaluation_mode_and_left_as_it_was(tiny):
    module = nn.Sequential(nn.Dropout(0.5), nn.Linear(20, 1))
    scores = osnrbench.evaluate(tiny, module, inputs="histogram_20")
    assert (scores["flops"], scores["parameters"], scores["feature_flops"]) == (
        40,
        21,
        6 * 3000 + 20,
    ) and module.training


NEURAL = [
    name for name in recipes.names() if recipes.released(name) and recipes.baseline(name).training != recipes.Training()
]


@pytest.mark.parametrize("name", NEURAL)
def test_every_neural_baseline_exports_to_onnx_with_the_same_scores(tmp_path, tiny, tiny_sequences, name):
    data, options = (tiny_sequences, {"windows": 5}) if name.startswith("lstm") else (tiny, {})
    if "baud_gbd" in recipes.baseline(name).side:
        data, options = "constellations-field", {"set": {"splits.test.captures": 2}}
    ours, exported = (
        osnrbench.evaluate(data, model, **options) for model in (name, osnrbench.export(name, tmp_path / "m.onnx"))
    )
    assert exported["mae_db"] == pytest.approx(ours["mae_db"], abs=1e-3)
    assert exported["format_accuracy"] == ours["format_accuracy"]
    assert exported["flops"] == pytest.approx(ours["flops"], rel=0.03)


def graph(path, operation="MatMul", batch=None, **saving):
    weights = onnx.numpy_helper.from_array(np.ones((1024, 1), np.float32) / 100, "w")
    nodes = [
        helper.make_node(operation, ["x", "w"], ["y"], **({"equation": "bi,io->bo"} if operation == "Einsum" else {}))
    ]
    ports = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, size])]
        for name, size in (("x", 1024), ("y", 1))
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "g", *ports, [weights]), opset_imports=[helper.make_opsetid("", 17)], ir_version=9
    )
    onnx.save(model, path, **saving)
    return path


def test_onnx_files_from_elsewhere(tmp_path, tiny):
    scores = cli("evaluate", tiny, "--model", graph(tmp_path / "a.onnx", batch=1), "--input", "radon_32", "--json")
    assert (scores["flops"], scores["parameters"]) == (2048, 1024)
    uncounted = osnrbench.evaluate(tiny, graph(tmp_path / "b.onnx", "Einsum"), inputs="radon_32")
    assert uncounted["flops"] is None and uncounted["mae_db"] == pytest.approx(scores["mae_db"], abs=1e-4)
    with pytest.raises(OsnrbenchError, match="external data"):
        osnrbench.evaluate(tiny, graph(tmp_path / "c.onnx", save_as_external_data=True), inputs="radon_32")
    with pytest.raises(OsnrbenchError, match="unknown input 'x'"):
        osnrbench.evaluate(tiny, tmp_path / "a.onnx")
