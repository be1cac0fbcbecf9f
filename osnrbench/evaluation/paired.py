"""Whether two models differ on the same examples: the paired difference of their MAEs.

Each example gives d = |first's error| − |second's error|, and the difference is the mean of d. Captures are
independent, but the examples of one capture are not, so the variance is the cluster-robust one with the
small-sample correction known as CR2 (Bell and McCaffrey):

    variance = Σ u² / (1 − w) / n²

The sum is over captures. u is a capture's sum of d less its stratum's mean, w is its share of the stratum's
examples, and n counts all examples. The interval and the p-value come from Student's t.

A simulated split has a fixed number of captures for each link, format and grid OSNR. That mix is the same
on every seed, so differences between these strata are no part of the sampling error.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from osnrbench.data.plan import Table

CONFIDENCE = 0.95
STRATA = (("link", "format", "osnr_db"), ("link", "format"))  # the designs to look for, the finest first


@dataclass(frozen=True)
class Difference:
    """The first model's MAE less the second's. One capture gives neither an interval nor a p-value."""

    difference_db: float
    interval_db: list[float] | None  # 95 %, for this pair alone
    p: float | None  # two-sided

    @property
    def is_tie(self) -> bool:
        """Whether the p-value fails to tell the two apart at the 5 % level."""
        return self.p is None or self.p >= 1 - CONFIDENCE


class Design:
    """How a set of examples was sampled: which share a capture, and which captures share a stratum."""

    def __init__(self, labels: Table) -> None:
        _, first_row, self.capture = np.unique(labels["capture"], return_index=True, return_inverse=True)
        self.sizes = np.bincount(self.capture)  # examples in each capture
        self.stratum = np.zeros(len(self.sizes), int)  # of each capture
        for names in STRATA:
            stratum = _group_numbers([labels[name] for name in names])
            if self._is_balanced(stratum, first_row):
                self.stratum = stratum[first_row]
                break
        self.shares = self.sizes / np.bincount(self.stratum, self.sizes)[self.stratum]

    def _is_balanced(self, stratum: np.ndarray, first_row: np.ndarray) -> bool:
        """Whether every stratum holds equally many whole captures, of one size, as only a plan makes them."""
        captures = np.bincount(stratum[first_row])
        whole = np.array_equal(stratum, stratum[first_row][self.capture])
        return bool(whole and captures.min() == captures.max() >= 2 and np.ptp(self.sizes) == 0)

    def difference(self, first_db: np.ndarray, second_db: np.ndarray) -> Difference:
        """The paired difference, given each model's error on every example: estimate − truth, in dB."""
        gaps = abs(first_db) - abs(second_db)
        mean = float(gaps.mean())
        if len(self.sizes) < 2:
            return Difference(mean, None, None)

        totals = np.bincount(self.capture, gaps)
        residuals = totals - self.shares * np.bincount(self.stratum, totals)[self.stratum]
        variances = residuals**2 / (1 - self.shares) / len(gaps) ** 2
        standard_error = float(np.sqrt(variances.sum()))
        if standard_error == 0:
            return Difference(mean, [mean, mean], float(mean == 0))

        freedom = self._degrees_of_freedom()
        half_width = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * standard_error
        p = 2 * float(stdtr(freedom, -abs(mean) / standard_error))
        return Difference(mean, [mean - half_width, mean + half_width], p)

    def _degrees_of_freedom(self) -> float:
        """Captures less strata, or fewer where captures differ in size and the large ones dominate.

        That is Satterthwaite's (tr C)² / tr C², where C is the covariance of the corrected residuals
        u / √(1 − w) of independent examples: w on its diagonal, and −√(q q') off it, with q = w² / (1 − w).
        """
        if np.ptp(self.sizes) == 0:
            return float(len(self.sizes) - self.stratum.max() - 1)
        q = self.shares**2 / (1 - self.shares)
        return float(1 / (self.shares @ self.shares + q.sum() ** 2 - q @ q))


def _group_numbers(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A number from 0 up for each row, equal for rows that agree in every column."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        distinct, index = np.unique(column, return_inverse=True)
        _, numbers = np.unique(numbers * len(distinct) + index, return_inverse=True)
    return numbers


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: rejecting below 0.05 then errs on any of the tests at most 5 % of the time.

    The k-th smallest of m values, counted from 0, is multiplied by m − k, and none overtakes a larger one.
    """
    order = np.argsort(p_values)
    raised = np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1)
    corrected = np.minimum(np.maximum.accumulate(raised), 1)
    return corrected[order.argsort()].tolist()


def all_pairs(labels: Table, errors_db: Sequence[np.ndarray]) -> dict[tuple[int, int], Difference]:
    """The difference of each two models, by their places in `errors_db`, with Holm's corrected p-values."""
    design = Design(labels)
    places = list(itertools.combinations(range(len(errors_db)), 2))
    pairs = [design.difference(errors_db[first], errors_db[second]) for first, second in places]
    if p_values := [pair.p for pair in pairs if pair.p is not None]:
        pairs = [replace(pair, p=p) for pair, p in zip(pairs, holm(p_values), strict=True)]
    return dict(zip(places, pairs, strict=True))
