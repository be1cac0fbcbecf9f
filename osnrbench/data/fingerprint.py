"""A few numbers from a few captures, which pin a recipe's signals on any machine.

Run `python -m osnrbench.data.fingerprint NAME` to record one for a new version of an official recipe.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from osnrbench.data import catalogue, plan
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.examples import Examples
from osnrbench.data.storage.manifest import Shard, from_ranges
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import write_text
from osnrbench.files.places import bundled
from osnrbench.files.strict import read_json

TOLERANCE = 0.01  # rounding differs between machines by a tenth of this or less
Prints = dict[str, dict[str, list[float]]]  # split, capture number


def probes(recipe: Recipe, split: str) -> np.ndarray:
    """The first and last capture of each link."""
    links, size = np.array([cell.link for cell in plan.cells(recipe, split)]), recipe.splits[split].captures
    _, first, count = np.unique(links, return_index=True, return_counts=True)
    return np.unique([first * size, (first + count) * size - 1])


def signature(recipe: Recipe, rows: plan.Table) -> list[float]:
    """Of one capture: its measured labels, and for each array its level in dB and two projections."""
    out = [float(rows[name].mean()) for name in ("snr_db", "gsnr_db") if name in rows]
    for name, variable in recipe.variables.items():
        if variable.axes:
            values = rows[name].astype(float).ravel()
            norm, place = np.linalg.norm(values) + 1e-30, np.arange(values.size, dtype=float)
            out.append(20 * np.log10(norm))
            out += [np.cos(rate * place**2) @ values / norm for rate in (0.7, 1.9)]
    return [round(float(value), 4) for value in out]


def simulated(recipe: Recipe, split: str, capture: int) -> list[float]:
    """The signature of one capture as this release simulates it."""
    rows = recipe.kind.simulate(recipe, split, np.array([capture]))
    step = recipe.kind.step(recipe)
    unpacked = {name: rows[name] * step for name, variable in recipe.variables.items() if variable.is_packed}
    return signature(recipe, rows | unpacked)


def compute(recipe: Recipe) -> Prints:
    return {
        split: {str(n): simulated(recipe, split, n) for n in probes(recipe, split).tolist()} for split in recipe.splits
    }


def _path(name: str) -> Path:
    return bundled("datasets") / f"{name}.fingerprint.json"


def committed(recipe: Recipe) -> Prints:
    """The recorded fingerprint of an official recipe; empty for any other."""
    if not catalogue.identity(recipe).official:
        return {}
    stored = read_json(_path(recipe.name), "fingerprint")
    if stored["recipe_sha256"] != recipe.digest:
        raise OsnrbenchError(f"the recipe of {recipe.name} differs from the one that its fingerprint was taken of")
    return stored["captures"]


def has_committed(recipe: Recipe, shard: Shard) -> bool:
    """Whether a shard holds a capture whose signature is recorded."""
    numbers = [int(number) for number in committed(recipe).get(shard.split, {})]
    return bool(np.isin(numbers, from_ranges(shard.captures)).any())


def agree(found: list[float], expected: list[float]) -> bool:
    return len(found) == len(expected) and bool(np.allclose(found, expected, rtol=0, atol=TOLERANCE))


def compare(examples: Examples, simulate: bool) -> Iterator[tuple[int, bool]]:
    """Whether each stored probe of one split is as committed. Without any, `simulate` repeats the first capture."""
    recipe, (split,) = examples.recipe, examples.splits
    numbers = examples.labels["capture"] - plan.first_capture_label(split)
    expected = {int(key): value for key, value in committed(recipe).get(split, {}).items() if int(key) in numbers}
    if simulate and not expected:
        expected = {int(numbers[0]): simulated(recipe, split, int(numbers[0]))}
    for number, values in expected.items():
        rows = np.flatnonzero(numbers == number)
        yield (
            number,
            agree(signature(recipe, {name: examples.read(name, rows) for name in examples.variables}), values),
        )


def record(name: str) -> None:
    recipe = catalogue.official(name)
    if _path(name).exists() and read_json(_path(name), "fingerprint")["version"] >= recipe.version:
        raise OsnrbenchError(f"{name} v{recipe.version} has its fingerprint; raise the recipe's version first")
    values = {"version": recipe.version, "recipe_sha256": recipe.digest, "captures": compute(recipe)}
    write_text(_path(name), json.dumps(values).replace("], ", "],\n ") + "\n")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        record(argument)
