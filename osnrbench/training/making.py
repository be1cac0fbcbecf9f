"""From a blank card and rows to a finished model: calibrated, trained, fine-tuned or compressed."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from osnrbench.errors import OsnrbenchError
from osnrbench.progress import say
from osnrbench.training import architectures
from osnrbench.training.data import LabelledInputs
from osnrbench.training.own import reason
from osnrbench.training.saved import Card, Weights

if TYPE_CHECKING:
    from osnrbench.training.neural import Network


class Made(NamedTuple):
    """What `saved.save` writes."""

    card: Card
    weights: Weights
    graph: bytes | None = None


def _start(card: Card, training: LabelledInputs, original: tuple[Card, Weights] | None, module: Any) -> Network:
    from osnrbench.training import starting

    if original:
        return starting.adapted_network(card, *original, training, module)
    if card.recipe.compression:
        return starting.as_given(card, training, module)
    return starting.new_network(card, training, module)


def _shrunk(network: Network, training: LabelledInputs, method: str, ratio: float) -> Network:
    """The network with `ratio` of the parameters gone that it had before any compression."""
    import torch

    from osnrbench.training.batches import Batches
    from osnrbench.training.factoring import make_weights_plain
    from osnrbench.training.neural import MISFITS, parameter_count

    whole = network.card.original_parameters or parameter_count(network)
    target = int(whole * (1 - ratio))
    if target >= parameter_count(network):
        raise OsnrbenchError(f"{network.card.recipe.start_from} has already lost {ratio:.0%} of its parameters")
    network.card = network.card.changed(original_parameters=whole)
    if not (network.card.ranks or network.card.removed):
        make_weights_plain(network.body)
    torch.manual_seed(network.card.recipe.training.seed)
    if method == "taylor":
        from osnrbench.training.taylor import prune as shrink
    else:
        from osnrbench.training.projection import project as shrink
    try:
        return shrink(network, Batches(network.card, training), target)
    except MISFITS as failure:
        raise OsnrbenchError(f"{method} does not work on {network.card.name}: {reason(failure)}") from failure


def _graph_of(network: Network, rows: LabelledInputs) -> bytes | None:
    """The graph that lets a user's folder be used without its class. Its failure must not cost them the run."""
    from osnrbench.training.export import to_onnx

    try:
        return to_onnx(network, rows).SerializeToString()
    except OsnrbenchError as failure:
        say(f"{failure}. Its weights are saved; to score them in another process, give load_model the module")
        return None


def _make_network(
    card: Card,
    training: LabelledInputs,
    validation: LabelledInputs,
    original: tuple[Card, Weights] | None,
    checkpoint: Path | None,
    module: Any,
    device: str | None,
) -> Made:
    from osnrbench.training import checkpoints, hardware, loop, neural

    where = hardware.device_named(device)
    compression = card.recipe.compression
    with hardware.training_mode():
        if card.recipe.is_int8:
            from osnrbench.training.quantisation import quantise

            network = _start(card, training, original, module)
            if original:  # these rows only set ranges; all that it knows, it learned from the original's
                network.card = network.card.changed(trained_on=original[0].trained_on)
            graph = quantise(network, training).SerializeToString()
            return Made(network.card.changed(parameters=neural.parameter_count(network)), {}, graph)

        if checkpoint and checkpoint.exists():
            card = checkpoints.card_of(checkpoint)
            network = neural.Network(card, neural.body_of(card, module)).to(where)
        else:
            network = _start(card, training, original, module).to(where)
            if compression and compression.ratio:
                network = _shrunk(network, training, compression.method, compression.ratio)
        network = loop.fit(network, training, validation, checkpoint)
    card = network.card.changed(parameters=neural.parameter_count(network))
    return Made(card, network.weights(), _graph_of(network, validation) if card.recipe.is_own else None)


def make(
    card: Card,
    training: LabelledInputs,
    validation: LabelledInputs,
    original: tuple[Card, Weights] | None = None,
    checkpoint: Path | None = None,
    module: Any = None,
    device: str | None = None,
) -> Made:
    """Calibrate or train the model of a blank card; given an `original`, compress or fine-tune that."""
    if classical := architectures.classical(card.recipe.architecture):
        return Made(*classical.calibrate(card, training))
    return _make_network(card, training, validation, original, checkpoint, module, device)
