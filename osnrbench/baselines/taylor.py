"""Structured pruning by the first-order Taylor criterion of paper 2, for any network that has taps.

A width is an option of the architecture. Which tensors a width runs through, residual sums and LSTM
gates included, is found by building the network a little narrower and seeing which shapes change.
"""

import inspect
from collections.abc import Mapping
from itertools import cycle, islice

import torch

from osnrbench.baselines.material import Material
from osnrbench.baselines.networks.parts import Tap
from osnrbench.baselines.neural import Network, device, parameter_count
from osnrbench.baselines.saved import Card
from osnrbench.baselines.training import Lessons, optimiser_for, step
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import torch_flops
from osnrbench.progress import bar

FILTERS_PER_ROUND = 8
SCORED_BATCHES = 3
STEPS_BETWEEN_ROUNDS = 10
MIN_WIDTH = 4


def _taps(network: Network) -> list[Tap]:
    return [layer for layer in network.modules() if isinstance(layer, Tap)]


def widths(network: Network) -> dict[str, int]:
    defaults = inspect.signature(type(network.body)).parameters
    return {t.group: int(network.card.recipe.options.get(t.group, defaults[t.group].default)) for t in _taps(network)}


def _resized(card: Card, new_widths: Mapping[str, int]) -> Network:
    recipe = card.recipe.model_copy(update={"options": {**card.recipe.options, **new_widths}})
    return Network(card.model_copy(update={"recipe": recipe})).eval()


def importance(network: Network, lessons: Lessons, batches: list[torch.Tensor]) -> dict[str, torch.Tensor]:
    """Per channel, the mean over examples of |activation × gradient| summed over its feature maps.

    The paper's mean over a map differs by a factor that is the same for every channel of a layer.
    """
    taps, scores = _taps(network), {group: torch.zeros(width) for group, width in widths(network).items()}
    network.eval()
    for layer in network.modules():
        if isinstance(layer, torch.nn.LSTM):
            layer.train()  # cuDNN differentiates it only in this mode, which changes nothing else
    for rows in batches:
        for tap in taps:
            tap.seen = []
        loss, _ = lessons.run(network, rows)
        for tap in taps:
            seen, tap.seen = tap.seen or [], None
            gradients = torch.autograd.grad(loss, seen, retain_graph=True)
            products = [(x * g).reshape(*x.shape[:2], -1).sum(2) for x, g in zip(seen, gradients, strict=True)]
            scores[tap.group] += torch.stack(products).sum(0).abs().sum(0).detach().cpu()
    return scores


def without(network: Network, group: str, channels: torch.Tensor) -> Network:
    """A narrower network: the same but for the given channels of one width."""
    width = widths(network)[group]
    kept = torch.tensor(sorted(set(range(width)) - set(channels.tolist())))
    smaller, state = _resized(network.card, {group: len(kept)}), network.state_dict()
    for name, new in smaller.state_dict().items():
        for axis, size in enumerate(new.shape):
            if size != state[name].shape[axis]:
                copies = torch.arange(size // len(kept))[:, None] * width  # an LSTM stacks four gates
                state[name] = state[name].cpu().index_select(axis, (copies + kept).flatten())
    smaller.load_state_dict(state)
    return smaller


def _savings(network: Network, granularity: Mapping[str, int]) -> dict[str, float]:
    """For each width, the share of all parameters plus the share of all FLOPs that one channel costs."""

    def size(changes: Mapping[str, int]) -> torch.Tensor:
        probe = _resized(network.card, changes)
        cost = torch_flops.count(probe, *probe.example())
        return torch.tensor([cost.parameters, cost.flops])

    whole = size({})
    return {
        group: float((1 - size({group: width - granularity.get(group, 1)}) / whole).sum()) / granularity.get(group, 1)
        for group, width in widths(network).items()
    }


def prune(network: Network, training: Material, target: int) -> Network:
    """Remove channels, a few at a time with some training between, until `target` parameters remain."""
    if not _taps(network) or network.card.ranks:
        raise OsnrbenchError(f"Taylor pruning works on SA-ResNet and the LSTM before projection, not {network.card.name}")
    settings, granularity = network.card.recipe.training, getattr(network.body, "GRANULARITY", {})
    least = parameter_count(_resized(network.card, dict.fromkeys(widths(network), MIN_WIDTH)))
    if least > target:
        raise OsnrbenchError(f"pruning cannot go below {least:,} parameters; choose a lower ratio")
    lessons = Lessons(network.card, training, settings)
    torch.manual_seed(settings.seed)
    batches = cycle(list(lessons.batches()))
    with bar(parameter_count(network) - target, "pruning", " parameters") as progress:
        while (before := parameter_count(network)) > target:
            scores = importance(network.to(device()), lessons, list(islice(batches, SCORED_BATCHES)))
            savings = _savings(network, granularity)
            candidates = []  # importance per unit of cost saved, width, channels
            for group, score in scores.items():
                for channels in score.argsort()[: len(score) - MIN_WIDTH].split(granularity.get(group, 1)):
                    if len(channels):
                        candidates.append((float(score[channels].mean()) / savings[group], group, channels))
            doomed: dict[str, list[int]] = {}
            for _, group, channels in sorted(candidates, key=lambda candidate: candidate[0]):
                if sum(map(len, doomed.values())) + len(channels) > FILTERS_PER_ROUND:
                    break
                doomed.setdefault(group, []).extend(channels.tolist())
                left = {name: len(scores[name]) - len(gone) for name, gone in doomed.items()}
                with torch.device("meta"):
                    if parameter_count(_resized(network.card, left)) <= target:
                        break
            for group, gone in doomed.items():
                network = without(network, group, torch.tensor(gone))
            optimiser = optimiser_for(network.train(), settings)
            for rows in islice(batches, STEPS_BETWEEN_ROUNDS):
                step(network, optimiser, lessons.run(network, rows)[0], settings.rate / 10, settings.clip)
            progress.update(before - max(parameter_count(network), target))
    return network
