"""Making an entry from predictions, a model or both."""

import shutil
import tempfile
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from osnrbench.api import scoring
from osnrbench.api.models import is_onnx
from osnrbench.api.training import export
from osnrbench.data import catalogue
from osnrbench.data.catalogue import Identity
from osnrbench.data.inputs import name_of, symbol_count
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import predictions as prediction_files
from osnrbench.evaluation.estimator import Estimates, Estimator
from osnrbench.files.atomic import new_folder
from osnrbench.files.places import AnyPath, expand
from osnrbench.files.text import check_size
from osnrbench.leaderboard import entries, rules
from osnrbench.leaderboard.entries import Costs, Submission
from osnrbench.leaderboard.results import Draw, Result
from osnrbench.leaderboard.standings import ROOT
from osnrbench.training import models, recipes, saved

OWN_INPUTS = (
    "an entry cannot hold your own input function; compute it inside the model from a built-in input, "
    "or submit predictions and name the signal that it read"
)


def submit(
    dataset: Dataset,
    name: str,
    author: str | Sequence[str],
    training_data: str,
    *,
    predictions: Any = None,
    model: Any = None,
    inputs: str | Sequence[str] | None = None,
    symbols: int | None = None,
    link: str = "",
    description: str = "",
    flops: int | None = None,
    feature_flops: int | None = None,
    parameters: int | None = None,
    root: AnyPath = ROOT,
) -> Path:
    """Check predictions or a model, and write a submission folder for a pull request.

    A model is run on the whole ranked split, for its costs and, unless they are given, its predictions.
    Only an entry with a model can be verified. It is stored as one ONNX file, never as Python.

    Args:
        dataset: An official dataset's name or folder.
        name: The entry's name on the leaderboard.
        author: One author, or several.
        training_data: What the model learned from, extra data included.
        predictions: A file or a table of predictions on the whole ranked split.
        model: A folder from `train` or `compress`, an ONNX file, a PyTorch module or a baseline's name.
        inputs: What the model reads, in order, where it does not say so itself.
        symbols: How many symbols it sees; by default, as many as are ranked.
        link: The address of the paper or the code.
        description: A few sentences on the method.
        flops: The model's FLOPs per example, where they cannot be measured.
        feature_flops: The FLOPs of making its inputs, likewise.
        parameters: Its number of parameters, likewise.
        root: The folder of submissions.

    Returns:
        The new folder under `root`.

    Example:
        >>> import osnrbench
        >>> folder = osnrbench.submit(
        ...     "sequences-guard", name="My entry", author="Me", training_data="train",
        ...     model="whitened-power", root="entries",
        ... )
        >>> folder.name
        'sequences-guard--my-entry'
    """
    if predictions is None and model is None:
        raise OsnrbenchError("give predictions, a model or both")
    named = Source.of(dataset)
    identity = catalogue.identity(named.recipe)
    recipe = rules.ranked_recipe(identity)
    source = Source(recipe, named.folder)  # all of it, whatever rows were selected or loaded

    with tempfile.TemporaryDirectory(prefix="osnrbench-") as scratch:
        onnx_file = Path(scratch, entries.MODEL)
        inputs = _as_list(inputs)
        if not all(isinstance(input, str) for input in inputs):
            raise OsnrbenchError(OWN_INPUTS)
        estimator = None
        model_name = None
        if model is not None:
            model_name, estimator = _runnable(model, inputs, identity, onnx_file)
            inputs = list(map(name_of, estimator.inputs))
            symbols = estimator.symbols if symbols is None else symbols
        if not inputs:
            raise OsnrbenchError("say what the model read with --input, such as radon_32, symbols or samples")
        rules.check_inputs(recipe, inputs, symbols)

        stated = {
            "name": name,
            "authors": _as_list(author),
            "link": link,
            "description": description,
            "dataset": identity,
            "inputs": inputs,
            "symbols": symbol_count(recipe, symbols),
            "training_data": training_data,
            "trained_on": _trained_on(model, identity),
            "cost": {"flops": flops, "feature_flops": feature_flops, "parameters": parameters},
            "model": model_name,
            "mae_db": 0,  # until it is known: every other fault is found before the long part
        }
        submission = Submission.parse(stated, "submission")
        folder = expand(root) / submission.folder_name
        if folder.exists():
            raise OsnrbenchError(f"{folder} exists; choose another name, or delete it to replace the entry")

        estimates, measured = _answers(source, predictions, estimator, symbols)
        result = Result(submission.name, Draw(source), rules.scored(estimates, recipe))
        found = {"mae_db": round(result.mae_db, 6), "cost": measured.completed_by(submission.cost)}
        with new_folder(folder) as draft:
            prediction_files.write(draft / entries.PREDICTIONS, result.draw.labels["id"], result.estimates)
            entries.write_metadata(draft, submission.model_copy(update=found))
            if model_name == entries.MODEL:
                shutil.copyfile(onnx_file, draft / entries.MODEL)
    return folder


def _as_list(texts: Any) -> list[str]:
    """An argument that may be one text, several or none."""
    if texts is None:
        return []
    return list(texts) if isinstance(texts, list | tuple) else [texts]


def _is_baseline(model: Any) -> bool:
    return isinstance(model, str) and model in recipes.names()


def _runnable(model: Any, inputs: list[str], dataset: Identity, onnx_file: Path) -> tuple[str, Estimator]:
    """What the entry calls its model, and that model opened. All but a baseline are first written to `onnx_file`."""
    if _is_baseline(model):
        return model, rules.open_model(rules.baseline_for(model, dataset), inputs)
    if is_onnx(model):
        from osnrbench.evaluation.onnx_file import self_contained

        check_size(expand(model), "ONNX file", entries.MAX_FILE_BYTES)
        onnx_file.write_bytes(self_contained(expand(model)))
    elif isinstance(model, str | PathLike):
        if saved.read_card(models.locate(model)).own_inputs:
            raise OsnrbenchError(OWN_INPUTS)
        export(model, onnx_file)
    else:
        _export_module(model, inputs, dataset, onnx_file)
    check_size(onnx_file, "ONNX file", entries.MAX_FILE_BYTES)
    return entries.MODEL, rules.open_model(onnx_file, inputs)


def _export_module(module: Any, inputs: list[str], dataset: Identity, onnx_file: Path) -> None:
    from torch import nn

    if not isinstance(module, nn.Module):
        raise OsnrbenchError(
            f"a {type(module).__name__} cannot be submitted, since entries hold no Python; "
            "give an ONNX file of it, or its predictions"
        )
    export(module, onnx_file, inputs=inputs or None, data=rules.table_name(dataset))


def _trained_on(model: Any, dataset: Identity) -> Identity | None:
    """The training data that a baseline or a model folder records."""
    if not isinstance(model, str | PathLike) or is_onnx(model):
        return None
    folder = models.locate(rules.baseline_for(str(model), dataset) if _is_baseline(model) else model)
    return saved.read_card(folder).trained_on.dataset


def _answers(source: Source, predictions: Any, model: Estimator | None, symbols: int | None) -> tuple[Estimates, Costs]:
    """The predictions if there are any, or else the model's answers; and the model's measured costs."""
    if predictions is None:
        assert model is not None
        run = rules.run_ranked(source, model, symbols)
        return run.estimates, Costs.of_run(run)
    _, estimates = scoring.read_predictions(source, source.recipe.ranked_split, {}, predictions)
    if model is None:
        return estimates, Costs()
    return estimates, Costs.of_run(rules.run_ranked(source, model, symbols))
