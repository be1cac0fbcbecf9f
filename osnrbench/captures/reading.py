"""Users' own symbols, from the files that instruments, MATLAB and NumPy write."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files import arrays
from osnrbench.files.text import check_size, read_text

MAX_BYTES = 1 << 30
MAX_TEXT_BYTES = 256 << 20
MAX_TRACES = 1000
_PARTS = (("i", "q"), ("re", "im"), ("real", "imag"), ("real", "imaginary"), ("inphase", "quadrature"))
_BLANK = ',;\t |"'
_NUMBER = re.compile(r"[(\"]*[-+−]?(\d|[.,]\d|nan\b|inf\b)", re.IGNORECASE)


def _cells(line: str, separator: str | None) -> list[str]:
    if separator == "," and '"' in line:
        return [a or b for a, b in re.findall(r'\s*(?:"([^"]*)"\s*|([^,]*))(?:,|$)', line.rstrip(", "))][:-1]
    return [cell.strip().strip('"') for cell in line.rstrip(separator).split(separator)]


def _value(cell: str) -> complex | None:
    """A real number, or a complex one as MATLAB or NumPy writes it. Brackets belong only to the latter."""
    text = cell.lower().replace(" ", "").replace(",", ".").replace("−", "-").replace("+-", "-")
    text = re.sub(r"(?<=[\d.])i(?=\)?$)", "j", text)
    try:
        return complex(text) if _NUMBER.match(text) and ("j" in text or "(" not in text) else None
    except ValueError:
        return None


def _separator(line: str) -> str | None:
    """None for spaces. Beside spaces, a comma that has a digit on both sides is a decimal mark."""
    for mark in ";\t|":
        if mark in line:
            return mark
    spaced = len(re.sub(r"\s*([-+,])\s+", r"\1", line).split()) > 1
    if spaced and "." not in line and not re.search(r",\s", line):
        return None
    return "," if "," in line or not spaced else None


def _numbers(path: Path, lines: list[str], separator: str | None, columns: list[int], first: int) -> np.ndarray:
    """The given columns of every line from `first` on that is not blank."""
    filled = [(number, line) for number, line in enumerate(lines[first:], first + 1) if line.strip(_BLANK)]
    try:
        plain = (line if separator == "," else line.replace(",", ".") for _, line in filled)
        return np.loadtxt(plain, delimiter=separator, ndmin=2)[:, columns]
    except (ValueError, IndexError):  # complex numbers, quotes, text or a fault: the slower way can name the line
        width = len(_cells(lines[first], separator))
    table = np.empty((len(filled), len(columns)), complex)
    for row, (number, line) in zip(table, filled, strict=True):
        cells = _cells(line, separator)
        values = [_value(cells[column]) for column in columns] if len(cells) == width else [None]
        if None in values:
            raise OsnrbenchError(f"{path}, line {number}: expected {len(columns)} numbers, not {line[:60]!r}")
        row[:] = values
    return table if table.imag.any() else table.real


def _read_text(path: Path) -> dict[str, np.ndarray]:
    """The table below any title and header: its I and Q columns if the header names them, else all its numbers."""
    lines = [line.strip() for line in read_text(path, "capture", MAX_TEXT_BYTES).splitlines()]
    while lines and lines[-1].strip(_BLANK)[:1] in "#%":
        lines.pop()
    typical = next((line for line in lines[len(lines) // 2 :] if line.strip(_BLANK)), "")
    separator = _separator(typical)

    def kinds(line: str) -> list[bool]:
        return [_value(cell) is not None for cell in _cells(line, separator)]

    columns = [column for column, numeric in enumerate(kinds(typical)) if numeric]
    if not columns:
        raise OsnrbenchError(f"{path} is no table of numbers, nor named {', '.join(arrays.SUFFIXES[:5])}")
    first = next(place for place, line in enumerate(lines) if kinds(line) == kinds(typical))
    table = _numbers(path, lines, separator, columns, first)
    whole = np.isrealobj(table) and table.shape[1] > 1 and not (table % 1).any()
    if separator == "," and whole and (table[:, -1] >= 0).all() and table.shape[1] % 2 == 0 and (table < 0).any():
        raise OsnrbenchError(f"{path} seems to use commas both as decimal marks and between columns; use semicolons")
    header = _cells(next((line for line in lines[:first][::-1] if line.strip(_BLANK)), "").lstrip("#% "), separator)
    fits = len(set(header)) == len(header) > max(columns)
    pairs = [pair for _, pair in _pairs({header[c]: table[:, k] for k, c in enumerate(columns)} if fits else {})]
    return {path.stem: np.stack(pairs, 1) if pairs else table}


def _pairs(variables: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    """Complex arrays from real ones whose names differ only as I from Q, or real from imag."""
    bare = {
        re.sub(r"[^a-z0-9]", "", name.lower()): name for name, array in variables.items() if array.dtype.kind in "iuf"
    }
    for key, name in bare.items():
        others = {key[: m.start()] + q + key[m.end() :] for i, q in _PARTS for m in re.finditer(i, key)}
        for other in (bare[other] for other in sorted(others) if other in bare):
            if variables[name].shape == variables[other].shape:
                yield f"{name}+{other}", variables[name] + 1j * variables[other]


def as_traces(array: np.ndarray, least: int) -> np.ndarray | None:
    """Complex traces as [trace, symbol], with symbols along the longest axis; None if the array holds none."""
    array = np.squeeze(array)
    if array.dtype.kind not in "iufc" or not 1 <= array.ndim <= 3 or max(array.shape) < least or not array.size:
        return None
    array = np.moveaxis(array, int(np.argmax(array.shape)), -1)
    if array.ndim == 2:  # a counter or a time axis is not a signal
        array = array[~((array[:, 1:].real > array[:, :-1].real).all(1) & ~array.imag.any(1))]
    if array.dtype.kind == "c":
        return array.reshape(-1, array.shape[-1]) if len(array) else None
    if array.ndim == 3 and 2 in array.shape[:2]:
        array = (array if array.shape[1] == 2 else array.swapaxes(0, 1)).reshape(-1, array.shape[-1])
    if array.ndim != 2 or len(array) % 2 or not len(array):
        return None
    return array[0::2] + 1j * array[1::2]


def read_traces(path: Path, variable: str | None, least: int) -> tuple[str, np.ndarray]:
    """The name of the variable that holds the symbols, and its traces."""
    check_size(path, "capture", MAX_BYTES)
    variables = arrays.read_arrays(path, MAX_BYTES) if path.suffix.lower() in arrays.SUFFIXES else _read_text(path)
    shapes = ", ".join(f"{name} {array.shape}" for name, array in list(variables.items())[:12]) or "nothing"
    for name, pair in list(_pairs(variables)):
        variables = {key: value for key, value in variables.items() if key not in name.split("+")} | {name: pair}
    found = {name: traces for name, array in variables.items() if (traces := as_traces(array, least)) is not None}
    if not found:
        raise OsnrbenchError(
            f"{path} has no complex array, or I and Q columns, of at least {least} symbols; it holds {shapes}"
        )
    if variable is None and len(found) > 1:
        choices = ", ".join(f"{name} ({len(traces)} × {traces.shape[1]:,})" for name, traces in found.items())
        raise OsnrbenchError(
            f"{path} has several variables that could be the signal: {choices}; choose one with --variable"
        )
    if variable is not None and (variable := variable.strip("/").replace("/", ".")) not in found:
        raise unknown("signal variable", variable, found)
    name = variable or next(iter(found))
    return name, found[name]
