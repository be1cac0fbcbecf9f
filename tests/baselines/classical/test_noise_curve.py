"""The calibration's curve: its intervals cover, and are as narrow as the data allow."""

import numpy as np
import pytest

from osnrbench.baselines.classical.noise_curve import checking
from osnrbench.baselines.classical.noise_curve.curve import PER_DB, Curve, Points, to_db

SLOPE = 3.0
FLOOR = 0.016
ERROR_DB = 0.035
SWEEP_DB = np.linspace(15, 35, 7)


def scattered(rng, values, deviation_db):
    return values * 10 ** (rng.normal(0, deviation_db, np.shape(values)) / 10)


def noise_at(rng, osnrs_db, drift_db=0.1):
    floors = scattered(rng, np.full(len(osnrs_db), FLOOR), drift_db)
    return scattered(rng, SLOPE * 10 ** (-osnrs_db / 10) + floors, ERROR_DB)


def sweep(rng, label_db=0.1, drift_db=0.1):
    x = scattered(rng, 10 ** (-SWEEP_DB / 10), label_db)
    return Points(x, noise_at(rng, SWEEP_DB, drift_db), np.full(len(x), ERROR_DB))


def test_exact_points_give_their_line():
    x = 10 ** (-SWEEP_DB / 10)
    curve = Curve.fit(Points(x, SLOPE * x + FLOOR, np.zeros(len(x))))
    assert (curve.mean("slope"), curve.mean("floor")) == pytest.approx((SLOPE, FLOOR))
    assert to_db(curve.read(SLOPE / 100 + FLOOR)) == pytest.approx(20)


def test_intervals_cover_and_are_little_wider_than_the_errors():
    rng = np.random.default_rng(0)
    covered = []
    errors_db = []
    widths_db = []
    for _ in range(150):
        curve = Curve.fit(sweep(rng))
        osnrs_db = np.array([24, *rng.uniform(14, 42, 4)])
        noises = noise_at(rng, osnrs_db)
        intervals_db = np.array([[to_db(x) for x in curve.interval(noise, ERROR_DB)] for noise in noises])
        covered += list((intervals_db[:, 1] <= osnrs_db) & (osnrs_db <= intervals_db[:, 0]))
        errors_db.append(to_db(curve.read(noises[0])) - 24)
        widths_db.append(intervals_db[0, 0] - intervals_db[0, 1])
    assert 0.92 <= np.mean(covered) <= 0.98
    assert np.mean(widths_db) < 1.25 * 2 * 1.96 * np.std(errors_db)


def test_a_stated_floor_resolves_what_the_closed_form_says():
    curve = Curve.stated(FLOOR)
    deviation = PER_DB * FLOOR * np.hypot(curve.mean("drift_db"), curve.mean("scatter_db"))
    least = curve.least_resolved(0)
    assert least == pytest.approx(1.96 * deviation, rel=1e-3)
    assert curve.interval(FLOOR + 0.99 * least, 0)[0] == 0
    assert curve.interval(FLOOR + 1.01 * least, 0)[0] > 0


def test_a_rough_set_up_gets_wider_intervals():
    def width(size_db):
        curves = [Curve.fit(sweep(np.random.default_rng(seed), size_db, size_db)) for seed in range(10)]
        return np.mean([np.diff(curve.interval(0.04, ERROR_DB)) for curve in curves])

    assert width(0.4) > 2 * width(0.1)


def test_swapped_labels_are_both_found_and_honest_ones_never():
    for seed in range(10):
        points = sweep(np.random.default_rng(seed))
        assert not checking.misfits(points).any()
        points.x[[1, 2]] = points.x[[2, 1]]
        assert np.flatnonzero(checking.misfits(points)).tolist() == [1, 2]
