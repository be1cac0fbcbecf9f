"""95 % intervals of one model's scores, which treat captures, not examples, as the independent unit.

Captures are dealt at random into at most BUCKETS buckets, and the buckets are resampled. Buckets of
independent captures are independent, so this estimates the same spread at a cost that does not grow.
"""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

BUCKETS = 2000
RESAMPLES = 1000  # which know a standard error to 2 %
UPPER_QUANTILE = 0.975
Z = 1.959964  # that quantile of the normal distribution
NO_VARIANCE = 1e-20  # below this, a variance is only rounding
Rows = np.ndarray | slice


@lru_cache(maxsize=2)
def _resamples(buckets: int) -> np.ndarray:
    """How often each bucket is drawn, as (bucket, resample)."""
    drawn = np.random.default_rng(1).integers(buckets, size=(buckets, RESAMPLES))
    flat_places = drawn * RESAMPLES + np.arange(RESAMPLES)
    counts = np.bincount(flat_places.ravel(), minlength=drawn.size)
    return counts.reshape(drawn.shape).astype(float)


class Bootstrap:
    """Resamples of whole captures, given each example's capture. They are the same on every call."""

    def __init__(self, capture: np.ndarray) -> None:
        _, self.capture = np.unique(capture, return_inverse=True)
        count = int(self.capture.max()) + 1
        self.buckets = min(count, BUCKETS)
        bucket_of_capture = np.random.default_rng(0).permutation(count) % self.buckets
        self._bucket = bucket_of_capture[self.capture]

    def means(self, columns: list[np.ndarray], rows: Rows = slice(None)) -> np.ndarray:
        """Each column's mean over `rows` in each resample that has any of them, as (column, resample)."""
        bucket = self._bucket[rows]
        counts = np.bincount(bucket, minlength=self.buckets)
        sums = [np.bincount(bucket, column[rows], self.buckets) for column in columns]
        filled = np.flatnonzero(counts)
        used = filled if 2 * len(filled) < self.buckets else slice(None)  # picking rows costs a copy
        totals = np.array([counts, *sums])[:, used] @ _resamples(self.buckets)[used]
        has_rows = totals[0] > 0
        return totals[1:, has_rows] / totals[0, has_rows]

    def units(self, rows: Rows = slice(None)) -> int:
        """How many independent captures the rows come from."""
        return int(np.count_nonzero(np.bincount(self.capture[rows])))


def standard_error(resampled: np.ndarray, units: int) -> float:
    """The spread of a score over the resamples, which is too small by √((units − 1) / units)."""
    return float(resampled.std() * np.sqrt(units / max(units - 1, 1)))


def around(estimate: float, resampled: np.ndarray, units: int, least: float = -np.inf) -> list[float] | None:
    """The estimate ± Student's t times its bootstrap standard error. One capture gives no interval."""
    if units < 2:
        return None
    half_width = float(stdtrit(units - 1, UPPER_QUANTILE)) * standard_error(resampled, units)
    return [max(estimate - half_width, least), estimate + half_width]


def wilson(share: float, n: float) -> list[float]:
    """Wilson's interval for a share p of n trials: (p + z²/2n ± z √(p(1 − p)/n + z²/4n²)) / (1 + z²/n)."""
    centre = share + Z**2 / (2 * n)
    half_width = Z * np.sqrt(share * (1 - share) / n + Z**2 / (4 * n**2))
    scale = 1 + Z**2 / n
    low = np.clip((centre - half_width) / scale, 0, share)
    high = np.clip((centre + half_width) / scale, share, 1)
    return [float(low), float(high)]


def of_share(share: float, resampled: np.ndarray, units: int, n: int) -> list[float]:
    """Wilson's interval, on as many independent examples as the spread between captures implies."""
    variance = standard_error(resampled, units) ** 2
    effective = share * (1 - share) / variance if variance > NO_VARIANCE else units
    return wilson(share, min(max(effective, units), n))
