"""Opening a saved model: a released baseline, or a folder that `train` or `compress` wrote."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from osnrbench.data.inputs import name_of
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.evaluation.estimator import Batch, Cost, Estimates, Estimator
from osnrbench.evaluation.isolation import Limits
from osnrbench.evaluation.onnx_child import open_onnx
from osnrbench.features.feature import Feature
from osnrbench.files.places import expand
from osnrbench.training import architectures, recipes, saved
from osnrbench.training.own import NOTHING, Own
from osnrbench.training.provenance import provenance_of
from osnrbench.training.saved import Card, Weights

# By the hash of a model's weights: what this process was given to make it, and its folder cannot hold.
_GIVEN: dict[str, Own] = {}


def locate(model: str | PathLike[str]) -> Path:
    """The folder of a released baseline, or of a model that `train` or `compress` wrote."""
    if not isinstance(model, str | PathLike):
        raise OsnrbenchError(f"a {type(model).__name__} is not a baseline's name or a model's folder")
    if isinstance(model, str) and model in recipes.names():
        if not recipes.released(model):
            raise OsnrbenchError(f"{model} has no released weights; run `osnrbench train {model}` and give its folder")
        return recipes.folder_of(model)
    path = expand(model)
    if (path / saved.CARD).exists():
        return path
    if path.exists() or len(path.parts) > 1 or path.suffix:
        raise OsnrbenchError(f"{path} is neither an .onnx file nor a folder with a {saved.CARD}")
    raise unknown("model", str(model), recipes.names())


def read(model: str | PathLike[str]) -> tuple[Card, Weights]:
    """A model's card and weights."""
    folder = locate(model)
    card = saved.read_card(folder)
    return card, saved.read_weights(folder, card)


def remember(card: Card, own: Own) -> None:
    """Keep, while this process lasts, a model's input functions, and its module if no graph stands in for that."""
    if own.features or (own.module is not None and not card.graph_sha256):
        _GIVEN[card.weights_sha256] = replace(own, module=None) if card.graph_sha256 else own


def own_of(card: Card, inputs: Sequence[str | Feature] = (), module: Any = None) -> Own:
    """The user's code that a saved model needs, from what they give now or gave to `train` in this process.

    `inputs` has all of the model's inputs in order, or only its functions.
    """
    earlier = _GIVEN.get(card.weights_sha256, NOTHING)
    if module is not None and not card.recipe.is_own:
        raise OsnrbenchError(f"{card.name} is built from our {card.recipe.architecture}, so it takes no module")
    module = earlier.module if module is None else module
    built_in = [name for name in card.recipe.inputs if name not in card.own_inputs]
    functions = [one for one in inputs if name_of(one) not in built_in]
    if not card.own_inputs:
        if functions:
            raise OsnrbenchError(f"{card.name} declares its own inputs, {', '.join(built_in)}, so none can be given")
        return Own(module)
    if not inputs and earlier.features:
        return Own(module, earlier.features)

    features = [one for one in functions if isinstance(one, Feature)]
    if not len(features) == len(functions) == len(card.own_inputs):
        raise OsnrbenchError(
            f"{card.name} reads your own {', '.join(card.own_inputs)}, and a folder holds no code; "
            "in Python, give the same `inputs` as to train"
        )
    by_name = {feature.name: feature for feature in features}
    if set(by_name) == set(card.own_inputs):
        return Own(module, by_name)
    return Own(module, {name: replace(one, name=name) for name, one in zip(card.own_inputs, features, strict=True)})


def estimator(
    card: Card, weights: Weights, graph: bytes | None = None, own: Own = NOTHING, device: str = "cpu"
) -> Estimator:
    """A model in memory as an estimator, which runs its weights and not its `graph`."""
    if classical := architectures.classical(card.recipe.architecture):
        model = classical.Model(card, weights)
        model.provenance = provenance_of(card)
        return model
    from osnrbench.training.neural import NeuralEstimator, restore

    return NeuralEstimator(restore(card, weights, own.module), own, device)


class GraphEstimator:
    """A folder's ONNX graph, with what only its card knows."""

    def __init__(self, folder: Path, card: Card, own: Own, device: str, limits: Limits | None) -> None:
        saved.read_graph(folder, card)
        self._graph = open_onnx(folder / saved.GRAPH, (), device, limits)
        self.card = card
        self.name = card.name
        self.inputs: tuple[Any, ...] = tuple(own.inputs(card.recipe.inputs))
        self.symbols = card.recipe.symbols
        self.formats = card.formats
        self.provenance = provenance_of(card)

    def predict(self, batch: Batch) -> Estimates:
        return self._graph.predict(batch)

    def cost(self, example: Batch) -> Cost | None:
        """The parameters are the module's. A graph's constants include the scaling, and hide folded layers."""
        cost = self._graph.cost(example)
        return replace(cost, parameters=self.card.parameters) if cost and self.card.parameters else cost

    def close(self) -> None:
        """End the graph's child process. The next call starts another."""
        self._graph.close()


def open_model(
    model: str | PathLike[str],
    inputs: Sequence[str | Feature] = (),
    device: str = "cpu",
    module: Any = None,
    limits: Limits | None = None,
) -> Estimator:
    """A saved model as an estimator. Nothing in its folder is imported, unpickled or run as Python.

    A user's model runs as its graph, in a child process under `limits`, unless its `module` is given.
    """
    folder = locate(model)
    card = saved.read_card(folder)
    own = own_of(card, inputs, module)
    if card.graph_sha256 and (module is None or card.recipe.is_int8):
        return GraphEstimator(folder, card, own, device, limits)
    return estimator(card, saved.read_weights(folder, card), own=own, device=device)
