"""One line of a table as people and instruments write it: its separator, its numbers and its headings."""

import csv
import math
import re
from collections.abc import Callable, Iterable

# These never occur inside a number, so one that divides a line usefully is its separator.
PLAIN_SEPARATORS = ";\t|"
# A comma may be a decimal mark, and spaces may lie within "1 + 2i". The first leaves such a line whole.
DOUBTFUL_SEPARATORS = ";, "
MAX_LINE = 100_000  # characters looked at to find the layout; the csv module refuses longer cells
COMMENT_MARKS = ("#", "%")

_DIGITS = r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_REAL = rf"({_DIGITS}|nan|inf)"
_NUMBER = re.compile(rf"[-+]?{_REAL}|[-+]?{_DIGITS}j|(?P<bracket>\()?[-+]?{_REAL}[-+]{_REAL}j(?(bracket)\))")


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, without quotes, padding or empty cells at its end."""
    reader = csv.reader([line[:MAX_LINE].strip(" ")], delimiter=separator, skipinitialspace=True)
    cells = [cell.strip() for cell in next(reader, [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_blank(line: str) -> bool:
    """Whether a line holds nothing but separators, as a spreadsheet writes an empty row."""
    return not line.strip(',;\t |"\n\x1a')


def find_separator(line: str, recognised: Callable[[str], bool]) -> str:
    """The separator that best divides `line` into cells that are `recognised`: numbers, or known headings."""

    def merit(separator: str) -> tuple[float, int]:
        cells = split(line, separator)
        count = sum(map(recognised, cells))
        return count / max(len(cells), 1), count

    for separator in PLAIN_SEPARATORS:
        if len(split(line, separator)) > 1 and merit(separator)[1]:
            return separator
    present = [separator for separator in PLAIN_SEPARATORS if separator in line]
    return max([*present, *DOUBTFUL_SEPARATORS], key=merit)


def with_plain_marks(text: str) -> str:
    """Numbers with a decimal point and an ASCII minus. No quantity here has a thousands separator."""
    return text.replace(",", ".").replace("−", "-")


def to_complex(cell: str) -> complex | None:
    """A real number, or a complex one as MATLAB or NumPy writes it; None for anything else."""
    text = with_plain_marks(cell.lower().strip())
    if text.endswith(("i", "j", "i)", "j)")):
        text = re.sub(r"\s*([-+])\s*", r"\1", text).replace("+-", "-")
        text = re.sub(r"i(?=\)?$)", "j", text)
    return complex(text) if _NUMBER.fullmatch(text) else None


def to_number(cell: object, unit: str = "") -> float:
    """A real number, which `unit` may follow, as in "21,5 dB"; NaN for anything else."""
    text = with_plain_marks(str(cell).lower()).strip().removesuffix(unit.lower())
    try:
        return math.nan if "_" in text else float(text)
    except ValueError:
        return math.nan


def bare(name: object) -> str:
    """A name without its case, spaces and punctuation, for comparing."""
    return re.sub(r"[^a-z0-9]", "", str(name).lower())


def column_name(heading: object, known: Iterable[str]) -> str | None:
    """The one of `known` that a heading means, such as `osnr_db` for "OSNR (dB)"."""
    return {bare(name): name for name in known}.get(bare(heading))
