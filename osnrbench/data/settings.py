"""A link's settings as a recipe states them: a value, a range or a list of values to draw from."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from osnrbench.errors import unknown
from osnrbench.files.strict import Strict
from osnrbench.optics.settings import Link
from osnrbench.signals.entropy import lowest_entropy_bit
from osnrbench.signals.formats import Format

LINK_FIELDS = {field.name: field for field in dataclasses.fields(Link)}
MAX_CHOICES = 1000
SHAPING_KEYS = ("shaping", "entropy_bit", "entropy_share")


class Choice(Strict):
    """Values from which each capture draws one, all equally likely."""

    choose: tuple[float, ...]


Setting = float | tuple[float, float] | Choice  # a pair is a range, from which each capture draws uniformly


def ends(setting: Setting) -> tuple[float, float]:
    """The lowest and the highest value that a setting can take."""
    if isinstance(setting, Choice):
        return min(setting.choose), max(setting.choose)
    return setting if isinstance(setting, tuple) else (setting, setting)


def describe(setting: Setting) -> str:
    """A setting in words."""
    if isinstance(setting, Choice):
        return "one of " + ", ".join(f"{value:g}" for value in setting.choose)
    return f"{setting[0]:g} to {setting[1]:g}" if isinstance(setting, tuple) else f"{setting:g}"


def _parse_one(key: str, given: Any) -> Setting:
    is_table = isinstance(given, dict) and list(given) == ["choose"]
    values = given["choose"] if is_table else given
    values = list(values) if isinstance(values, list | tuple) else [values]
    if not 1 <= len(values) <= MAX_CHOICES or any(type(value) not in (int, float) for value in values):
        raise ValueError(
            f"{key} must be a number, a range [low, high] or values {{ choose = [a, b] }}, not {given!r:.60}"
        )

    field = LINK_FIELDS[key]
    low = field.metadata["low"]
    high = field.metadata["high"]
    is_range = len(values) == 2 and not is_table
    if not all(low <= value <= high for value in values) or (is_range and values[0] > values[1]):
        raise ValueError(f"{key} = {given!r:.60} is impossible; use a value or a rising range from {low} to {high}")
    if field.type is int and any(value % 1 for value in values):
        raise ValueError(f"{key} = {given} is impossible; use whole numbers")

    if len(set(values)) == 1:
        return float(values[0])
    if is_range:
        return float(values[0]), float(values[1])
    return Choice(choose=tuple(map(float, values)))


def parse_settings(table: Any) -> dict[str, Setting]:
    """Check a `[link]` table. A list of two numbers is a range, and a longer one holds values to choose from."""
    if not isinstance(table, dict):
        raise ValueError("must be a table of link settings")
    for key in table:
        if key not in LINK_FIELDS:
            raise ValueError(str(unknown("key", key, LINK_FIELDS)))
    return {key: _parse_one(key, given) for key, given in table.items()}


def default(key: str) -> float:
    """The value of a setting that a recipe leaves out."""
    return getattr(Link(), key)


def is_on(table: Mapping[str, Setting], key: str) -> bool:
    """Whether a link's table gives a setting another value than its default."""
    return table.get(key, default(key)) != default(key)


def check_shaping(table: Mapping[str, Setting], formats: Sequence[Format]) -> None:
    """Raise ValueError unless a link states its shaping in one way, which its formats can follow."""
    stated = [key for key in SHAPING_KEYS if is_on(table, key)]
    if len(stated) > 1:
        first, second, *_ = stated
        raise ValueError(f"{first} and {second} both set the shaping; turn one off, as in {first} = {default(first):g}")
    if stated != ["entropy_bit"]:
        return
    low, high = ends(table["entropy_bit"])
    richest = max(formats, key=lambda format: format.bits)
    if high > richest.bits:
        raise ValueError(f"entropy_bit = {high:g} is impossible; {richest.name} has at most {richest.bits:g} bit")
    for format in formats:
        lowest = lowest_entropy_bit(format)
        if low < lowest:
            raise ValueError(f"entropy_bit = {low:g} is impossible; {format.name} needs at least {lowest:g} bit")


def make_link(values: Mapping[str, Any]) -> Link:
    """A link with the given settings, each in its own type."""
    typed: dict[str, Any] = {
        key: int(value) if LINK_FIELDS[key].type is int else float(value) for key, value in values.items()
    }
    return Link(**typed)
