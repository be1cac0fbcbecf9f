"""A small perceptron on a vector of features, with one OSNR output per format."""

import torch
from torch import nn


class MLP(nn.Module):
    """Side information joins the features. The format's probabilities weight its OSNR outputs."""

    def __init__(
        self, shape: tuple[int, ...], classes: int, side: tuple[str, ...] = (), width: int = 128, depth: int = 2
    ) -> None:
        super().__init__()
        self.first = nn.Linear(shape[0] + len(side), width)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        self.osnr, self.format = nn.Linear(width, classes), nn.Linear(width, classes)

    def forward(self, features: torch.Tensor, *side: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x = nn.functional.silu(self.first(torch.cat([features, *(value[:, None] for value in side)], 1)))
        for layer in self.hidden:
            x = x + nn.functional.silu(layer(x))
        logits = self.format(x)
        return (self.osnr(x) * logits.detach().softmax(1)).sum(1), logits
