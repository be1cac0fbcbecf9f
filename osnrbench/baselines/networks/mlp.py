"""A small perceptron on a vector of features, with one OSNR output per format."""

import math

import torch
from torch import nn

from osnrbench.baselines.networks.parts import Answers
from osnrbench.training.interface import Architecture, Task


class MLP(Architecture):
    """`depth` layers of `width` units, with shortcuts. All inputs are flattened and joined.

    Noise shows differently in each format, so the OSNR is the mean of one output per format, weighted by the formats'
    probabilities.
    """

    def __init__(self, task: Task, width: int = 128, depth: int = 2) -> None:
        super().__init__()
        features = sum(math.prod(shape) for shape in (task.shape, *task.side.values()))
        self.first = nn.Linear(features, width)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        self.osnr = nn.Linear(width, task.classes)
        self.format = nn.Linear(width, task.classes)
        self.targets = nn.Linear(width, task.targets) if task.targets else None

    def forward(self, *inputs: torch.Tensor) -> Answers:
        features = torch.cat([values.reshape(values.shape[0], -1) for values in inputs], dim=1)
        x = nn.functional.silu(self.first(features))
        for layer in self.hidden:
            x = x + nn.functional.silu(layer(x))
        logits = self.format(x)
        osnr = (self.osnr(x) * logits.detach().softmax(1)).sum(1)
        return osnr, logits, None if self.targets is None else self.targets(x)


NETWORK = MLP
