"""Predictions files: reading them as people save them, matching them to examples, and writing them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.data.plan import Table
from osnrbench.errors import OsnrbenchError, some
from osnrbench.evaluation.estimator import MAX_OSNR_DB, OTHER_LABELS, Estimates
from osnrbench.evaluation.outputs import format_names
from osnrbench.evaluation.reports import tables
from osnrbench.files import arrays, cells
from osnrbench.files.atomic import write_text
from osnrbench.files.tables import read_columns
from osnrbench.files.text import check_size
from osnrbench.signals.formats import FORMATS

MAX_BYTES = 256 << 20
MAX_ROWS = 2_000_000
MAX_CELL = 64  # characters of an id or a format
DECIMALS = 6  # that are written
REQUIRED = ("id", "osnr_db")
OPTIONAL = ("format", *OTHER_LABELS)
UNITS = {"osnr_db": "dB", "dispersion_ps_nm": "ps/nm", "dgd_ps": "ps", "entropy_bit": "bit"}  # may follow a number


def _columns_of_file(path: Path) -> Mapping[str, Any]:
    check_size(path, "predictions file", MAX_BYTES)
    if path.suffix.lower() in arrays.SUFFIXES:
        return arrays.read_arrays(path, MAX_BYTES)
    return read_columns(path, "predictions file", REQUIRED, OPTIONAL, limit_bytes=MAX_BYTES, max_rows=MAX_ROWS).cells


def _known_columns(given: Mapping[str, Any], source: object) -> dict[str, Any]:
    """The columns that matter, under their proper names. A field of a MATLAB struct is `struct.field`."""
    keys = list(given.keys())
    columns: dict[str, Any] = {}
    for key in keys:
        if name := cells.column_name(str(key).rpartition(".")[2], [*REQUIRED, *OPTIONAL]):
            if name in columns:
                raise OsnrbenchError(f"{source} has two columns named {name}")
            columns[name] = given[key] if isinstance(given[key], list) else np.ravel(given[key])
    for name in REQUIRED:
        if name not in columns:
            raise OsnrbenchError(f"{source} has no {name} (in MATLAB, store text by cellstr); found {some(keys, 8)}")
    lengths = {name: len(column) for name, column in columns.items()}
    if max(lengths.values()) > MAX_ROWS:
        raise OsnrbenchError(f"{source} has more than the limit of {MAX_ROWS:,} rows")
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{name} {length}" for name, length in lengths.items())
        raise OsnrbenchError(f"{source}: columns differ in length: {listed}")
    return columns


def _texts(column: Any) -> np.ndarray:
    values = column if isinstance(column, list) else column.tolist()
    texts = (value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values)
    return np.array([text.strip()[:MAX_CELL] for text in texts], str)


def _numbers(column: Any, unit: str) -> np.ndarray:
    """NaN for whatever is not a number."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
        return column.astype(float)
    return np.array([cells.to_number(cell, unit) for cell in column], float)


def read(predictions: Path | Mapping[str, Any], classes: Sequence[str] = FORMATS) -> Table:
    """The columns `id` and `osnr_db`, and those of OPTIONAL that are filled, from a file or a table in memory.

    Formats may be built-in ones, or any of `classes`.
    """
    source = predictions if isinstance(predictions, Path) else "the predictions"
    given = _columns_of_file(predictions) if isinstance(predictions, Path) else predictions
    if not hasattr(given, "keys"):
        raise OsnrbenchError(f"predictions are a file or a table with id and osnr_db, not a {type(given).__name__}")
    columns = _known_columns(given, source)

    rows = {"id": np.strings.lower(_texts(columns["id"]))}
    for name, unit in UNITS.items():
        values = _numbers(columns.get(name, []), unit)
        if name in REQUIRED or not np.isnan(values).all():
            rows[name] = values
    if (names := format_names(_texts(columns.get("format", [])), classes, source)) is not None:
        rows["format"] = names
    return rows


def match(rows: Table, ids: np.ndarray, foreign: Collection[str], source: object) -> Estimates:
    """The estimates for `ids`, in their order. `foreign` are those of the rows' ids that the split lacks."""
    given = rows["id"].tolist()
    place = {name: row for row, name in enumerate(given)}
    repeated = [name for name, count in Counter(given).items() if count > 1] if len(place) < len(given) else []
    unusable = rows["id"][~(abs(rows["osnr_db"]) <= MAX_OSNR_DB)].tolist()
    problems = {
        "duplicate ids": repeated,
        "foreign ids (of another dataset, seed or split)": [name for name in place if name in foreign],
        "missing ids": [name for name in ids.tolist() if name not in place],
        f"non-finite or blank estimates, or ones beyond ±{MAX_OSNR_DB} dB": unusable,
    }
    if found := [f"{len(names):,} {problem}: {some(names)}" for problem, names in problems.items() if names]:
        raise OsnrbenchError(f"{source}: " + "; ".join(found))

    order = np.array([place[name] for name in ids.tolist()])
    format = rows["format"][order] if "format" in rows else None
    extras = {name: rows[name][order] for name in OTHER_LABELS if name in rows}
    return Estimates(rows["osnr_db"][order], format, extras=extras)


def write(path: Path, ids: np.ndarray, estimates: Estimates) -> None:
    """A plain CSV file, with estimates to a millionth of a dB."""
    given = {"id": ids, "osnr_db": estimates.osnr_db, "format": estimates.format, **estimates.extras}
    columns = {}
    for name, values in given.items():
        if values is not None:
            columns[name] = (values.astype(float).round(DECIMALS) if values.dtype.kind == "f" else values).tolist()
    write_text(path, tables.csv([list(columns), *zip(*columns.values(), strict=True)]))
