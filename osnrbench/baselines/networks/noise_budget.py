"""A perceptron on measured noise powers, from which the noise that side information explains is first taken."""

from dataclasses import replace

import torch
from torch import nn

from osnrbench.baselines.networks.mlp import MLP
from osnrbench.baselines.networks.parts import Answers
from osnrbench.features import diagnostics
from osnrbench.training.interface import Architecture, Task

# What is left of a noise power means little below this share of what was taken, or 40 dB below the signal.
DOUBT = 0.1
LEAST_DOUBT = 1e-4
OUTLIER = 6  # standard deviations, beyond which the perceptron sees no further change
Side = dict[str, torch.Tensor]  # each (example, 1)


def explained_noise(side: Side, like: torch.Tensor) -> torch.Tensor:
    """tan²(hybrid error / 2) + 1 / transceiver SNR, of those that are given."""
    noise = torch.zeros_like(like)
    if "hybrid_error_deg" in side:
        noise = noise + torch.tan(side["hybrid_error_deg"] * (torch.pi / 360)) ** 2
    if "measured_transceiver_snr_db" in side:
        noise = noise + 10 ** (side["measured_transceiver_snr_db"] / -10)
    return noise


def _signed_log(values: torch.Tensor) -> torch.Tensor:
    """Linear near zero and logarithmic beyond 1, on both sides."""
    return values.sign() * values.abs().log1p()


class NoiseBudget(Architecture):
    """Reads `diagnostics`: noise powers, the best estimate first; then smaller powers; then plain numbers.

    A subclass reads another feature of that layout by stating its own `noises` and `residues`.
    """

    scales_its_inputs = True
    noises = diagnostics.NOISES
    residues = diagnostics.RESIDUES

    def __init__(self, task: Task, width: int = 96, depth: int = 3) -> None:
        super().__init__()
        self.side = tuple(task.side)
        self.sizes = [self.noises, self.residues, task.shape[0] - self.noises - self.residues]
        features = task.shape[0] + self.noises + 1 + len(task.side)
        self.norm = nn.BatchNorm1d(features, affine=False)
        self.mlp = MLP(replace(task, shape=(features,), side={}), width, depth)
        self.direct = nn.Linear(features, 1 + task.targets)
        nn.init.zeros_(self.direct.weight)

    def in_own_units(self, plain: torch.Tensor, side: Side) -> torch.Tensor:
        """The plain numbers, once side information has given them their scale."""
        return plain

    def forward(self, values: torch.Tensor, *given: torch.Tensor) -> Answers:
        noises, residues, plain = values.split(self.sizes, 1)
        side = {name: value[:, None] for name, value in zip(self.side, given, strict=True)}
        plain = self.in_own_units(plain, side)
        total = noises[:, :1]
        explained = explained_noise(side, total)
        doubt = DOUBT * explained + LEAST_DOUBT

        excess = noises - explained
        levels = _signed_log(excess / doubt) + doubt.log()  # ln(excess), where that is well above the doubt
        shares = _signed_log(torch.cat([noises - total, residues], 1) / (excess[:, :1].abs() + doubt))
        settings = [(value.abs() + 1).log() for value in side.values()]
        x = self.norm(torch.cat([levels, (total + LEAST_DOUBT).log(), shares, plain, *settings], 1))

        osnr, logits, targets = self.mlp(x.clamp(-OUTLIER, OUTLIER))
        direct = self.direct(x)
        return osnr + direct[:, 0], logits, None if targets is None else targets + direct[:, 1:]


NETWORK = NoiseBudget
