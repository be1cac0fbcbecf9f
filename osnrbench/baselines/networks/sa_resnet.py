"""Paper 2's SA-ResNet: ResNet18's stem and first two stages, pooling, self-attention and two heads."""

import torch
from torch import nn

from osnrbench.baselines.networks.convolution import Convolution
from osnrbench.baselines.networks.parts import Heads, Tap, as_colour


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(Convolution(inputs, outputs, kernel, stride, kernel // 2), nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, inputs: int, inner: int, outputs: int, stride: int, name: str, stage: str) -> None:
        super().__init__()
        self.first, self.second = _convolution(inputs, inner, 3, stride), _convolution(inner, outputs, 3)
        self.shortcut = _convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()
        self.inner_tap, self.tap = Tap(name), Tap(stage)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.tap(torch.relu(self.second(self.inner_tap(torch.relu(self.first(x)))) + self.shortcut(x)))


class SelfAttention(nn.Module):
    """Two heads. After pooling there is one token, so queries and keys have no effect and get no gradient."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(channels, width) for _ in range(3))
        self.output, self.tap = nn.Linear(width, channels), Tap("attention")
        self.head_width = width // 2

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        heads = [layer(x).reshape(-1, 2, 1, self.head_width) for layer in (self.query, self.key, self.value)]
        return self.output(self.tap(nn.functional.scaled_dot_product_attention(*heads).flatten(1)))


class SAResNet(nn.Module):
    GRANULARITY = {"attention": 2}  # one unit for each head

    def __init__(
        self,
        shape: tuple[int, ...],
        classes: int,
        stage1: int = 64,
        stage2: int = 128,
        block1: int = 64,
        block2: int = 64,
        block3: int = 128,
        block4: int = 128,
        attention: int = 128,
    ) -> None:
        super().__init__()
        self.stem = nn.Sequential(_convolution(3, stage1, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1), Tap("stage1"))
        self.blocks = nn.Sequential(
            Block(stage1, block1, stage1, 1, "block1", "stage1"),
            Block(stage1, block2, stage1, 1, "block2", "stage1"),
            Block(stage1, block3, stage2, 2, "block3", "stage2"),
            Block(stage2, block4, stage2, 1, "block4", "stage2"),
        )
        self.attention = SelfAttention(stage2, attention) if attention else nn.Identity()
        self.heads = Heads(stage2, classes)

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.heads(self.attention(self.blocks(self.stem(as_colour(image))).mean((2, 3))))
