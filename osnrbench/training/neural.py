"""A network with its preprocessing, built from a card, and its face to the evaluator."""

import importlib
from typing import Any

import numpy as np
import torch
from torch import nn

from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.evaluation.costs import torch_flops
from osnrbench.evaluation.estimator import Batch, Cost, Estimates
from osnrbench.training.saved import Card, Weights

ARCHITECTURES = {"sa_resnet": "SAResNet", "lstm": "LSTM", "zoo": "Zoo", "mlp": "MLP", "fusion": "Fusion"}


def architecture(name: str) -> Any:
    if name not in ARCHITECTURES:
        raise unknown("architecture", name, ARCHITECTURES)
    return getattr(importlib.import_module(f"osnrbench.baselines.networks.{name}"), ARCHITECTURES[name])


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def factored(layer: nn.Module, rank: int) -> nn.Sequential:
    """A layer of the same shape that passes through `rank` channels."""
    if isinstance(layer, nn.Linear):
        return nn.Sequential(nn.Linear(layer.in_features, rank, bias=False), nn.Linear(rank, layer.out_features))
    if not isinstance(layer, nn.Conv2d):
        raise ValueError(f"{type(layer).__name__} cannot be factored")
    geometry: Any = layer.kernel_size, layer.stride, layer.padding
    return nn.Sequential(
        nn.Conv2d(layer.in_channels, rank, geometry[0], geometry[1], geometry[2], bias=False),
        nn.Conv2d(rank, layer.out_channels, 1),
    )


class Standardise(nn.Module):
    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, card: Card, name: str) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(card.scaling[name].mean), persistent=False)
        self.register_buffer("scale", torch.tensor(card.scaling[name].scale), persistent=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x - self.mean) / self.scale


class Network(nn.Module):
    """Raw inputs in; OSNR in dB and logits out, over `card.levels_db` if there are any and else `card.formats`."""

    levels: torch.Tensor

    def __init__(self, card: Card) -> None:
        super().__init__()
        self.card, self.inputs = card, (card.recipe.input, *card.recipe.side)
        body = architecture(card.recipe.architecture)
        options: dict[str, Any] = dict(card.recipe.options)
        if card.recipe.side:
            options["side"] = card.recipe.side
        self.body = body(card.shape, len(card.levels_db or card.formats), **options)
        for name, rank in card.ranks.items():
            self.body.set_submodule(name, factored(self.body.get_submodule(name), rank))
        self.standardise = nn.ModuleList(Standardise(card, name) for name in self.inputs)
        self.target = Standardise(card, "osnr_db")
        self.register_buffer("levels", torch.tensor(card.levels_db), persistent=False)

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        osnr, logits = self.body(*(scale(x) for scale, x in zip(self.standardise, inputs, strict=True)))
        if osnr is None:
            return self.levels[logits.argmax(1)], logits
        return osnr * self.target.scale + self.target.mean, logits

    def weights(self) -> Weights:
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def example(self) -> list[torch.Tensor]:
        """A batch of one, of the right shapes."""
        where = next(self.parameters()).device
        return [torch.ones(1, *shape, device=where) for shape in (self.card.shape, *[()] * (len(self.inputs) - 1))]


def parameter_count(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def restore(card: Card, weights: Weights) -> Network:
    try:
        with torch.device("meta"):  # shapes first, so that a wrong card cannot ask for any amount of memory
            shapes = {name: tuple(tensor.shape) for name, tensor in Network(card).state_dict().items()}
        if shapes != {name: array.shape for name, array in weights.items()}:
            raise ValueError("the weights have other names or shapes")
    except (TypeError, ValueError, KeyError, AttributeError, RuntimeError) as failure:
        raise OsnrbenchError(f"the card of {card.name} does not describe its weights: {failure}") from None
    network = Network(card)
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network.eval()


class NeuralEstimator:
    """It runs on the CPU: the networks are small, and their scores then do not depend on a GPU's precision."""

    def __init__(self, network: Network) -> None:
        self.network, self.card = network.eval(), network.card
        self.name, self.inputs, self.symbols = network.card.name, network.inputs, network.card.recipe.symbols

    def _tensors(self, batch: Batch) -> list[torch.Tensor]:
        return [torch.tensor(batch[name]) for name in self.inputs]

    def predict(self, batch: Batch) -> Estimates:
        with torch.inference_mode():
            osnr_db, logits = (output.numpy() for output in self.network(*self._tensors(batch)))
        if self.card.levels_db:  # logits differ from log-probabilities by a constant, which no choice depends on
            return Estimates(osnr_db, None, logits, np.array(self.card.levels_db))
        return Estimates(osnr_db, np.array(self.card.formats)[logits.argmax(1)])

    def cost(self, example: Batch) -> Cost:
        return torch_flops.count(self.network, *self._tensors(example))
