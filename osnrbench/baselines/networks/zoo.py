"""Paper 2's comparison networks, from torchvision, under its two heads."""

import torch
from torch import nn

from osnrbench.baselines.networks.parts import Answers, Heads, as_colour
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.training.interface import Architecture, Task

# Each network's own classifier, which the heads replace.
CLASSIFIERS = {"resnet18": "fc", "googlenet": "fc", "mobilenet_v2": "classifier", "efficientnet_b0": "classifier"}


class Zoo(Architecture):
    """Reads one image. `model` is a key of CLASSIFIERS, and starts from random weights."""

    channels_last = True

    def __init__(self, task: Task, model: str) -> None:
        super().__init__()
        try:
            from torchvision import models
        except ImportError:
            raise OsnrbenchError(f"{model} needs torchvision; install osnrbench with the extra [zoo]") from None
        if model not in CLASSIFIERS:
            raise unknown("comparison network", model, CLASSIFIERS)
        options = {"aux_logits": False, "init_weights": False} if model == "googlenet" else {}
        self.trunk = models.get_model(model, weights=None, **options)
        classifier = self.trunk.get_submodule(CLASSIFIERS[model])
        (dense,) = (layer for layer in classifier.modules() if isinstance(layer, nn.Linear))
        self.trunk.set_submodule(CLASSIFIERS[model], nn.Identity())
        self.heads = Heads(dense.in_features, task)

    def forward(self, image: torch.Tensor) -> Answers:
        return self.heads(self.trunk(as_colour(image)))


NETWORK = Zoo
