"""Whether labelled captures can fix a line, and which of them do not lie on it."""

import math
from itertools import combinations

import numpy as np

from osnrbench.baselines.classical.noise_curve.curve import Curve, Points, to_db

MIN_CAPTURES = 4  # two for the line, one to see its scatter and one to leave out
MIN_LEVELS = 3  # different OSNRs, so that any one can be left out
MIN_SPAN_DB = 3.0  # of the labels: the ASE must at least double
MIN_SLOPE_SIGNIFICANCE = 3.0  # standard deviations by which the noise must rise with the ASE
MAX_FOLDS = 40  # with more captures than this, several are left out at a time
MAX_ANCHORS = 30  # points through whose pairs trial lines are drawn
MISFIT_CHANCE = 1e-3  # a label this unlikely, given the others, does not fit ...
MISFIT_DB = 0.8  # ... unless it is so near that the line's own slight bend may be the cause


def spans_enough(points: Points) -> bool:
    """Whether the labels differ enough to tell the slope from the floor."""
    levels_db = np.unique(np.round(10 * np.log10(points.x), 1))
    return len(levels_db) >= MIN_LEVELS and np.ptp(levels_db) >= MIN_SPAN_DB


def rises(curve: Curve) -> bool:
    """Whether the noise clearly grows as the OSNR falls."""
    return curve.mean("slope") > MIN_SLOPE_SIGNIFICANCE * np.sqrt(curve.mean("slope_variance"))


def readings_left_out(points: Points) -> np.ndarray:
    """The x that each point reads on the curve of the others; NaN where that cannot be fitted."""
    readings = np.full(len(points.x), np.nan)
    folds = np.arange(len(points.x)) % MAX_FOLDS
    for fold in np.unique(folds):
        others = points.take(folds != fold)
        if len(np.unique(others.x)) > 1:
            curve = Curve.fit(others)
            readings[folds == fold] = [curve.read(noise) for noise in points.noise[folds == fold]]
    return readings


def _suspects(points: Points) -> np.ndarray:
    """Whether each point is in the third that lies furthest from the line of the rest.

    That line is found by least trimmed squares, among the rising lines through two points. Leaving out one point
    at a time would not do, since two swapped labels each hide the other.
    """
    count = len(points.x)
    kept = count - count // 3
    anchors = np.argsort(points.x)[:: math.ceil(count / MAX_ANCHORS)]
    best = math.inf
    suspects = np.zeros(count, bool)
    for one, other in combinations(anchors, 2):
        rise = points.noise[other] - points.noise[one]
        run = points.x[other] - points.x[one]
        if rise <= 0 or run <= 0:
            continue
        line = points.noise[one] + rise / run * (points.x - points.x[one])
        squares = (line / points.noise - 1) ** 2
        nearest = np.argsort(squares)[:kept]
        if squares[nearest].sum() < best and spans_enough(points.take(nearest)):
            best = squares[nearest].sum()
            suspects = ~np.isin(np.arange(count), nearest)
    return suspects


def _contradicts(curve: Curve, x: float, noise: float, error_db: float) -> bool:
    more = curve.chance_of_more(noise, x, error_db, labelled=True)
    gap_db = to_db(curve.read(noise)) - to_db(x)
    return 2 * min(more, 1 - more) < MISFIT_CHANCE and abs(gap_db) > MISFIT_DB


def misfits(points: Points) -> np.ndarray:
    """Whether each point contradicts the rest. At most a third of them are ever said to."""
    misfit = _suspects(points)
    while misfit.any():  # each suspect that is cleared joins the curve that judges the others
        curve = Curve.fit(points.take(~misfit))
        contradicts = [_contradicts(curve, *point) for point in zip(*points.take(misfit), strict=True)]
        if all(contradicts):
            break
        misfit[np.flatnonzero(misfit)] = contradicts
    return misfit
