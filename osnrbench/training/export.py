"""A network as an ONNX graph whose inputs and outputs have the benchmark's names."""

import io
import warnings

import torch
from torch import nn

from osnrbench.evaluation.onnx_model import onnx
from osnrbench.training.neural import Network


class _WithLevels(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return *self.network(*inputs), self.network.levels.clone()


def to_onnx(network: Network) -> bytes:
    classifier, buffer = bool(network.card.levels_db), io.BytesIO()
    outputs = ["osnr_db", "osnr_logits", "levels_db"] if classifier else ["osnr_db", "format_logits"]
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            (_WithLevels(network) if classifier else network).eval(),
            tuple(network.example()),
            buffer,  # type: ignore[arg-type]
            input_names=list(network.inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "example"} for name in (*network.inputs, *outputs[:2])},
            opset_version=17,
            dynamo=False,  # the tracing exporter keeps an LSTM as one node with a free batch size
        )
    model = onnx.load_model_from_string(buffer.getvalue())
    if network.card.recipe.symbols:
        model.metadata_props.add(key="symbols", value=str(network.card.recipe.symbols))
    return model.SerializeToString()
