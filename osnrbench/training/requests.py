"""From the arguments of `train` and `compress` to a recipe, its data and the user's own code."""

import re
from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

from osnrbench.data import catalogue
from osnrbench.data.inputs import name_of, resolve
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.features.feature import Feature, named
from osnrbench.files.places import AnyPath, expand
from osnrbench.training import architectures, data, models, recipes, saved
from osnrbench.training.own import Own, imported, is_module, missing_module, reference_of
from osnrbench.training.provenance import official_data
from osnrbench.training.recipes import Baseline

DEFAULT_DATA = "constellations"
# For a user's module: what served our networks best, whether or not they have batch normalisation.
MODULE_TRAINING = {"loss": "l1", "stratify": True, "settle": 0.2}


class Request(NamedTuple):
    """What `jobs.run` needs, but for the rows and the folder."""

    name: str
    recipe: Baseline
    source: Source
    own: Own


def _is_reference(model: Any) -> bool:
    return isinstance(model, str) and ":" in model and not model.endswith(".toml") and not expand(model).exists()


def _module(given: Any) -> Any:
    """A module, or what makes one, however the user named it."""
    if isinstance(given, str):
        return imported(given)
    if not callable(given):
        raise OsnrbenchError(f"a {type(given).__name__} is not a PyTorch module, its class or the name of either")
    return given


def _input_keys(inputs: Any) -> tuple[dict[str, Any], dict[str, Feature]]:
    """The recipe's `input` and `side`, and those inputs that are the user's own functions."""
    resolved = resolve(inputs)
    if not resolved:
        return {}, {}
    names = [name_of(one) for one in resolved]
    features = {one.name: one for one in resolved if isinstance(one, Feature) and one != named(one.name)}
    return {"input": names[0], "side": names[1:]}, features


def _of_module(model: Any, module: Any, keys: Mapping[str, Any]) -> tuple[str, Baseline]:
    reference = model if isinstance(model, str) else reference_of(module)
    if "input" not in keys:
        raise OsnrbenchError('say what the module reads, as in inputs="histogram_128" or --input histogram_128')
    values = {"architecture": reference, "data": DEFAULT_DATA, "training": MODULE_TRAINING, "input": keys["input"]}
    name = re.sub(r"\W", "", reference.rpartition(":")[2]) or "module"
    return name, Baseline.parse(values | {"side": keys.get("side", [])}, reference)


def _of_file(model: AnyPath, keys: Mapping[str, Any]) -> tuple[str, Baseline]:
    path = expand(model)
    if (path / saved.CARD).exists():
        raise OsnrbenchError(f"{path} is a trained model; to fine-tune it, name its baseline and give it as start_from")
    if path.is_dir() and (path / "recipe.toml").exists():
        path /= "recipe.toml"
    if not path.suffix and len(path.parts) == 1 and not path.exists():
        raise unknown("baseline", str(model), recipes.names())
    name = path.absolute().parent.name if path.name == "recipe.toml" else path.stem
    return name, recipes.read(path, {"data": DEFAULT_DATA, "training": MODULE_TRAINING, **keys})


def _with_data(name: str, recipe: Baseline, source: Source, own: Own) -> Request:
    if not recipe.is_own and not architectures.classical(recipe.architecture):
        architectures.network(recipe.architecture)  # a wrong name is refused before any data are generated
    elif not recipe.is_own and (own.features or recipe.targets):
        raise OsnrbenchError(f"{recipe.architecture} is a classical estimator, with fixed inputs and no other targets")
    if is_module(own.module) and recipe.options and not recipe.start_from:
        raise OsnrbenchError("options are a class's arguments, and this module is already built; give its class")
    return Request(name, data.fitted(recipe, source), source, own)


def to_train(
    model: Any, dataset: Dataset | None, changes: Mapping[str, Any] | None, inputs: Any, start_from: AnyPath | None
) -> Request:
    """`model` is a baseline's name, a recipe file, or a module in any form that `train` takes."""
    is_named = isinstance(model, str | PathLike) and not _is_reference(model)
    module = None if is_named else _module(model)
    input_keys, features = _input_keys(inputs or getattr(module, "inputs", None))  # as `evaluate` reads it
    changes = {**(changes or {}), **input_keys}
    if start_from is not None:
        changes["start_from"] = str(start_from)

    beside = None
    if not is_named:
        name, recipe = _of_module(model, module, changes)
    elif isinstance(model, str) and model in recipes.names():
        name = model
        recipe = recipes.baseline(model, as_released=False)
    else:
        name, recipe = _of_file(model, input_keys)
        beside = expand(model).parent
    recipe = recipe.changed(changes)
    if recipe.is_own and module is None:
        module = imported(recipe.architecture, beside)
    source = Source.of(recipe.data if dataset is None else dataset)
    return _with_data(name, recipe, source, Own(module, features))


def _own_data(card: saved.Card) -> Source:
    """The data that a model was trained on, if they can be found again."""
    if recipe := official_data(card):
        return Source.of(catalogue.name_of(recipe.name, recipe.version))
    raise OsnrbenchError(f"{card.name} was trained on {card.trained_on.dataset}; say where that is with --data")


def to_compress(
    model: Any,
    method: str,
    ratio: float | None,
    dataset: Dataset | None,
    changes: Mapping[str, Any] | None,
    module: Any,
    inputs: Any,
) -> tuple[Request, Where]:
    """The request, and the rows to use unless the user chooses others."""
    compression = recipes.Compression.parse({"method": method, "ratio": ratio}, "compress")
    suffix = method if compression.ratio is None else f"{method}-{compression.ratio * 100:g}"
    changes = {**(changes or {}), "compression": compression.model_dump()}
    if is_module(model):
        request = to_train(model, dataset, changes, inputs, None)
        return request._replace(name=f"{request.name}-{suffix}"), {}

    card = saved.read_card(models.locate(model))
    name = f"{card.name}-{suffix}"
    is_released = isinstance(model, str) and model in recipes.names() and name in recipes.names()
    recipe = recipes.baseline(name) if is_released else card.recipe
    own = models.own_of(card, resolve(inputs), None if module is None else _module(module))
    if card.recipe.is_own and own.module is None:
        raise missing_module(card.name, card.recipe.architecture)
    recipe = recipe.changed({"start_from": str(model), **changes})
    if dataset is not None:
        return _with_data(name, recipe, Source.of(dataset), own), {}
    return _with_data(name, recipe, _own_data(card), own), card.trained_on.where
