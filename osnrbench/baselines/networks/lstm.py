"""Paper 1's classifier: I and Q repeated four times, an LSTM, a dense layer and a softmax over OSNR levels."""

import torch
from torch import nn

from osnrbench.baselines.networks.parts import Tap


class LSTM(nn.Module):
    CLASSIFIES_OSNR = True

    def __init__(self, shape: tuple[int, ...], classes: int, hidden: int = 48, dense: int = 64) -> None:
        super().__init__()
        self.lstm, self.tap = nn.LSTM(8, hidden, batch_first=True), Tap("hidden")
        self.head = nn.Sequential(nn.Linear(hidden, dense), nn.LeakyReLU(), nn.Dropout(0.3), nn.Linear(dense, classes))

    def forward(self, samples: torch.Tensor) -> tuple[None, torch.Tensor]:
        x = torch.cat([samples] * 4, dim=2)
        if self.tap.seen is None:
            return None, self.head(self.lstm(x)[1][0][0])
        state = None  # one step at a time, so that the tap sees what each unit gives to later steps
        for step in x.split(1, dim=1):
            hidden, cell = self.lstm(step, state)[1]
            hidden = self.tap(hidden[0])
            state = hidden[None], cell
        return None, self.head(hidden)
