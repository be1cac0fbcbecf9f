"""Cutting batches and their answers into rows, and joining them again."""

from collections.abc import Callable, Sequence

import numpy as np

from osnrbench.data.plan import Table, concatenate, take
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Batch, Estimates

PER_EXAMPLE = ("osnr_db", "format", "log_probabilities", "format_scores")  # the fields of Estimates with rows


def size(batch: Batch) -> int:
    """How many examples a batch has."""
    return len(next(iter(batch.values())))


def rows_of(batch: Batch, rows: Sequence[int] | np.ndarray) -> Batch:
    """A copy of some rows, which a model is free to overwrite."""
    return take(dict(batch), np.asarray(rows))


def padded(batch: Batch, count: int) -> Batch:
    """The batch with its last example repeated, up to `count` examples."""
    return rows_of(batch, np.minimum(np.arange(count), size(batch) - 1))


def columns(estimates: Estimates) -> Table:
    """A copy of every answer that has one row per example, by name."""
    fields = {name: getattr(estimates, name) for name in PER_EXAMPLE}
    return {name: np.array(values) for name, values in {**estimates.extras, **fields}.items() if values is not None}


def _estimates(table: Table, levels_db: np.ndarray | None) -> Estimates:
    fields = {name: values for name, values in table.items() if name in PER_EXAMPLE}
    extras = {name: values for name, values in table.items() if name not in PER_EXAMPLE}
    return Estimates(**fields, levels_db=levels_db, extras=extras)


def chosen(estimates: Estimates, rows: np.ndarray | slice) -> Estimates:
    """The answers for some rows."""
    return _estimates(take(columns(estimates), rows), estimates.levels_db)


def joined(pieces: Sequence[Estimates]) -> Estimates:
    """The answers for several batches, one after another."""
    tables = list(map(columns, pieces))
    if any(table.keys() != tables[0].keys() for table in tables):
        raise OsnrbenchError("the model must give the same outputs for every batch")
    return _estimates(concatenate(tables), pieces[0].levels_db)


def check_rows(estimates: Estimates, count: int, name: str) -> None:
    """Refuse answers that are not one for each of `count` examples."""
    titles = {"osnr_db": "OSNRs", "format": "formats"}
    for column, values in columns(estimates).items():
        has_classes = column in ("log_probabilities", "format_scores")
        if values.shape[:1] != (count,) or values.ndim != 1 + has_classes:
            what = titles.get(column, column)
            raise OsnrbenchError(f"{name} gave {what} of shape {values.shape} for {count} examples")


def predict_in_fixed_size(predict: Callable[[Batch], Estimates], batch: Batch, count: int) -> Estimates:
    """The answers of a model that takes exactly `count` examples at a time."""
    total = size(batch)
    pieces = []
    for start in range(0, total, count):
        rows = np.minimum(np.arange(start, start + count), total - 1)
        pieces.append(predict(rows_of(batch, rows)))
        check_rows(pieces[-1], count, "the model")
    return chosen(joined(pieces), slice(total))
