"""Counts an ONNX graph's FLOPs from its nodes and the shapes of one real run."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.costs import formulas

_MOVES = frozenset(
    """ArrayFeatureExtractor Cast CastLike Concat Constant ConstantOfShape DepthToSpace Dropout Expand
    Flatten Gather GatherElements GatherND Identity Pad Range Reshape Shape Size Slice SpaceToDepth
    Split Squeeze Tile Transpose Unsqueeze""".split()
)
_PER_OUTPUT = frozenset(
    """Abs Acos Add And Asin Asinh Atan Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater
    GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish
    Mod Mul Neg Not Or PRelu Pow Reciprocal Relu Round Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt
    Sub Sum Swish Tan Tanh Where Xor""".split()
)
_PER_INPUT = {
    **dict.fromkeys(["ArgMax", "ArgMin", "CumSum", "GlobalAveragePool", "GlobalMaxPool"], 1),
    **dict.fromkeys(["ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"], 1),
    **dict.fromkeys(["ReduceL1", "ReduceL2", "ReduceSumSquare", "Scaler"], 2),
    **dict.fromkeys(
        ["LayerNormalization", "InstanceNormalization", "GroupNormalization"], formulas.LAYER_NORMALISATION
    ),
    **dict.fromkeys(["Softmax", "LogSoftmax"], formulas.SOFTMAX),
    "BatchNormalization": formulas.NORMALISATION,
}
_GATES = {"LSTM": 4, "GRU": 3, "RNN": 1}


def _formula(node: Any, shapes: Mapping[str, tuple[int, ...]]) -> tuple[str, float]:
    op, attributes = node.op_type, {attribute.name: attribute for attribute in node.attribute}
    if op in _MOVES:
        return "other", 0
    inputs = [shapes[name] for name in node.input if name]
    outputs = math.prod(next(shapes[name] for name in node.output if name))
    if op in ("Conv", "ConvTranspose"):
        return "convolution", formulas.convolution(outputs if op == "Conv" else math.prod(inputs[0]), inputs[1])
    if op in ("MatMul", "Gemm", "LinearRegressor"):
        transposed = "transA" in attributes and attributes["transA"].i
        return "dense", formulas.matrix_product(outputs, inputs[0][0 if transposed else -1])
    if op in _GATES:
        directions, _, width = inputs[1]
        steps = directions * math.prod(inputs[0]) // width
        return "recurrent", formulas.recurrent(_GATES[op], steps, width, inputs[2][2])
    if op == "Attention" and len(inputs[0]) == 4:
        return "attention", formulas.attention(math.prod(inputs[0][:3]), inputs[1][2], inputs[1][3], inputs[2][3])
    if op in ("MaxPool", "AveragePool"):
        return "other", outputs * math.prod(attributes["kernel_shape"].ints)
    if op in _PER_INPUT:
        return "other", _PER_INPUT[op] * math.prod(inputs[0])
    if op in _PER_OUTPUT:
        return "other", outputs * (max(1, len(inputs) - 1) if op in ("Sum", "Mean", "Max", "Min") else 1)
    raise OsnrbenchError(f"the FLOPs of the ONNX operation {op} have no formula")


def count(nodes: Any, values: Mapping[str, Any], weights: Any) -> dict[str, float]:
    """FLOPs by kind of operation, given every value that a run computed and the graph's initialisers."""
    shapes = {name: np.shape(value) for name, value in values.items() if isinstance(value, np.ndarray)}
    shapes = defaultdict(tuple, shapes | {tensor.name: tuple(tensor.dims) for tensor in weights})
    operations: dict[str, float] = defaultdict(float)
    for node in nodes:
        if node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise OsnrbenchError(f"the FLOPs of the ONNX operation {node.domain}.{node.op_type} have no formula")
        group, flops = _formula(node, shapes)
        operations[group] += flops
    return dict(operations)
