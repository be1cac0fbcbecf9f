"""Every score, from estimates and labels. The error is estimate − truth."""

from typing import Any

import numpy as np

from osnrbench.data.plan import Table, take
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import intervals
from osnrbench.evaluation.estimator import Estimates
from osnrbench.signals.formats import FORMATS

Scores = dict[str, Any]


def nearest_db(values: np.ndarray) -> np.ndarray:
    """The centre of the 1 dB bin [k − 0.5, k + 0.5) that holds each value."""
    whole = np.floor(values)
    return (whole + (values - whole >= 0.5)).astype(int)


class _Errors:
    """Per-example statistics, kept apart from the rows over which they are summarised."""

    def __init__(self, labels: Table, estimates: Estimates) -> None:
        self.error = estimates.osnr_db.astype(float) - labels["osnr_db"]
        self.bins = nearest_db(self.error)
        self.right = None if estimates.format is None else estimates.format == labels["format"]
        self.bootstrap = intervals.Bootstrap(labels["capture"])
        self.columns = [self.error, abs(self.error), self.error**2, self.bins == 0]
        self.columns += [] if self.right is None else [self.right]

    def summary(self, rows: np.ndarray | slice) -> Scores:
        error, units = self.error[rows], self.bootstrap.units(rows)
        centres, counts = np.unique(self.bins[rows], return_counts=True)
        out: Scores = {
            "n": len(error),
            "mae_db": float(abs(error).mean()),
            "rmse_db": float(np.sqrt((error**2).mean())),
            "bias_db": float(error.mean()),
            "max_error_db": float(abs(error).max()),
            "std_db": float(error.std()),
            "osnr_accuracy": float((self.bins[rows] == 0).mean()),
            "format_accuracy": None if self.right is None else float(self.right[rows].mean()),
            "pmf": {str(centre): count / len(error) for centre, count in zip(centres, counts.tolist(), strict=True)},
        }
        bias, mae, square, *shares = self.bootstrap.means(self.columns, rows)
        spreads = {"mae_db": mae, "rmse_db": np.sqrt(square), "std_db": np.sqrt(np.maximum(square - bias**2, 0))}
        out["intervals"] = {key: intervals.around(out[key], spread, units, 0.0) for key, spread in spreads.items()}
        out["intervals"] |= {"bias_db": intervals.around(out["bias_db"], bias, units), "format_accuracy": None}
        for key, share in zip(("osnr_accuracy", "format_accuracy"), shares, strict=False):
            out["intervals"][key] = intervals.of_share(out[key], share, units, len(error))
        return out


def _groups(values: np.ndarray, order: tuple[str, ...] = ()) -> dict[str, np.ndarray]:
    """The rows of each distinct value: in `order`, or else sorted."""
    distinct, index = np.unique(values, return_inverse=True)
    rows = np.split(index.argsort(kind="stable"), np.bincount(index).cumsum()[:-1])
    groups = dict(zip(map(str, distinct), rows, strict=True))
    return {key: groups[key] for key in order or groups if key in groups}


def score(labels: Table, estimates: Estimates) -> Scores:
    errors, level = _Errors(labels, estimates), nearest_db(labels["osnr_db"])
    formats = _groups(labels["format"], FORMATS)
    out = errors.summary(slice(None))
    for key, groups in (("by_format", formats), ("by_osnr", _groups(level)), ("by_link", _groups(labels["link"]))):
        out[key] = {name: errors.summary(rows) for name, rows in groups.items()}
    out["mae_by_format_and_osnr"] = {
        format: {key: float(abs(errors.error[rows[part]]).mean()) for key, part in _groups(level[rows]).items()}
        for format, rows in formats.items()
    }
    out["confusion"] = None
    if (named := estimates.format) is not None:
        out["confusion"] = {
            format: {other: int((named[rows] == other).sum()) for other in FORMATS} for format, rows in formats.items()
        }
    return out


def combine_windows(labels: Table, estimates: Estimates, windows: int) -> tuple[Table, Estimates]:
    """One estimate from each run of `windows` rows of a capture; rows left over are not scored.

    Classifiers' log-probabilities are summed, other estimates averaged, and formats go by majority.
    """
    if windows == 1:
        return labels, estimates
    _, first, counts = np.unique(labels["capture"], return_index=True, return_counts=True)
    if not 1 <= windows <= counts.min():
        raise OsnrbenchError(f"windows must be from 1 to the {counts.min()} that each capture has")
    starts = np.concatenate([start + windows * np.arange(n // windows) for start, n in zip(first, counts, strict=True)])
    runs = starts[:, None] + np.arange(windows)
    osnr_db, format = estimates.osnr_db[runs].mean(1), None
    if estimates.log_probabilities is not None and estimates.levels_db is not None:
        osnr_db = estimates.levels_db[estimates.log_probabilities[runs].sum(1).argmax(1)]
    if estimates.format is not None:
        format = np.array(FORMATS)[(estimates.format[runs][..., None] == np.array(FORMATS)).sum(1).argmax(1)]
    return take(labels, starts), Estimates(osnr_db, format)
