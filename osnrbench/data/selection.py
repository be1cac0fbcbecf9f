"""`--where`: choosing rows by their labels."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from osnrbench.data import plan
from osnrbench.data.plan import Table
from osnrbench.data.recipe import Recipe
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.signals import formats

Where = Mapping[str, Any]  # by variable: a number, text, a range such as "20..25" or "20..", or a list of those
ROUNDING = 1e-9  # a number as it is typed matches a label within this
ROWS_AT_ONCE = 500_000  # so that selecting from a huge split needs little memory


def _listed(wanted: Any) -> list[Any]:
    return list(wanted) if isinstance(wanted, list | tuple | set | range | np.ndarray) else [wanted]


def _range(key: str, value: Any) -> tuple[float, float]:
    """The ends that a number or a range stands for. An end that is left out is open."""
    first, dots, second = (part.strip() for part in str(value).partition(".."))
    try:
        if not dots:
            low = high = float(first)
        elif not (first or second) or second.startswith("."):  # "20...25" could mean 20 to 0.25
            low = high = math.nan
        else:
            low = float(first) if first else -math.inf
            high = float(second) if second else math.inf
    except ValueError:
        low = high = math.nan
    if not low <= high:
        raise OsnrbenchError(f"{key} takes a number or a rising range such as 20..25, 20.. or ..25, not {value!r}")
    return low, high


def _name(key: str, value: Any, names: list[str]) -> str:
    """The one of `names` that a value means, in any letter case."""
    text = str(value)
    if key == "format":
        text = formats.spelled(text, names) or text
    found = text if text in names else next((name for name in names if name.lower() == text.lower()), None)
    if found is None and key == "format" and text in formats.known():
        raise OsnrbenchError(f"this dataset's recipe has no {text}; choose from {', '.join(names)}")
    if found is None:
        raise unknown(key, value, names)
    return found


def checked(recipe: Recipe, where: Where | None) -> dict[str, list[Any]]:
    """Each key with a list of its values, and with formats and links spelled as the recipe spells them."""
    per_example = [name for name, variable in recipe.variables.items() if not variable.axes]
    names = {"format": list(formats.ordered(recipe.formats)), "link": list(recipe.links)}
    out = {}
    for key, wanted in (where or {}).items():
        if key not in per_example:
            raise unknown("variable", key, per_example)
        out[key] = [_name(key, value, names[key]) if key in names else value for value in _listed(wanted)]
    return out


def matches(rows: Table, where: Where) -> np.ndarray:
    """Which rows have, for every key, one of the values given. Text matches in any letter case."""
    keep = np.ones(len(next(iter(rows.values()))), bool)
    for key, wanted in where.items():
        column = rows[key]
        if column.dtype.kind == "U":
            keep &= np.isin(np.strings.lower(column), [str(value).lower() for value in _listed(wanted)])
            continue
        hit = np.zeros_like(keep)
        for value in _listed(wanted):
            low, high = _range(key, value)
            hit |= (column >= low - ROUNDING) & (column <= high + ROUNDING)
        keep &= hit
    return keep


def select(recipe: Recipe, split: str, where: Where | None) -> np.ndarray:
    """The numbers of the captures with a row that matches `where`, as far as labels can tell without signals."""
    known = {key: values for key, values in checked(recipe, where).items() if key in recipe.label_variables}
    numbers = np.arange(recipe.captures(split))
    if not known:
        return numbers
    chosen = []
    for part in np.array_split(numbers, min(len(numbers), math.ceil(recipe.examples(split) / ROWS_AT_ONCE))):
        keep = matches(plan.table(recipe, split, part, list(known)), known)
        chosen.append(part[keep.reshape(len(part), -1).any(axis=1)])
    return np.concatenate(chosen)
