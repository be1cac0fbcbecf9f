"""A convolution that trains faster on a CPU, on the small maps that 32-pixel images lead to."""

from functools import cache

import torch
from torch import nn

# Winograd's F(4, 3), as in Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).
_INPUT = [[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
          [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1]]  # fmt: skip
_KERNEL = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]  # in 24ths
_OUTPUT = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]


@cache
def _transforms(size: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Along one axis of `size` points: padding, tiling and transform in one matrix; the kernel's; and the way back."""
    tiles = size // 4
    forth, back = torch.zeros(6, tiles, size + 2), torch.zeros(size, 6, tiles)
    for tile in range(tiles):
        forth[:, tile, 4 * tile : 4 * tile + 6] = torch.tensor(_INPUT)
        back[4 * tile : 4 * tile + 4, :, tile] = torch.tensor(_OUTPUT)
    kernel = torch.tensor(_KERNEL) / 24
    return forth[..., 1:-1].flatten(0, 1).contiguous(), torch.kron(kernel, kernel), back.flatten(1)


class Convolution(nn.Conv2d):
    """Equal to `nn.Conv2d`, which is what runs, is counted and is exported whenever gradients are off."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        size, plain = x.shape[2], self.groups == 1
        if torch.is_grad_enabled() and x.device.type == "cpu" and size == x.shape[3] and self.kernel_size != (1, 1):
            if size <= (2 if plain else 4) and self.bias is None:
                return self._as_matrix(x)
            usual = plain and (self.kernel_size, self.stride, self.padding) == ((3, 3), (1, 1), (1, 1))
            if usual and size in (4, 8, 16) and min(self.in_channels, self.out_channels) >= 32:
                return self._winograd(x)
        return super().forward(x)

    def _winograd(self, x: torch.Tensor) -> torch.Tensor:
        """A quarter of the multiplications."""
        (batch, channels, size, _), tiles = x.shape, x.shape[2] // 4
        forth, kernel, back = _transforms(size)
        x = (forth @ x.permute(2, 3, 0, 1).reshape(size, -1)).view(6 * tiles, size, -1)
        x = torch.bmm(forth.expand(6 * tiles, -1, -1), x).view(36 * tiles, tiles * batch, channels)
        weight = (kernel @ self.weight.permute(2, 3, 1, 0).reshape(9, -1)).view(6, 1, 6, channels, -1)
        y = torch.bmm(x, weight.expand(-1, tiles, -1, -1, -1).flatten(0, 2)).view(6 * tiles, 6 * tiles, -1)
        y = (back @ torch.bmm(back.expand(6 * tiles, -1, -1), y).view(6 * tiles, -1)).view(size, size, batch, -1)
        return (y if self.bias is None else y + self.bias).permute(2, 0, 1, 3).contiguous().permute(0, 3, 1, 2)

    def _as_matrix(self, x: torch.Tensor) -> torch.Tensor:
        """Where the kernel mostly covers padding, only the taps that meet the map are used."""
        points, taps = x.shape[2] * x.shape[3], self.weight[0, 0].numel()
        impulses, each_tap = (
            torch.eye(points).view(points, 1, *x.shape[2:]),
            torch.eye(taps).view(taps, 1, *self.kernel_size),
        )
        reach = nn.functional.conv2d(impulses, each_tap, None, self.stride, self.padding)
        used = reach.sum((0, 2, 3)).nonzero()[:, 0]
        weight = self.weight.permute(0, 2, 3, 1).flatten(1, 2).index_select(1, used)
        if self.groups == 1:
            patches = torch.einsum("bci,itpq->bpqtc", x.flatten(2), reach[:, used])
            return (patches.flatten(3) @ weight.flatten(1).T).permute(0, 3, 1, 2)
        matrix = torch.einsum("ct,itpq->cipq", weight[..., 0], reach[:, used])
        return torch.einsum("bci,cipq->bcpq", x.flatten(2), matrix).contiguous(memory_format=torch.channels_last)
