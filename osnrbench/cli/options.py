"""Arguments that several commands share."""

import json
import tomllib
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from osnrbench.errors import OsnrbenchError

Commands = dict[str, Callable[..., None]]  # by the name that a user types
Dataset = Annotated[str, typer.Argument(metavar="DATASET", help="A name, a recipe file or a dataset folder.")]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A baseline's name or a model folder.")]
Splits = Annotated[list[str] | None, typer.Option("--split", metavar="S", help="Only this split; repeatable.")]
Where = Annotated[
    list[str] | None,
    typer.Option(
        "--where", metavar="KEY=VALUE", help="Only rows with this value, one of A,B or within LOW..HIGH; repeatable."
    ),
]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe; repeatable.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Inputs = Annotated[
    list[str] | None, typer.Option("--input", metavar="NAME", help="What the model reads, in order; repeatable.")
]


def _pairs(items: list[str] | None, option: str) -> Iterator[tuple[str, str]]:
    for item in items or []:
        key, mark, value = (part.strip() for part in item.partition("="))
        if not (key and mark and value):
            raise OsnrbenchError(f"{option} takes KEY=VALUE, not {item!r}")
        yield key, value


def selection(items: list[str] | None) -> dict[str, Any]:
    """The `where` argument that `--where` options stand for."""
    values: dict[str, list[str]] = {}
    for key, value in _pairs(items, "--where"):
        values.setdefault(key, []).extend(part.strip() for part in value.split(","))
    return {key: parts[0] if len(parts) == 1 else parts for key, parts in values.items()}


def changes(items: list[str] | None) -> dict[str, Any]:
    """Values are TOML, such as 7, [15, 30] or true; anything else is text."""
    out = {}
    for key, value in _pairs(items, "--set"):
        try:
            out[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            out[key] = value
    return out


def show(value: Any, as_json: bool, text: str) -> None:
    """Print a command's result: `value` as JSON, or else `text`."""
    print(json.dumps(value, indent=1, allow_nan=False) if as_json else text)
