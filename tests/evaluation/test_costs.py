"""FLOPs against counts made by hand, and those of PyTorch modules against those of their ONNX graphs."""

import io

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from torch import nn
from torch.nn import functional

from osnrbench.evaluation.costs import onnx_flops, torch_flops

pytestmark = pytest.mark.filterwarnings("ignore")  # PyTorch deprecates its quantisation and tracing exporter


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def statically_quantised(layer, example):
    quantisation = torch.ao.quantization
    module = nn.Sequential(quantisation.QuantStub(), layer, quantisation.DeQuantStub()).eval()
    module.qconfig = quantisation.default_qconfig
    observed = quantisation.prepare(module)
    observed(example)
    return quantisation.convert(observed)


SIGNAL = torch.rand(1, 4, 64)
HAND_COUNTS = {
    "grouped convolution": (nn.Conv1d(4, 6, 3, 2, 1, groups=2), 2 * (6 * 32) * (2 * 3)),
    "transposed convolution": (nn.ConvTranspose1d(4, 6, 3), 2 * (4 * 64) * (6 * 3)),
    "LSTM": (nn.LSTM(64, 8, batch_first=True), 4 * (2 * 4 * 8 * (64 + 8) + 9 * 8)),
    "einsum": (Calls(lambda x: torch.einsum("bit,bjt->bij", x, x)), 2 * 16 * 64),
    "pooling": (nn.MaxPool1d(4), 64 * 4),
    "linear upsampling": (nn.Upsample(scale_factor=2, mode="linear"), 512 * 2 * 2),
    "sort": (Calls(lambda x: x.sort(2)[0]), 256 * 6),
    "top 4": (Calls(lambda x: x.topk(4)[0]), 256 * 2),
    "softmax": (nn.Softmax(2), 256 * 5),
    "log-sum-exp": (Calls(lambda x: x.logsumexp(2)), 256 * 4),
}


@pytest.mark.parametrize("name", HAND_COUNTS)
def test_a_module_and_its_graph_both_match_the_hand_count(name):
    module, expected = HAND_COUNTS[name]
    assert torch_flops.count(module.eval(), SIGNAL).flops == expected
    file = io.BytesIO()
    torch.onnx.export(module, (SIGNAL,), file, input_names=["x"], dynamo=False)
    graph = onnx.load_model_from_string(file.getvalue())
    assert onnx_flops.count(graph, {"x": SIGNAL.numpy()}).flops == expected


def test_attention_and_ffts_match_hand_counts():
    x = torch.ones(1, 10, 16)
    projections = 4 * 2 * 10 * 16 * 16
    products = 2 * 2 * 10 * 10 * 16
    softmax = 6 * 2 * 10 * 10
    layer = nn.MultiheadAttention(16, 2, batch_first=True).eval()
    assert torch_flops.count(layer, x, x, x).flops == pytest.approx(projections + products + softmax, rel=0.03)

    fused = Calls(lambda x: torch.fft.fft(functional.scaled_dot_product_attention(x, x, x)))
    operations = torch_flops.count(fused, torch.ones(1, 2, 10, 8)).operations
    assert operations["attention"] == 2 * 10 * 10 * (4 * 8 + 6)
    assert operations["fft"] == 20 * 2.5 * 8 * 3


@pytest.mark.parametrize(
    "layer, kind", [(nn.Conv1d(4, 32, 9), "convolution"), (nn.Linear(64, 32), "dense"), (nn.LSTM(64, 32), "recurrent")]
)
def test_quantised_layers_keep_their_work_and_parameters_in_a_third_of_the_bytes(layer, kind):
    if kind == "recurrent":
        quantised = torch.ao.quantization.quantize_dynamic(nn.Sequential(layer))
    else:
        quantised = statically_quantised(layer, SIGNAL)
    before = torch_flops.count(layer, SIGNAL)
    after = torch_flops.count(quantised, SIGNAL)
    assert after.flops and after.operations[kind] == before.operations[kind]
    assert after.parameters == before.parameters
    assert after.bytes < before.bytes / 3


def test_work_that_cannot_be_seen_is_never_counted_as_zero():
    through_numpy = Calls(lambda x: torch.tensor(np.square(x.numpy())))
    assert torch_flops.count(through_numpy, SIGNAL).uncounted == ("numpy",)

    @torch.library.custom_op("mine::relu", mutates_args=())
    def namesake(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    cost = torch_flops.count(Calls(namesake), SIGNAL)
    assert (cost.flops, cost.uncounted) == (None, ("mine::relu",))


GRAPHS = {  # the body of a graph from x, of shape (4, 8), to y; and its FLOPs
    "a loop of three turns": (
        """n = Constant<value = int64 {3}>()
        y = Loop(n, "", x) <body = turn (int64 i, bool go, float[4, 8] a) => (bool more, float[4, 8] b) {
            more = Identity(go)
            b = Add(a, x)
        }>""",
        3 * 32,
    ),
    "the branch taken": (
        """no = Constant<value = bool {0}>()
        y = If(no) <then_branch = a () => (float[4, 8] p) { p = Softmax(x) },
                    else_branch = b () => (float[4, 8] q) { q = Relu(x) }>""",
        32,
    ),
    "a scan of four rows": (
        "y = Scan(x) <num_scan_inputs = 1, body = step (float[8] row) => (float[8] out) { out = Exp(row) }>",
        4 * 8,
    ),
    "a real FFT": (
        """last = Constant<value = int64[1] {2}>()
        signal = Unsqueeze(x, last)
        y = DFT<axis = 1, onesided = 1>(signal)""",
        4 * 2.5 * 8 * 3,
    ),
    "QDQ, whose weights are converted once": (
        """scale = Constant<value = float {0.1}>()
        stored = Constant<value = int8[8] {1, 2, 3, 4, 5, 6, 7, 8}>()
        weight = DequantizeLinear(stored, scale)
        rounded = QuantizeLinear(x, scale)
        restored = DequantizeLinear(rounded, scale)
        y = MatMul(restored, weight)""",
        32 + 32 + 2 * 4 * 8,
    ),
    "an operation without a formula": ("y = RandomUniformLike(x)", None),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_graphs_match_hand_counts(name):
    body, expected = GRAPHS[name]
    header = '<ir_version: 9, opset_import: ["" : 17]>'
    model = onnx.parser.parse_model(f"{header} graph (float[4, 8] x) => (float[] y) {{ {body} }}")
    assert onnx_flops.count(model, {"x": np.ones((4, 8), np.float32)}).flops == expected


def test_a_forest_costs_its_depth_and_an_add_in_each_tree():
    from skl2onnx import to_onnx
    from sklearn.ensemble import RandomForestRegressor

    x = np.arange(8, dtype=np.float32)[:, None]
    forest = RandomForestRegressor(5, bootstrap=False).fit(x, x[:, 0])  # each tree has three full levels
    assert onnx_flops.count(to_onnx(forest, x[:1]), {"X": x[:1]}).flops == 5 * (3 + 1)
