"""Every example's id, labels and link settings, from the recipe alone and exact on every machine.

A split is a run of cells, one per link, format and grid OSNR, each holding the same number of captures.
A capture's number is its place in that run; its random streams depend only on its coordinates.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from osnrbench.data.recipe import LINK_FIELDS, SPLITS, Recipe, ends
from osnrbench.errors import OsnrbenchError, unknown

Table = dict[str, np.ndarray]
Where = Mapping[str, Any]
SPLIT_STRIDE = 100_000_000  # the `capture` variable is the capture's number plus a multiple of this


@dataclass(frozen=True)
class Cell:
    link: str
    format: str
    osnr_db: float | None
    key: str


def cells(recipe: Recipe, split: str) -> list[Cell]:
    return [
        Cell(link, format, osnr, f"{recipe.name}/{recipe.seed}/{split}/{link}/{format}/{osnr}")
        for link in sorted(recipe.links)
        for format in recipe.formats_of(link)
        for osnr in recipe.grid(split, format)
    ]


def stream_keys(recipe: Recipe, split: str, captures: np.ndarray) -> list[str]:
    every, size = cells(recipe, split), recipe.splits[split].captures
    return [f"{every[number // size].key}/{number % size}" for number in captures.tolist()]


def _raw(key: str, places: np.ndarray) -> np.ndarray:
    """The 64-bit words at the given rising places of a keyed stream."""
    bits = np.random.PCG64(np.frombuffer(hashlib.sha256(key.encode()).digest(), "<u4"))
    return bits.advance(int(places[0])).random_raw(int(places[-1] - places[0]) + 1)[places - places[0]]


def _uniform(key: str, places: np.ndarray, low: float, high: float, whole: bool = False) -> np.ndarray:
    if low == high:
        return np.full(len(places), low, float)
    share = (_raw(key, places) >> 11) * 2.0**-53
    return np.floor(low + share * (high - low + 1)) if whole else low + share * (high - low)


def variables(recipe: Recipe) -> list[str]:
    return ["id", "osnr_db", "format", "capture", "link", *recipe.link_variables]


def _pieces(recipe: Recipe, split: str, captures: np.ndarray, names: list[str]) -> Iterator[Table]:
    every, size, per = cells(recipe, split), recipe.splits[split].captures, recipe.rows_per_capture
    for numbers in np.split(captures, np.flatnonzero(np.diff(captures // size)) + 1):
        cell, repeats = every[numbers[0] // size], np.repeat(numbers % size, per)
        rows = repeats * per + np.tile(np.arange(per), len(numbers))
        piece: Table = {}
        for name in names:
            if name == "id":
                digits = _raw(f"{recipe.digest}/{cell.key}", rows).astype(">u8").tobytes().hex().encode()
                piece[name] = np.strings.add("x", np.frombuffer(digits, "S16").astype("U16"))
            elif name == "osnr_db":
                span = recipe.formats[cell.format] if cell.osnr_db is None else ends(cell.osnr_db)
                # Windows of a capture share its noise; each loading of a propagation has its own.
                piece[name] = _uniform(f"{cell.key}/osnr", rows if recipe.constellations else repeats, *span)
            elif name == "capture":
                piece[name] = np.repeat(numbers, per) + SPLITS.index(split) * SPLIT_STRIDE
            elif name in ("format", "link"):
                piece[name] = np.full(len(rows), getattr(cell, name))
            else:
                field = LINK_FIELDS[name]
                span = ends(recipe.settings(cell.link).get(name, field.default))  # type: ignore[arg-type]
                piece[name] = _uniform(f"{cell.key}/{name}", repeats, *span, whole=field.type is int)
        yield piece


def table(recipe: Recipe, split: str, captures: np.ndarray | None = None, names: list[str] | None = None) -> Table:
    """One row per example of the given rising capture numbers; by default, of the whole split."""
    captures = np.arange(recipe.captures(split)) if captures is None else captures
    return concatenate(list(_pieces(recipe, split, captures, names or variables(recipe))))


def concatenate(pieces: list[Table]) -> Table:
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def take(rows: Table, chosen: np.ndarray) -> Table:
    return {name: column[chosen] for name, column in rows.items()}


def matches(rows: Table, where: Where) -> np.ndarray:
    """Which rows have, for every key, one of the values given. Text matches in any letter case.

    A value is a number, text, a range "low..high" or a list of those.
    """
    keep = np.ones(len(next(iter(rows.values()))), bool)
    for key, wanted in where.items():
        if key not in rows:
            raise unknown("variable", key, rows)
        column, values = rows[key], list(wanted) if isinstance(wanted, list | tuple | set) else [wanted]
        hit = np.zeros_like(keep)
        for value in values:
            if column.dtype.kind == "U":
                found = np.strings.lower(column) == str(value).lower()
                if key != "id" and not found.any():
                    raise unknown(key, value, np.unique(column).tolist())
                hit |= found
                continue
            try:
                low, _, high = str(value).partition("..")
                hit |= (column >= float(low) - 1e-9) & (column <= float(high or low) + 1e-9)
            except ValueError:
                raise OsnrbenchError(f"{key} takes a number or a range such as 20..25, not {value!r}") from None
        keep &= hit
    return keep


def select(recipe: Recipe, split: str, where: Where | None) -> np.ndarray:
    """The numbers of the captures that have a row matching those keys of `where` that are planned."""
    planned = {key: value for key, value in (where or {}).items() if key in variables(recipe)}
    if not planned:
        return np.arange(recipe.captures(split))
    keep = matches(table(recipe, split, names=list(planned)), planned)
    return np.flatnonzero(keep.reshape(-1, recipe.rows_per_capture).any(1))
