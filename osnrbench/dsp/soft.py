"""Soft decisions: what each symbol probably was, given a constellation and the noise power.

For a symbol x, points aᵢ with priors pᵢ, and circular Gaussian noise of power N, the share of point i is

    wᵢ = pᵢ exp(−zᵢ) / (f + Σⱼ pⱼ exp(−zⱼ)),    zᵢ = |x − aᵢ|² / N,    f = π N · OUTLIERS.

The sum runs over the few points nearest to x. The rest, w₀ = f / (f + Σ), goes to a flat background, which
takes the symbol as it is and counts as z = 1. `tests/dsp/test_soft.py` holds the kernel to these equations.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from osnrbench.signals.kernel import kernel

F32 = np.float32

CELLS = 64  # along each side of the table of nearest points
REACH = 2.0  # that table spans ±REACH
NEAREST = 9  # points that compete for a symbol: a 3 × 3 patch of a square grid
OUTLIERS = 1e-5  # density of the flat background, so that a stray symbol moves no estimate
FARTHEST = 20  # a point with a larger z has no share
LEAST_INFORMATION = 0.15  # keeps the Newton step short where the points are not resolved
LARGEST_STEP = 4  # factor by which one step may change the noise power
LEAST_NOISE = 1e-6  # float32 resolves no less
FLOPS_PER_POINT = 24  # the error 2, z 4, its share 2, two moments 4, the radial part 5, the mean 5, the tally 2
_CHUNK = 256  # symbols worked on together, which keeps the kernel's rows in the first-level cache


@lru_cache(maxsize=64)
def nearest(alphabet: bytes, count: int = NEAREST) -> np.ndarray:
    """The indices of the `count` points nearest to the centre of each cell, indexed [cell, rank].

    `alphabet` is the bytes of a complex64 array, so that the table can be cached.
    """
    centres = (np.arange(CELLS) + 0.5) * (2 * REACH / CELLS) - REACH
    plane = (centres[:, None] + 1j * centres).reshape(-1, 1)
    distance = abs(plane - np.frombuffer(alphabet, np.complex64))
    return np.ascontiguousarray(distance.argsort(-1, kind="stable")[:, :count], np.uint16)


def cell_index(symbols: np.ndarray, cells: int = CELLS, reach: float = REACH) -> np.ndarray:
    """The flat index [I, Q] of each symbol on a square grid over ±`reach`, whose rim takes all beyond."""
    scaled = (symbols.view(F32) + F32(reach)) * F32(cells / (2 * reach))
    np.fmax(scaled, 0, out=scaled)  # unlike `clip`, this also takes a NaN, which would index outside the tables
    along_axis = np.minimum(scaled, cells - 1, out=scaled).astype(np.uint32)
    return along_axis[::2] * np.uint32(cells) + along_axis[1::2]


@kernel
def _decay(z: np.float32) -> np.float32:
    """exp(−z) for 0 ≤ z ≤ FARTHEST, within 3e-5 of itself, in a form that compiles to SIMD."""
    x = z * F32(-1 / 32)
    high_terms = F32(1 / 24) + x * (F32(1 / 120) + x * (F32(1 / 720) + x * F32(1 / 5040)))
    value = F32(1) + x * (F32(1) + x * (F32(1 / 2) + x * (F32(1 / 6) + x * high_terms)))
    for _ in range(5):  # to the 32nd power
        value *= value
    return value


# Rows of the kernel's working arrays: of each rival point, and of each symbol.
_I, _Q, _WEIGHT = range(3)
_RADIAL, _Z, _Z_SQUARED, _TOTAL, _MEAN_I, _MEAN_Q, _SYMBOL_I, _SYMBOL_Q, _INVERSE = range(9)


@kernel
def _weigh(
    iq: np.ndarray,
    cell: np.ndarray,
    near: np.ndarray,
    table: np.ndarray,
    noise: float,
    mean: np.ndarray,
    moments: np.ndarray,
    tally: np.ndarray,
) -> None:
    """The module's equations for symbols `iq` (I, Q, I, Q, …) and a `table` of rows (I, Q, prior).

    Fills `mean` with Σ w a, laid out as `iq`, and the four rows of `moments` with Σ w (radial error)²,
    Σ w z, Σ w z² and f + Σ p exp(−z). Adds w·(I, Q, 1) to each point's row of `tally`, if it has rows.
    Each inner loop runs along a chunk of symbols, so that it compiles to SIMD.
    """
    ranks = near.shape[1]
    inverse_noise = F32(1 / noise)
    background = F32(OUTLIERS * np.pi * noise)
    rivals = np.empty((ranks, 3, _CHUNK), F32)
    work = np.empty((9, _CHUNK), F32)

    for start in range(0, len(cell), _CHUNK):
        size = min(_CHUNK, len(cell) - start)
        cells = cell[start:]
        symbols = iq[2 * start :]
        means = mean[2 * start :]

        for k in range(size):
            for rank in range(ranks):
                point = near[cells[k], rank]
                rivals[rank, _I, k] = table[point, _I]
                rivals[rank, _Q, k] = table[point, _Q]
                rivals[rank, _WEIGHT, k] = table[point, _WEIGHT]
        for k in range(size):
            work[_SYMBOL_I, k] = symbols[2 * k]
            work[_SYMBOL_Q, k] = symbols[2 * k + 1]
            work[_RADIAL, k] = 0
            work[_Z, k] = background
            work[_Z_SQUARED, k] = background
            work[_TOTAL, k] = background

        for rank in range(ranks):
            for k in range(size):
                point_i = rivals[rank, _I, k]
                point_q = rivals[rank, _Q, k]
                error_i = work[_SYMBOL_I, k] - point_i
                error_q = work[_SYMBOL_Q, k] - point_q
                z = (error_i * error_i + error_q * error_q) * inverse_noise
                weight = rivals[rank, _WEIGHT, k] * _decay(min(z, F32(FARTHEST)))
                weight = weight if z < F32(FARTHEST) else F32(0)
                outward = error_i * point_i + error_q * point_q
                point_power = point_i * point_i + point_q * point_q + F32(1e-20)
                rivals[rank, _WEIGHT, k] = weight
                work[_RADIAL, k] += weight * outward * outward / point_power
                work[_Z, k] += weight * z
                work[_Z_SQUARED, k] += weight * z * z
                work[_TOTAL, k] += weight

        # From weights to shares.
        for k in range(size):
            inverse = F32(1) / work[_TOTAL, k]
            work[_INVERSE, k] = inverse
            work[_RADIAL, k] *= inverse
            work[_Z, k] *= inverse
            work[_Z_SQUARED, k] *= inverse
            work[_MEAN_I, k] = work[_SYMBOL_I, k] * (background * inverse)
            work[_MEAN_Q, k] = work[_SYMBOL_Q, k] * (background * inverse)
        for rank in range(ranks):
            for k in range(size):
                share = rivals[rank, _WEIGHT, k] * work[_INVERSE, k]
                rivals[rank, _WEIGHT, k] = share
                work[_MEAN_I, k] += share * rivals[rank, _I, k]
                work[_MEAN_Q, k] += share * rivals[rank, _Q, k]

        for k in range(size):
            means[2 * k] = work[_MEAN_I, k]
            means[2 * k + 1] = work[_MEAN_Q, k]
        for row in range(len(moments)):
            results = moments[row, start:]
            for k in range(size):
                results[k] = work[row, k]
        for k in range(size if len(tally) else 0):
            for rank in range(ranks):
                point = near[cells[k], rank]
                share = rivals[rank, _WEIGHT, k]
                tally[point, _I] += share * work[_SYMBOL_I, k]
                tally[point, _Q] += share * work[_SYMBOL_Q, k]
                tally[point, _WEIGHT] += share


@dataclass(frozen=True)
class Decisions:
    """What the shares say of each symbol, of each point and of the noise."""

    mean: np.ndarray  # of the point sent, per symbol
    radial: np.ndarray  # expected squared error along that point's radius, which phase errors do not reach
    squared: np.ndarray  # expected squared error, in units of the noise power assumed
    counts: np.ndarray  # expected symbols per point; empty unless tallied
    sums: np.ndarray  # of the symbols, shared out between the points; empty unless tallied
    log_likelihood: float  # per symbol
    information: float  # the share of a known symbol's information on the noise power that survives
    noise: float  # one Newton step on from the power assumed, toward the most likely


def decide(
    symbols: np.ndarray,
    points: np.ndarray,
    priors: np.ndarray,
    near: np.ndarray,
    noise: float,
    tally: bool = True,
) -> Decisions:
    """Share each symbol between the points that it may have been.

    Args:
        symbols: Contiguous complex64, shape (symbol,), on the scale of `points`.
        points: The constellation, shape (point,).
        priors: The probability of each point.
        near: The table from `nearest`.
        noise: The noise power to assume.
        tally: Whether to fill `counts` and `sums`, which takes a third of the time.
    """
    table = np.stack([points.real, points.imag, priors], axis=1, dtype=F32)
    totals = np.zeros((len(points) if tally else 0, 3))
    mean = np.empty_like(symbols)
    moments = np.empty((4, len(symbols)), F32)
    _weigh(symbols.view(F32), cell_index(symbols), near, table, float(noise), mean.view(F32), moments, totals)
    radial, squared, fourth, density = moments

    # What is unknown about z takes its variance from the information on the noise power.
    ratio = float(squared.mean())
    unknown = float((fourth - squared**2).mean())
    information = min(max(1 - unknown / max(ratio**2, 1e-30), LEAST_INFORMATION), 1.0)
    step = min(max(ratio ** (1 / information), 1 / LARGEST_STEP), LARGEST_STEP)
    return Decisions(
        mean=mean,
        radial=radial,
        squared=squared,
        counts=totals[:, 2],
        sums=totals[:, 0] + 1j * totals[:, 1],
        log_likelihood=float(np.log(density).mean() - np.log(np.pi * noise)),
        information=information,
        noise=max(noise * step, LEAST_NOISE),
    )
