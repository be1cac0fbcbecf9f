"""Compression by projection: each layer passes through the principal components of its own activations.

With U the first r eigenvectors of the covariance of a layer's outputs y = Wx + b, and μ their mean,

    y ≈ μ + U·Uᵀ(y − μ) = U·(UᵀW)x + μ + U·Uᵀ(b − μ),

which is a layer UᵀW into r channels, and a pointwise layer U out of them. A recurrent layer shows no activations
before its gates, so its matrices keep their largest singular values instead.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from osnrbench.errors import OsnrbenchError
from osnrbench.training import factoring
from osnrbench.training.batches import Batches
from osnrbench.training.neural import Network, parameter_count

SAMPLED_EXAMPLES = 1024  # several times the widest layer's channels, so that its covariance has full rank
BATCH = 128
NARROW_CHANNELS = 16  # a narrower layer, such as a head, is factored only if the others cannot save enough


@dataclass(frozen=True)
class Components:
    """The principal components of a layer's outputs, in falling order of variance."""

    mean: torch.Tensor  # (channel,)
    variances: torch.Tensor  # (component,)
    directions: torch.Tensor  # (channel, component)


@dataclass(frozen=True)
class _Candidate:
    """A weight that could be factored."""

    variances: torch.Tensor
    whole: int  # its parameters now
    per_component: int  # its parameters for each component kept
    added: int = 0  # for the bias that a layer without one gains

    def saving(self, rank: int) -> int:
        return max(0, self.whole - self.added - rank * self.per_component)


def components(network: Network, training: Batches) -> dict[str, Components]:
    """Those of each layer that can be factored and is in use."""
    sums: dict[str, torch.Tensor] = {}  # of z·zᵀ, where z is an output with a 1 appended

    def watch(name: str, channel_axis: int) -> Any:
        def add(_layer: nn.Module, _inputs: Any, output: torch.Tensor) -> None:
            rows = output.movedim(channel_axis, -1).reshape(-1, output.shape[channel_axis])
            extended = nn.functional.pad(rows, (0, 1), value=1).cpu().double()
            sums[name] = sums.get(name, 0) + extended.T @ extended

        return add

    hooks = [
        layer.register_forward_hook(watch(name, -1 if isinstance(layer, nn.Linear) else 1))
        for name, layer in network.body.named_modules()
        if name and factoring.can_factor(layer)
    ]
    with torch.no_grad():
        for rows in torch.randperm(training.count)[:SAMPLED_EXAMPLES].split(BATCH):
            training.run(network.eval(), rows)
    for hook in hooks:
        hook.remove()

    out = {}
    for name, total in sums.items():
        count = total[-1, -1]
        mean = total[-1, :-1] / count
        covariance = total[:-1, :-1] / count - mean.outer(mean)
        variances, directions = torch.linalg.eigh(covariance)
        out[name] = Components(mean, variances.flip(0), directions.flip(1))
    return out


def project_layer(body: nn.Module, name: str, found: Components, rank: int) -> None:
    """Replace a layer by the pair that passes its outputs through their first `rank` components."""
    layer: Any = body.get_submodule(name)
    weight = layer.weight.detach().cpu().double()
    bias = torch.zeros_like(found.mean) if layer.bias is None else layer.bias.detach().cpu().double()
    basis = found.directions[:, :rank]
    pair: Any = factoring.factor_layer(body, name, rank)
    with torch.no_grad():
        pair[0].weight.copy_(torch.tensordot(basis.T, weight, 1))
        pair[1].weight.copy_(basis.reshape(pair[1].weight.shape))
        pair[1].bias.copy_(found.mean + basis @ (basis.T @ (bias - found.mean)))


def _candidates(body: nn.Module, found: dict[str, Components]) -> dict[str, _Candidate]:
    out = {}
    for name, own in found.items():
        layer: Any = body.get_submodule(name)
        outputs = len(layer.weight)
        added = outputs if layer.bias is None else 0
        out[name] = _Candidate(own.variances, layer.weight.numel(), layer.weight[0].numel() + outputs, added)
    for name, matrix in factoring.recurrent_matrices(body).items():
        variances = torch.linalg.svdvals(matrix.detach().cpu().double()).square()
        out[name] = _Candidate(variances, matrix.numel(), sum(matrix.shape))
    return out


def _choose_ranks(candidates: dict[str, _Candidate], to_save: int) -> dict[str, int]:
    """Drop the components that explain least of their layer's variance per parameter, until enough is saved."""
    worth = []
    for name, one in candidates.items():
        variances = one.variances.clamp(min=torch.finfo(torch.float32).tiny)
        shares = variances / variances.sum()
        worth += [(share / one.per_component, name) for share in shares[1:].tolist()]  # the first always stays

    ranks = {name: len(one.variances) for name, one in candidates.items()}
    saved = 0
    for _, name in sorted(worth):
        if saved >= to_save:
            break
        ranks[name] -= 1
        saved += candidates[name].saving(ranks[name]) - candidates[name].saving(ranks[name] + 1)
    return {name: rank for name, rank in ranks.items() if candidates[name].saving(rank)}


def _renamed(removed: dict[str, int], layers: set[str]) -> dict[str, int]:
    """What pruning took from a layer's inputs now concerns the first of its pair, and its outputs the second."""
    out = {}
    for key, count in removed.items():
        name, _, side = key.rpartition(":")
        out[f"{name}.{int(side == 'out')}:{side}" if name in layers else key] = count
    return out


def project(network: Network, training: Batches, target: int) -> Network:
    """Factor layers, in place, until at most `target` parameters remain."""
    card = network.card
    if card.ranks:
        raise OsnrbenchError(f"{card.name} is already projected; start from the original model")
    found = components(network, training)
    candidates = _candidates(network.body, found)
    to_save = parameter_count(network) - target
    most = sum(one.saving(1) for one in candidates.values())
    if most < to_save:
        least = parameter_count(network) - most
        raise OsnrbenchError(f"projection cannot take {card.name} below {least:,} parameters; choose a lower ratio")

    wide = {name: one for name, one in candidates.items() if len(one.variances) >= NARROW_CHANNELS}
    are_enough = sum(one.saving(1) for one in wide.values()) >= to_save
    ranks = _choose_ranks(wide if are_enough else candidates, to_save)
    for name, rank in ranks.items():
        if name in found:
            project_layer(network.body, name, found[name], rank)
        else:
            factoring.factor_matrix(network.body, name, rank)
    network.card = card.changed(ranks=ranks, removed=_renamed(card.removed, set(ranks) & set(found)))
    return network
