"""Paper 2's comparison networks, from torchvision, under its two heads."""

import torch
from torch import nn

from osnrbench.baselines.networks.convolution import Convolution
from osnrbench.baselines.networks.parts import Heads, as_colour
from osnrbench.errors import OsnrbenchError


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
            if type(layer) is nn.Conv2d:
                layer.__class__ = Convolution
        self.heads = Heads(width, classes)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.heads(self.trunk(as_colour(image)))
