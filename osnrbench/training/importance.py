"""Paper 2's first-order Taylor criterion: by how much the loss would change without a channel.

    Θ(c) = the sum over examples of | Σ a·∂L/∂a |,

where the inner sum runs over every activation a of channel c, wherever a layer reads it (Molchanov et al., "Pruning
Convolutional Neural Networks for Resource Efficient Inference", 2017). The paper's mean over a feature map differs
by a factor that is the same for every channel of a layer.

For one example, Σ a·∂L/∂a over a layer's inputs equals Σ w·∂L/∂w over the weights that read them, since both are
the derivative of L with respect to a gain on that channel. The second form is used here, one example at a time,
because it also reaches the activations inside recurrent and attention layers. Torch-Pruning's own criterion
differs: it takes w·∂L/∂w of a whole batch, in which the examples cancel.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn
from torch.nn.modules.conv import _ConvNd

from osnrbench.training import gradients
from osnrbench.training.batches import Batches
from osnrbench.training.channels import Group
from osnrbench.training.loop import without_noise
from osnrbench.training.narrowing import directions_of
from osnrbench.training.neural import Network
from osnrbench.training.own import copied


def _products(weight: torch.Tensor) -> torch.Tensor:
    """w·∂L/∂w, which for a complex weight is the real part of w̄·∂L/∂w."""
    if weight.grad is None:
        return torch.zeros_like(weight.detach().real)
    return (weight.detach().conj() * weight.grad).real


def _of_recurrent(layer: Any, side: str) -> torch.Tensor:
    def columns(name: str) -> torch.Tensor:
        return _products(getattr(layer, name)).sum(0)

    directions = directions_of(layer)
    if side == "in":
        return torch.stack([columns(f"weight_ih_l0{direction}") for direction in directions]).sum(0)
    depths = range(layer.num_layers)
    next_step = [torch.cat([columns(f"weight_hh_l{depth}{way}") for way in directions]) for depth in depths]
    next_layer = [columns(f"weight_ih_l{depth}{way}") for depth in depths[1:] for way in directions]
    return torch.stack([*next_step, *next_layer]).sum(0)


def _sensitivity(body: nn.Module, place: str) -> torch.Tensor | None:
    """Σ a·∂L/∂a for each channel that is read at a place; None if channels only pass through it."""
    name, _, side = place.rpartition(":")
    if side not in ("in", "out"):
        return None
    layer: Any = body.get_submodule(name)
    if isinstance(layer, nn.RNNBase):
        return _of_recurrent(layer, side)
    if isinstance(layer, nn.MultiheadAttention) and layer.in_proj_weight is not None:
        return _products(layer.in_proj_weight).sum(0)
    if side != "in" or not isinstance(layer, nn.Linear | _ConvNd):
        return None
    products = _products(layer.weight)
    if isinstance(layer, nn.Linear):
        return products.sum(0)
    if layer.transposed:
        return products.flatten(1).sum(1)
    by_pair = products.sum(tuple(range(2, products.ndim)))  # (output, input of its group)
    return by_pair.unflatten(0, (layer.groups, -1)).sum(1).flatten()


def importance(network: Network, groups: Sequence[Group], batches: Batches, rows: torch.Tensor) -> list[torch.Tensor]:
    """Θ of each group's channels, over the given rows."""
    scored: Any = copied(network).requires_grad_()
    without_noise(scored)
    totals = [torch.zeros(group.width) for group in groups]
    for row in rows.split(1):
        scored.zero_grad()
        gradients.backward(batches.run(scored, row).loss)
        for group, total in zip(groups, totals, strict=True):
            change = torch.zeros(group.width)
            for place, tie in group.ties.items():
                if (values := _sensitivity(scored.body, place)) is not None:
                    change.index_add_(0, tie.channels, values.float().cpu()[tie.indices])
            total += change.abs()
    return totals
