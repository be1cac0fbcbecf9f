"""Compression by projection: each layer passes through the principal components of its own activations."""

from typing import Any

import torch
from torch import nn

from osnrbench.errors import OsnrbenchError
from osnrbench.training.data import LabelledInputs
from osnrbench.training.loop import Lessons
from osnrbench.training.neural import Network, device, parameter_count

SAMPLED_EXAMPLES = 1024


def _components(network: Network, layers: dict[str, Any], training: LabelledInputs) -> dict[str, list[torch.Tensor]]:
    """Each layer's output mean, then its variances and principal directions in falling order."""
    sums = {name: torch.zeros(len(layer.weight) + 1, len(layer.weight) + 1).double() for name, layer in layers.items()}

    def watcher(name: str) -> Any:
        def add(_layer: nn.Module, _inputs: Any, output: torch.Tensor) -> None:
            rows = nn.functional.pad(output.movedim(1, -1).flatten(0, -2), (0, 1), value=1).double()
            sums[name] += (rows.T @ rows).cpu()

        return add

    hooks = [layer.register_forward_hook(watcher(name)) for name, layer in layers.items()]
    lessons = Lessons(network.card, training, network.card.recipe.training)
    torch.manual_seed(lessons.settings.seed)
    with torch.no_grad():
        for rows in torch.randperm(lessons.count)[:SAMPLED_EXAMPLES].split(128):
            lessons.run(network.eval().to(device()), rows)
    for hook in hooks:
        hook.remove()
    out = {}
    for name, total in sums.items():
        mean = total[-1, :-1] / total[-1, -1]
        variances, directions = torch.linalg.eigh(total[:-1, :-1] / total[-1, -1] - mean.outer(mean))
        out[name] = [mean.float(), variances.flip(0).clamp(min=1e-30), directions.flip(1).float()]
    return out


def project(network: Network, training: LabelledInputs, target: int) -> Network:
    """Keep the components that explain most of their layer's variance per parameter, within `target`."""
    layers: dict[str, Any] = {
        name: layer
        for name, layer in network.body.named_modules()
        if isinstance(layer, nn.Conv2d | nn.Linear) and getattr(layer, "groups", 1) == 1 and layer.bias is not None
    }
    layers = {name: layer for name, layer in layers.items() if len(layer.weight) >= 16}
    if network.card.ranks:
        raise OsnrbenchError(f"{network.card.name} is already projected; start from the original model")
    components = _components(network, layers, training)
    price = {name: layer.weight[0].numel() + len(layer.weight) for name, layer in layers.items()}  # per component

    def size(ranks: dict[str, int]) -> int:
        saved = sum(max(0, layers[name].weight.numel() - rank * price[name]) for name, rank in ranks.items())
        return whole - saved

    whole, ranks = parameter_count(network), {name: len(layer.weight) for name, layer in layers.items()}
    worth = [
        (float(share) / price[name], name)
        for name, (_, variances, _) in components.items()
        for share in (variances / variances.sum())[1:]
    ]
    for _, name in sorted(worth):
        if size(ranks) <= target:
            break
        ranks[name] -= 1
    if size(ranks) > target:
        raise OsnrbenchError(f"projection cannot take {network.card.name} below {size(ranks):,} parameters")

    ranks = {name: rank for name, rank in ranks.items() if rank * price[name] < layers[name].weight.numel()}
    state = network.cpu().state_dict()
    for name, rank in ranks.items():
        mean, _, directions = components[name]
        basis, weight, bias = directions[:, :rank], state.pop(f"body.{name}.weight"), state.pop(f"body.{name}.bias")
        state[f"body.{name}.0.weight"] = torch.tensordot(basis.T, weight, 1)
        state[f"body.{name}.1.weight"] = basis.reshape(*basis.shape, *[1] * (weight.ndim - 2))
        state[f"body.{name}.1.bias"] = mean + basis @ (basis.T @ (bias - mean))
    smaller = Network(network.card.model_copy(update={"ranks": ranks}))
    smaller.load_state_dict(state)
    return smaller
