"""Paper 2's comparison networks, from torchvision, under its two heads."""

import torch
from torch import nn

from osnrbench.baselines.networks.parts import Heads, as_colour
from osnrbench.errors import OsnrbenchError


class SmallMapConvolution(nn.Conv2d):
    """A convolution that trains as a matrix product where the kernel mostly covers padding.

    At 32 pixels the last stages see maps of one to four points, on which the CPU's own backward pass
    takes most of the training time. The result is the same.
    """

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        points, taps = x.shape[2] * x.shape[3], self.weight[0, 0].numel()
        if not self.training or x.is_cuda or points > (4 if self.groups == 1 else 16):
            return super().forward(x)
        impulses = torch.eye(points).reshape(points, 1, *x.shape[2:])
        reach = nn.functional.conv2d(impulses, torch.eye(taps).reshape(taps, 1, *self.kernel_size), None, self.stride, self.padding)
        used = reach.sum((0, 2, 3)).nonzero()[:, 0]
        weight = self.weight.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, used)
        if self.groups == 1:
            patches = torch.einsum("bci,itpq->bpqtc", x.flatten(2), reach[:, used])
            return (patches.flatten(3) @ weight.flatten(1).T).permute(0, 3, 1, 2)
        matrix = torch.einsum("ct,itpq->cipq", weight[..., 0], reach[:, used])
        return torch.einsum("bci,cipq->bcpq", x.flatten(2), matrix).contiguous(memory_format=torch.channels_last)


class Zoo(nn.Module):
    def __init__(self, shape: tuple[int, ...], classes: int, model: str) -> None:
        super().__init__()
        try:
            from torchvision import models
        except ImportError:
            raise OsnrbenchError(f"{model} needs torchvision; install osnrbench with the extra [zoo]") from None
        if model not in ("resnet18", "googlenet", "mobilenet_v2", "efficientnet_b0"):
            raise OsnrbenchError(f"{model!r} is not one of the comparison networks")
        options = {"aux_logits": False, "init_weights": False} if model == "googlenet" else {}
        self.trunk = models.get_model(model, weights=None, **options)
        last = "fc" if hasattr(self.trunk, "fc") else "classifier"
        width = [layer for layer in getattr(self.trunk, last).modules() if isinstance(layer, nn.Linear)][-1].in_features
        setattr(self.trunk, last, nn.Identity())
        for layer in self.trunk.modules():
            if type(layer) is nn.Conv2d and layer.kernel_size != (1, 1):  # none of these has a bias
                layer.__class__ = SmallMapConvolution
        self.heads = Heads(width, classes)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.heads(self.trunk(as_colour(image)))
