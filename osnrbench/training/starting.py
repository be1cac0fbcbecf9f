"""The network that training starts from: a new one that fits the data, or a saved one that is adapted to them."""

import math
from typing import Any

import numpy as np
import torch

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.adapters import declared_formats
from osnrbench.signals.formats import FORMATS
from osnrbench.training import neural
from osnrbench.training.data import LabelledInputs
from osnrbench.training.interface import Architecture, Outputs, abilities
from osnrbench.training.neural import MISFITS, UNSCALED, Network
from osnrbench.training.own import reason
from osnrbench.training.saved import Card, Scaling, Weights

LEAST_RELATIVE_SCALE = 0.1  # of a vector's mean scale, so that a histogram's nearly empty bins are not blown up
TRIAL_EXAMPLES = 37  # enough for a mean answer, and not a likely size of any other axis
CONSTANT = 1e-9  # a spread below this is rounding, and the values are only centred


def scaling_of(values: np.ndarray) -> Scaling:
    """Per element for vectors; one mean and scale for images and sequences."""
    axis = 0 if values.ndim <= 2 else None
    mean = np.atleast_1d(values.mean(axis=axis, dtype=float))
    scale = np.atleast_1d(values.std(axis=axis, dtype=float))
    scale = np.maximum(scale, LEAST_RELATIVE_SCALE * scale.mean()) if scale.mean() > CONSTANT else np.ones_like(scale)
    return _rounded(mean, scale)


def _scaling_by_element(values: np.ndarray) -> Scaling:
    """For a user's vector, whose elements may be in any units: each has its own scale, however small."""
    mean = values.mean(axis=0, dtype=float)
    scale = values.std(axis=0, dtype=float)
    rounding = np.finfo(np.float32).eps * abs(mean)
    return _rounded(mean, np.where(scale > rounding, scale, 1.0))


def _rounded(mean: np.ndarray, scale: np.ndarray) -> Scaling:
    """To the seven digits of float32."""
    return Scaling(mean=[float(f"{value:.7g}") for value in mean], scale=[float(f"{value:.7g}") for value in scale])


def _is_histogram(values: np.ndarray) -> bool:
    """Whether vectors look like counts or shares: never negative, and often empty."""
    return bool((values >= 0).all() and (values == 0).any())


def _scalings(card: Card, training: LabelledInputs, declared: type[Architecture]) -> dict[str, Scaling]:
    out = {}
    for name, values in training.inputs.items():
        if declared.scales_its_inputs:
            out[name] = UNSCALED
        elif name in card.own_inputs and values.ndim == 2 and not _is_histogram(values):
            out[name] = _scaling_by_element(values)
        else:
            out[name] = scaling_of(values)
    for name in ("osnr_db", *card.recipe.targets):
        if not np.isfinite(training.labels[name]).all():
            raise OsnrbenchError(f"the target {name} is not finite in every row; choose rows with --where")
        out[name] = scaling_of(training.labels[name])
    return out


def _levels_db(*osnrs_db: float) -> tuple[float, ...]:
    """Whole decibels that span the given ones."""
    return tuple(float(level) for level in range(math.floor(min(osnrs_db)), math.ceil(max(osnrs_db)) + 1))


def _declared(maker: Any) -> type[Architecture]:
    if isinstance(maker, torch.nn.Module):
        return abilities(maker)
    return maker if isinstance(maker, type) and issubclass(maker, Architecture) else Architecture


def _trial(card: Card, module: Any, training: LabelledInputs) -> tuple[Network, Outputs]:
    """The card's network, seeded, and its answer to a few training rows."""
    torch.manual_seed(card.recipe.training.seed)
    rows = np.linspace(0, len(training) - 1, TRIAL_EXAMPLES).astype(int)
    batch = [torch.from_numpy(training.inputs[name][rows]) for name in card.recipe.inputs]
    try:
        network = Network(card, neural.body_of(card, module)).eval()
        with torch.no_grad():
            outputs = network.body_outputs(*batch)
    except MISFITS as failure:
        shapes = ", ".join(f"{name} {('batch', *shape)}".replace("'", "") for name, shape in card.shapes.items())
        message = f"{card.recipe.architecture} cannot take these inputs or options, {shapes}: {reason(failure)}"
        raise OsnrbenchError(message) from failure
    _check_outputs(card, outputs)
    return network, outputs


def _check_outputs(card: Card, outputs: Outputs) -> None:
    name = card.recipe.architecture
    is_classifier = outputs.logits is not None and (card.levels_db or outputs.levels_db is not None)
    if not is_classifier and (outputs.osnr is None or len(outputs.osnr) != TRIAL_EXAMPLES):
        raise OsnrbenchError(f"{name} must return one OSNR per example, alone or in a pair with format scores")
    targets = card.recipe.targets
    if targets and (outputs.targets is None or outputs.targets.shape[1] != len(targets)):
        raise OsnrbenchError(f"{name} must also return {', '.join(targets)}, as a third output with one column each")


def _formats_scored(
    card: Card, declared: tuple[str, ...] | None, logits: torch.Tensor | None, training: LabelledInputs
) -> tuple[str, ...]:
    """The classes of a module's format scores: those that it declares, or the dataset's, or the paper's six."""
    if logits is None:
        return ()
    name = card.recipe.architecture
    count = logits.shape[1]
    scored = declared or (FORMATS if count == len(FORMATS) else card.formats)
    if count != len(scored):
        order = ", ".join(scored)
        raise OsnrbenchError(f"{name} gives {count} format scores, and must give {len(scored)}, in the order {order}")
    if missing := set(training.labels["format"].tolist()) - set(scored):
        order = ", ".join(card.formats)
        raise OsnrbenchError(f"{name} has no score for {min(missing)}; give it one for each of {order}")
    return scored


def new_network(card: Card, training: LabelledInputs, module: Any = None) -> Network:
    """An untrained network whose classes and scaling fit the training rows."""
    declared = _declared(neural.maker_of(card, module))
    card = card.changed(scaling=_scalings(card, training, declared))
    if declared.classifies_osnr:
        osnr_db = training.labels["osnr_db"]
        card = card.changed(formats=(), levels_db=_levels_db(osnr_db.min(), osnr_db.max()))
    network, outputs = _trial(card, module, training)

    if not declared.classifies_osnr:
        card = _with_classes(card, network.body, outputs, training)
    if card.recipe.is_own and outputs.osnr is not None and not card.levels_db:
        card = _centred(card, float(outputs.osnr.mean()))
    return Network(card, network.body).eval()


def as_given(card: Card, training: LabelledInputs, module: Any) -> Network:
    """A module that was trained elsewhere: it takes its inputs as they are, and answers in their own units."""
    card = card.changed(scaling=dict.fromkeys((*card.recipe.inputs, "osnr_db", *card.recipe.targets), UNSCALED))
    network, outputs = _trial(card, module, training)
    return Network(_with_classes(card, network.body, outputs, training), network.body).eval()


def _with_classes(card: Card, body: torch.nn.Module, outputs: Outputs, training: LabelledInputs) -> Card:
    """The card with what the module's scores stand for: OSNR levels of its own, formats or nothing."""
    if outputs.levels_db is None:
        return card.changed(formats=_formats_scored(card, declared_formats(body), outputs.logits, training))
    levels_db = tuple(outputs.levels_db.float().tolist())
    return card.changed(formats=(), levels_db=levels_db, scaling=card.scaling | {"osnr_db": UNSCALED})


def _centred(card: Card, first_answer: float) -> Card:
    """Start a module at the mean label, even if it adds an offset of its own, such as 20 dB."""
    if not math.isfinite(first_answer):
        raise OsnrbenchError(
            f"{card.recipe.architecture} answers {first_answer} before any training; "
            "its inputs are standardised, so half of their values are negative"
        )
    osnr = card.scaling["osnr_db"]
    centred = _rounded(np.array(osnr.mean) - first_answer * np.array(osnr.scale), np.array(osnr.scale))
    return card.changed(scaling=card.scaling | {"osnr_db": centred})


def adapted_network(card: Card, original: Card, weights: Weights, training: LabelledInputs, module: Any) -> Network:
    """The `original` with a new card. It keeps its scaling, and gains the formats or OSNR levels that it lacks."""
    before = neural.restore(original, weights, module)
    kept = {key: getattr(original, key) for key in ("scaling", "ranks", "removed", "original_parameters")}
    recipe = card.recipe.model_copy(update={"options": original.recipe.options})
    strangers = [name for name in card.formats if name not in original.formats and name in training.labels["format"]]
    card = card.changed(**kept, recipe=recipe, formats=original.formats, levels_db=original.levels_db)

    can_grow = isinstance(before.body, Architecture) and not isinstance(module, torch.nn.Module)
    if original.formats and strangers:
        if not can_grow:
            raise OsnrbenchError(f"{original.name} has no score for {strangers[0]}; leave it out with --where")
        card = card.changed(formats=(*original.formats, *strangers))
    if original.levels_db and can_grow:
        osnr_db = training.labels["osnr_db"]
        card = card.changed(levels_db=_levels_db(osnr_db.min(), osnr_db.max(), *original.levels_db))

    network, _ = _trial(card, module, training)
    first_class = card.levels_db.index(original.levels_db[0]) if original.levels_db else 0
    _take_over(network, before, first_class)
    return network


def _take_over(network: Network, before: Network, first_class: int) -> None:
    """Copy the weights. Along an axis of classes that has grown, the old ones begin at `first_class`."""
    old_classes = len(before.card.levels_db or before.card.formats)
    new_classes = len(network.card.levels_db or network.card.formats)
    state = network.state_dict()
    for name, old in before.state_dict().items():
        place = []
        for old_size, new_size in zip(old.shape, state[name].shape, strict=True):
            if old_size != new_size and (old_size, new_size) != (old_classes, new_classes):
                raise OsnrbenchError(
                    f"{before.card.name} was made for {before.inputs[0]} of shape {before.card.shape}, "
                    f"and these data give {network.card.shape}"
                )
            start = 0 if old_size == new_size else first_class
            place.append(slice(start, start + old_size))
        state[name][tuple(place)] = old
    network.load_state_dict(state)
