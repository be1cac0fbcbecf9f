"""Every score, from estimates and labels. The error is estimate − truth."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from osnrbench.data.plan import Table, take
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import intervals
from osnrbench.evaluation.estimator import OTHER_LABELS, Estimates
from osnrbench.signals.formats import FORMATS, ordered

Scores = dict[str, Any]
LARGEST_ESTIMATE = 1e30  # of a label other than OSNR; beyond it, squares could overflow


def nearest_db(values: np.ndarray) -> np.ndarray:
    """The centre of the 1 dB bin [k − 0.5, k + 0.5) that holds each value."""
    whole = np.floor(values)
    return (whole + (values - whole >= 0.5)).astype(int)


def natural_order(names: Iterable[str]) -> list[str]:
    """Names sorted with their numbers as numbers, so that 80km comes before 100km."""

    def key(name: str) -> list[Any]:
        parts = re.split(r"([0-9]+)", name)  # text and numbers alternate
        return [int(part) if place % 2 else part.lower() for place, part in enumerate(parts)]

    return sorted(names, key=key)


class _Errors:
    """Per-example statistics, kept apart from the rows over which they are summarised."""

    def __init__(self, labels: Table, estimates: Estimates) -> None:
        self.error = estimates.osnr_db.astype(float) - labels["osnr_db"]
        self.bins = nearest_db(self.error)
        self.bootstrap = intervals.Bootstrap(labels["capture"])
        self.hits = {"osnr_accuracy": self.bins == 0}
        if estimates.format is not None:
            self.hits["format_accuracy"] = estimates.format == labels["format"]
        self._resampled = [self.error, abs(self.error), self.error**2, *self.hits.values()]

    def summary(self, rows: intervals.Rows) -> Scores:
        error = self.error[rows]
        centres, counts = np.unique(self.bins[rows], return_counts=True)
        scores: Scores = {
            "n": len(error),
            "mae_db": float(abs(error).mean()),
            "rmse_db": float(np.sqrt((error**2).mean())),
            "bias_db": float(error.mean()),
            "max_error_db": float(abs(error).max()),
            "std_db": float(error.std()),
            "osnr_accuracy": None,
            "format_accuracy": None,
            "pmf": {str(centre): count / len(error) for centre, count in zip(centres, counts.tolist(), strict=True)},
        }
        scores |= {key: float(hits[rows].mean()) for key, hits in self.hits.items()}
        scores["intervals"] = self._intervals(scores, rows)
        return scores

    def _intervals(self, scores: Scores, rows: intervals.Rows) -> Scores:
        units = self.bootstrap.units(rows)
        bias, mae, mean_square, *shares = self.bootstrap.means(self._resampled, rows)
        std = np.sqrt(np.maximum(mean_square - bias**2, 0))
        found = {
            "mae_db": intervals.around(scores["mae_db"], mae, units, least=0.0),
            "rmse_db": intervals.around(scores["rmse_db"], np.sqrt(mean_square), units, least=0.0),
            "std_db": intervals.around(scores["std_db"], std, units, least=0.0),
            "bias_db": intervals.around(scores["bias_db"], bias, units),
            "format_accuracy": None,
        }
        for key, share in zip(self.hits, shares, strict=True):
            found[key] = intervals.of_share(scores[key], share, units, scores["n"])
        return found


def groups(values: np.ndarray, order: Callable[[Any], Sequence[str]] = list) -> dict[str, np.ndarray]:
    """The rows of each distinct value, by its text: rising, or as `order` sorts those texts."""
    distinct, index = np.unique(values, return_inverse=True)
    rows = np.split(index.argsort(kind="stable"), np.bincount(index).cumsum()[:-1])
    by_name = dict(zip(map(str, distinct), rows, strict=True))
    return {name: by_name[name] for name in order(by_name)}


def _confusion(sent: dict[str, np.ndarray], named: np.ndarray) -> dict[str, dict[str, int]]:
    """How often each format that was sent was named as each format."""
    classes = ordered([*FORMATS, *sent, *np.unique(named)])
    return {format: {other: int((named[rows] == other).sum()) for other in classes} for format, rows in sent.items()}


def _other_label(estimate: np.ndarray, truth: np.ndarray, bootstrap: intervals.Bootstrap) -> Scores:
    """The scores of one label, in its own units, over the examples that have both a label and an estimate."""
    labelled = np.isfinite(truth)
    rows = np.flatnonzero(labelled & (abs(estimate) < LARGEST_ESTIMATE))
    scores: Scores = {"n": len(rows), "missing": int(labelled.sum()) - len(rows)}
    if not len(rows):
        return scores | dict.fromkeys(["mae", "rmse", "bias", "max_error", "interval"])
    error = estimate - truth
    mae = float(abs(error[rows]).mean())
    (resampled,) = bootstrap.means([abs(error)], rows)
    return scores | {
        "mae": mae,
        "rmse": float(np.sqrt((error[rows] ** 2).mean())),
        "bias": float(error[rows].mean()),
        "max_error": float(abs(error[rows]).max()),
        "interval": intervals.around(mae, resampled, bootstrap.units(rows), least=0.0),
    }


def score(labels: Table, estimates: Estimates) -> Scores:
    """The scores that `docs/metrics.md` lists, apart from costs: overall, and by format, OSNR and link."""
    errors = _Errors(labels, estimates)
    level_db = nearest_db(labels["osnr_db"])
    formats = groups(labels["format"], ordered)
    breakdowns = {"by_format": formats, "by_osnr": groups(level_db), "by_link": groups(labels["link"], natural_order)}

    scores = errors.summary(slice(None))
    for key, parts in breakdowns.items():
        scores[key] = {name: errors.summary(rows) for name, rows in parts.items()}
    scores["mae_by_format_and_osnr"] = {
        format: {level: float(abs(errors.error[rows[part]]).mean()) for level, part in groups(level_db[rows]).items()}
        for format, rows in formats.items()
    }
    scores["confusion"] = None if estimates.format is None else _confusion(formats, estimates.format)
    scores["other_labels"] = {
        name: _other_label(estimates.extras[name].astype(float), labels[name], errors.bootstrap)
        for name in OTHER_LABELS
        if name in estimates.extras and name in labels
    }
    return scores


def _majority(formats: np.ndarray) -> np.ndarray:
    """The commonest name in each row of (run, window). A tie goes to the format that is listed first."""
    classes = np.array(ordered(np.unique(formats)))
    votes = (formats[..., None] == classes).sum(axis=1)
    return classes[votes.argmax(axis=1)]


def combine_windows(labels: Table, estimates: Estimates, windows: int) -> tuple[Table, Estimates]:
    """One estimate from each run of `windows` rows of a capture; rows left over are not scored.

    Classifiers' log-probabilities are summed, other estimates averaged, and formats go by majority.
    """
    if windows == 1:
        return labels, estimates
    _, first_rows, counts = np.unique(labels["capture"], return_index=True, return_counts=True)
    if not 1 <= windows <= counts.min():
        raise OsnrbenchError(f"windows must be from 1 to the {counts.min()} that each capture has")
    starts = np.concatenate(
        [first + windows * np.arange(count // windows) for first, count in zip(first_rows, counts, strict=True)]
    )
    runs = starts[:, None] + np.arange(windows)

    osnr_db = estimates.osnr_db[runs].mean(axis=1)
    if estimates.log_probabilities is not None and estimates.levels_db is not None:
        osnr_db = estimates.levels_db[estimates.log_probabilities[runs].sum(axis=1).argmax(axis=1)]
    format = None if estimates.format is None else _majority(estimates.format[runs])
    extras = {name: values[runs].mean(axis=1) for name, values in estimates.extras.items() if name in OTHER_LABELS}
    return take(labels, starts), Estimates(osnr_db, format, extras=extras)
