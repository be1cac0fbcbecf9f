"""Training, calibrating and compressing baselines."""

import json
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from osnrbench.data import catalogue
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import OsnrbenchError
from osnrbench.files.atomic import replacing, write_text
from osnrbench.files.locks import holds_other_files, locked
from osnrbench.files.strict import read_json
from osnrbench.training import data as training_data
from osnrbench.training import models, recipes, saved
from osnrbench.training.data import LabelledInputs
from osnrbench.training.recipes import Baseline

JOB, CHECKPOINT = "job.json", "checkpoint.safetensors"


def original_of(recipe: Baseline) -> tuple[saved.Card, saved.Weights] | None:
    """The model that a recipe starts from, if any."""
    if recipe.start_from is None:
        if recipe.compression:
            raise OsnrbenchError("compression needs start_from, the model to compress")
        return None
    card, weights = models.read(recipe.start_from)
    if card.recipe.architecture in models.CLASSICAL:
        raise OsnrbenchError(f"{card.name} is a classical estimator, with no weights to compress or fine-tune")
    for key in ("architecture", "input", "side"):
        if getattr(card.recipe, key) != getattr(recipe, key):
            raise OsnrbenchError(f"{card.name} has {key} {getattr(card.recipe, key)}, not {getattr(recipe, key)}")
    return card, weights


def run(
    name: str,
    recipe: Baseline,
    source: Source,
    where: Where,
    out: Path,
    gather: Callable[[], tuple[LabelledInputs, LabelledInputs]] | None = None,
) -> Path:
    """Make a model in `out`. The same job resumes there, or returns at once; anything else there is refused.

    `gather` replaces the recipe's training and validation splits, and `where` then only describes it.
    """
    training_data.check_fit(source, recipe)
    original = original_of(recipe)
    job = {
        "recipe": recipe.model_dump(mode="json"),
        "dataset": catalogue.identity(source.recipe).model_dump(),
        "where": dict(where),
        "original": original and original[0].weights_sha256,
    }
    job = json.loads(json.dumps(job))
    if (out / JOB).exists():
        begun = (out / saved.CARD).exists() or (out / CHECKPOINT).exists()
        if begun and read_json(out / JOB, "job file") != job:
            raise OsnrbenchError(f"{out} holds a model with other settings or data; choose another folder with --out")
    elif holds_other_files(out):
        raise OsnrbenchError(f"{out} already holds files; choose a new or empty folder with --out")
    if (out / saved.CARD).exists():
        return out

    training, validation = gather() if gather else training_data.gather(source, recipe, where)
    with locked(out, wait=False):
        write_text(out / JOB, json.dumps(job, indent=1) + "\n")
        card = training_data.blank_card(name, source, recipe, where, training)
        saved.save(out, *models.make(card, training, validation, original, out / CHECKPOINT))
        (out / CHECKPOINT).unlink(missing_ok=True)
    return out


def train(
    baseline: str,
    data: Dataset | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
) -> Path:
    """Train or calibrate a baseline, by default on its own dataset, and return the model's folder.

    `set` changes keys of the baseline's recipe, such as {"epochs": 10, "input": "radon_64"}.
    """
    recipe = recipes.baseline(baseline).changed(set)
    source = Source.of(data or recipe.data)
    recipe = recipe.changed({"data": source.recipe.name})
    return run(baseline, recipe, source, where or {}, Path(out or Path("runs", baseline)))


def compress(
    model: str | PathLike[str],
    method: str,
    ratio: float,
    data: Dataset | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
) -> Path:
    """Remove `ratio` of a model's parameters by "taylor" or "projection", fine-tune it, and return its folder."""
    card, _ = models.read(model if isinstance(model, str) else Path(model))
    changes = {"start_from": str(model), "compression": {"method": method, "ratio": ratio}}
    recipe = card.recipe.changed(changes)
    name = f"{card.name}-{method}-{ratio * 100:g}"
    if model in recipes.names() and name in recipes.names():
        recipe = recipes.baseline(name)
    source = Source.of(data) if data else _own_data(card)
    recipe = recipe.changed({**(set or {}), "data": source.recipe.name})
    return run(name, recipe, source, where or ({} if data else card.trained_on.where), Path(out or Path("runs", name)))


def _own_data(card: saved.Card) -> Source:
    if card.recipe.data in catalogue.names():
        source = Source.of(card.recipe.data)
        origin = training_data.extra_source(source, card.recipe) if card.recipe.extra_captures else source
        if origin.recipe.digest == card.trained_on.dataset.recipe_sha256:
            return source
    raise OsnrbenchError(f"{card.name} was trained on {card.trained_on.dataset}; say where that is with --data")


def export(model: str | PathLike[str], out: str | PathLike[str]) -> Path:
    """Write a neural baseline, with its preprocessing, as one ONNX file that `evaluate` accepts."""
    card, weights = models.read(model if isinstance(model, str) else Path(model))
    if card.recipe.architecture in models.CLASSICAL:
        raise OsnrbenchError(f"{card.name} is a classical estimator; only neural models export to ONNX")
    if Path(out).suffix.lower() != ".onnx":
        raise OsnrbenchError(f"{out} must end in .onnx")
    from osnrbench.training.export import to_onnx
    from osnrbench.training.neural import restore

    with replacing(Path(out)) as temporary:
        temporary.write_bytes(to_onnx(restore(card, weights)))
    return Path(out)
