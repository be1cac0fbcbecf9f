"""Pieces that several architectures share."""

import torch
from torch import nn


class Tap(nn.Module):
    """Marks activations, (batch, channel, ...), whose channels can be pruned together as the width `group`."""

    def __init__(self, group: str) -> None:
        super().__init__()
        self.group = group
        self.seen: list[torch.Tensor] | None = None  # a list while importance is being measured

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if self.seen is not None:
            self.seen.append(x)
        return x


class Heads(nn.Module):
    """Paper 2's two linear heads: OSNR and format."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.osnr, self.format = nn.Linear(width, 1), nn.Linear(width, classes)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.osnr(x)[:, 0], self.format(x)


def as_colour(image: torch.Tensor) -> torch.Tensor:
    """(batch, height, width) to three equal channels, in the memory order that convolutions run fastest in."""
    return torch.stack([image] * 3, dim=-1).permute(0, 3, 1, 2)
