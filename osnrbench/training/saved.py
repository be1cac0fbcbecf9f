"""A model on disk: the card `model.json`, with `weights.safetensors`, `model.onnx` or both. None can run code.

A baseline has weights, since its class is ours. A user's module also has the graph, which stands in for its class.
An int8 model is a graph alone.
"""

import hashlib
import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from osnrbench.data.catalogue import Identity
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing, write_text
from osnrbench.files.strict import Strict, check_format, read_json
from osnrbench.files.text import check_size
from osnrbench.training.recipes import Baseline

CARD = "model.json"
WEIGHTS = "weights.safetensors"
GRAPH = "model.onnx"
FORMAT_VERSION = 2
MAX_CARD_BYTES = 64 << 20
MAX_WEIGHT_BYTES = 1 << 30
FORMAT_ERROR_DB = 10  # what a wrong format costs when the best epoch is chosen

Weights = dict[str, np.ndarray]
Span = tuple[float, float]  # the lowest and the highest value
Checksum = Annotated[str, Field(pattern="^([0-9a-f]{64})?$")]


def badness(record: dict[str, float]) -> float:
    """What the best epoch has least of, in dB."""
    return record.get("val_mae_db", math.inf) + FORMAT_ERROR_DB * record.get("val_format_errors", 0.0)


class Scaling(Strict):
    """A value is standardised as (value − mean) / scale."""

    mean: list[float]
    scale: list[float]


class Coverage(Strict):
    """What the training rows spanned. The fields are those of `Provenance`."""

    dataset: Identity  # for extra captures: the dataset that they were drawn like
    splits: tuple[str, ...]
    formats: tuple[str, ...] | None = None
    osnr_db: Span | None = None
    baud_gbd: Span | None = None
    symbols: int | None = None
    carrier_recovered: bool | None = None
    osnr_db_by_format: dict[str, Span] | None = None
    side: dict[str, Span] | None = None
    simulated: bool | None = None


class TrainingData(Strict):
    """The rows that a model learned from."""

    dataset: Identity
    where: dict[str, Any]
    examples: int
    extra: bool  # generated beyond the dataset's own training split
    coverage: Coverage | None = None  # version 1 has none


class Card(Strict):
    """All that is known of a model but its weights. Version 2 only added keys, whose defaults suit version 1."""

    format_version: Literal[1, 2] = 2
    name: str
    recipe: Baseline
    trained_on: TrainingData
    shape: tuple[int, ...]  # of one example's main input
    side_shapes: dict[str, tuple[int, ...]] = {}  # of those further inputs that are more than one number
    own_inputs: tuple[str, ...] = ()  # inputs that a user's function makes, which no folder can hold
    formats: tuple[str, ...] = ()  # class order; empty if the model names no format
    levels_db: tuple[float, ...] = ()  # class order of an OSNR classifier
    scaling: dict[str, Scaling] = {}  # of each input, of `osnr_db` and of each further target
    ranks: dict[str, PositiveInt] = {}  # of the layers that projection has factored
    removed: dict[str, NonNegativeInt] = {}  # how many channels pruning took, by "layer:in" or "layer:out"
    parameters: int | None = None  # of a network
    original_parameters: int | None = None  # before any compression
    history: list[dict[str, float]] = []  # one record per epoch
    graph_sha256: Checksum = ""  # empty without a graph
    weights_sha256: Checksum = ""  # for an int8 model, that of the graph, which holds its weights

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of one example of each input, in order."""
        side = {name: self.side_shapes.get(name, ()) for name in self.recipe.side}
        return {self.recipe.input: self.shape, **side}

    @property
    def best_epoch(self) -> dict[str, float] | None:
        """The record of the epoch whose weights were kept; None if nothing was trained."""
        return min(self.history, key=badness, default=None)

    def changed(self, **values: Any) -> "Card":
        """A copy with other values."""
        return self.model_copy(update=values)


def _write(path: Path, content: bytes) -> str:
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return hashlib.sha256(content).hexdigest()


def save(folder: Path, card: Card, weights: Weights, graph: bytes | None = None) -> None:
    """Write a model. The card comes last, so a folder that has one is complete."""
    graph_sha256 = _write(folder / GRAPH, graph) if graph else ""
    if card.recipe.is_int8:
        weights_sha256 = graph_sha256
    else:
        arrays = {name: np.array(array, order="C") for name, array in weights.items()}
        weights_sha256 = _write(folder / WEIGHTS, safetensors.save(arrays))
    card = card.changed(format_version=FORMAT_VERSION, graph_sha256=graph_sha256, weights_sha256=weights_sha256)
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in card.model_dump(mode="json").items()]
    write_text(folder / CARD, "{\n" + ",\n".join(lines) + "\n}\n")


def read_card(folder: Path) -> Card:
    """The card of a model's folder, of any format version up to this release's."""
    values = read_json(folder / CARD, "model card", MAX_CARD_BYTES)
    check_format(values, FORMAT_VERSION, folder / CARD)
    return Card.parse(values, folder / CARD)


def _checked_content(path: Path, what: str, sha256: str) -> bytes:
    check_size(path, what, MAX_WEIGHT_BYTES)
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256:
        raise OsnrbenchError(f"{path} is damaged, or belongs to another {CARD}")
    return content


def read_weights(folder: Path, card: Card) -> Weights:
    """The arrays of the model that `card` describes. An int8 model has none outside its graph."""
    if card.recipe.is_int8:
        return {}
    content = _checked_content(folder / WEIGHTS, "weights file", card.weights_sha256)
    try:
        return safetensors.load(content)
    except SafetensorError as failure:
        raise OsnrbenchError(f"{folder / WEIGHTS} is not a safetensors file: {failure}") from None


def read_graph(folder: Path, card: Card) -> bytes:
    """The ONNX graph of a card that has one."""
    return _checked_content(folder / GRAPH, "ONNX file", card.graph_sha256)
