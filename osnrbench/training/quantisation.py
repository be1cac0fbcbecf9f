"""Static quantisation to 8-bit integers, by ONNX Runtime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from osnrbench.errors import OsnrbenchError
from osnrbench.training import export
from osnrbench.training.data import LabelledInputs
from osnrbench.training.neural import Network
from osnrbench.training.own import reason

CALIBRATION_EXAMPLES = 1024  # from which each activation's range is taken
CALIBRATION_BATCH = 64
WEIGHTED_OPERATIONS = ["Conv", "ConvTranspose", "Gemm", "MatMul"]


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, model: onnx.ModelProto, rows: LabelledInputs) -> None:
        self._feeds = export.feeds(model, rows, CALIBRATION_BATCH)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _strip(model: onnx.ModelProto) -> None:
    """Drop the nodes' names and the inferred shapes. Nothing needs them, and they are a tenth of a small file."""
    del model.graph.value_info[:]
    for node in model.graph.node:
        node.ClearField("name")


def quantise(network: Network, training: LabelledInputs) -> onnx.ModelProto:
    """The network's graph, with the weights and inputs of its convolutions and dense layers in 8 bits.

    Each output channel's weights have a scale of their own. Each activation's is fixed, from training rows, so an
    answer does not depend on its batch. Both are unsigned: on a CPU without VNNI, ONNX Runtime adds products of
    unsigned and signed bytes in 16 bits, which saturate.
    """
    order = np.random.default_rng(network.card.recipe.training.seed).permutation(len(training))
    rows = training.take(order[:CALIBRATION_EXAMPLES])
    model = export.to_onnx(network, rows)
    with tempfile.TemporaryDirectory() as folder, export.quietly():
        path = Path(folder, "model.onnx")
        try:
            quantization.quantize_static(
                model,
                path,
                _Reader(model, rows),
                quant_format=quantization.QuantFormat.QDQ,
                op_types_to_quantize=WEIGHTED_OPERATIONS,
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
                weight_type=quantization.QuantType.QUInt8,
                extra_options={"OpTypesToExcludeOutputQuantization": WEIGHTED_OPERATIONS},
            )
        except Exception as failure:  # ONNX Runtime's errors share no narrower base
            raise OsnrbenchError(f"{network.card.name} cannot be quantised: {reason(failure)}") from None
        quantised = onnx.load(path)
    if not any(node.op_type == "DequantizeLinear" for node in quantised.graph.node):
        raise OsnrbenchError(f"{network.card.name} has no convolution or dense layer to quantise")
    _strip(quantised)
    export.describe(quantised, network.card)
    return quantised
