"""How a model is made: a baseline's `recipe.toml`, or a user's file with the same keys. docs/recipes.md lists them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from osnrbench.data.recipe import HELD_OUT
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.files.places import bundled
from osnrbench.files.strict import Strict, overridden, read_toml

Option = bool | int | float | str


class Training(Strict):
    """The table `[training]`. A stored card may lack a key, so a new key's default is what the loop did without it."""

    epochs: int = Field(30, ge=1, le=100_000)
    batch: int = Field(64, ge=2, le=1_000_000)
    rate: float = Field(0.002, gt=0, le=10)  # the peak, after a linear warm-up and before a cosine decay
    warm_up: float = Field(0.1, ge=0, le=1)  # share of the steps
    weight_decay: float = Field(0.0, ge=0, le=10)
    clip: float = Field(1.0, gt=0)  # of the gradient's norm
    loss: Literal["mse", "l1"] = "mse"  # of OSNR in dB, added to the format's cross-entropy
    target_weight: float = Field(1.0, ge=0, le=1e6)  # of each further target's error, in its standard deviations
    rotate: bool = False  # shift and mirror Radon images along the angle
    stratify: bool = False  # give every batch the same mix of formats and OSNRs
    settle: float = Field(0.0, ge=0, le=1)  # the last share of epochs, run with fixed statistics and no dropout
    seed: int = Field(0, ge=0, lt=2**31)


class Compression(Strict):
    """The table `[compression]`."""

    method: Literal["taylor", "projection", "int8"]
    ratio: float | None = Field(None, gt=0, lt=1)  # share of the original's parameters to remove

    @model_validator(mode="after")
    def _ratio_suits_method(self) -> Self:
        if self.method == "int8" and self.ratio is not None:
            raise ValueError("int8 keeps every parameter, so it takes no ratio")
        if self.method != "int8" and self.ratio is None:
            raise ValueError(f"{self.method} needs a ratio, the share of parameters to remove, such as 0.8")
        return self


class Baseline(Strict):
    """Everything that decides a model, but for the rows of its data."""

    description: str = ""
    architecture: str  # a module of baselines/, or a user's "package.module:Class"
    options: dict[str, Option | list[Option]] = {}  # the architecture's keyword arguments
    input: str
    side: tuple[str, ...] = ()  # further inputs, in the order of the network's arguments
    targets: tuple[str, ...] = ()  # per-example variables to estimate beside OSNR
    symbols: int | None = None
    data: str
    split: str = "train"
    validation: str = "val"
    extra_captures: int = Field(0, ge=0)  # per link and format, at continuous OSNR, in place of `split`
    start_from: str | None = None  # a model to fine-tune or compress, in place of random weights
    compression: Compression | None = None
    training: Training = Training()

    @field_validator("split", "validation")
    @classmethod
    def _not_held_out(cls, split: str) -> str:
        if split in HELD_OUT:
            raise ValueError(f"{split} is held out for scoring; nothing is trained or calibrated on it")
        return split

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of all that the model reads, in order."""
        return (self.input, *self.side)

    @property
    def is_own(self) -> bool:
        """Whether the architecture is a user's class, and none of ours."""
        return ":" in self.architecture

    @property
    def is_int8(self) -> bool:
        return self.compression is not None and self.compression.method == "int8"

    def changed(self, changes: Mapping[str, Any] | None) -> "Baseline":
        """This recipe with `--set` changes, such as {"epochs": 10, "options.width": 64}."""
        sections = {"": list(Baseline.model_fields), "training": list(Training.model_fields)}
        plain = {key: str(value) if isinstance(value, Path) else value for key, value in (changes or {}).items()}
        return Baseline.parse(overridden(self.model_dump(mode="json"), plain, sections), "--set")


def folder_of(name: str) -> Path:
    """Where a baseline's recipe is, and its weights if they are released."""
    return bundled("baselines") / name


@cache
def names() -> list[str]:
    """The names of the baselines."""
    return sorted(path.parent.name for path in bundled("baselines").glob("*/recipe.toml"))


def released(name: str) -> bool:
    """Whether a baseline comes with weights."""
    return name in names() and (folder_of(name) / "model.json").exists()


def _file_of(name: object) -> Path:
    if name not in names():
        raise unknown("baseline", name, names())
    return folder_of(str(name)) / "recipe.toml"


def _over(base: Mapping[str, Any], own: Mapping[str, Any], source: object) -> dict[str, Any]:
    """One recipe's keys over another's. Only `[training]` is merged key by key."""
    training = own.get("training", {})
    if not isinstance(training, dict):
        raise OsnrbenchError(f"{source}: training must be a table")
    return {**base, **own, "training": base.get("training", {}) | training}


def _bundled_values(name: object, as_released: bool) -> dict[str, Any]:
    """A baseline's keys, over those of the baseline that it is `like`.

    Where a better way to train was found after the weights were released, `[training]` has that way, and
    `[released]` has the keys that were different then.
    """
    own = read_toml(_file_of(name), "recipe")
    base = _bundled_values(own.pop("like"), as_released=True) if "like" in own else {}
    earlier = own.pop("released", {})
    values = _over(base, own, name)
    return _over(values, {"training": earlier}, name) if as_released else values


def baseline(name: str, as_released: bool = True) -> Baseline:
    """A baseline's recipe: the one that made its released weights, or else the one that `train` follows."""
    return Baseline.parse(_bundled_values(name, as_released), name)


def read(path: Path, defaults: Mapping[str, Any]) -> Baseline:
    """A user's recipe file, over the baseline that it is `like`, or else over `defaults`."""
    own = read_toml(path, "recipe")
    own.pop("released", None)  # in a copy of a baseline's file
    base = _bundled_values(own.pop("like"), as_released=False) if "like" in own else defaults
    return Baseline.parse(_over(base, own, path), path)
