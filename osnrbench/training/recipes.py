"""How each baseline is made: the `recipe.toml` in its folder."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from osnrbench.data.recipe import HELD_OUT
from osnrbench.errors import unknown
from osnrbench.files.places import bundled
from osnrbench.files.strict import Strict, overridden, read_toml


class Training(Strict):
    epochs: int = Field(30, ge=1, le=100_000)
    batch: int = Field(64, ge=2, le=1_000_000)
    rate: float = Field(0.002, gt=0, le=10)  # the peak, after a linear warm-up and before a cosine decay
    warm_up: float = Field(0.1, ge=0, le=1)  # share of the steps
    weight_decay: float = Field(0.0, ge=0, le=10)
    clip: float = Field(1.0, gt=0)  # of the gradient's norm
    loss: Literal["mse", "l1"] = "mse"  # of OSNR in dB, added to the format's cross-entropy
    rotate: bool = False  # shift and mirror Radon images along the angle
    settle: float = Field(0.0, ge=0, le=1)  # the last share of epochs, run with fixed statistics and no dropout
    seed: int = Field(0, ge=0, lt=2**31)


class Compression(Strict):
    method: Literal["taylor", "projection"]
    ratio: float = Field(gt=0, lt=1)  # share of the original's parameters to remove


class Baseline(Strict):
    description: str = ""
    architecture: str
    options: dict[str, int | str] = {}
    input: str
    side: tuple[str, ...] = ()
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

    def changed(self, changes: Mapping[str, Any] | None) -> "Baseline":
        sections = {"": list(Baseline.model_fields), "training": list(Training.model_fields)}
        return Baseline.parse(overridden(self.model_dump(mode="json"), changes or {}, sections), "--set")


def folder_of(name: str) -> Path:
    return bundled("baselines") / name


@cache
def names() -> list[str]:
    return sorted(path.parent.name for path in bundled("baselines").glob("*/recipe.toml"))


def released(name: str) -> bool:
    return name in names() and (folder_of(name) / "model.json").exists()


def _values(name: str) -> dict[str, Any]:
    """A recipe's keys, over those of the baseline that it is `like`."""
    if name not in names():
        raise unknown("baseline", name, names())
    own = read_toml(folder_of(name) / "recipe.toml", "recipe")
    base = _values(own.pop("like")) if "like" in own else {}
    return base | own | {"training": base.get("training", {}) | own.get("training", {})}


def baseline(name: str) -> Baseline:
    return Baseline.parse(_values(name), name)
