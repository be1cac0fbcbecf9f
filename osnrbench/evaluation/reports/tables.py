"""A table as Markdown, CSV, LaTeX or HTML. Its first row is the header, and every cell stays text."""

import csv as csv_module
import html as html_module
import io
import re
from collections.abc import Sequence

from osnrbench.files.spreadsheet import csv_cell

Rows = Sequence[Sequence[object]]  # None is an empty cell
Section = str | tuple[Rows, int]  # a line of text, or a table and how many of its columns are text

LONGEST_HEADING = 8  # characters on one line of LaTeX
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


def one_line(cell: object) -> str:
    """A cell as one line of printable text."""
    text = "" if cell is None else str(cell)
    return "".join(character if character.isprintable() else " " for character in text).strip()


def markdown_text(cell: object) -> str:
    """Text in which Markdown finds no link, emphasis or tag."""
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", one_line(cell))


def markdown(rows: Rows, left: int = 1, caption: str = "") -> str:
    """A pipe table, whose first `left` columns are text and the rest numbers."""
    header, *body = ["| " + " | ".join(map(markdown_text, row)) + " |" for row in rows]
    rule = "|" + "---|" * left + "---:|" * (len(rows[0]) - left)
    above = [markdown_text(caption), ""] if caption else []
    return "\n".join([*above, header, rule, *body]) + "\n"


def csv(rows: Rows) -> str:
    """Comma-separated values, none of which a spreadsheet would run. Numbers keep all their digits."""
    out = io.StringIO()
    writer = csv_module.writer(out, lineterminator="\n")
    writer.writerows(map(csv_cell, row) for row in rows)
    return out.getvalue()


def _latex_cell(cell: object) -> str:
    text = re.sub(r"(?<!\S)-(?=\d)", "−", one_line(cell))  # a number's sign is a minus, not a hyphen
    return "".join(_LATEX.get(character, character) for character in text)


def _latex_heading(cell: object) -> str:
    """A long heading goes on two lines, since the numbers under it are narrow."""
    first, _, last = one_line(cell).rpartition(" ")
    if not first or len(one_line(cell)) <= LONGEST_HEADING:
        return _latex_cell(cell)
    if last == "dB" and not first.endswith(",") and " " in first:  # a number keeps its unit
        first, _, number = first.rpartition(" ")
        last = f"{number} {last}"
    return rf"\shortstack[r]{{{_latex_cell(first)}\\{{}}{_latex_cell(last)}}}"


def latex(rows: Rows, left: int = 1, caption: str = "") -> str:
    """A `tabular` for the booktabs package; with a caption, inside a `table`."""
    headings = [*map(_latex_cell, rows[0][:left]), *map(_latex_heading, rows[0][left:])]
    cells = [headings, *(map(_latex_cell, row) for row in rows[1:])]
    header, *body = [" & ".join(row) + r" \\" for row in cells]
    columns = "l" * left + "r" * (len(rows[0]) - left)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    lines += [r"\bottomrule", r"\end{tabular}"]
    if caption:
        opening = [r"\begin{table}", r"\centering", rf"\caption{{{_latex_cell(caption)}}}"]
        opening += [r"\footnotesize", r"\setlength{\tabcolsep}{3pt}"]  # so that nine columns fit across a page
        lines = [*opening, *lines, r"\end{table}"]
    return "\n".join([r"% Needs \usepackage{booktabs}", *lines]) + "\n"


def html(rows: Rows, left: int = 1) -> str:
    """A bare table, which a notebook styles."""
    lines = []
    for number, row in enumerate(rows):
        tag = "td" if number else "th"
        sides = ["left"] * left + ["right"] * (len(row) - left)
        texts = [html_module.escape(one_line(cell)) for cell in row]
        cells = [f'<{tag} style="text-align: {side}">{text}</{tag}>' for side, text in zip(sides, texts, strict=True)]
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f"<table><thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>"
