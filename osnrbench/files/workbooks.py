"""A spreadsheet's table as text, so that one reader serves both."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable
from pathlib import Path

from osnrbench.errors import OsnrbenchError, some
from osnrbench.files.text import check_size

SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers")
READABLE = (".xlsx", ".xlsm")
MAX_CELLS = 10_000_000  # empty ones too; a full sheet of eight columns has fewer


def _as_text(rows: Iterable[tuple[object, ...]]) -> str:
    """Rows with semicolons between their cells; empty if no cell holds anything."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=";", lineterminator="\n")
    cells = 0
    for row in rows:
        cells += max(len(row), 1)
        if cells > MAX_CELLS:
            raise ValueError(f"a sheet has more than the limit of {MAX_CELLS:,} cells")
        writer.writerow(row)
    return text.getvalue() if text.getvalue().strip(';"\n') else ""


def read_sheet(path: Path, what: str, limit_bytes: int) -> str:
    """The only filled sheet of an Excel workbook, one line per row. Formulas give their saved values."""
    import openpyxl

    check_size(path, what, limit_bytes)
    if path.suffix.lower() not in READABLE:
        raise OsnrbenchError(f"{what} {path} is a workbook of a type that is not read; save it as .xlsx or CSV")
    sheets = {}
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # they concern styles
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > limit_bytes:
                raise ValueError(f"it unpacks to more than the limit of {limit_bytes / 2**20:g} MiB")
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # many writers state them wrongly
                if text := _as_text(sheet.iter_rows(values_only=True)):
                    sheets[sheet.title] = text
    except (OSError, ValueError, KeyError, TypeError, SyntaxError, zipfile.BadZipFile) as failure:
        raise OsnrbenchError(f"cannot read the workbook {path}: {failure}") from None
    if len(sheets) > 1:
        raise OsnrbenchError(f"the workbook {path} has several filled sheets, {some(list(sheets))}; save one as CSV")
    return "".join(sheets.values())
