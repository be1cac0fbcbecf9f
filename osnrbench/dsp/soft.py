"""Soft decisions: what each symbol probably was, given a constellation and the noise power."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from osnrbench.signals.kernel import kernel

CELLS, REACH = 64, 2.0
NEAREST = 9  # points that compete for a symbol
OUTLIERS = 1e-5  # density of a flat background, so that a stray symbol moves no estimate
FLOPS_PER_POINT = 24


@lru_cache(maxsize=32)
def nearest(alphabet: bytes) -> np.ndarray:
    """For each cell of the plane, the indices of the points nearest to its centre."""
    centres = (np.arange(CELLS) + 0.5) * (2 * REACH / CELLS) - REACH
    distance = abs((centres[:, None] + 1j * centres)[..., None] - np.frombuffer(alphabet, np.complex64))
    return np.ascontiguousarray(distance.argsort(-1, kind="stable")[..., :NEAREST], np.uint16)


@kernel
def _expect(x: np.ndarray, points: np.ndarray, priors: np.ndarray, near: np.ndarray, noise: float) -> tuple:
    n, scale, inverse = len(x), np.float32(CELLS / (2 * REACH)), np.float32(1 / noise)
    mean, radial, squared = np.empty(n, np.complex64), np.empty(n, np.float32), np.empty(n, np.float32)
    counts, centroids = np.zeros(len(points)), np.zeros(len(points), np.complex128)
    shares, directions = np.empty(near.shape[2], np.float32), points.conj() / np.abs(points)
    likelihood = spread = 0.0
    for k in range(n):
        i = int(min(max((x[k].real + np.float32(REACH)) * scale, 0), CELLS - 1))
        j = int(min(max((x[k].imag + np.float32(REACH)) * scale, 0), CELLS - 1))
        total = floor = np.float32(OUTLIERS * np.pi * noise)
        first = second = along = np.float32(0)
        for c in range(len(shares)):
            error = x[k] - points[near[i, j, c]]
            z = (error.real * error.real + error.imag * error.imag) * inverse
            shares[c] = priors[near[i, j, c]] * np.exp(-z) if z < 20 else 0
            total += shares[c]
            first += shares[c] * z
            second += shares[c] * z * z
            along += shares[c] * (error * directions[near[i, j, c]]).real ** 2
        weight = np.float32(1) / total
        centre = x[k] * (floor * weight)
        for c in range(len(shares)):
            if shares[c] > 0:
                point, share = near[i, j, c], shares[c] * weight
                centre += points[point] * share
                counts[point] += share
                centroids[point] += x[k] * share
        mean[k], radial[k], squared[k] = centre, along * weight, (first + floor) * weight
        spread += (second + floor) * weight - squared[k] ** 2
        likelihood += np.log(total)
    return mean, radial, squared, counts, centroids, likelihood / n - np.log(np.pi * noise), spread / n


@dataclass(frozen=True)
class Decisions:
    mean: np.ndarray  # of the point sent, per symbol
    radial: np.ndarray  # expected squared error along that point's radius, which phase errors do not reach
    squared: np.ndarray  # expected squared error, in units of the noise power assumed
    counts: np.ndarray  # expected symbols per point
    sums: np.ndarray  # of the symbols, shared out between the points
    log_likelihood: float  # per symbol
    information: float  # the share of a known symbol's information on the noise power that survives
    noise: float  # one Newton step on from the power assumed, toward the most likely


def decide(x: np.ndarray, points: np.ndarray, priors: np.ndarray, near: np.ndarray, noise: float) -> Decisions:
    mean, radial, squared, counts, sums, likelihood, spread = _expect(x, points, priors.astype(np.float32), near, noise)
    ratio = float(squared.mean())
    information = min(max(1 - spread / ratio**2, 0.15), 1.0)
    better = max(noise * float(np.clip(ratio ** (1 / information), 0.25, 4)), 1e-6)
    return Decisions(mean, radial, squared, counts, sums, likelihood, information, better)
