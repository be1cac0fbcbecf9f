"""A table as Markdown, CSV or LaTeX. Its first row is the header, and every cell stays text."""

import csv as csv_module
import io
import re
from collections.abc import Sequence

Rows = Sequence[Sequence[object]]  # None is an empty cell

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
# An underscore inside a word, and a "<" before a space, mean nothing to Markdown.
_MARKDOWN_MARKS = re.compile(r"[\\`*\[\]|&~$]|<(?! )|(?<![^\W_])_|_(?![^\W_])")
_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, a bare bracket or star would be read as an option of \\
    "*": "{*}",
    "–": "--",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
}


def _line(cell: object) -> str:
    """A cell as one line of printable text."""
    text = "" if cell is None else str(cell)
    return "".join(character if character.isprintable() else " " for character in text).strip()


def _markdown_cell(cell: object) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", _line(cell))


def markdown(rows: Rows, left: int = 1, caption: str = "") -> str:
    """A pipe table, whose first `left` columns are text and the rest numbers."""
    header, *body = ["| " + " | ".join(map(_markdown_cell, row)) + " |" for row in rows]
    rule = "|" + "---|" * left + "---:|" * (len(rows[0]) - left)
    above = [_markdown_cell(caption), ""] if caption else []
    return "\n".join([*above, header, rule, *body]) + "\n"


def _csv_cell(cell: object) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe before it makes it text."""
    text = _line(cell)
    is_formula = text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text)
    return "'" + text if is_formula else text


def csv(rows: Rows) -> str:
    """Comma-separated values. Give numbers as numbers, and they keep all their digits."""
    out = io.StringIO()
    writer = csv_module.writer(out, lineterminator="\n")
    writer.writerows(map(_csv_cell, row) for row in rows)
    return out.getvalue()


def _latex_cell(cell: object) -> str:
    text = re.sub(r"(?<!\S)-(?=\d)", "−", _line(cell))  # a number's sign is a minus, not a hyphen
    return "".join(_LATEX.get(character, character) for character in text)


def latex(rows: Rows, left: int = 1, caption: str = "") -> str:
    """A `tabular` for the booktabs package; with a caption, inside a `table`."""
    header, *body = [" & ".join(map(_latex_cell, row)) + r" \\" for row in rows]
    columns = "l" * left + "r" * (len(rows[0]) - left)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    lines += [r"\bottomrule", r"\end{tabular}"]
    if caption:
        opening = [r"\begin{table}", r"\centering", r"\small", rf"\caption{{{_latex_cell(caption)}}}"]
        lines = [*opening, *lines, r"\end{table}"]
    return "\n".join([r"% Needs \usepackage{booktabs}", *lines]) + "\n"
