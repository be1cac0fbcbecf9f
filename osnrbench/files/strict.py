"""Settings files that refuse unknown keys and impossible values in one readable line."""

import copy
import json
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files.text import read_text

MAX_SETTINGS_BYTES = 1 << 20


class Strict(BaseModel):
    """An immutable table of settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _suggest(cls, values: Any) -> Any:
        """Name the nearest key to an unknown one, and refuse `true`, which pydantic would take for 1."""
        if not isinstance(values, dict):
            return values
        for key, value in values.items():
            if key not in cls.model_fields:
                raise ValueError(str(unknown("key", key, cls.model_fields)))
            if isinstance(value, bool) and cls.model_fields[key].annotation in (int, float):
                raise ValueError(f"{key} must be a number, not {str(value).lower()}")
        return values

    @classmethod
    def parse(cls, values: object, source: object) -> Self:
        """Check `values`. An error names `source`, the key and the first problem."""
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            first = failure.errors()[0]
            where = ".".join(str(part) for part in first["loc"])
            problem = first["msg"].removeprefix("Value error, ")
            if first["type"] not in ("value_error", "missing"):
                problem += f", not {first['input']!r:.60}"
            raise OsnrbenchError(": ".join(filter(None, [str(source), where, problem]))) from None


def read_toml(path: Path, what: str) -> dict[str, Any]:
    """A TOML file, which a message calls `what`."""
    try:
        return tomllib.loads(read_text(path, what, MAX_SETTINGS_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as failure:
        raise OsnrbenchError(f"{what} {path} is not valid TOML: {failure}") from None


def read_json(path: Path, what: str, limit_bytes: int = MAX_SETTINGS_BYTES) -> Any:
    """A JSON file, which a message calls `what`."""
    try:
        return json.loads(read_text(path, what, limit_bytes))
    except (ValueError, RecursionError) as failure:
        raise OsnrbenchError(f"{what} {path} is not valid JSON: {failure}") from None


def check_format(values: object, newest: int, source: object) -> None:
    """Refuse a stored file whose format version is later than this release reads."""
    found = values.get("format_version") if isinstance(values, dict) else None
    if isinstance(found, int) and found > newest:
        raise OsnrbenchError(f"{source} has format version {found}, and this release reads {newest}; upgrade osnrbench")


def overridden(
    values: Mapping[str, Any], changes: Mapping[str, Any], sections: Mapping[str, Iterable[str]]
) -> dict[str, Any]:
    """A copy of `values` with dotted keys changed. A bare key also finds its own section among `sections`."""
    out = copy.deepcopy(dict(values))
    homes = {key: section for section, keys in sections.items() for key in keys}
    for dotted, value in changes.items():
        *parents, key = dotted.split(".")
        if not parents:
            if key not in homes:
                raise unknown("setting", key, homes)
            parents = [homes[key]] if homes[key] else []
        table = out
        for parent in parents:
            if table.get(parent) is None:
                table[parent] = {}
            table = table[parent]
            if not isinstance(table, dict):
                raise OsnrbenchError(f"cannot set {dotted}: {parent} is not a table")
        table[key] = value
    return out
