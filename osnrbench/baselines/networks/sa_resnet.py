"""Paper 2's SA-ResNet: ResNet18's stem and first two stages, pooling, self-attention and two heads."""

import torch
from torch import nn

from osnrbench.baselines.networks.parts import Answers, Heads, as_colour
from osnrbench.training.interface import Architecture, Task

ATTENTION_HEADS = 2


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2), nn.BatchNorm2d(outputs))


class Block(nn.Module):
    """ResNet's basic block: two 3×3 convolutions and a shortcut (He et al., 2016)."""

    def __init__(self, inputs: int, inner: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.first = _convolution(inputs, inner, 3, stride)
        self.second = _convolution(inner, outputs, 3)
        self.shortcut = _convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        residual = self.second(torch.relu(self.first(x)))
        return torch.relu(residual + self.shortcut(x))


class SelfAttention(nn.Module):
    """After pooling there is one token, so queries and keys have no effect and get no gradient."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.query = nn.Linear(channels, width)
        self.key = nn.Linear(channels, width)
        self.value = nn.Linear(channels, width)
        self.output = nn.Linear(width, channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        shape = x.shape[0], ATTENTION_HEADS, 1, -1  # (batch, head, token, channel)
        heads = [layer(x).reshape(shape) for layer in (self.query, self.key, self.value)]
        return self.output(nn.functional.scaled_dot_product_attention(*heads).flatten(1))


class SAResNet(Architecture):
    """Reads one image. The options are widths: of the two stages, inside each block, and of the attention, or 0."""

    channels_last = True

    def __init__(
        self,
        task: Task,
        stage1: int = 64,
        stage2: int = 128,
        block1: int = 64,
        block2: int = 64,
        block3: int = 128,
        block4: int = 128,
        attention: int = 128,
    ) -> None:
        super().__init__()
        self.stem = nn.Sequential(_convolution(3, stage1, 7, stride=2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.blocks = nn.Sequential(
            Block(stage1, block1, stage1),
            Block(stage1, block2, stage1),
            Block(stage1, block3, stage2, stride=2),
            Block(stage2, block4, stage2),
        )
        self.attention = SelfAttention(stage2, attention) if attention else nn.Identity()
        self.heads = Heads(stage2, task)

    def forward(self, image: torch.Tensor) -> Answers:
        maps = self.blocks(self.stem(as_colour(image)))
        return self.heads(self.attention(maps.mean((2, 3))))


NETWORK = SAResNet
