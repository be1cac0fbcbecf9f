"""A perceptron on physical estimates of the noise, from which the known hybrid noise is first taken."""

import math
from dataclasses import replace

import torch
from torch import nn

from osnrbench.baselines.networks.mlp import MLP
from osnrbench.baselines.networks.parts import Answers
from osnrbench.features.descriptors import NOISES, RESIDUES
from osnrbench.training.interface import Architecture, Task

KNEE = 3e-4  # noise over signal, 35 dB down: compressed logarithmically above this, and linearly below
LEAST_LEVEL = 1e-3  # bounds the logarithm where the hybrid's share far exceeds the measured noise
OUTLIER = 8  # standard deviations, beyond which the perceptron sees no further change


def _compressed(power: torch.Tensor) -> torch.Tensor:
    """asinh(power / KNEE), which a negative difference of powers passes too."""
    ratio = power / KNEE
    return (ratio + (ratio**2 + 1).sqrt()).clamp(min=LEAST_LEVEL).log()


class Fusion(Architecture):
    """Reads `descriptors`: estimates of the noise power, the total first; then smaller powers; then plain numbers."""

    scales_its_inputs = True

    def __init__(self, task: Task, width: int = 128, depth: int = 3) -> None:
        super().__init__()
        self.side = tuple(task.side)
        self.sizes = [NOISES, RESIDUES, task.shape[0] - NOISES - RESIDUES]
        features = task.shape[0] + NOISES + 1 + len(task.side)  # each noise also as a level, and the total's logarithm
        self.norm = nn.BatchNorm1d(features, affine=False)
        self.mlp = MLP(replace(task, shape=(features,), side={}), width, depth)
        self.direct = nn.Linear(features, 1)
        nn.init.zeros_(self.direct.weight)

    def forward(self, descriptors: torch.Tensor, *side: torch.Tensor) -> Answers:
        noises, residues, plain = descriptors.split(self.sizes, 1)
        known = {name: value[:, None] for name, value in zip(self.side, side, strict=True)}
        total = noises[:, :1]
        excess = noises
        if "hybrid_error_deg" in known:
            known["hybrid_error_deg"] = known["hybrid_error_deg"].abs()
            half_error = known["hybrid_error_deg"] * (math.pi / 360)
            excess = noises - torch.tan(half_error) ** 2  # the power of the image that the hybrid adds
        if "baud_gbd" in known:
            known["baud_gbd"] = known["baud_gbd"].log()

        ratios = torch.cat([noises - total, residues], 1) / (excess[:, :1].abs() + KNEE)
        bounded_ratios = ratios / (1 + ratios.abs())
        x = self.norm(torch.cat([_compressed(excess), total.log(), bounded_ratios, plain, *known.values()], 1))
        osnr, logits, targets = self.mlp(x.clamp(-OUTLIER, OUTLIER))
        return osnr + self.direct(x)[:, 0], logits, targets


NETWORK = Fusion
