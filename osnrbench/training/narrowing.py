"""Taking channels out of layers, by Torch-Pruning's functions and one of ours for recurrent layers.

A place is "layer:in" or "layer:out" for a layer's channels, or "parameter:N" for axis N of a bare parameter.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torch_pruning
from torch import nn


def directions_of(layer: nn.RNNBase) -> list[str]:
    """The suffixes of a recurrent layer's weights, in the order in which their outputs are joined."""
    return ["", "_reverse"] if layer.bidirectional else [""]


def _keep(layer: nn.Module, name: str, axis: int, kept: Sequence[int] | torch.Tensor) -> None:
    old = layer.get_parameter(name)
    index = torch.as_tensor(kept, device=old.device)
    setattr(layer, name, nn.Parameter(old.detach().index_select(axis, index)))


def _others(width: int, gone: Sequence[int]) -> list[int]:
    return sorted(set(range(width)) - set(gone))


class RecurrentPruner(torch_pruning.BasePruningFunc):
    """For LSTM, GRU and RNN layers. The library has none for the last two, and its own cuts the wrong axes.

    Stacked layers and both directions share one `hidden_size`, so all of them lose the same units.
    """

    def get_in_channels(self, layer: Any) -> int:
        return layer.input_size

    def get_out_channels(self, layer: Any) -> int:
        return layer.hidden_size * len(directions_of(layer))

    def prune_in_channels(self, layer: Any, idxs: Sequence[int]) -> nn.Module:
        kept = _others(layer.input_size, idxs)
        for direction in directions_of(layer):
            _keep(layer, f"weight_ih_l0{direction}", 1, kept)
        layer.input_size = len(kept)
        return layer

    def prune_out_channels(self, layer: Any, idxs: Sequence[int]) -> nn.Module:
        hidden = layer.hidden_size
        units = _others(hidden, [index % hidden for index in idxs])
        if layer.proj_size or (hidden - len(units)) * len(directions_of(layer)) != len(idxs):
            raise ValueError("both directions must lose the same units, and the state must not be projected")

        def in_blocks(size: int) -> list[int]:
            """The units that stay, along an axis that stacks one block for each gate or direction."""
            return [start + unit for start in range(0, size, hidden) for unit in units]

        for name, parameter in list(layer.named_parameters()):
            _keep(layer, name, 0, in_blocks(len(parameter)))
            reads_units = name.startswith("weight") and not name.startswith("weight_ih_l0")
            if reads_units:
                _keep(layer, name, 1, in_blocks(parameter.shape[1]))
        layer.hidden_size = len(units)
        return layer


RECURRENT = RecurrentPruner()


def _pruner_of(layer: nn.Module) -> Any:
    if isinstance(layer, nn.RNNBase):
        return RECURRENT
    return torch_pruning.function.PrunerBox[torch_pruning.ops.module2type(layer)]


def width_at(body: nn.Module, place: str) -> int:
    """How many channels a place has."""
    name, _, side = place.rpartition(":")
    if side not in ("in", "out"):
        return body.get_parameter(name).shape[int(side)]
    layer = body.get_submodule(name)
    pruner = _pruner_of(layer)
    return (pruner.get_in_channels(layer) if side == "in" else pruner.get_out_channels(layer)) or 0


def narrow(body: nn.Module, gone: Mapping[str, Sequence[int]]) -> None:
    """Remove the given channels of each place, in place. A frozen parameter stays frozen."""
    frozen = [name for name, parameter in body.named_parameters() if not parameter.requires_grad]
    body.zero_grad()
    for place, channels in gone.items():
        name, _, side = place.rpartition(":")
        if side in ("in", "out"):
            layer = body.get_submodule(name)
            pruner = _pruner_of(layer)
            prune = pruner.prune_in_channels if side == "in" else pruner.prune_out_channels
            prune(layer, sorted(channels))
        else:
            owner, _, parameter = name.rpartition(".")
            _keep(body.get_submodule(owner), parameter, int(side), _others(width_at(body, place), channels))
    for name in frozen:
        body.get_parameter(name).requires_grad_(False)


def narrow_like(body: nn.Module, removed: Mapping[str, int]) -> None:
    """Give a new module the shape of a pruned one, ready for its weights."""
    gone = {}
    for place, count in removed.items():
        width = width_at(body, place)
        if count >= width:
            raise ValueError(f"{place} has only {width} channels, and the saved model lost {count}")
        gone[place] = [step * width // count for step in range(count)]  # evenly, so that equal blocks stay equal
    narrow(body, gone)
