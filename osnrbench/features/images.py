"""Kernel-density and Radon images of a constellation.

Symbols are shared among the nodes of a fine grid, and the grid is blurred by a Gaussian, which costs far less than
one Gaussian per symbol. The Radon transform adds the square root of that density along parallel strips.
"""

from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from osnrbench.signals.kernel import kernel

F32 = np.float32
U32 = np.uint32  # an unsigned index needs no test for counting from the end

EXTENT = 2.0  # images span ±EXTENT, for symbols at unit power
SIGMA = 0.02  # of the Gaussian kernel; a wider one wipes out the rings of 128QAM
FINE = 192  # pixels across the density that the Radon transform reads
CELL = 2 * EXTENT / FINE
NODES = FINE + 10  # the binning grid reaches past the image, as far as the kernel does
FIRST_NODE = -(NODES - 1) / 2 * CELL
LEAST_SHARE = 1e-5  # of a node's kernel in a pixel; smaller ones are left out


@kernel
def _bin(symbols: np.ndarray, counts: np.ndarray) -> None:
    """Share each symbol among its four nearest nodes, indexed [I, Q], by bilinear weights."""
    for symbol in symbols:
        x = (symbol.real - F32(FIRST_NODE)) * F32(1 / CELL)
        y = (symbol.imag - F32(FIRST_NODE)) * F32(1 / CELL)
        if 0 <= x < NODES - 1 and 0 <= y < NODES - 1:
            left = U32(x)
            low = U32(y)
            rightward = x - F32(left)
            upward = y - F32(low)
            counts[left, low] += (F32(1) - rightward) * (F32(1) - upward)
            counts[left, U32(low + 1)] += (F32(1) - rightward) * upward
            counts[U32(left + 1), low] += rightward * (F32(1) - upward)
            counts[U32(left + 1), U32(low + 1)] += rightward * upward


class Shares(NamedTuple):
    """A sparse matrix, (pixels, nodes), as the place and the value of each entry."""

    pixels: np.ndarray
    nodes: np.ndarray
    values: np.ndarray


@lru_cache(maxsize=16)
def _pixel_shares(size: int) -> Shares:
    """The share of each node's kernel in each pixel. Binning has already spread a symbol by a variance of cell²/6."""
    node_positions = FIRST_NODE + CELL * np.arange(NODES)
    edges = np.linspace(-EXTENT, EXTENT, size + 1)[:, None] - node_positions
    shares = np.diff(ndtr(edges / np.sqrt(SIGMA**2 - CELL**2 / 6)), axis=0)
    pixels, nodes = np.nonzero(shares > LEAST_SHARE)
    return Shares(pixels.astype(U32), nodes.astype(U32), shares[pixels, nodes].astype(F32))


@kernel
def _spread(pixels: np.ndarray, nodes: np.ndarray, values: np.ndarray, lines: np.ndarray, out: np.ndarray) -> None:
    """out += shares @ lines."""
    for entry in range(len(values)):
        target = out[pixels[entry]]
        source = lines[nodes[entry]]
        share = values[entry]
        for k in range(len(target)):
            target[k] += share * source[k]


def _blur_rows(lines: np.ndarray, size: int) -> np.ndarray:
    """Lines at the nodes, (NODES, n), blurred into `size` lines of pixels."""
    out = np.zeros((size, lines.shape[1]), F32)
    _spread(*_pixel_shares(size), np.ascontiguousarray(lines), out)
    return out


@kernel
def _running_sums(image: np.ndarray, sums: np.ndarray) -> None:
    """sums[:, 1:] ← cumsum(image, axis=1), with each line's total repeated at the end."""
    for line in range(FINE):
        total = F32(0)
        for position in range(FINE):
            total += image[line, position]
            sums[line, position + 1] = total
        sums[line, FINE + 1] = total


@kernel
def _sum_below_edges(
    sums: np.ndarray, along: float, across: float, cells: np.ndarray, shares: np.ndarray, below: np.ndarray
) -> None:
    """The image's sum on one side of each edge of the strips of along·position + across·line, for |along| ≥ |across|.

    Where an edge crosses a line, that line's running sum is interpolated linearly. The crossings are found first, in
    the scratch arrays `cells` and `shares`, since that loop compiles to SIMD.
    """
    step = F32(FINE / (len(below) - 1) / along)
    for line in range(FINE):
        row = sums[line]
        if row[FINE] > 0:
            start = F32(FINE / 2 - (FINE / 2 + across * (line + 0.5 - FINE / 2)) / along)
            for edge in range(len(below)):
                position = min(max(start + step * F32(np.int32(edge)), F32(0)), F32(FINE))
                cell = np.int32(position)
                cells[edge] = cell
                shares[edge] = position - F32(cell)
            for edge in range(len(below)):
                at = cells[edge]
                below[edge] += row[at] + shares[edge] * (row[at + U32(1)] - row[at])


class Constellation:
    """The images of one trace of complex symbols at unit power."""

    def __init__(self, symbols: np.ndarray) -> None:
        self._counts = np.zeros((NODES, NODES), F32)
        _bin(np.ascontiguousarray(symbols, np.complex64), self._counts)
        self._counts *= F32(1 / len(symbols))

    def density(self, size: int) -> np.ndarray:
        """The probability in each pixel, indexed [Q, I], both rising."""
        return _blur_rows(_blur_rows(self._counts, size).T, size)

    @cached_property
    def _sums(self) -> np.ndarray:
        """Running sums of √density along I, then along Q: (2, line, position)."""
        root = np.sqrt(self.density(FINE))
        sums = np.zeros((2, FINE, FINE + 2), F32)
        _running_sums(np.ascontiguousarray(root.T), sums[1])
        _running_sums(root, sums[0])
        return sums

    def radon(self, size: int) -> np.ndarray:
        """Line integrals of √density, indexed [offset, angle], each averaged over its strip of offsets.

        The offset is I cos θ + Q sin θ, over ±EXTENT; θ runs over [0°, 360°).
        """
        along_i, along_q = self._sums
        angles = 2 * np.pi / size * np.arange(_distinct_angles(size))
        below = np.zeros((len(angles), size + 1), F32)
        scratch = (np.empty(size + 1, U32), np.empty(size + 1, F32))
        for edges, cosine, sine in zip(below, np.cos(angles).tolist(), np.sin(angles).tolist(), strict=True):
            if abs(cosine) >= abs(sine) - 1e-9:  # a diagonal goes the same way on every machine
                _sum_below_edges(along_i, cosine, sine, *scratch, edges)
            else:
                _sum_below_edges(along_q, sine, cosine, *scratch, edges)
        strips = abs(below[:, 1:] - below[:, :-1]).T * F32(size / FINE)
        return np.ascontiguousarray(strips if size % 2 else np.concatenate([strips, strips[::-1]], axis=1))

    def images(self, sizes: Iterable[int]) -> dict[str, np.ndarray]:
        """Both images at every size. Halving either is exact, and much cheaper than making it again."""
        out: dict[str, np.ndarray] = {}
        for size in sorted(sizes, reverse=True):
            if f"radon_{2 * size}" in out:
                out[f"density_{size}"] = _halved_density(out[f"density_{2 * size}"])
                out[f"radon_{size}"] = _halved_radon(out[f"radon_{2 * size}"])
            else:
                out[f"density_{size}"] = self.density(size)
                out[f"radon_{size}"] = self.radon(size)
        return out


def _distinct_angles(size: int) -> int:
    """Half a turn later, a projection is its own mirror image, so an even number of angles needs only half."""
    return size if size % 2 else size // 2


def _halved_density(density: np.ndarray) -> np.ndarray:
    rows = density[::2] + density[1::2]
    return rows[:, ::2] + rows[:, 1::2]


def _halved_radon(radon: np.ndarray) -> np.ndarray:
    """Every other angle, and the mean of each two strips."""
    return (radon[::2, ::2] + radon[1::2, ::2]) / 2


def density_flops(symbols: int, size: int) -> int:
    """Binning at 18 per symbol, scaling, and two passes of the banded kernel."""
    return 18 * symbols + NODES**2 + 2 * len(_pixel_shares(size).values) * (NODES + size)


def radon_flops(symbols: int, size: int) -> int:
    """The fine density, its root and two running sums, then 7 per line and strip edge at each distinct angle."""
    return density_flops(symbols, FINE) + 3 * FINE**2 + 7 * _distinct_angles(size) * FINE * (size + 1)
