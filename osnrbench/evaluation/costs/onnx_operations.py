"""The FLOPs of one ONNX node, from its attributes and the values that it had in a real run."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from osnrbench.evaluation.costs import formulas
from osnrbench.evaluation.costs.formulas import FREE, Counted

DOMAINS = ("", "ai.onnx", "ai.onnx.ml", "com.microsoft")  # the last has ONNX Runtime's fused and quantised nodes
Shape = tuple[int, ...]


def _each(flops: float, names: str) -> dict[str, float]:
    return dict.fromkeys(names.split(), flops)


_MOVES = frozenset(
    """ArrayFeatureExtractor BitCast BlackmanWindow Cast CastLike CastMap CategoryMapper CenterCropPad Compress
    Concat ConcatFromSequence Constant ConstantOfShape DepthToSpace Dropout Expand EyeLike FeatureVectorizer
    Flatten Gather GatherElements GatherND HammingWindow HannWindow Identity LabelEncoder MaxUnpool MelWeightMatrix
    OneHot OneHotEncoder Optional OptionalGetElement OptionalHasElement Pad QLinearConcat Range Reshape
    ReverseSequence Scatter SequenceAt SequenceConstruct SequenceEmpty SequenceErase SequenceInsert SequenceLength
    Shape Size Slice SpaceToDepth Split SplitToSequence Squeeze Tile Transpose Trilu Unsqueeze ZipMap""".split()
)
_PER_OUTPUT = {
    **_each(1, "Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor"),
    **_each(1, "Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu Greater GreaterOrEqual HardSigmoid"),
    **_each(1, "HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Mish Mod Mul Neg Not Or PRelu Pow"),
    **_each(1, "Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Swish Tan"),
    **_each(1, "Tanh ThresholdedRelu Where Xor Binarizer Imputer FastGelu QuickGelu"),
    **_each(1, "QLinearAdd QLinearMul QLinearLeakyRelu QLinearSigmoid QLinearWhere"),
    **_each(2, "BiasGelu"),
    **_each(3, "RotaryEmbedding"),
    **_each(5, "AffineGrid"),
}
_PER_INPUT = {  # FLOPs for each element of the first input
    **_each(1, "ArgMax ArgMin Col2Im CumProd CumSum GlobalAveragePool GlobalMaxPool Hardmax NonZero"),
    **_each(1, "ReduceLogSum ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum"),
    **_each(1, "QLinearGlobalAveragePool QLinearReduceMean"),
    **_each(formulas.NORM, "GlobalLpPool ReduceL1 ReduceL2 ReduceSumSquare"),
    **_each(formulas.NORM + 1, "LpNormalization Normalizer"),
    **_each(formulas.NORMALISATION, "BatchNormalization Scaler"),
    **_each(formulas.RMS_NORMALISATION, "RMSNormalization SimplifiedLayerNormalization"),
    **_each(formulas.LAYER_NORMALISATION, "GroupNormalization InstanceNormalization LayerNormalization"),
    **_each(formulas.LAYER_NORMALISATION + 1, "SkipLayerNormalization"),
    **_each(formulas.VARIANCE + 1, "MeanVarianceNormalization"),
    **_each(formulas.LOG_SUM_EXP, "ReduceLogSumExp"),
    **_each(formulas.SOFTMAX, "LogSoftmax QLinearSoftmax Softmax"),
    **_each(formulas.QUANTISATION, "DequantizeLinear QuantizeLinear"),
    **_each(formulas.QUANTISATION + 2, "DynamicQuantizeLinear"),  # it first finds the least and the greatest
}
_MATRIX_PRODUCTS = frozenset(
    """DynamicQuantizeMatMul FusedGemm FusedMatMul Gemm LinearRegressor MatMul MatMulInteger MatMulIntegerToFloat
    MatMulNBits QGemm QLinearMatMul""".split()
)
_WEIGHT_PLACE = {"Conv": 1, "ConvInteger": 1, "FusedConv": 1, "QLinearConv": 3}  # among a convolution's inputs
_GATES = {"LSTM": 4, "DynamicQuantizeLSTM": 4, "GRU": 3, "RNN": 1}
_TAPS = {b"nearest": 0, b"linear": 2, b"bilinear": 2, b"cubic": 4, b"bicubic": 4}


class Node:
    """A node of a graph that has run, with every value by name."""

    def __init__(self, proto: onnx.NodeProto, values: Mapping[str, Any]) -> None:
        self.proto = proto
        self.type = proto.op_type
        self.values = values

    @cached_property
    def attributes(self) -> dict[str, Any]:
        return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in self.proto.attribute}

    def input(self, place: int) -> Any:
        """An input's value; None for an optional one that was left out."""
        return self.values.get(self.proto.input[place]) if place < len(self.proto.input) else None

    def shape(self, place: int) -> Shape:
        return np.shape(self.input(place))

    def size(self, place: int) -> int:
        return math.prod(self.shape(place))

    @property
    def output_shape(self) -> Shape:
        return np.shape(self.values[next(name for name in self.proto.output if name)])

    @property
    def outputs(self) -> int:
        """How many elements the first output has."""
        return math.prod(self.output_shape)


def flops(node: Node) -> Counted | None:
    """The kind of a node and its FLOPs; None if it has no formula."""
    if node.proto.domain not in DOMAINS:
        return None
    if node.type in _MOVES:
        return FREE
    if node.type in _PER_INPUT:
        return "other", _PER_INPUT[node.type] * node.size(0)
    if node.type in _PER_OUTPUT:
        return "other", _PER_OUTPUT[node.type] * node.outputs
    if node.type in ("Sum", "Mean", "Max", "Min"):
        return "other", node.outputs * max(1, len(node.proto.input) - 1)
    for family in _products, _sequences, _resampling, _indexing, _classical:
        if counted := family(node):
            return counted
    return None


def _products(node: Node) -> Counted | None:
    if node.type in _WEIGHT_PLACE:
        return "convolution", formulas.convolution(node.outputs, node.shape(_WEIGHT_PLACE[node.type]))
    if node.type == "ConvTranspose":
        return "convolution", formulas.convolution(node.size(0), node.shape(1))
    if node.type in _MATRIX_PRODUCTS:
        inner = node.shape(0)[-2 if node.attributes.get("transA") else -1]
        return "dense", formulas.matrix_product(node.outputs, inner)
    if node.type == "Einsum":
        return "dense", _einsum(node)
    if node.type == "CDist":
        return "other", formulas.DISTANCE * node.outputs * node.shape(0)[-1]
    if node.type == "Det":
        return "dense", formulas.elimination(node.outputs, node.shape(0)[-1])
    return None


def _einsum(node: Node) -> int:
    """The operands are contracted in pairs from the left, as ONNX Runtime does."""
    left, _, result = node.attributes["equation"].decode().replace(" ", "").partition("->")
    sizes: dict[str, int] = {}
    operands = []
    for place, term in enumerate(left.split(",")):
        shape = node.shape(place)
        before, _, after = term.partition("...")
        broadcast = [str(axis) for axis in range(len(before) + len(after) - len(shape), 0)]
        indices = [*before, *broadcast, *after]
        for index, size in zip(indices, shape, strict=True):
            sizes[index] = max(size, sizes.get(index, 1))
        operands.append(set(indices))
    if len(operands) == 1:
        return node.size(0) if node.outputs < node.size(0) else 0

    kept = set(result or [index for index in sizes if left.count(index) == 1])
    kept |= {index for index in sizes if index.startswith("-")}
    total = 0
    held = operands[0]
    for place, operand in enumerate(operands[1:], 2):
        involved = held | operand
        held = involved & kept.union(*operands[place:])
        products = math.prod(sizes[index] for index in involved)
        total += products if held == involved else 2 * products
    return total


def _sequences(node: Node) -> Counted | None:
    if node.type in _GATES:
        width = node.shape(0)[-1]
        steps = node.shape(1)[0] * node.size(0) // width  # in one direction or both
        return "recurrent", formulas.recurrent(_GATES[node.type], steps, width, node.attributes["hidden_size"])
    if node.type == "Attention" and node.proto.domain != "com.microsoft":
        query, key, value = map(node.shape, range(3))
        if len(query) == 4:
            return "attention", formulas.attention(math.prod(query[:3]), key[2], key[3], value[3])
        queries = query[0] * query[1] * node.attributes["q_num_heads"]
        heads = node.attributes["kv_num_heads"]
        return "attention", formulas.attention(queries, key[1], key[2] // heads, value[2] // heads)
    if node.type == "DFT":  # its last axis holds a real value, or a real and an imaginary one
        axis = node.attributes.get("axis", -2) if node.input(2) is None else int(node.input(2).item())
        n = max(node.shape(0)[axis], node.output_shape[axis])
        transforms = math.prod(node.shape(0)[:-1]) // node.shape(0)[axis]
        return "fft", formulas.fft(transforms, n, real=1 in (node.shape(0)[-1], node.output_shape[-1]))
    if node.type == "STFT":
        n = int(node.input(3).item()) if node.input(2) is None else node.size(2)
        frames = math.prod(node.output_shape[:2])
        is_real = len(node.shape(0)) == 2 or node.shape(0)[-1] == 1
        return "fft", formulas.fft(frames, n, is_real) + (0 if node.input(2) is None else frames * n)
    return None


def _resampling(node: Node) -> Counted | None:
    if node.type in ("MaxPool", "AveragePool", "QLinearAveragePool", "LpPool"):
        per_element = formulas.NORM if node.type == "LpPool" else 1
        return "other", per_element * node.outputs * math.prod(node.attributes["kernel_shape"])
    if node.type == "LRN":
        return "other", node.outputs * (node.attributes["size"] + formulas.RMS_NORMALISATION)
    if node.type in ("Resize", "Upsample"):
        resized = sum(before != after for before, after in zip(node.shape(0), node.output_shape, strict=True))
        taps = _TAPS[node.attributes.get("mode", b"nearest")]
        return ("other", formulas.interpolation(node.outputs, resized, taps)) if resized else FREE
    if node.type == "GridSample":
        taps = _TAPS[node.attributes.get("mode", b"linear")]
        return "other", formulas.interpolation(node.outputs, node.shape(1)[-1], taps)
    return None


def _indexing(node: Node) -> Counted | None:
    if node.type == "TopK":
        return "other", formulas.search(node.size(0), node.output_shape[node.attributes.get("axis", -1)])
    if node.type == "Unique":
        return "other", formulas.search(node.size(0), node.size(0))
    if node.type in ("ScatterElements", "ScatterND"):
        return FREE if node.attributes.get("reduction", b"none") == b"none" else ("other", node.size(2))
    return None


def _classical(node: Node) -> Counted | None:
    """The models of scikit-learn and its like. Each takes (example, feature)."""
    if not node.type.startswith(("LinearClassifier", "SVM", "TreeEnsemble")):
        return None
    features = node.shape(0)[-1]
    examples = node.size(0) // features
    if node.type.startswith("TreeEnsemble"):
        return "trees", examples * _tree_steps(node.attributes)
    multiply_adds = len(node.attributes["coefficients"])
    support = len(node.attributes.get("support_vectors", ()))  # vectors × features
    per_coordinate = formulas.DISTANCE if node.attributes.get("kernel_type") == b"RBF" else 2
    return "dense", examples * (2 * multiply_adds + per_coordinate * support + support // features)


def _tree_steps(attributes: Mapping[str, Any]) -> float:
    """A comparison for each level down to a leaf of mean depth, and an add, in every tree."""
    children: dict[Any, tuple[Any, Any]] = {}
    if "tree_roots" in attributes:  # the newer layout numbers branches and leaves apart
        true = zip(attributes["nodes_trueleafs"], attributes["nodes_truenodeids"], strict=True)
        false = zip(attributes["nodes_falseleafs"], attributes["nodes_falsenodeids"], strict=True)
        children = {(0, number): pair for number, pair in enumerate(zip(true, false, strict=True))}
        roots = [(0, number) for number in attributes["tree_roots"]]
    else:
        columns = [attributes[f"nodes_{name}"] for name in ("treeids", "nodeids", "truenodeids", "falsenodeids")]
        first_of_tree: dict[int, tuple[int, int]] = {}
        for mode, tree, number, if_true, if_false in zip(attributes["nodes_modes"], *columns, strict=True):
            first_of_tree.setdefault(tree, (tree, number))
            if mode != b"LEAF":
                children[tree, number] = (tree, if_true), (tree, if_false)
        roots = list(first_of_tree.values())

    steps = 0.0
    for root in roots:
        leaf_depths: list[int] = []
        level = [root]
        depth = 0
        while level:
            leaf_depths += [depth] * sum(place not in children for place in level)
            level = [child for place in level for child in children.pop(place, ())]
            depth += 1
        steps += sum(leaf_depths) / len(leaf_depths) + 1
    return steps
