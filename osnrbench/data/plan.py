"""Every example's id, labels and link settings, without any signal, and exact on every machine.

A simulated split is a run of cells, one per link, format and grid OSNR, each holding the same number of captures.
A capture's number is its place in that run; its random streams depend only on its coordinates.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from osnrbench.data import derived, settings
from osnrbench.data.recipe import SPLITS, Recipe
from osnrbench.data.settings import LINK_FIELDS, Choice, Setting

Table = dict[str, np.ndarray]  # columns by name, with one row per example
SPLIT_STRIDE = 100_000_000  # the `capture` variable is the capture's number plus a multiple of this


@dataclass(frozen=True)
class Cell:
    """One combination of link, format and grid OSNR."""

    link: str
    format: str
    osnr_db: float | None  # None where OSNR is continuous
    key: str  # of its random streams


@lru_cache(maxsize=8)
def cells(recipe: Recipe, split: str) -> list[Cell]:
    """A split's cells, in order. The list is shared: do not change it."""
    return [
        Cell(link, format, osnr, f"{recipe.name}/{recipe.seed}/{split}/{link}/{format}/{osnr}")
        for link in sorted(recipe.links)
        for format in recipe.formats_of(link)
        for osnr in recipe.grid(split, format)
    ]


def first_capture_label(split: str) -> int:
    """The `capture` variable of a split's capture number 0, which keeps the splits' values apart."""
    return SPLITS.index(split) * SPLIT_STRIDE


def stream_keys(recipe: Recipe, split: str, captures: np.ndarray) -> list[str]:
    """The key of each capture's random streams."""
    every = cells(recipe, split)
    per_cell = recipe.splits[split].captures
    return [f"{every[number // per_cell].key}/{number % per_cell}" for number in captures.tolist()]


def _words(key: str, places: np.ndarray) -> np.ndarray:
    """The 64-bit words at the given rising places of a keyed stream."""
    bits = np.random.PCG64(np.frombuffer(hashlib.sha256(key.encode()).digest(), "<u4"))
    first = int(places[0])
    bits.advance(first)
    return bits.random_raw(int(places[-1]) - first + 1)[places - first]


def shares(key: str, places: np.ndarray) -> np.ndarray:
    """Uniform values in [0, 1) at the given rising places of a keyed stream: a word's top 53 bits."""
    return (_words(key, places) >> 11) * 2.0**-53


def ids(key: str, places: np.ndarray) -> np.ndarray:
    """Opaque names: `x`, which keeps spreadsheets from reading a number, and 16 hex digits."""
    digits = _words(key, places).astype(">u8").tobytes().hex().encode()
    return np.strings.add("x", np.frombuffer(digits, "S16").astype("U16"))


def _draw(key: str, places: np.ndarray, setting: Setting, whole: bool = False) -> np.ndarray:
    """A setting's value at each place. With `whole`, a range gives integers and includes both its ends."""
    low, high = settings.ends(setting)
    if low == high:
        return np.full(len(places), low, float)
    share = shares(key, places)
    if isinstance(setting, Choice):
        return np.array(setting.choose)[(share * len(setting.choose)).astype(int)]
    return np.floor(low + share * (high - low + 1)) if whole else low + share * (high - low)


def _column(recipe: Recipe, split: str, cell: Cell, numbers: np.ndarray, name: str) -> np.ndarray:
    """One label of captures that all lie in `cell`."""
    per_capture = recipe.rows_per_capture
    if name == "capture":
        return np.repeat(numbers, per_capture) + first_capture_label(split)
    if name in ("format", "link"):
        return np.full(len(numbers) * per_capture, getattr(cell, name))

    # Each example's capture, and the example itself, counted from the cell's start.
    captures = np.repeat(numbers % recipe.splits[split].captures, per_capture)
    rows = captures * per_capture + np.tile(np.arange(per_capture), len(numbers))
    if name == "id":
        return ids(f"{recipe.digest}/{cell.key}", rows)

    def setting(key: str) -> np.ndarray:
        stated = recipe.settings(cell.link).get(key, settings.default(key))
        return _draw(f"{cell.key}/{key}", captures, stated, whole=LINK_FIELDS[key].type is int)

    if name == "osnr_db":
        stated = recipe.formats[cell.format] if cell.osnr_db is None else cell.osnr_db
        # Windows of a capture share its noise; each loading of a propagation has its own.
        places = captures if recipe.kind.windows_per_capture > 1 else rows
        loaded_db = _draw(f"{cell.key}/osnr", places, stated)
        has_amplifiers = settings.is_on(recipe.settings(cell.link), "noise_figure_db")
        return derived.with_amplifiers(loaded_db, setting) if has_amplifiers else loaded_db
    if name in derived.DERIVED:
        own_shares = partial(shares, f"{cell.key}/{name}/error", captures)
        return derived.column(name, derived.Captures(recipe.format(cell.format), setting, own_shares))
    return setting(name)


def drawn(recipe: Recipe, split: str, captures: np.ndarray, names: Sequence[str]) -> Table:
    """The named labels of a simulated split, as its recipe and seed decide them."""
    every = cells(recipe, split)
    per_cell = recipe.splits[split].captures
    cell_starts = np.flatnonzero(np.diff(captures // per_cell)) + 1
    pieces = []
    for numbers in np.split(captures, cell_starts):
        cell = every[numbers[0] // per_cell]
        pieces.append({name: _column(recipe, split, cell, numbers, name) for name in names})
    return concatenate(pieces)


def table(recipe: Recipe, split: str, captures: np.ndarray | None = None, names: Sequence[str] | None = None) -> Table:
    """The labels of the given rising capture numbers, as the dataset's kind gives them. The default is all."""
    if captures is None:
        captures = np.arange(recipe.captures(split))
    return recipe.kind.labels(recipe, split, captures, names or list(recipe.label_variables))


def concatenate(pieces: Sequence[Table]) -> Table:
    """Tables with the same columns, one after another."""
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def take(rows: Table, chosen: np.ndarray | slice) -> Table:
    """Some rows of a table. A slice gives views, which can be written through."""
    return {name: column[chosen] for name, column in rows.items()}


def evenly_spread(values: np.ndarray, count: int) -> np.ndarray:
    """The distinct rows whose values are nearest to `count` evenly spaced levels."""
    levels = np.linspace(values.min(), values.max(), count)
    nearest = abs(values - levels[:, None]).argmin(axis=1)
    return np.array(list(dict.fromkeys(nearest.tolist())))
