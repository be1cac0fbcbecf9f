"""A few numbers from a few captures, which pin a recipe's signals on any machine.

Run `python -m osnrbench.data.fingerprint NAME` to record one for a new version of an official recipe.
"""

import json
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np

from osnrbench.data import catalogue, plan
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.manifest import Shard, from_ranges
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import write_text
from osnrbench.files.strict import read_json

TOLERANCE = 0.01  # rounding differs between machines by a tenth of this or less
CHIRP_RATES = (0.7, 1.9)  # in rad per sample²; any that make a sequence unlike every signal would do
Signature = list[float]
Prints = dict[str, dict[str, Signature]]  # by split, then by capture number


def probes(recipe: Recipe, split: str) -> np.ndarray:
    """The numbers of the first and the last capture of each link."""
    links = [cell.link for cell in plan.cells(recipe, split)]
    _, first_cells, cell_counts = np.unique(links, return_index=True, return_counts=True)
    per_cell = recipe.splits[split].captures
    return np.unique([first_cells * per_cell, (first_cells + cell_counts) * per_cell - 1])


def signature(recipe: Recipe, rows: plan.Table) -> Signature:
    """Of one capture: what was measured on it, then each array's level in dB and its projections on two chirps."""
    arrays = recipe.kind.arrays(recipe)
    out = [rows[name].mean() for name, variable in arrays.items() if not variable.axes]
    for name, variable in arrays.items():
        if variable.axes:
            values = rows[name].astype(float).ravel()
            norm = np.linalg.norm(values) + 1e-30
            places = np.arange(values.size, dtype=float)
            out.append(20 * np.log10(norm))
            out += [np.cos(rate * places**2) @ values / norm for rate in CHIRP_RATES]
    return [round(float(value), 4) for value in out]


def simulated(recipe: Recipe, split: str, capture: int) -> Signature:
    """The signature of one capture as this release simulates it."""
    rows = recipe.kind.simulate(recipe, split, np.array([capture]))
    step = recipe.kind.step(recipe)
    unpacked = {name: rows[name] * step for name, variable in recipe.variables.items() if variable.is_packed}
    return signature(recipe, rows | unpacked)


def compute(recipe: Recipe) -> Prints:
    """A recipe's fingerprint as this release simulates it."""
    return {
        split: {str(number): simulated(recipe, split, number) for number in probes(recipe, split).tolist()}
        for split in recipe.splits
    }


def _path(recipe: Recipe) -> Path:
    return catalogue.file_of(recipe.name, recipe.version, ".fingerprint.json")


@lru_cache(maxsize=8)
def committed(recipe: Recipe) -> Prints:
    """The recorded fingerprint of an official recipe; empty for any other."""
    if not catalogue.identity(recipe).official:
        return {}
    stored = read_json(_path(recipe), "fingerprint")
    if stored["recipe_sha256"] != recipe.digest:
        raise OsnrbenchError(f"the recipe of {recipe.name} differs from the one that its fingerprint was taken of")
    return stored["captures"]


def has_committed(recipe: Recipe, shard: Shard) -> bool:
    """Whether a shard holds a capture whose signature is recorded."""
    numbers = [int(number) for number in committed(recipe).get(shard.split, {})]
    return bool(np.isin(numbers, from_ranges(shard.captures)).any())


def agree(found: Signature, expected: Signature) -> bool:
    """Whether two signatures differ by no more than rounding."""
    return len(found) == len(expected) and bool(np.allclose(found, expected, rtol=0, atol=TOLERANCE))


def compare(examples: Examples, simulate: bool) -> Iterator[tuple[int, bool]]:
    """Each stored probe of one split, and whether it is as committed.

    Where none is committed, `simulate` repeats the first capture instead.
    """
    recipe = examples.recipe
    (split,) = examples.splits
    numbers = examples.labels["capture"] - plan.first_capture_label(split)
    recorded = committed(recipe).get(split, {})
    expected = {int(number): values for number, values in recorded.items() if int(number) in numbers}
    if simulate and not expected:
        expected = {int(numbers[0]): simulated(recipe, split, int(numbers[0]))}
    for number, values in expected.items():
        rows = np.flatnonzero(numbers == number)
        stored = {name: examples.read(name, rows) for name in examples.variables}
        yield number, agree(signature(recipe, stored), values)


def record(name: str) -> None:
    """Write the fingerprint of an official recipe's new version."""
    recipe = catalogue.official(name)
    path = _path(recipe)
    if path.exists() and read_json(path, "fingerprint")["version"] >= recipe.version:
        raise OsnrbenchError(f"{name} v{recipe.version} has its fingerprint; raise the recipe's version first")
    values = {"version": recipe.version, "recipe_sha256": recipe.digest, "captures": compute(recipe)}
    write_text(path, json.dumps(values).replace("], ", "],\n ") + "\n")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        record(argument)
