"""A model on disk: `model.json` and `weights.safetensors`. Neither can run code."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from osnrbench.data.catalogue import Identity
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing, write_text
from osnrbench.files.strict import Strict, check_format, read_json
from osnrbench.files.text import check_size
from osnrbench.training.recipes import Baseline

CARD, WEIGHTS = "model.json", "weights.safetensors"
FORMAT_VERSION = 1
MAX_WEIGHT_BYTES = 1 << 30
Weights = dict[str, np.ndarray]


class Scaling(Strict):
    """A value is standardised as (value − mean) / scale."""

    mean: list[float]
    scale: list[float]


class TrainingData(Strict):
    dataset: Identity
    where: dict[str, Any]
    examples: int
    extra: bool  # generated beyond the dataset's own training split


class Card(Strict):
    format_version: Literal[1] = 1
    name: str
    recipe: Baseline  # its `options` hold the widths that are left after pruning
    trained_on: TrainingData
    shape: tuple[int, ...]  # of one example's main input
    formats: tuple[str, ...] = ()  # class order
    levels_db: tuple[float, ...] = ()  # class order of an OSNR classifier
    scaling: dict[str, Scaling] = {}  # of each input, and of `osnr_db`
    ranks: dict[str, int] = {}  # of the layers that projection has factored
    original_parameters: int | None = None  # before any compression
    history: list[dict[str, float]] = []  # one record per epoch
    weights_sha256: str = Field("", pattern="^([0-9a-f]{64})?$")


def save(folder: Path, card: Card, weights: Weights) -> None:
    """The card comes last, so a folder that has one is complete."""
    content = safetensors.save({name: np.array(array, order="C") for name, array in weights.items()})
    with replacing(folder / WEIGHTS) as temporary:
        temporary.write_bytes(content)
    values = card.model_dump(mode="json") | {"weights_sha256": hashlib.sha256(content).hexdigest()}
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in values.items()]
    write_text(folder / CARD, "{\n" + ",\n".join(lines) + "\n}\n")


def read_card(folder: Path) -> Card:
    values = read_json(folder / CARD, "model card", 64 << 20)
    check_format(values, FORMAT_VERSION, folder / CARD)
    return Card.parse(values, folder / CARD)


def read_weights(folder: Path, card: Card) -> Weights:
    check_size(folder / WEIGHTS, "weights file", MAX_WEIGHT_BYTES)
    content = (folder / WEIGHTS).read_bytes()
    if hashlib.sha256(content).hexdigest() != card.weights_sha256:
        raise OsnrbenchError(f"{folder / WEIGHTS} is damaged, or belongs to another {CARD}")
    try:
        return safetensors.load(content)
    except SafetensorError as failure:
        raise OsnrbenchError(f"{folder / WEIGHTS} is not a safetensors file: {failure}") from None
