"""A weight as the product of two thinner ones, which is what projection leaves."""

from typing import Any

import torch
from torch import nn
from torch.nn.utils import parametrize
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)
GEOMETRY = ("kernel_size", "stride", "padding", "dilation", "padding_mode")


class Factored(nn.Sequential):
    """A layer into few channels, and a pointwise one out of them.

    It has the `weight` and `bias` of the layer that it stands for, since some modules read those directly.
    """

    @property
    def weight(self) -> torch.Tensor:
        first: Any = self[0]
        second: Any = self[1]
        return torch.tensordot(second.weight.flatten(1), first.weight, 1)

    @property
    def bias(self) -> Any:
        return self[1].bias


def make_weights_plain(body: nn.Module) -> None:
    """Turn each weight that is computed, as by weight normalisation or a mask, into a parameter of the same values."""
    for layer in list(body.modules()):
        for key, hook in list(layer._forward_pre_hooks.items()):
            if isinstance(hook, WeightNorm | SpectralNorm | BasePruningMethod):
                hook.remove(layer)
                del layer._forward_pre_hooks[key]
        if parametrize.is_parametrized(layer):
            # Removal edits the layer's class, which a copy shares with the user's original.
            kind = type(layer)
            layer.__class__ = type(kind.__name__, kind.__bases__, dict(vars(kind)))
            for name in list(layer.parametrizations):  # type: ignore[arg-type]
                parametrize.remove_parametrizations(layer, name)


def can_factor(layer: nn.Module) -> bool:
    """Whether a layer is a plain dense layer or ungrouped convolution, with real weights of its own."""
    if type(layer) not in (nn.Linear, *CONVOLUTIONS):
        return False
    weight = dict(layer.named_parameters()).get("weight")
    is_grouped = isinstance(layer, CONVOLUTIONS) and layer.groups > 1
    return weight is not None and weight.is_floating_point() and not is_grouped


def factor_layer(body: nn.Module, name: str, rank: int) -> Factored:
    """Put untrained layers, with `rank` channels between them, in the place of the named one."""
    layer: Any = body.get_submodule(name)
    if not can_factor(layer):
        raise ValueError(f"{name} cannot be factored")
    kind = type(layer)
    outputs, inputs, *_ = layer.weight.shape
    like = {"device": layer.weight.device, "dtype": layer.weight.dtype}
    geometry = {} if kind is nn.Linear else {key: getattr(layer, key) for key in GEOMETRY}
    pointwise = {} if kind is nn.Linear else {"kernel_size": 1}
    pair = Factored(kind(inputs, rank, bias=False, **geometry, **like), kind(rank, outputs, **pointwise, **like))
    body.set_submodule(name, pair)
    return pair


class LowRank(nn.Module):
    """A matrix that is stored as two factors. PyTorch's recurrent kernels need it whole, so it saves no FLOPs."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self.rank = rank

    def forward(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        return left @ right

    def right_inverse(self, matrix: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The factors of the nearest matrix of this rank, from its singular value decomposition."""
        left, values, right = torch.linalg.svd(matrix, full_matrices=False)
        roots = values[: self.rank].sqrt()
        return left[:, : self.rank] * roots, roots[:, None] * right[: self.rank]


def recurrent_matrices(body: nn.Module) -> dict[str, torch.Tensor]:
    """The weight matrices of the recurrent layers, by their full names."""
    return {
        name: parameter
        for prefix, layer in body.named_modules()
        if isinstance(layer, nn.RNNBase)
        for name, parameter in layer.named_parameters(prefix, recurse=False)
        if parameter.ndim == 2
    }


def factor_matrix(body: nn.Module, name: str, rank: int) -> None:
    """Store one of `recurrent_matrices` as two factors, which keep its largest singular values."""
    layer, _, matrix = name.rpartition(".")
    parametrize.register_parametrization(body.get_submodule(layer), matrix, LowRank(rank))
