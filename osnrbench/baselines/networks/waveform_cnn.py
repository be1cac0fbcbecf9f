"""A one-dimensional convolutional network on a waveform's raw samples."""

from dataclasses import replace

import torch
from torch import nn

from osnrbench.baselines.networks.regressor import Regressor
from osnrbench.training.interface import Architecture, Task

QUIETEST = 1e-5  # of a filter's output power; keeps the logarithm's slope finite


class WaveformCNN(Architecture):
    """Two convolutions over time, shared by both polarisations, then pooling and a perceptron.

    The first convolution's filters start at random. Their output powers are pooled on a logarithmic scale, since
    noise lies up to 30 dB below the signal. The second convolution reads how their magnitudes move together.
    It names no format: after dispersion the samples are Gaussian, over any span that these filters reach.
    """

    def __init__(self, task: Task, filters: int = 64, taps: int = 64, channels: int = 16, width: int = 64) -> None:
        super().__init__()
        self.first = nn.Conv1d(2, filters, taps, stride=taps // 2, bias=False)
        self.second = nn.Conv1d(filters, channels, 3, stride=2)
        self.norm = nn.BatchNorm1d(filters + channels)
        self.head = Regressor(replace(task, shape=(filters + channels,)), width)

    def forward(self, waveform: torch.Tensor, *side: torch.Tensor) -> tuple[torch.Tensor, None, torch.Tensor | None]:
        """`waveform` is (example, polarisation, time, iq)."""
        polarisations = waveform.shape[1]
        filtered = self.first(waveform.flatten(0, 1).transpose(1, 2))
        combined = nn.functional.silu(self.second(filtered.abs()))

        def pooled(values: torch.Tensor) -> torch.Tensor:
            return values.mean(2).unflatten(0, (-1, polarisations)).mean(1)

        levels = (pooled(filtered.square()) + QUIETEST).log()
        return self.head(self.norm(torch.cat([levels, pooled(combined)], 1)), *side)


NETWORK = WaveformCNN
