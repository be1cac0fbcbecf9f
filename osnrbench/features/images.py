"""Kernel-density and Radon images of a constellation."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from osnrbench.signals.kernel import kernel

EXTENT = 2.0  # images span ±EXTENT, for symbols at unit power
SIGMA = 0.02  # of the Gaussian kernel
FINE = 192  # pixels across the density that the Radon transform reads
_CELL = 2 * EXTENT / FINE
_NODES = FINE + 10  # the binning grid reaches past the image, as far as the kernel does
_FIRST_NODE = -(_NODES - 1) / 2 * _CELL


@kernel
def _bin(symbols: np.ndarray) -> np.ndarray:
    """Each symbol shared between its four nearest nodes, indexed [I, Q]."""
    counts = np.zeros((_NODES, _NODES), np.float32)
    first, scale, one = np.float32(_FIRST_NODE), np.float32(1 / _CELL), np.float32(1)
    for symbol in symbols:
        x, y = (symbol.real - first) * scale, (symbol.imag - first) * scale
        if 0 <= x < _NODES - 1 and 0 <= y < _NODES - 1:
            i, j = np.uint32(x), np.uint32(y)
            i1, j1, u, v = np.uint32(i + 1), np.uint32(j + 1), x - np.float32(i), y - np.float32(j)
            counts[i, j] += (one - u) * (one - v)
            counts[i, j1] += (one - u) * v
            counts[i1, j] += u * (one - v)
            counts[i1, j1] += u * v
    return counts


@lru_cache(maxsize=16)
def _pixel_shares(size: int) -> sparse.csr_array:
    """The share of each node's kernel in each pixel. Binning has already spread a symbol by cell²/6."""
    edges = np.linspace(-EXTENT, EXTENT, size + 1)[:, None] - (_FIRST_NODE + _CELL * np.arange(_NODES))
    shares = np.diff(ndtr(edges / np.sqrt(SIGMA**2 - _CELL**2 / 6)), axis=0)
    return sparse.csr_array(np.where(shares > 1e-5, shares, 0).astype(np.float32))


@kernel
def _running_sums(image: np.ndarray) -> np.ndarray:
    """Each line's sum up to every pixel edge, with the total repeated at the end."""
    sums = np.zeros((FINE, FINE + 2), np.float32)
    for position in range(FINE):
        for line in range(FINE):
            sums[line, position + 1] = sums[line, position] + image[line, position]
    sums[:, FINE + 1] = sums[:, FINE]
    return sums


@kernel
def _strips(sums: np.ndarray, along: float, across: float, size: int) -> np.ndarray:
    """The image's sum in each of `size` strips of along·position + across·line, for |along| ≥ |across|."""
    below = np.zeros(size + 1, np.float32)
    cells, shares = np.empty(size + 1, np.uint32), np.empty(size + 1, np.float32)
    step = np.float32(FINE / size / along)
    for line in range(FINE):
        row = sums[line]
        if row[FINE] > 0:
            start = np.float32(FINE / 2 - (FINE / 2 + across * (line + 0.5 - FINE / 2)) / along)
            for edge in range(size + 1):
                position = min(max(start + step * np.float32(np.int32(edge)), np.float32(0)), np.float32(FINE))
                cell = np.int32(position)
                cells[edge], shares[edge] = cell, position - np.float32(cell)
            for edge in range(size + 1):
                at = cells[edge]
                below[edge] += row[at] + shares[edge] * (row[at + np.uint32(1)] - row[at])
    return np.abs(below[1:] - below[:-1])


@kernel
def _radon(by_rows: np.ndarray, by_columns: np.ndarray, size: int) -> np.ndarray:
    out = np.empty((size, size), np.float32)
    distinct = size if size % 2 else size // 2  # half a turn later, a projection is its own mirror image
    for angle in range(distinct):
        c, s = np.cos(2 * np.pi * angle / size), np.sin(2 * np.pi * angle / size)
        strips = _strips(by_rows, c, s, size) if abs(c) >= abs(s) - 1e-9 else _strips(by_columns, s, c, size)
        for offset in range(size):
            out[offset, angle] = strips[offset]
            if distinct < size:
                out[size - 1 - offset, angle + distinct] = strips[offset]
    return out


class Constellation:
    """The images of one trace of complex symbols at unit power."""

    def __init__(self, symbols: np.ndarray) -> None:
        self._counts = _bin(np.ascontiguousarray(symbols, np.complex64))
        self._counts *= np.float32(1 / len(symbols))

    def density(self, size: int) -> np.ndarray:
        """The probability in each pixel, indexed [Q, I], both rising."""
        shares = _pixel_shares(size)
        return shares @ np.ascontiguousarray((shares @ self._counts).T)

    @cached_property
    def _sums(self) -> tuple[np.ndarray, np.ndarray]:
        root = np.sqrt(self.density(FINE))
        return _running_sums(root), _running_sums(np.ascontiguousarray(root.T))

    def radon(self, size: int) -> np.ndarray:
        """Line integrals of √density, indexed [offset, angle], each averaged over its strip of offsets.

        The offset is I cos θ + Q sin θ, over ±EXTENT; θ runs over [0°, 360°).
        """
        return _radon(*self._sums, size) * np.float32(size / FINE)

    def images(self, sizes: Iterable[int]) -> dict[str, np.ndarray]:
        """Both images at every size. Halving either is exact, and much cheaper than making it again."""
        out: dict[str, np.ndarray] = {}
        for size in sorted(sizes, reverse=True):
            if f"radon_{2 * size}" in out:
                density, radon = out[f"density_{2 * size}"], out[f"radon_{2 * size}"]
                rows = density[::2] + density[1::2]
                density, radon = rows[:, ::2] + rows[:, 1::2], (radon[::2, ::2] + radon[1::2, ::2]) / 2
            else:
                density, radon = self.density(size), self.radon(size)
            out |= {f"density_{size}": density, f"radon_{size}": radon}
        return out


def density_flops(symbols: int, size: int) -> int:
    """Binning at 18 per symbol, scaling, and two passes of the banded kernel."""
    return 18 * symbols + _NODES**2 + 2 * _pixel_shares(size).nnz * (_NODES + size)


def radon_flops(symbols: int, size: int) -> int:
    """The fine density, its root and two running sums, then 7 per line and strip edge at each distinct angle."""
    angles = size if size % 2 else size // 2
    return density_flops(symbols, FINE) + 3 * FINE**2 + 7 * angles * FINE * (size + 1)
