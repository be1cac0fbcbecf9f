"""Which channels of a module must be removed together, from Torch-Pruning's dependency graph.

The graph cannot see widths that a `forward` spells out, nor every reshaping. So each group is also tried on a copy,
and one that breaks the module is left alone.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import torch
import torch_pruning
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.conv import _ConvNd

from osnrbench.training import narrowing
from osnrbench.training.neural import MISFITS, PROBE_EXAMPLES, Network
from osnrbench.training.own import copied

MIN_WIDTH = 4  # narrower layers save next to nothing, and lose whatever passes through them
MAX_BLOCKS = 32  # of attention heads, or of the groups of a convolution or a normalisation


@dataclass(frozen=True)
class Tie:
    """How a group's channels appear at one place: `indices[k]` there belongs to the group's `channels[k]`."""

    indices: torch.Tensor
    channels: torch.Tensor


@dataclass(frozen=True)
class Group:
    """Channels that run through several layers, such as those of a residual sum."""

    root: str  # the name of a layer that gives them
    width: int
    ties: dict[str, Tie]  # by place
    blocks: int = 1  # equal parts, such as attention heads, that must each lose a channel at the same time

    @property
    def units(self) -> torch.Tensor:
        """The channels that go together, (unit, block)."""
        return torch.arange(self.width).reshape(self.blocks, -1).T

    @property
    def spare_units(self) -> int:
        """How many units may go. Two stay, or a grouped convolution would pass for a depthwise one."""
        return max(0, (self.width - max(MIN_WIDTH, 2 * self.blocks)) // self.blocks)


def places_of(choices: Iterable[tuple[Group, torch.Tensor]]) -> dict[str, list[int]]:
    """What to remove at each place, for some channels of some groups."""
    gone: dict[str, set[int]] = defaultdict(set)
    for group, channels in choices:
        for place, tie in group.ties.items():
            gone[place].update(tie.indices[torch.isin(tie.channels, channels)].tolist())
    return {place: sorted(indices) for place, indices in gone.items() if indices}


def _stand_in(layer: Any, inputs: tuple[Any, ...], result: Any) -> Any:
    """A recurrent layer's result as one step of autograd, with its last state made from its output.

    The library follows only a layer's first output, and would take every gate of every time step for a layer.
    """
    sequence = inputs[0]
    output, state = result
    if not isinstance(sequence, torch.Tensor):  # a packed sequence
        return result
    output = output.detach() + (sequence.sum(-1, keepdim=True) + layer.weight_hh_l0.sum()).nan_to_num()

    def like(old: torch.Tensor) -> torch.Tensor:
        return old.detach() + output.sum()

    return output, tuple(map(like, state)) if isinstance(state, tuple) else like(state)


def _traced(network: Network) -> list[Group]:
    """The library's groups. `network` is a copy that may be changed."""
    body = network.body.requires_grad_()
    recurrent = [layer for layer in body.modules() if isinstance(layer, nn.RNNBase)]
    hooks = [layer.register_forward_hook(_stand_in) for layer in recurrent]

    def answers(_body: nn.Module, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
        return [one for one in network.body_outputs(*inputs) if one is not None and one.requires_grad]

    graph = torch_pruning.DependencyGraph().build_dependency(
        body,
        network.example(PROBE_EXAMPLES),
        forward_fn=answers,
        customized_pruners={type(layer): narrowing.RECURRENT for layer in recurrent},
        verbose=False,
    )
    for hook in hooks:
        hook.remove()

    names: dict[Any, str] = {part: name for name, part in [*body.named_modules(), *body.named_parameters()]}
    groups = []
    for found in graph.get_all_groups(root_module_types=(_ConvNd, nn.Linear, nn.RNNBase)):
        ties = {}
        for item in found:
            part = item.dep.target.module
            if part not in names:  # an operation between layers
                continue
            side = "out" if graph.is_out_channel_pruning_fn(item.dep.handler) else "in"
            place = f"{names[part]}:{item.dep.target.pruning_dim if isinstance(part, nn.Parameter) else side}"
            width = narrowing.width_at(body, place)
            if width > 1:  # one value, such as a shared slope, serves any width
                indices = torch.tensor(item.idxs)
                exists = indices < width  # a wrong guess at a reshaping can lead past the end
                ties[place] = Tie(indices[exists], torch.tensor(item.root_idxs)[exists])
        root = names[found[0].dep.target.module]
        groups.append(Group(root, narrowing.width_at(body, f"{root}:out"), ties))
    return groups


def _channel_axis(layer: nn.Module) -> int:
    return 1 if isinstance(layer, _ConvNd | _BatchNorm) else -1


def _observed_tie(network: Network, group: Group, layer: nn.Module) -> Tie | None:
    """Where each channel arrives in a layer's input, found by making it NaN. None if channels mix on the way."""
    root = network.body.get_submodule(group.root)
    arrivals: list[torch.Tensor] = []

    def spoil(_root: nn.Module, _inputs: Any, result: Any) -> None:
        output = result[0] if isinstance(result, tuple) else result
        output.select(_channel_axis(root), channel).fill_(math.nan)

    def look(_layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        spoiled = inputs[0].isnan().movedim(_channel_axis(layer), 0)
        arrivals.append(spoiled.reshape(len(spoiled), -1).any(1))

    with root.register_forward_hook(spoil), layer.register_forward_pre_hook(look), torch.no_grad():
        for channel in range(group.width):  # noqa: B007 (`spoil` reads it)
            network.body_outputs(*network.example(2))
    reached = torch.stack(arrivals).cpu()
    if len(reached) != group.width or not reached.any(1).all() or reached.sum(0).max() > 1:
        return None
    channels, indices = reached.nonzero().T
    return Tie(indices, channels)


def _corrected(network: Network, group: Group) -> Group:
    """The library guesses where channels land after a flattening or a join with raw inputs. Here that is observed."""
    ties = dict(group.ties)
    for place in ties:
        name, _, side = place.rpartition(":")
        if side not in ("in", "out"):
            continue
        layer = network.body.get_submodule(name)
        if narrowing.width_at(network.body, place) == group.width:
            if len(ties[place].indices) != group.width:  # it took a change of another axis for one of channels
                ties[place] = Tie(torch.arange(group.width), torch.arange(group.width))
        elif side == "in" or isinstance(layer, _BatchNorm):
            ties[place] = _observed_tie(network, group, layer) or ties[place]
    return replace(group, ties=ties)


def _shapes(network: Network) -> list[torch.Size]:
    with torch.no_grad():
        return [one.shape for one in network.body_outputs(*network.example(PROBE_EXAMPLES)) if one is not None]


def _survives(network: Network, group: Group) -> bool:
    """Whether the module still answers in the same shapes without the group's last unit."""
    trial: Any = copied(network)
    try:
        narrowing.narrow(trial.body, places_of([(group, group.units[-1])]))
        return _shapes(trial) == _shapes(network)
    except MISFITS:
        return False


def _fewest_blocks(network: Network, group: Group) -> int | None:
    """Into how many blocks a group must be divided to be narrowed; None if it cannot be."""
    for blocks in range(1, min(MAX_BLOCKS, group.width // 2) + 1):
        if group.width % blocks == 0 and _survives(network, replace(group, blocks=blocks)):
            return blocks
    return None


class Groups:
    """Finds a network's groups, again after each round of pruning, and remembers what the trials showed."""

    def __init__(self) -> None:
        self._blocks: dict[str, int | None] = {}  # by root

    def of(self, network: Network) -> list[Group]:
        """The groups that can still lose channels."""
        probe: Any = copied(network).eval()
        out = []
        with warnings.catch_warnings(action="ignore"):
            for group in _traced(probe):
                if group.width <= MIN_WIDTH or self._blocks.get(group.root, 1) is None:
                    continue
                group = _corrected(probe, group)
                if group.root not in self._blocks:
                    self._blocks[group.root] = _fewest_blocks(probe, group)
                if blocks := self._blocks[group.root]:
                    out.append(replace(group, blocks=blocks))
        return [group for group in out if group.spare_units]
