"""What all simulated kinds share: going from planned rows to calls of `Kind.fill`."""

from itertools import groupby

import numpy as np

from osnrbench.data import plan
from osnrbench.data.recipe import Recipe
from osnrbench.data.settings import make_link
from osnrbench.memory import keep_freed_memory


def quantise(signal: np.ndarray, step: float, bits: int) -> np.ndarray:
    """A complex64 signal as whole counts of `step` on a new last axis of I and Q, clipped as by a `bits`-bit ADC."""
    counts = signal.view(np.float32).reshape(*signal.shape, 2) * np.float32(1 / step)
    np.rint(counts, out=counts)
    return counts.clip(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, out=counts)


def simulate(recipe: Recipe, split: str, captures: np.ndarray) -> plan.Table:
    """Every variable of the given captures, with the signal in packed counts."""
    keep_freed_memory()
    rows = plan.table(recipe, split, captures)
    count = len(rows["id"])
    for name, variable in recipe.kind.arrays(recipe).items():
        rows[name] = np.empty((count, *variable.shape), variable.dtype)

    # Neighbouring captures with the same format and link settings are filled in one call.
    per_capture = recipe.rows_per_capture
    keys = plan.stream_keys(recipe, split, captures)
    columns = [rows[name][::per_capture].tolist() for name in ("format", *recipe.link_variables)]
    start = 0
    for (format, *values), run in groupby(zip(*columns, strict=True)):
        stop = start + len(list(run))
        link = make_link(dict(zip(recipe.link_variables, values, strict=True)))
        own_rows = plan.take(rows, slice(start * per_capture, stop * per_capture))
        recipe.kind.fill(recipe, link, recipe.format(format), keys[start:stop], own_rows)
        start = stop
    return rows
