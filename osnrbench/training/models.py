"""Making a model from a recipe and material, and opening one that was saved."""

import importlib
from pathlib import Path
from typing import Any

from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.evaluation.estimator import Estimator
from osnrbench.training import recipes, saved
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights

CLASSICAL = ("moments", "ring_likelihood", "evm", "whitened_power")  # modules with `calibrate` and `Model`


def _classical(card: Card) -> Any:
    name = card.recipe.architecture
    return importlib.import_module(f"osnrbench.baselines.classical.{name}") if name in CLASSICAL else None


def locate(model: str | Path) -> Path:
    """The folder of a released baseline, or of a model that `train` or `compress` wrote."""
    if isinstance(model, str) and model in recipes.names():
        if not recipes.released(model):
            raise OsnrbenchError(f"{model} has no released weights; run `osnrbench train {model}` and give its folder")
        return recipes.folder_of(model)
    path = Path(model).expanduser()
    if (path / saved.CARD).exists():
        return path
    if path.exists() or len(path.parts) > 1 or path.suffix:
        raise OsnrbenchError(f"{path} is neither an .onnx file nor a folder with a {saved.CARD}")
    raise unknown("model", str(model), recipes.names())


def read(model: str | Path) -> tuple[Card, Weights]:
    folder = locate(model)
    card = saved.read_card(folder)
    return card, saved.read_weights(folder, card)


def estimator(card: Card, weights: Weights) -> Estimator:
    if module := _classical(card):
        return module.Model(card, weights)
    from osnrbench.training.neural import NeuralEstimator, restore

    return NeuralEstimator(restore(card, weights))


def make(
    card: Card,
    training: LabelledInputs,
    validation: LabelledInputs,
    original: tuple[Card, Weights] | None = None,
    checkpoint: Path | None = None,
) -> tuple[Card, Weights]:
    """Calibrate or train the model of a blank card; given an `original`, compress or fine-tune that."""
    if module := _classical(card):
        return module.calibrate(card, training)
    from osnrbench.training import neural, projection, taylor
    from osnrbench.training.loop import checkpoint_card, fit, new_network

    if checkpoint and checkpoint.exists():
        network = neural.Network(checkpoint_card(checkpoint))
    elif original:
        network = neural.restore(*original)
        recipe = card.recipe.model_copy(update={"options": original[0].recipe.options})
        network.card = original[0].model_copy(
            update={"name": card.name, "recipe": recipe, "trained_on": card.trained_on}
        )
        if compression := recipe.compression:
            whole = original[0].original_parameters or neural.parameter_count(network)
            target = int(whole * (1 - compression.ratio))
            if target >= neural.parameter_count(network):
                raise OsnrbenchError(f"{original[0].name} has already lost {compression.ratio:.0%} of its parameters")
            network.card = network.card.model_copy(update={"original_parameters": whole})
            network = (taylor.prune if compression.method == "taylor" else projection.project)(
                network, training, target
            )
    else:
        network = new_network(card, training)
    network = fit(network, training, validation, checkpoint)
    return network.card, network.weights()
