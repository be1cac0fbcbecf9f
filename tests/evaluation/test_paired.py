"""Paired differences: against SciPy and matrix algebra, and whether their intervals cover."""

import numpy as np
import pytest
from scipy import stats

from osnrbench.evaluation import paired

MEAN_ABSOLUTE = np.sqrt(2 / np.pi)  # of a standard normal variable
TRIALS = 3000  # which know a coverage to 0.4 %


def labels(sizes, formats=1):
    capture = np.repeat(np.arange(len(sizes)), sizes)
    return {"capture": capture, "format": capture % formats, "link": 0 * capture, "osnr_db": 1.0 * capture}


def test_independent_examples_give_the_paired_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 30))
    found = paired.Design(labels([1] * 30)).difference(first, second)
    expected = stats.ttest_rel(abs(first), abs(second))
    assert found.p == pytest.approx(expected.pvalue)
    assert found.interval_db == pytest.approx(expected.confidence_interval())


def test_captures_of_unequal_sizes_match_the_matrix_form():
    rows = labels([2, 3, 9, 5, 14])
    gaps = np.random.default_rng(0).uniform(size=33)
    centring = np.eye(33) - 1 / 33
    members = np.eye(5)[rows["capture"]]
    corrected = centring @ members / np.sqrt(1 - members.mean(axis=0))
    eigenvalues = np.linalg.eigvalsh(corrected.T @ corrected)
    freedom = eigenvalues.sum() ** 2 / (eigenvalues**2).sum()
    expected = stats.t.interval(0.95, freedom, gaps.mean(), np.linalg.norm(gaps @ corrected) / 33)
    assert paired.Design(rows).difference(gaps, 0 * gaps).interval_db == pytest.approx(expected)


@pytest.mark.parametrize(
    "sizes, shared, formats",
    [
        ([1] * 300, 0, 1),
        ([1] * 8, 0, 1),
        ([15] * 60, 0.7, 1),
        ([10] * 6, 0.7, 1),
        ([25, 19, 15, 8, 9, 2, 3, 1, 6, 24, 12, 27], 0.7, 1),
        ([1] * 120, 0, 6),
    ],
    ids=["many", "few", "shared", "few and shared", "unequal", "formats that differ"],
)
def test_intervals_cover_the_truth_93_to_97_percent_of_the_time(sizes, shared, formats):
    rng = np.random.default_rng(0)
    rows = labels(sizes, formats)
    design = paired.Design(rows)
    first_std_db = 0.5 + rows["format"]
    truth = MEAN_ABSOLUTE * (first_std_db.mean() - 0.4)

    def unit_errors():
        of_capture = rng.normal(size=len(sizes))[rows["capture"]]
        return np.sqrt(shared) * of_capture + np.sqrt(1 - shared) * rng.normal(size=sum(sizes))

    covered = 0
    for _ in range(TRIALS):
        low, high = design.difference(first_std_db * unit_errors(), 0.4 * unit_errors()).interval_db
        covered += low <= truth <= high
    assert 0.93 <= covered / TRIALS <= 0.97


def test_holms_correction_worked_out_on_paper():
    assert paired.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_equal_models_tie_and_one_capture_decides_nothing():
    errors = np.arange(4.0)
    assert paired.all_pairs(labels([1] * 4), [errors, -errors]) == {(0, 1): paired.Difference(0, [0, 0], 1)}
    assert paired.all_pairs(labels([4]), [errors + 1, errors]) == {(0, 1): paired.Difference(1, None, None)}
