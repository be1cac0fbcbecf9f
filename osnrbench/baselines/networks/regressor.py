"""The small perceptron without its format scores, for inputs that say nothing of the format."""

from dataclasses import replace

import torch

from osnrbench.baselines.networks.mlp import MLP
from osnrbench.training.interface import Architecture, Task


class Regressor(Architecture):
    """A spectrum is the same for every format, so a format that it named would only be a guess from the OSNR."""

    def __init__(self, task: Task, width: int = 64, depth: int = 3) -> None:
        super().__init__()
        self.mlp = MLP(replace(task, classes=1), width, depth)

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, None, torch.Tensor | None]:
        osnr, _, targets = self.mlp(*inputs)
        return osnr, None, targets


NETWORK = Regressor
