"""What a dataset is: a strict, hashable description, read from TOML."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from osnrbench.errors import unknown
from osnrbench.files.strict import Strict, overridden
from osnrbench.optics.settings import Link, Monitor
from osnrbench.signals.formats import FORMATS

SPLITS = ("train", "val", "test", "offgrid", "offgrid-val")
HELD_OUT = ("test", "offgrid")
LINK_FIELDS = {field.name: field for field in dataclasses.fields(Link)}
MAX_EXAMPLES = 20_000_000
MAX_CELLS = 100_000
MAX_SYMBOLS = 2_000_000  # simulated per capture
MAX_IMAGE_SIZE = 1024

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
Setting = float | tuple[float, float]  # a value, or a range from which each capture draws uniformly


def ends(setting: Setting) -> tuple[float, float]:
    return setting if isinstance(setting, tuple) else (setting, setting)


def _link_settings(values: Any) -> dict[str, Setting]:
    if not isinstance(values, dict):
        raise ValueError("must be a table of link settings")
    out: dict[str, Setting] = {}
    for key, value in values.items():
        if key not in LINK_FIELDS:
            raise ValueError(str(unknown("key", key, LINK_FIELDS)))
        pair = value if isinstance(value, list | tuple) else (value, value)
        if len(pair) != 2 or any(type(end) not in (int, float) for end in pair):
            raise ValueError(f"{key} must be a number or a range [low, high], not {value!r:.60}")
        low, high = LINK_FIELDS[key].metadata["low"], LINK_FIELDS[key].metadata["high"]
        if not low <= pair[0] <= pair[1] <= high:
            raise ValueError(f"{key} = {value} is impossible; use a value or a rising range from {low} to {high}")
        if LINK_FIELDS[key].type is int and any(end % 1 for end in pair):
            raise ValueError(f"{key} = {value} is impossible; use whole numbers")
        out[key] = float(pair[0]) if pair[0] == pair[1] else (float(pair[0]), float(pair[1]))
    return out


class Split(Strict):
    captures: int = Field(ge=1, le=MAX_EXAMPLES)  # per link, format and, on a grid, OSNR
    osnr: Literal["grid", "uniform"]


class Variant(Strict):
    """One named link: what it changes, and the formats that it carries (all, if none are listed)."""

    formats: tuple[str, ...] = ()
    set: dict[str, Setting] = {}

    _check = field_validator("set", mode="before")(_link_settings)


class Constellations(Strict):
    symbols: int = Field(ge=256, le=1_000_000)
    image_symbols: int = Field(ge=1)
    image_sizes: tuple[Annotated[int, Field(ge=2, le=MAX_IMAGE_SIZE)], ...] = Field(max_length=8)
    cma_taps: int = Field(ge=3, le=63)
    loadings: int = Field(1, ge=1, le=100)  # examples that share one propagation

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.image_symbols > self.symbols:
            raise ValueError(f"image_symbols = {self.image_symbols} exceeds symbols; lower it to {self.symbols}")
        if self.cma_taps % 2 == 0:
            raise ValueError(f"cma_taps must be odd; try {self.cma_taps + 1}")
        return self


class Sequences(Strict):
    offset_ghz: tuple[Annotated[float, Field(ge=-1000, le=1000)], ...] = Field(min_length=1, max_length=16)
    bandwidth_ghz: float = Field(ge=0.01, le=200)
    adc_gsps: float = Field(ge=0.01, le=500)
    adc_bits: int = Field(ge=2, le=16)
    window: int = Field(ge=2, le=65_536)
    windows: int = Field(ge=1, le=10_000)

    @field_validator("offset_ghz", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return value if isinstance(value, list | tuple) else (value,)

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor(**self.model_dump())


class Recipe(Strict):
    name: Name
    version: int = Field(ge=1)
    seed: int = Field(ge=0, lt=2**63)
    description: str = Field("", max_length=10_000)
    ranked_split: str = ""  # empty for a control, on which nobody is ranked
    side_information: tuple[str, ...] = ()
    formats: dict[str, tuple[float, float]] = Field(min_length=1)  # each one's OSNR range in dB
    splits: dict[str, Split] = Field(min_length=1)
    link: dict[str, Setting]
    links: dict[Name, Variant] = Field({"default": Variant()}, min_length=1, max_length=1000)
    constellations: Constellations | None = None
    sequences: Sequences | None = None

    _check_link = field_validator("link", mode="before")(_link_settings)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.constellations is None) == (self.sequences is None):
            raise ValueError("give exactly one of the tables [constellations] and [sequences]")
        carried = [format for variant in self.links.values() for format in variant.formats]
        for what, names, known in (
            ("format", self.formats, FORMATS),
            ("format of a link", carried, self.formats),
            ("split", self.splits, SPLITS),
            ("ranked_split", filter(None, [self.ranked_split]), self.splits),
            ("side information", self.side_information, LINK_FIELDS),
        ):
            for name in names:
                if name not in known:
                    raise ValueError(str(unknown(what, name, known)))
        on_grid = any(split.osnr == "grid" for split in self.splits.values())
        for format, (low, high) in self.formats.items():
            if not -10 <= low <= high <= 60:
                raise ValueError(f"formats.{format} must be a rising OSNR range within [-10, 60] dB")
            if on_grid and (low % 1 or high % 1):
                raise ValueError(f"formats.{format} must be whole dB, since a split is on the 1 dB grid")
        for name in self.links:
            self._check_physics(name)
        if sum(self.cells(split) for split in self.splits) > MAX_CELLS:
            raise ValueError(f"links × formats × OSNRs × splits exceeds the limit of {MAX_CELLS:,}")
        if (total := sum(self.examples(split) for split in self.splits)) > MAX_EXAMPLES:
            raise ValueError(f"{total:,} examples exceed the limit of {MAX_EXAMPLES:,}; lower `captures`")
        return self

    def _check_physics(self, name: str) -> None:
        settings, largest = self.settings(name), self.extreme_links(name)[1]
        if largest.span_km and (largest.wss_count or largest.pdl_db):
            raise ValueError("a nonlinear link (span_km) takes no wss_count or pdl_db; set them to 0")
        if "span_km" in settings and largest.span_km and ends(settings["span_km"])[0] < 10:
            raise ValueError("span_km must be 0, for a linear link, or at least 10")
        if self.sequences:
            for key in settings:
                if LINK_FIELDS[key].metadata["coherent_only"]:
                    raise ValueError(f"{key} does not apply to the single-polarisation receiver; remove it")
            monitor = self.sequences
            widest = max(largest.baud_gbd, 10 * monitor.bandwidth_ghz)
            if monitor.window * monitor.windows * max(1, widest / monitor.adc_gsps) > MAX_SYMBOLS:
                raise ValueError(f"a capture would exceed the limit of {MAX_SYMBOLS:,} symbols; lower `windows`")
        elif "gain_db" in settings:
            raise ValueError("gain_db does not apply to symbols stored at unit power; remove it")

    @property
    def kind(self) -> str:
        return "constellations" if self.constellations else "sequences"

    @property
    def rows_per_capture(self) -> int:
        return self.constellations.loadings if self.constellations else self.sequences.windows  # type: ignore[union-attr]

    @property
    def split_names(self) -> list[str]:
        return [split for split in SPLITS if split in self.splits]

    @property
    def link_variables(self) -> list[str]:
        """The link settings that are stored with each example."""
        named = {*self.link, *self.side_information, *(key for v in self.links.values() for key in v.set)}
        return [key for key in LINK_FIELDS if key in named]

    def settings(self, link: str) -> dict[str, Setting]:
        return self.link | self.links[link].set

    def extreme_links(self, link: str) -> tuple[Link, Link]:
        """The link with every drawn setting at its lowest, and at its highest."""
        low, high = (make_link({k: ends(v)[i] for k, v in self.settings(link).items()}) for i in (0, 1))
        return low, high

    def formats_of(self, link: str) -> list[str]:
        return [format for format in FORMATS if format in (self.links[link].formats or self.formats)]

    def grid(self, split: str, format: str) -> list[float | None]:
        """A format's OSNRs in a split; a single None where OSNR is continuous."""
        low, high = self.formats[format]
        return [float(v) for v in range(int(low), int(high) + 1)] if self.splits[split].osnr == "grid" else [None]

    def cells(self, split: str) -> int:
        return sum(len(self.grid(split, format)) for link in self.links for format in self.formats_of(link))

    def captures(self, split: str) -> int:
        return self.cells(split) * self.splits[split].captures

    def examples(self, split: str) -> int:
        return self.captures(split) * self.rows_per_capture

    def check_split(self, split: str) -> None:
        if split not in self.splits:
            raise unknown(f"split of {self.name}", split, self.split_names)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all but the description. Defaults are left out, so a new optional key keeps old digests."""
        values = self.model_dump(mode="json", exclude_defaults=True, exclude={"description"})
        return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()

    def changed(self, changes: Mapping[str, Any] | None) -> "Recipe":
        """This recipe with `--set` changes, such as {"seed": 7, "splits.train.captures": 10}."""
        if not changes:
            return self
        table = Constellations if self.constellations else Sequences
        sections = {"": list(Recipe.model_fields), "link": list(LINK_FIELDS), self.kind: list(table.model_fields)}
        return Recipe.parse(overridden(self.model_dump(mode="json"), changes, sections), f"{self.name} with --set")


def make_link(values: Mapping[str, Any]) -> Link:
    typed: dict[str, Any] = {k: int(v) if LINK_FIELDS[k].type is int else float(v) for k, v in values.items()}
    return Link(**typed)
