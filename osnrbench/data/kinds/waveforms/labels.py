"""The labels of waveforms: those of any simulated kind, the receiver's settings, and OSNRs that follow the rate."""

from collections.abc import Sequence

import numpy as np

from osnrbench.data import plan
from osnrbench.data.kinds.waveforms import DRAWN, Waveforms
from osnrbench.data.recipe import Recipe

RISE_DECIMALS = 2  # machines differ in the last bit of a logarithm, and planned labels must be equal everywhere


def osnr_ranges(kind: Waveforms, recipe: Recipe, formats: np.ndarray, baud_gbd: np.ndarray) -> np.ndarray:
    """The lowest and highest OSNR in dB, (2, captures), that captures of these formats and symbol rates can draw.

    The lowest rises by 10·log₁₀(symbol rate / `lowest_osnr_at_gbd`), as far as the highest.
    """
    low, high = np.array([recipe.formats[format] for format in formats.tolist()]).T
    if kind.lowest_osnr_at_gbd:
        rise_db = (10 * np.log10(baud_gbd / kind.lowest_osnr_at_gbd)).round(RISE_DECIMALS)
        low = np.clip(low + rise_db, low, high)
    return np.array([low, high])


def _shares(recipe: Recipe, split: str, captures: np.ndarray, name: str) -> np.ndarray:
    """A uniform value in [0, 1) for each capture, which depends only on its cell and its place there."""
    cells = plan.cells(recipe, split)
    cell_numbers, places = np.divmod(captures, recipe.splits[split].captures)
    shares = np.empty(len(captures))
    for number in np.unique(cell_numbers).tolist():
        own = cell_numbers == number
        shares[own] = plan.shares(f"{cells[number].key}/{name}", places[own])
    return shares


def drawn(kind: Waveforms, recipe: Recipe, split: str, captures: np.ndarray, names: Sequence[str]) -> plan.Table:
    """The named labels of the given rising capture numbers."""
    ranges = {name: getattr(kind, name) for name in DRAWN if name in names}
    if "osnr_db" in names and recipe.splits[split].osnr == "uniform":
        signals = plan.drawn(recipe, split, captures, ["format", "baud_gbd"])
        ranges["osnr_db"] = osnr_ranges(kind, recipe, signals["format"], signals["baud_gbd"])

    columns = plan.drawn(recipe, split, captures, [name for name in names if name not in ranges])
    for name, (low, high) in ranges.items():
        columns[name] = low + _shares(recipe, split, captures, name) * (high - low)
    return {name: columns[name] for name in names}
