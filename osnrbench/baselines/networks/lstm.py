"""Paper 1's classifier: I and Q repeated four times, an LSTM, a dense layer and a softmax over OSNR levels."""

import torch
from torch import nn

from osnrbench.training.interface import Architecture, Task

REPEATS = 4  # the paper feeds each sample as eight values
DROPOUT = 0.3  # the paper's


class LSTM(Architecture):
    """Reads (batch, time, I and Q). `hidden` and `dense` are the widths of its two layers."""

    classifies_osnr = True

    def __init__(self, task: Task, hidden: int = 48, dense: int = 64) -> None:
        super().__init__()
        self.lstm = nn.LSTM(2 * REPEATS, hidden, batch_first=True)
        self.head = nn.Sequential(
            nn.Linear(hidden, dense),
            nn.LeakyReLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(dense, task.classes),
        )

    def forward(self, samples: torch.Tensor) -> tuple[None, torch.Tensor]:
        _, (last_hidden, _) = self.lstm(torch.cat([samples] * REPEATS, dim=2))
        return None, self.head(last_hidden[0])


NETWORK = LSTM
