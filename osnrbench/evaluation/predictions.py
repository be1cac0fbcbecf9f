"""Predictions files: reading them as people save them, matching them to examples, and writing them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.data.plan import Table
from osnrbench.errors import OsnrbenchError, some
from osnrbench.evaluation.estimator import Estimates
from osnrbench.files import arrays
from osnrbench.files.atomic import write_text
from osnrbench.files.text import check_size, read_text
from osnrbench.signals.formats import FORMATS

MAX_BYTES = 256 << 20
MAX_ROWS = 2_000_000
MAX_OSNR_DB = 1000
MAX_CELL = 64  # characters of an id or a format
HEADER_WITHIN = 100  # lines
COLUMNS = {"id": "id", "osnrdb": "osnr_db", "format": "format"}


def _column(name: object) -> str | None:
    """The column that a heading means, whatever its case, spaces and brackets."""
    return COLUMNS.get(re.sub(r"[^a-z0-9]", "", str(name).lower()))


def format_name(text: str) -> str | None:
    """ "16QAM" for "16-qam", "QAM16" or "DP-16QAM"; None for what is not a format."""
    bare = re.sub(r"^(DP|PM|PDM)", "", re.sub(r"[\s_‐-―-]", "", text.upper()))
    bare = re.sub(r"^QAM(\d+)$", r"\1QAM", bare)
    return "QPSK" if bare == "4QAM" else bare if bare in FORMATS else None


def format_names(values: np.ndarray, source: object) -> np.ndarray | None:
    """Formats as the benchmark spells them; None if every one is blank."""
    distinct, index = np.unique(values, return_inverse=True)
    if not any(str(text).strip() for text in distinct):
        return None
    names = [format_name(str(text)) for text in distinct]
    if wrong := [place for place, name in enumerate(names) if name is None]:
        raise OsnrbenchError(
            f"{source}: {np.isin(index, wrong).sum():,} formats are blank or unknown, such as "
            f"{some(distinct[wrong].tolist())}; use the names {', '.join(FORMATS)}"
        )
    return np.array(names)[index]


def _header(lines: io.StringIO, path: Path) -> tuple[str, list[str | None], int]:
    for number in range(1, HEADER_WITHIN + 1):
        line = lines.readline()[:100_000]
        for separator in ",;\t| ":
            names = [_column(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
            if "id" in names and "osnr_db" in names:
                return separator, names, number
    raise OsnrbenchError(f"{path} has no header row that names the columns id and osnr_db")


def _read_text(path: Path) -> dict[str, list[str]]:
    lines = io.StringIO(read_text(path, "predictions file", MAX_BYTES))
    try:
        separator, names, skipped = _header(lines, path)
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise OsnrbenchError(f"{path} has two columns named {repeated[0]}")
        out: dict[str, list[str]] = {name: [] for name in names if name}
        wanted = [(place, out[name]) for place, name in enumerate(names) if name]
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for row in reader:
            if len(row) > len(names) and "".join(row[len(names) :]).strip():
                raise OsnrbenchError(
                    f"{path}, line {skipped + reader.line_num}: more cells than the header has; "
                    "with decimal commas, separate the columns by semicolons"
                )
            if "".join(row).strip():
                for place, column in wanted:
                    column.append(row[place] if place < len(row) else "")
            if reader.line_num > MAX_ROWS + HEADER_WITHIN:
                raise OsnrbenchError(f"{path} has more than the limit of {MAX_ROWS:,} rows")
    except csv.Error as failure:
        raise OsnrbenchError(f"cannot read {path}: {failure}") from None
    return out


def _number(text: Any) -> float:
    """NaN for what is not a number. No OSNR has a thousands separator, so a comma is a decimal mark."""
    try:
        return float(str(text).lower().replace(",", ".").replace("−", "-").replace("_", "?").strip().removesuffix("db"))
    except ValueError:
        return np.nan


def _texts(values: Any) -> np.ndarray:
    cells = values if isinstance(values, list) else np.ravel(values).tolist()
    return np.array(
        [(c.decode(errors="replace") if isinstance(c, bytes) else str(c)).strip()[:MAX_CELL] for c in cells], str
    )


def read(predictions: Path | Mapping[str, Any]) -> Table:
    """The columns `id`, `osnr_db` and perhaps `format`, from a file or a table in memory."""
    source, given = (predictions, None) if isinstance(predictions, Path) else ("the predictions", predictions)
    if isinstance(predictions, Path):
        check_size(predictions, "predictions file", MAX_BYTES)
        if predictions.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise OsnrbenchError(f"{predictions} is a workbook; save it as CSV")
        binary = predictions.suffix.lower() in arrays.SUFFIXES
        given = arrays.read_arrays(predictions, MAX_BYTES) if binary else _read_text(predictions)
    assert given is not None
    columns: dict[str, Any] = {}
    for key in list(given.keys()):
        if name := _column(str(key).rpartition(".")[2]):
            if name in columns:
                raise OsnrbenchError(f"{source} has two columns named {name}")
            columns[name] = given[key]
    for name in ("id", "osnr_db"):
        if name not in columns:
            raise OsnrbenchError(
                f"{source} has no {name} (in MATLAB, store text by cellstr); found {some(list(given), 8)}"
            )
    osnr_db = columns["osnr_db"] if isinstance(columns["osnr_db"], list) else np.ravel(columns["osnr_db"])
    if len(osnr_db) > MAX_ROWS:
        raise OsnrbenchError(f"{source} has more than the limit of {MAX_ROWS:,} rows")
    numeric = isinstance(osnr_db, np.ndarray) and osnr_db.dtype.kind in "iuf"
    out = {
        "id": np.strings.lower(_texts(columns["id"])),
        "osnr_db": np.array(osnr_db if numeric else list(map(_number, osnr_db)), float),
    }
    if "format" in columns and (names := format_names(_texts(columns["format"]), source)) is not None:
        out["format"] = names
    if len({len(column) for column in out.values()}) > 1:
        raise OsnrbenchError(
            f"{source}: columns differ in length: " + ", ".join(f"{k} {len(v)}" for k, v in out.items())
        )
    return out


def match(rows: Table, ids: np.ndarray, allowed: np.ndarray, source: object) -> Estimates:
    """The estimates for `ids`, in their order. Rows may also cover the rest of `allowed`, and nothing else."""
    given = rows["id"].tolist()
    place = {name: row for row, name in enumerate(given)}
    known = set(allowed.tolist())
    problems = {
        "duplicate ids": [name for name, n in Counter(given).items() if n > 1] if len(place) < len(given) else [],
        "foreign ids (of another dataset, seed or split)": [name for name in place if name not in known],
        "missing ids": [name for name in ids.tolist() if name not in place],
        f"non-finite or blank estimates, or ones beyond ±{MAX_OSNR_DB} dB": rows["id"][
            ~(abs(rows["osnr_db"]) <= MAX_OSNR_DB)
        ].tolist(),
    }
    if found := [f"{len(names):,} {problem}: {some(names)}" for problem, names in problems.items() if names]:
        raise OsnrbenchError(f"{source}: " + "; ".join(found))
    order = np.array([place[name] for name in ids.tolist()])
    return Estimates(rows["osnr_db"][order], rows["format"][order] if "format" in rows else None)


def write(path: Path, ids: np.ndarray, estimates: Estimates) -> None:
    """A plain CSV file, with estimates to a millionth of a dB."""
    columns = {"id": ids, "osnr_db": estimates.osnr_db, "format": estimates.format, **estimates.extras}
    cells = {
        k: (v.astype(float).round(6) if v.dtype.kind == "f" else v).tolist()
        for k, v in columns.items()
        if v is not None
    }
    rows = [list(cells), *zip(*cells.values(), strict=True)]
    write_text(path, "".join(",".join(map(str, row)) + "\n" for row in rows))
