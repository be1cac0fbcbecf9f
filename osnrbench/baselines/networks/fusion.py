"""A perceptron on physical estimates of the noise, from which the known hybrid noise is first taken."""

import math

import torch
from torch import nn

from osnrbench.baselines.networks.mlp import MLP
from osnrbench.features.decisions import NOISES, RESIDUES

KNEE = 3e-4  # noise powers are compressed logarithmically above this, and linearly below


class Fusion(nn.Module):
    SCALES_ITS_INPUTS = True

    def __init__(
        self, shape: tuple[int, ...], classes: int, side: tuple[str, ...] = (), width: int = 128, depth: int = 3
    ) -> None:
        super().__init__()
        self.side, count = side, shape[0] + 1 + NOISES + len(side)
        self.sizes = [NOISES, RESIDUES, shape[0] - NOISES - RESIDUES]
        self.norm = nn.BatchNorm1d(count, affine=False)
        self.mlp, self.direct = MLP((count,), classes, width=width, depth=depth), nn.Linear(count, 1)
        nn.init.zeros_(self.direct.weight)

    def forward(self, descriptors: torch.Tensor, *side: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        noises, residues, plain = descriptors.split(self.sizes, 1)
        known = {name: value[:, None] for name, value in zip(self.side, side, strict=True)}
        total, excess = noises[:, :1], noises
        if "hybrid_error_deg" in known:
            known["hybrid_error_deg"] = known["hybrid_error_deg"].abs()
            excess = noises - torch.tan(known["hybrid_error_deg"] * (math.pi / 360)) ** 2
        if "baud_gbd" in known:
            known["baud_gbd"] = known["baud_gbd"].log()
        level = (excess / KNEE + ((excess / KNEE) ** 2 + 1).sqrt()).clamp(min=1e-3).log()
        unit = excess[:, :1].abs() + KNEE
        ratios = torch.cat([noises - total, residues], 1) / unit
        x = self.norm(torch.cat([level, total.log(), ratios / (1 + ratios.abs()), plain, *known.values()], 1))
        osnr, logits = self.mlp(x.clamp(-8, 8))
        return osnr + self.direct(x)[:, 0], logits
