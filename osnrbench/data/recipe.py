"""What a dataset is: a strict, hashable description, read from TOML."""

import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from osnrbench.data.derived import DERIVED
from osnrbench.data.kinds.base import Kind, kind_named, kind_names
from osnrbench.data.settings import LINK_FIELDS, Setting, check_shaping, ends, is_on, make_link, parse_settings
from osnrbench.data.variables import Variable
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files.strict import Strict, overridden
from osnrbench.optics.settings import Link
from osnrbench.signals import formats as known_formats
from osnrbench.signals.formats import FORMATS, Format

SPLITS = ("train", "val", "test", "offgrid", "offgrid-val")
HELD_OUT = ("test", "offgrid")
MAX_EXAMPLES = 20_000_000
MAX_CELLS = 100_000
MAX_POINTS = 4096
LOWEST_OSNR_DB = -10
HIGHEST_OSNR_DB = 60

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
Points = Annotated[tuple[tuple[float, float], ...], Field(min_length=2, max_length=MAX_POINTS)]  # (I, Q) pairs


class Split(Strict):
    """How many captures a split has, and where their OSNRs come from."""

    captures: int = Field(ge=1, le=MAX_EXAMPLES)  # if simulated: per link, format and, on a grid, OSNR
    osnr: Literal["grid", "uniform", "measured"]


class Variant(Strict):
    """One named link: what it changes, and the formats that it carries (all, if none are listed)."""

    formats: tuple[str, ...] = ()
    set: dict[str, Setting] = {}

    _check = field_validator("set", mode="before")(parse_settings)


class Recipe(Strict):
    """Everything that decides a dataset's content. In a file, `kind` is the table of that kind's name."""

    name: Name
    version: int = Field(ge=1)
    seed: int = Field(ge=0, lt=2**63)
    description: str = Field("", max_length=10_000)
    ranked_split: str = ""  # empty for a control, on which nobody is ranked
    side_information: tuple[str, ...] = ()
    formats: dict[str, tuple[float, float]] = Field(min_length=1)  # each one's OSNR range in dB
    points: dict[Name, Points] = {}  # of the formats that are not built in
    splits: dict[str, Split] = Field(min_length=1)
    link: dict[str, Setting]
    links: dict[Name, Variant] = Field({"default": Variant()}, min_length=1, max_length=1000)
    kind: SerializeAsAny[Kind]

    _check_link = field_validator("link", mode="before")(parse_settings)

    @model_validator(mode="before")
    @classmethod
    def _table_as_kind(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        tables = kind_names()
        for key in values:
            if key not in (keys := [*cls.keys(), *tables]):
                raise ValueError(str(unknown("key", key, keys)))
        given = [table for table in tables if values.get(table) is not None]
        if len(given) != 1:
            raise ValueError("give exactly one of the tables " + ", ".join(f"[{table}]" for table in tables))
        try:
            kind = kind_named(given[0]).parse(values[given[0]], given[0])
        except OsnrbenchError as failure:
            raise ValueError(str(failure)) from None
        return {key: value for key, value in values.items() if key not in tables} | {"kind": kind}

    @model_serializer(mode="wrap")
    def _kind_as_table(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values = serialise(self)
        values[self.kind.table] = values.pop("kind")
        return values

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self._check_names()
        self._check_osnrs()
        for link in self.links:
            check_shaping(self.settings(link), [self.format(name) for name in self.formats_of(link)])
        self.kind.check(self)
        if sum(self.cells(split) for split in self.splits) > MAX_CELLS:
            raise ValueError(f"links × formats × OSNRs × splits exceeds the limit of {MAX_CELLS:,}")
        total = sum(self.examples(split) for split in self.splits)
        if total > MAX_EXAMPLES:
            raise ValueError(f"{total:,} examples exceed the limit of {MAX_EXAMPLES:,}; lower `captures`")
        return self

    def _check_names(self) -> None:
        carried = [format for variant in self.links.values() for format in variant.formats]
        secret = ("id", "osnr_db", "format", "capture", "link")
        settings = [name for name in self.label_variables if name not in secret]
        for what, names, known in (
            ("format", self.formats, [*known_formats.known(), *self.points]),
            ("format of a link", carried, self.formats),
            ("split", self.splits, SPLITS),
            ("ranked_split", filter(None, [self.ranked_split]), self.splits),
            ("side information", self.side_information, list(dict.fromkeys([*settings, *LINK_FIELDS, *DERIVED]))),
        ):
            for name in names:
                if name not in known:
                    raise ValueError(str(unknown(what, name, known)))
        try:
            for name in self.points:
                self.format(name)
        except OsnrbenchError as failure:
            raise ValueError(str(failure)) from None

    def _check_osnrs(self) -> None:
        sources = {split.osnr for split in self.splits.values()}
        if self.kind.simulated and "measured" in sources:
            raise ValueError('the OSNRs of a simulated split are "grid" or "uniform"')
        for format, (low, high) in self.formats.items():
            if not LOWEST_OSNR_DB <= low <= high <= HIGHEST_OSNR_DB:
                limits = f"[{LOWEST_OSNR_DB}, {HIGHEST_OSNR_DB}]"
                raise ValueError(f"formats.{format} must be a rising OSNR range within {limits} dB")
            if "grid" in sources and (low % 1 or high % 1):
                raise ValueError(f"formats.{format} must be whole dB, since a split is on the 1 dB grid")

    @classmethod
    def keys(cls) -> list[str]:
        """The keys at the top of a recipe file, apart from the kind's table."""
        return [key for key in cls.model_fields if key != "kind"]

    # Formats and links.

    def format(self, name: str) -> Format:
        """A format of this recipe, with its points."""
        if name in self.points:
            return known_formats.own_format(name, self.points[name])
        return known_formats.named(name)

    @property
    def classes(self) -> tuple[str, ...]:
        """The formats that a model chooses among on this dataset: the paper's six, then any others that it has."""
        return known_formats.ordered([*FORMATS, *self.formats])

    def formats_of(self, link: str) -> tuple[str, ...]:
        """The formats that a link carries."""
        return known_formats.ordered(self.links[link].formats or self.formats)

    @cached_property
    def link_variables(self) -> list[str]:
        """The link settings that are stored with each example."""
        named = {*self.link, *self.side_information}
        for variant in self.links.values():
            named.update(variant.set)
        return [key for key in LINK_FIELDS if key in named]

    def settings(self, link: str) -> dict[str, Setting]:
        """All that the recipe states of one link."""
        return self.link | self.links[link].set

    def turns_on(self, *keys: str) -> bool:
        """Whether any link gives any of these settings another value than its default."""
        return any(is_on(self.settings(link), key) for link in self.links for key in keys)

    def extreme_links(self, link: str) -> tuple[Link, Link]:
        """The link with every drawn setting at its lowest, and at its highest."""
        ranges = {key: ends(setting) for key, setting in self.settings(link).items()}
        lowest = make_link({key: low for key, (low, _) in ranges.items()})
        highest = make_link({key: high for key, (_, high) in ranges.items()})
        return lowest, highest

    # Variables.

    @cached_property
    def label_variables(self) -> dict[str, Variable]:
        """The variables that are known without reading or simulating any signal."""
        return self.kind.label_variables(self)

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """Every variable of a shard."""
        return self.label_variables | self.kind.arrays(self)

    def coordinates(self) -> dict[str, tuple[list[float], str]]:
        """The values and the units along the stored dimensions that have any."""
        from osnrbench.features.feature import named

        out = dict(self.kind.coordinates())
        for name in self.variables:
            if feature := named(name):
                out |= feature.coordinates
        stored = {axis for variable in self.variables.values() for axis in variable.dimensions}
        return {axis: coordinate for axis, coordinate in out.items() if axis in stored}

    @property
    def example_bytes(self) -> int:
        """The size of one example on disk, near enough to plan with."""
        return sum(variable.bytes for variable in self.variables.values())

    # Splits and their sizes.

    @property
    def split_names(self) -> list[str]:
        return [split for split in SPLITS if split in self.splits]

    def check_split(self, split: str) -> None:
        if split not in self.splits:
            raise unknown(f"split of {self.name}", split, self.split_names)

    def grid(self, split: str, format: str) -> list[float | None]:
        """A format's OSNRs in a split; a single None where OSNR is continuous."""
        if self.splits[split].osnr != "grid":
            return [None]
        low, high = self.formats[format]
        return [float(level) for level in range(int(low), int(high) + 1)]

    def cells(self, split: str) -> int:
        """How many combinations of link, format and grid OSNR a split has."""
        return sum(len(self.grid(split, format)) for link in self.links for format in self.formats_of(link))

    @property
    def rows_per_capture(self) -> int:
        return self.kind.rows_per_capture

    def captures(self, split: str) -> int:
        return self.kind.capture_count(self, split)

    def examples(self, split: str) -> int:
        return self.captures(split) * self.rows_per_capture

    # Identity.

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all but the description. Defaults are left out, so a new optional key keeps old digests."""
        values = self.model_dump(mode="json", exclude_defaults=True, exclude={"description"})
        return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def changed(self, changes: Mapping[str, Any] | None) -> "Recipe":
        """This recipe with `--set` changes, such as {"seed": 7, "splits.train.captures": 10}."""
        if not changes:
            return self
        if not self.kind.simulated:
            raise OsnrbenchError(f"{self.name} is measured, so it has no recipe that --set could change")
        table = self.kind.table
        sections = {"": [*self.keys(), table], "link": list(LINK_FIELDS), table: list(type(self.kind).model_fields)}
        values = overridden(self.model_dump(mode="json"), changes, sections)
        return Recipe.parse(values, f"{self.name} with --set")
