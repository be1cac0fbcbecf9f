import numpy as np
import pytest

from osnrbench.evaluation import intervals, metrics
from osnrbench.evaluation.estimator import Estimates
from osnrbench.evaluation.reports import text


def labels(osnr_db, format=None, capture=None):
    n = len(osnr_db)
    return {
        "osnr_db": np.array(osnr_db, float),
        "format": np.array(format or ["QPSK"] * n),
        "capture": np.arange(n) if capture is None else np.array(capture),
        "link": np.full(n, "a"),
    }


def test_scores_worked_out_on_paper():
    # Errors −0.5, 0.5, 0 and 2: the first is inside [−0.5, 0.5), the second is not.
    truth = labels([10, 10, 20, 20], ["QPSK", "QPSK", "16QAM", "16QAM"])
    named = np.array(["QPSK", "8QAM", "16QAM", "16QAM"])
    scores = metrics.score(truth, Estimates(np.array([9.5, 10.5, 20, 22]), named))
    expected = {"n": 4, "mae_db": 0.75, "bias_db": 0.5, "rmse_db": 1.125**0.5, "std_db": 0.875**0.5, "max_error_db": 2}
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert (scores["osnr_accuracy"], scores["format_accuracy"]) == (0.5, 0.75)
    assert scores["pmf"] == {"0": 0.5, "1": 0.25, "2": 0.25}
    assert scores["by_format"]["16QAM"]["mae_db"] == scores["by_osnr"]["20"]["mae_db"] == 1
    assert scores["mae_by_format_and_osnr"] == {"QPSK": {"10": 0.5}, "16QAM": {"20": 1}}
    assert scores["confusion"]["QPSK"]["8QAM"] == 1
    assert scores["intervals"]["format_accuracy"] == pytest.approx([0.3006, 0.9544], abs=1e-4)


def test_without_formats_their_scores_are_null():
    scores = metrics.score(labels([10]), Estimates(np.array([11.0])))
    assert scores["format_accuracy"] is scores["confusion"] is scores["intervals"]["mae_db"] is None


@pytest.mark.parametrize("windows, buckets", [(1, 2000), (15, 2000), (3, 25)])
def test_intervals_cover_95_percent_even_when_windows_share_their_error(monkeypatch, windows, buckets):
    monkeypatch.setattr(intervals, "BUCKETS", buckets)
    monkeypatch.setattr(intervals, "RESAMPLES", 200)
    rng = np.random.default_rng(0)
    truth = labels(np.zeros(150 * windows), capture=np.arange(150).repeat(windows))
    true = {"mae_db": 0.5 * np.sqrt(2 / np.pi), "bias_db": 0, "std_db": 0.5, "rmse_db": 0.5, "osnr_accuracy": 0.6827}
    covered = []
    for _ in range(400):
        error = rng.normal(0, 0.4, 150).repeat(windows) + rng.normal(0, 0.3, 150 * windows)
        found = metrics.score(truth, Estimates(error))["intervals"]
        covered.append([found[key][0] <= value <= found[key][1] for key, value in true.items()])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.035)


def test_windows_sum_log_probabilities_or_else_average():
    truth = labels([15] * 3 + [16] * 3, capture=[0, 0, 0, 1, 1, 1])
    shares = np.array([[0.6, 0.4], [0.6, 0.4], [0.01, 0.99], [0.9, 0.1], [0.4, 0.6], [0.4, 0.6]])
    levels = np.array([15.0, 16])
    votes = levels[shares.argmax(1)]
    _, summed = metrics.combine_windows(truth, Estimates(votes, None, np.log(shares), levels), 3)
    assert list(summed.osnr_db) == [16, 15]
    kept, averaged = metrics.combine_windows(truth, Estimates(votes), 2)
    assert list(averaged.osnr_db) == [15, 15.5] and list(kept["capture"]) == [0, 1]


def test_any_formats_are_scored_and_voted_on():
    truth = labels([20] * 6, ["ring-5"] * 3 + ["256QAM"] * 3, capture=[0, 0, 0, 1, 1, 1])
    named = np.array(["ring-5", "BPSK", "ring-5", "64QAM", "256QAM", "256QAM"])
    estimates = Estimates(np.full(6, 20.0), named)
    scores = metrics.score(truth, estimates)
    assert list(scores["by_format"]) == ["256QAM", "ring-5"]
    assert scores["confusion"]["ring-5"]["BPSK"] == 1
    assert metrics.score(*metrics.combine_windows(truth, estimates, 3))["format_accuracy"] == 1


def test_other_labels_are_scored_where_both_sides_have_them():
    truth = labels([10, 10, 10]) | {"dgd_ps": np.array([1.0, 2, 3]), "entropy_bit": np.full(3, 2.0)}
    extras = {"dgd_ps": np.array([2, -1, np.nan]), "dispersion_ps_nm": np.zeros(3)}
    found = metrics.score(truth, Estimates(np.full(3, 10.0), extras=extras))["other_labels"]
    assert list(found) == ["dgd_ps"]
    assert [found["dgd_ps"][key] for key in ("n", "missing", "mae", "bias", "max_error")] == [2, 1, 2, -1, 3]


def test_links_are_in_natural_order_and_zero_has_no_sign():
    truth = labels([10] * 3) | {"link": np.array(["100km", "80km", "default"])}
    scores = metrics.score(truth, Estimates(np.full(3, 9.9999)))
    assert list(scores["by_link"]) == ["80km", "100km", "default"]
    assert text.figure("bias_db", scores["bias_db"]) == "0.000"
