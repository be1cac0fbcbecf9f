"""The one reader of tables: predictions, label tables and captures, as text or as Excel workbooks.

A table may have any common separator, decimal commas, quotes, a title above it, comments and empty rows.
`read_columns` finds a table by its headings, and `read_numbers` by its numbers.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from osnrbench.errors import OsnrbenchError
from osnrbench.files import cells, workbooks
from osnrbench.files.text import read_text

HEADER_WITHIN = 100  # lines
BLOCK = 1 << 20  # characters that are split into lines at a time, so that a long table never is at once
# Longer tables are held in single precision, whose 24 bits exceed any converter's.
MAX_DOUBLE_VALUES = 4_000_000
MAX_NUMERIC_COLUMNS = 4000


@dataclass(frozen=True)
class Columns:
    """A table's cells as text, by column name, and the line of the file that each row is on."""

    cells: dict[str, list[str]]
    lines: list[int]


@dataclass(frozen=True)
class Numbers:
    """A table's numeric columns as [row, column], real or complex, and their headings if it has any."""

    values: np.ndarray
    headings: list[str] | None


def _text(path: Path, what: str, limit_bytes: int) -> str:
    read = workbooks.read_sheet if path.suffix.lower() in workbooks.SUFFIXES else read_text
    return read(path, what, limit_bytes)


def _blocks(text: str, start: int = 0, stop: int | None = None) -> Iterator[str]:
    """`text[start:stop]` in pieces of whole lines, each without its last line feed."""
    stop = len(text) if stop is None else stop
    while start < stop:
        end = text.find("\n", min(start + BLOCK, stop - 1), stop)
        end = stop if end < 0 else end
        yield text[start:end]
        start = end + 1


def _lines(text: str, start: int = 0) -> Iterator[str]:
    for block in _blocks(text, start):
        yield from block.split("\n")


def _with_decibels(headings: list[str], known: Sequence[str]) -> list[str]:
    """The headings, with "OSNR" taken for `osnr_db` unless that has a column of its own."""
    named = {cells.column_name(heading, known) for heading in headings}
    missing = [name for name in known if name not in named]
    return [cells.column_name(f"{heading}_db", missing) or heading for heading in headings]


def _find_header(
    lines: Iterator[str], required: Sequence[str], known: Sequence[str], path: Path
) -> tuple[int, str, list[str]]:
    """The number of the first line that names every required column, its separator and its headings."""
    for number, line in enumerate(islice(lines, HEADER_WITHIN), 1):
        line = re.sub(r"^[#%] +", "", line)  # as NumPy and MATLAB write a header
        separator = cells.find_separator(line, lambda cell: cells.column_name(cell, known) is not None)
        headings = _with_decibels(cells.split(line, separator), known)
        if set(required) <= {cells.column_name(heading, known) for heading in headings}:
            return number, separator, headings
    raise OsnrbenchError(f"{path} has no header row that names the columns {' and '.join(required)}")


def read_columns(
    path: Path,
    what: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    limit_bytes: int,
    max_rows: int,
    keep_others: bool = False,
) -> Columns:
    """The named columns of a table, whatever the case, spaces and brackets of its headings.

    Args:
        path: A text file or a workbook.
        what: What the file is, for messages.
        required: The columns that the header must name, such as `osnr_db`, which "OSNR (dB)" also names.
        optional: Columns that are read if they are there.
        limit_bytes: The largest file to read.
        max_rows: The most rows to read.
        keep_others: Whether to read the other columns too, under their headings in snake case.

    Returns:
        The cells of every row that is neither empty nor a comment. A short row is filled with empty cells.
    """
    known = [*required, *optional]
    lines = _lines(_text(path, what, limit_bytes))
    header_line, separator, headings = _find_header(lines, required, known, path)

    places: dict[str, int] = {}
    for place, heading in enumerate(headings):
        other = "_".join(re.findall(r"[a-z0-9]+", heading.lower())) if keep_others else None
        if name := cells.column_name(heading, known) or other:
            if name in places:
                raise OsnrbenchError(f"{path} has two columns named {name}")
            places[name] = place

    table = Columns({name: [] for name in places}, [])
    reader = csv.reader((line.strip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if not "".join(row).strip() or _is_remark(row, separator):
                continue
            if not table.lines and _states_units(row):
                continue
            number = header_line + reader.line_num
            if "".join(row[len(headings) :]).strip():
                raise OsnrbenchError(
                    f"{path}, line {number}: more cells than the header has; "
                    "with decimal commas, separate the columns by semicolons"
                )
            if len(table.lines) == max_rows:
                raise OsnrbenchError(f"{path} has more than the limit of {max_rows:,} rows")
            table.lines.append(number)
            for name, place in places.items():
                table.cells[name].append(row[place].strip() if place < len(row) else "")
    except csv.Error as failure:
        raise OsnrbenchError(f"cannot read {path}, line {header_line + reader.line_num}: {failure}") from None
    return table


def _is_remark(row: list[str], separator: str) -> bool:
    """Whether a row is a comment. A file's name may begin with the same mark, as in "#1.mat,14"."""
    if not row[0].startswith(cells.COMMENT_MARKS):
        return False
    return separator == " " or row[0][1:2] in ("", " ") or not "".join(row[1:]).strip()


def _states_units(row: list[str]) -> bool:
    """Whether a row gives the units of the headings above it: "dB" or "[dB]" and no digits, or only dashes."""
    units = {cell.strip(" ()[]").lower() for cell in row}
    return units <= {"", "-"} or ("db" in units and not re.search(r"\d", "".join(row)))


def _is_number(cell: str) -> bool:
    return cells.to_complex(cell) is not None


def _holds_data(line: str) -> bool:
    return not cells.is_blank(line) and not line.lstrip(' "').startswith(cells.COMMENT_MARKS)


@dataclass(frozen=True)
class _Layout:
    """What each row of a table of numbers looks like."""

    separator: str
    width: int  # cells
    columns: list[int]  # those that hold numbers

    @classmethod
    def of(cls, line: str, separator: str) -> "_Layout":
        row = cells.split(line, separator)
        return cls(separator, len(row), [place for place, cell in enumerate(row) if _is_number(cell)])


def _typical_layout(text: str) -> _Layout | None:
    """The commonest layout among a few lines from the middle, which no title or footer reaches."""
    typical_lines = 15
    start = text.rfind("\n", 0, len(text) // 2) + 1
    lines = list(islice(filter(_holds_data, _lines(text, start)), typical_lines))
    separators = Counter(cells.find_separator(line, _is_number) for line in lines)
    layouts = [_Layout.of(line, separators.most_common(1)[0][0]) for line in lines]
    return max((layout for layout in layouts if layout.columns), key=layouts.count, default=None)


def _body(text: str, layout: _Layout) -> tuple[int, int, str]:
    """Where in `text` the rows of numbers start and stop, and the last line of text above them."""
    start = 0
    above = ""
    for line in _lines(text):
        columns = _Layout.of(line, layout.separator).columns
        if _holds_data(line) and columns == layout.columns:
            break
        if not cells.is_blank(line) and not set(columns) & set(layout.columns):
            above = line
        start += len(line) + 1

    stop = len(text)
    while stop > start:
        line_start = text.rfind("\n", 0, stop - 1) + 1
        line = text[line_start:stop].rstrip("\n")
        if _holds_data(line) and _Layout.of(line, layout.separator).columns:
            break
        stop = line_start
    return start, stop, above


def _parse_regular(block: str, layout: _Layout) -> np.ndarray | None:
    """The numbers in lines that are all alike, by NumPy, which is ten times as fast; None if they are not."""
    separator = layout.separator
    text = block.replace("−", "-") if separator == "," else cells.with_plain_marks(block)
    first = text.partition("\n")[0]
    if not _holds_data(first):
        return None
    row = cells.split(first, separator)
    is_complex = any(cell.endswith(("i", "j", "j)")) for place, cell in enumerate(row) if place in layout.columns)
    lines = (text.replace("i", "j") if is_complex else text).split("\n")
    if separator != " " and text.count(separator) != len(lines) * first.count(separator):
        return None
    try:
        values = np.loadtxt(
            lines,
            dtype=complex if is_complex else float,
            delimiter=None if separator == " " else separator,
            usecols=None if separator == " " else layout.columns,
            quotechar='"',
            comments=None,
            ndmin=2,
        )
    except ValueError:
        return None
    return values if values.shape[1] == len(layout.columns) and len(row) == layout.width else None


def _parse(block: str, layout: _Layout, first_line: int, path: Path) -> np.ndarray:
    """The numbers in some lines, as [row, column]. A line that is not like the rest is named."""
    if (regular := _parse_regular(block, layout)) is not None:
        return regular
    rows = []
    for number, line in enumerate(block.split("\n"), first_line):
        if _holds_data(line):
            row = cells.split(line, layout.separator)
            values_of_row = [cells.to_complex(row[place]) for place in layout.columns if place < len(row)]
            surplus = any(map(_is_number, row[layout.width :]))
            if surplus or len(values_of_row) < len(layout.columns) or None in values_of_row:
                raise OsnrbenchError(
                    f"{path}, line {number}: expected {len(layout.columns)} numbers, not {line[:60]!r}"
                )
            rows.append(values_of_row)
    values = np.array(rows, complex).reshape(-1, len(layout.columns))
    return values if values.imag.any() else values.real


def _check_commas(values: np.ndarray, path: Path) -> None:
    """Refuse "-0,5,1,25": whole numbers in pairs, of which the second is never negative."""
    if np.iscomplexobj(values) or values.shape[1] % 2 or (values % 1).any():
        return
    if np.signbit(values[:, 0::2]).any() and not np.signbit(values[:, 1::2]).any():
        raise OsnrbenchError(f"{path} seems to use commas both as decimal marks and between columns; use semicolons")


def read_numbers(path: Path, what: str, limit_bytes: int) -> Numbers:
    """The numeric columns of a table, below any title and header.

    Args:
        path: A text file or a workbook.
        what: What the file is, for messages.
        limit_bytes: The largest file to read.

    Returns:
        The numbers, and the cells above them if that line has a different one for each column.
    """
    text = _text(path, what, limit_bytes)
    layout = _typical_layout(text)
    if layout is None:
        raise OsnrbenchError(f"{what} {path} holds no table of numbers")
    if layout.width > MAX_NUMERIC_COLUMNS:
        raise OsnrbenchError(f"{path} has more than {MAX_NUMERIC_COLUMNS:,} columns; write one sample on each line")
    start, stop, above = _body(text, layout)
    is_long = text.count("\n") * len(layout.columns) > MAX_DOUBLE_VALUES

    parts = [np.empty((0, len(layout.columns)), np.float32)]
    line = text.count("\n", 0, start) + 1
    for block in _blocks(text, start, stop):
        values = _parse(block, layout, line, path)
        if layout.separator == "," and len(parts) == 1:
            _check_commas(values, path)
        single = np.complex64 if np.iscomplexobj(values) else np.float32
        parts.append(values.astype(single) if is_long else values)
        line += block.count("\n") + 1
    del text

    header = cells.split(above.lstrip("#% "), layout.separator)
    headings = [header[place] for place in layout.columns if place < len(header)]
    named = len(set(headings)) == len(layout.columns)
    return Numbers(np.concatenate(parts), headings if named else None)
