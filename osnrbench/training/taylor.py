"""Structured pruning by the first-order Taylor criterion of paper 2, for any network that has taps.

A width is an option of the architecture. Which tensors a width runs through, residual sums and LSTM
gates included, is found by building the network a little narrower and seeing which shapes change.
"""

import inspect
from collections.abc import Mapping
from itertools import cycle, islice

import torch

from osnrbench.baselines.networks.parts import Tap
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.costs import torch_flops
from osnrbench.progress import bar
from osnrbench.training.data import LabelledInputs
from osnrbench.training.loop import Lessons, optimiser_for, step
from osnrbench.training.neural import Network, device, parameter_count
from osnrbench.training.saved import Card

FILTERS_PER_ROUND = 8
SCORED_BATCHES = 3
STEPS_BETWEEN_ROUNDS = 10
MIN_WIDTH = 4
FLOPS_SHARE = 0.96  # of the parameters' cut; the paper's 80 % took 77 % of the FLOPs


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


def _size(card: Card, changes: Mapping[str, int]) -> torch.Tensor:
    """Parameters and FLOPs at other widths."""
    probe = _resized(card, changes)
    cost = torch_flops.count(probe, *probe.example())
    return torch.tensor([cost.parameters, cost.flops], dtype=torch.float64)


def _choose(network: Network, scores: Mapping[str, torch.Tensor], goal: torch.Tensor) -> dict[str, list[int]]:
    """This round's channels, by width: those with the least importance for what they save.

    Widths that do most for the size which is further from `goal` come first, so both sizes arrive together.
    """
    card, units = network.card, getattr(network.body, "GRANULARITY", {})
    now, candidates = _size(card, {}), []
    lagging = int((now / goal).argmax())
    for group, score in scores.items():
        unit = units.get(group, 1)
        savings = 1 - _size(card, {group: len(score) - unit}) / now
        helps_other, saving = int(savings.argmax()) != lagging, float(savings[lagging])
        for channels in score.argsort()[: max(0, len(score) - MIN_WIDTH)].split(unit):
            if len(channels):
                candidates.append((helps_other, float(score[channels].sum()) / saving, group, channels.tolist()))
    doomed: dict[str, list[int]] = {}
    for _, _, group, channels in sorted(candidates):
        if sum(map(len, doomed.values())) + len(channels) > FILTERS_PER_ROUND:
            break
        doomed.setdefault(group, []).extend(channels)
        if (_size(card, {name: len(scores[name]) - len(gone) for name, gone in doomed.items()}) <= goal).all():
            break
    return doomed


def prune(network: Network, training: LabelledInputs, target: int) -> Network:
    """Remove channels, a few at a time with some training between, until `target` parameters remain.

    FLOPs must fall by nearly the same share. Otherwise the early layers, which have few parameters
    and most of the FLOPs, would hardly be touched.
    """
    if not _taps(network) or network.card.ranks:
        raise OsnrbenchError(
            f"Taylor pruning works on SA-ResNet and the LSTM before projection, not {network.card.name}"
        )
    settings, (parameters, flops) = network.card.recipe.training, _size(network.card, {}).tolist()
    least = _size(network.card, dict.fromkeys(widths(network), MIN_WIDTH))
    if least[0] > target:
        raise OsnrbenchError(f"pruning cannot go below {least[0]:,.0f} parameters; choose a lower ratio")
    goal = torch.tensor([target, flops * (1 - FLOPS_SHARE * (1 - target / parameters))], dtype=torch.float64).maximum(
        least
    )
    lessons = Lessons(network.card, training, settings)
    torch.manual_seed(settings.seed)
    batches = cycle(list(lessons.batches()))
    with bar(int(parameters) - target, "pruning", " parameters") as progress:
        while (_size(network.card, {}) > goal).any():
            scores = importance(network.to(device()), lessons, list(islice(batches, SCORED_BATCHES)))
            for group, channels in _choose(network, scores, goal).items():
                network = without(network, group, torch.tensor(channels))
            optimiser = optimiser_for(network.train(), settings)
            for rows in islice(batches, STEPS_BETWEEN_ROUNDS):
                step(network, optimiser, lessons.run(network, rows)[0], settings.rate / 10, settings.clip)
            progress.update(int(parameters) - max(parameter_count(network), target) - progress.n)
    return network
