"""A user's table of capture files and their labels."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from osnrbench.captures.measuring import check_rates
from osnrbench.captures.reading import matching
from osnrbench.data.kinds.measured import MAX_FILES, RESERVED
from osnrbench.data.recipe import SPLITS
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files import cells, tables
from osnrbench.files.places import expand
from osnrbench.progress import say
from osnrbench.signals import formats

MAX_BYTES = 64 << 20
REQUIRED = ("file", "osnr_db")
TEXTS = ("format", "variable", "split")
RATES = ("baud_gbd", "sample_rate_gsps")
UNITS = {"osnr_db": "dB", "baud_gbd": "GBd", "sample_rate_gsps": "GS/s"}
LOWEST_OSNR_DB = -20
HIGHEST_OSNR_DB = 80  # above any spectrum analyser's range; a larger label is a ratio, or has lost its decimal mark
SPLIT_SPELLINGS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
MAX_NAME = 48  # characters of a setting's name
ERRORS_LISTED = 5


@dataclass(frozen=True)
class Row:
    """One capture, as the table describes it."""

    place: str  # the table and its line, for messages
    files: tuple[Path, ...]  # one, or one per channel
    named: Path  # as the table has it, but absolute: perhaps a pattern
    osnr_db: float
    format: str | None
    variable: str | None
    split: str | None
    baud_gbd: float | None
    sample_rate_gsps: float | None
    settings: dict[str, float]  # the other numeric columns


def _number(row: dict[str, str], column: str) -> float | None:
    if not row.get(column):
        return None
    value = cells.to_number(row[column], UNITS.get(column, ""))
    if not math.isfinite(value):
        raise OsnrbenchError(f"{column} must be a number, not {row[column][:40]!r}")
    return value


def _osnr_db(row: dict[str, str]) -> float:
    osnr_db = _number(row, "osnr_db")
    if osnr_db is None:
        raise OsnrbenchError(f"osnr_db of {row['file']} is empty")
    if not LOWEST_OSNR_DB <= osnr_db <= HIGHEST_OSNR_DB:
        raise OsnrbenchError(f"osnr_db must be from {LOWEST_OSNR_DB} to {HIGHEST_OSNR_DB} dB, not {osnr_db:g}")
    return osnr_db


def _format(row: dict[str, str]) -> str | None:
    if not row.get("format"):
        return None
    if format := formats.spelled(row["format"]):
        return format
    raise unknown("format", row["format"], formats.known())


def _split(row: dict[str, str]) -> str | None:
    if "split" not in row:
        return None
    split = SPLIT_SPELLINGS.get(row["split"].lower(), row["split"].lower())
    if split not in SPLITS:
        raise unknown("split", row["split"], SPLITS)
    return split


def _path(row: dict[str, str], table: Path) -> Path:
    if not row["file"]:
        raise OsnrbenchError("file is empty")
    path = table.parent / expand(row["file"])
    if not path.exists():  # the table may have been written on Windows
        path = table.parent / expand(row["file"].replace("\\", "/"))
    return Path(os.path.abspath(path))


def _settings(columns: dict[str, list[str]], table: Path) -> dict[str, list[float]]:
    """The further columns that hold a number in every row, under names that a dataset can take."""
    settings = {}
    for column, texts in columns.items():
        if column in (*REQUIRED, *TEXTS, *RATES):
            continue
        values = [cells.to_number(text) for text in texts]
        if all(map(math.isfinite, values)):
            name = column[:MAX_NAME]
            settings[f"stated_{name}" if name in RESERVED or name[0].isdigit() else name] = values
        elif any(map(math.isfinite, values)):
            say(f"{table}: the column {column} is left out, since not every row has a number in it")
    return settings


def _check_together(rows: list[Row]) -> None:
    """No capture twice, and no file in two splits."""
    first_of_capture: dict[tuple, Row] = {}
    first_of_file: dict[Path, Row] = {}
    for row in rows:
        files = tuple(path.resolve() for path in row.files)
        if (first := first_of_capture.setdefault((files, row.variable), row)) is not row:
            raise OsnrbenchError(f"{row.place}: {row.named.name} is already in {first.place}")
        for path in files:
            if (first := first_of_file.setdefault(path, row)).split != row.split:
                raise OsnrbenchError(f"{row.place}: {path.name} is in {first.split} too; a file has one split")


def read_rows(table: Path, baud_gbd: float | None, sample_rate_gsps: float | None, variable: str | None) -> list[Row]:
    """Every row of a table, checked before any capture is read. The other arguments serve rows without them."""
    check_rates(baud_gbd, sample_rate_gsps)
    found = tables.read_columns(
        table, "table", REQUIRED, (*TEXTS, *RATES), limit_bytes=MAX_BYTES, max_rows=MAX_FILES, keep_others=True
    )
    if not found.lines:
        raise OsnrbenchError(f"{table} lists no captures")
    settings = _settings(found.cells, table)

    rows = []
    errors = []
    for index, line in enumerate(found.lines):
        texts = {column: values[index] for column, values in found.cells.items()}
        try:
            named = _path(texts, table)
            rates = [_number(texts, column) for column in RATES]
            check_rates(*rates)
            row = Row(
                place=f"{table}, line {line}",
                files=tuple(matching(named)),
                named=named,
                osnr_db=_osnr_db(texts),
                format=_format(texts),
                variable=texts.get("variable") or variable,
                split=_split(texts),
                baud_gbd=rates[0] or baud_gbd,
                sample_rate_gsps=rates[1] or sample_rate_gsps,
                settings={name: values[index] for name, values in settings.items()},
            )
            rows.append(row)
        except OsnrbenchError as error:
            errors.append(f"line {line}: {error}")
    if errors:
        more = f"; and {len(errors) - ERRORS_LISTED:,} more rows" if len(errors) > ERRORS_LISTED else ""
        raise OsnrbenchError(f"{table}, " + "; ".join(errors[:ERRORS_LISTED]) + more)
    _check_together(rows)
    return rows
