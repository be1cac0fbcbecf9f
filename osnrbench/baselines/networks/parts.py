"""Pieces that several architectures share."""

import torch
from torch import nn

from osnrbench.training.interface import Task

Answers = tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]  # OSNRs, format scores and any further targets


class Heads(nn.Module):
    """Paper 2's two linear heads, OSNR and format, and a third if the task has further targets."""

    def __init__(self, width: int, task: Task) -> None:
        super().__init__()
        self.osnr = nn.Linear(width, 1)
        self.format = nn.Linear(width, task.classes)
        self.targets = nn.Linear(width, task.targets) if task.targets else None

    def forward(self, x: torch.Tensor) -> Answers:
        return self.osnr(x)[:, 0], self.format(x), None if self.targets is None else self.targets(x)


def as_colour(image: torch.Tensor) -> torch.Tensor:
    """(batch, height, width) to three equal channels, in the memory order that convolutions run fastest in."""
    return torch.stack([image] * 3, dim=-1).permute(0, 3, 1, 2)
