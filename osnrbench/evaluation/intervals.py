"""95 % intervals that treat captures, not examples, as the independent unit.

Captures are dealt at random into at most BUCKETS buckets, and the buckets are resampled. Buckets of
independent captures are independent, so this estimates the same spread at a cost that does not grow.
"""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

BUCKETS = 2000
RESAMPLES = 1000
Z = 1.959964


@lru_cache(maxsize=2)
def _resamples(buckets: int) -> np.ndarray:
    """How often each bucket is drawn, as [bucket, resample]."""
    draws = np.random.default_rng(1).integers(buckets, size=(buckets, RESAMPLES)) * RESAMPLES + np.arange(RESAMPLES)
    return np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape).astype(float)


class Bootstrap:
    def __init__(self, capture: np.ndarray) -> None:
        _, self.capture = np.unique(capture, return_inverse=True)
        count = int(self.capture.max()) + 1
        self.buckets = min(count, BUCKETS)
        self._bucket = (np.random.default_rng(0).permutation(count) % self.buckets)[self.capture]

    def means(self, columns: list[np.ndarray], rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Each column's mean over `rows` in each resample that has any of them, as [column, resample]."""
        bucket = self._bucket[rows]
        sums = [np.bincount(bucket, weights, self.buckets) for weights in (None, *(c[rows] for c in columns))]
        filled = np.flatnonzero(sums[0])
        used = filled if 2 * len(filled) < self.buckets else slice(None)
        totals = np.array(sums)[:, used] @ _resamples(self.buckets)[used]
        return totals[1:, totals[0] > 0] / totals[0, totals[0] > 0]

    def units(self, rows: np.ndarray | slice = slice(None)) -> int:
        """How many independent captures the rows come from."""
        return int(np.count_nonzero(np.bincount(self.capture[rows])))


def standard_error(resampled: np.ndarray, units: int) -> float:
    return float(resampled.std() * np.sqrt(units / max(units - 1, 1)))


def around(estimate: float, resampled: np.ndarray, units: int, least: float = -np.inf) -> list[float] | None:
    """The estimate ± Student's t times its bootstrap standard error. One capture gives no interval."""
    if units < 2:
        return None
    half = float(stdtrit(units - 1, 0.975)) * standard_error(resampled, units)
    return [max(estimate - half, least), estimate + half]


def wilson(share: float, n: float) -> list[float]:
    centre, half = share + Z**2 / (2 * n), Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    low, high = (float((centre + sign * half) / (1 + Z**2 / n)) for sign in (-1, 1))
    return [min(max(low, 0.0), share), max(min(high, 1.0), share)]


def of_share(share: float, resampled: np.ndarray, units: int, n: int) -> list[float]:
    """Wilson's interval, on as many independent examples as the spread between captures implies."""
    variance = standard_error(resampled, units) ** 2
    effective = share * (1 - share) / variance if variance > 1e-20 else units
    return wilson(share, min(max(effective, units), n))
