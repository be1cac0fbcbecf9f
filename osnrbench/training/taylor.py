"""Structured pruning of any module, a few channels at a time, with some training between."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.modules.conv import _ConvNd

from osnrbench.errors import OsnrbenchError
from osnrbench.progress import bar
from osnrbench.training import loop
from osnrbench.training.batches import Batches
from osnrbench.training.channels import Group, Groups, places_of
from osnrbench.training.importance import importance
from osnrbench.training.narrowing import narrow
from osnrbench.training.neural import Network, parameter_count
from osnrbench.training.own import copied

FILTERS_PER_ROUND = 8  # as in the paper
MOST_ROUNDS = 100  # a network with more channels than that would remove loses more in each round
SCORED_EXAMPLES = 128
STEPS_BETWEEN_ROUNDS = 10
RATE_BETWEEN_ROUNDS = 0.1  # of the recipe's peak, since a new optimiser has had no warm-up
FLOPS_SHARE = 0.96  # of the parameters' cut; the paper's 80 % took 77 % of the FLOPs

Choice = tuple[Group, torch.Tensor]  # some channels of a group


class Size(NamedTuple):
    parameters: int
    multiply_adds: int  # of the layers with weights, for one example


class _Scales:
    """Weighs a network as it would be without some channels."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._uses: Counter[str] = Counter()  # how often one example meets each weight of a layer

        def counter(name: str) -> Any:
            def count(layer: nn.Module, _inputs: Any, result: Any) -> None:
                output = result[0] if isinstance(result, tuple) else result
                if isinstance(output, torch.Tensor):
                    self._uses[name] += output.numel() // output.shape[1 if isinstance(layer, _ConvNd) else -1]

            return count

        probe: Any = copied(network).eval()
        for name, layer in probe.body.named_modules():
            if isinstance(layer, nn.Linear | _ConvNd | nn.RNNBase | nn.MultiheadAttention):
                layer.register_forward_hook(counter(name))
        probe(*probe.example())

    def without(self, choices: Sequence[Choice] = ()) -> Size:
        body = self.network.body
        if choices:
            body = copied(body)
            narrow(body, places_of(choices))
        work = sum(uses * parameter_count(body.get_submodule(name)) for name, uses in self._uses.items())
        return Size(parameter_count(body), work)


def _goal(scales: _Scales, groups: list[Group], target: int) -> Size:
    """FLOPs are to fall by nearly the same share as parameters, as far as they can.

    Otherwise the early layers, which have few parameters and most of the FLOPs, would hardly be touched.
    """
    now = scales.without()
    least = scales.without([(group, group.units[: group.spare_units].flatten()) for group in groups])
    name = scales.network.card.name
    if not groups:
        raise OsnrbenchError(f"no layer of {name} can lose a channel and leave the module running; try projection")
    if least.parameters > target:
        raise OsnrbenchError(f"pruning cannot take {name} below {least.parameters:,} parameters; choose a lower ratio")
    cut = FLOPS_SHARE * (1 - target / now.parameters)
    return Size(target, round(now.multiply_adds - cut * (now.multiply_adds - least.multiply_adds)))


def _ranked(scales: _Scales, groups: list[Group], scores: list[torch.Tensor], goal: Size) -> list[Choice]:
    """Every unit that may go, from the least importance for what it saves.

    Groups that do most for the size which is further from its goal come first, so that both arrive together.
    """
    now = torch.tensor(scales.without(), dtype=torch.float64)
    lagging = int((now / torch.tensor(goal)).argmax())
    candidates = []
    for group, score in zip(groups, scores, strict=True):
        savings = 1 - torch.tensor(scales.without([(group, group.units[0])])) / now
        helps_other = int(savings.argmax()) != lagging
        worth = score[group.units].sum(1) / savings[lagging]
        for unit in worth.argsort()[: group.spare_units]:
            candidates.append(((helps_other, float(worth[unit])), (group, group.units[unit])))
    return [choice for _, choice in sorted(candidates, key=lambda candidate: candidate[0])]


def _this_round(scales: _Scales, ranked: list[Choice], filters: int, target: int) -> list[Choice]:
    """The first `filters` channels, or fewer if those reach the target."""
    chosen = ranked[:1]
    for choice in ranked[1:]:
        if sum(len(channels) for _, channels in [*chosen, choice]) > filters:
            break
        chosen.append(choice)
    while len(chosen) > 1 and scales.without(chosen[:-1]).parameters <= target:
        chosen.pop()
    return chosen


def remove(network: Network, choices: Sequence[Choice]) -> None:
    """Take channels out of a network, and note on its card how many, so that it can be built again."""
    gone = places_of(choices)
    narrow(network.body, gone)
    removed = Counter(network.card.removed) + Counter({place: len(indices) for place, indices in gone.items()})
    network.card = network.card.changed(removed=dict(removed))


def _recover(network: Network, training: Batches, batches: Iterator[torch.Tensor]) -> None:
    settings = training.settings
    optimiser = loop.optimiser_for(network.train() if settings.settle < 1 else loop.without_noise(network))
    for rows in islice(batches, STEPS_BETWEEN_ROUNDS):
        loop.step(network, optimiser, training.run(network, rows).loss, settings.rate * RATE_BETWEEN_ROUNDS)


def prune(network: Network, training: Batches, target: int) -> Network:
    """Remove the least important channels, in place, until at most `target` parameters remain."""
    finder = Groups()
    groups = finder.of(network)
    scales = _Scales(network)
    goal = _goal(scales, groups, target)
    filters = max(FILTERS_PER_ROUND, sum(group.width for group in groups) // MOST_ROUNDS)
    batches = cycle(training.shuffled())

    at_first = parameter_count(network)
    with bar(at_first - target, "pruning", " parameters") as progress:
        while groups and parameter_count(network) > target:
            scores = importance(network, groups, training, torch.randperm(training.count)[:SCORED_EXAMPLES])
            remove(network, _this_round(scales, _ranked(scales, groups, scores, goal), filters, target))
            _recover(network, training, batches)
            groups = finder.of(network)
            progress.update(at_first - max(parameter_count(network), target) - progress.n)
    if parameter_count(network) > target:
        left = parameter_count(network)
        raise OsnrbenchError(f"pruning cannot take {network.card.name} below {left:,} parameters; choose a lower ratio")
    return network
