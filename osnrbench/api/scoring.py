"""Scoring a model or a file of predictions."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from osnrbench.data import catalogue
from osnrbench.data.plan import Table
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import floor, metrics
from osnrbench.evaluation import predictions as files
from osnrbench.evaluation.estimator import Estimates
from osnrbench.evaluation.metrics import Scores
from osnrbench.files.atomic import write_text

if TYPE_CHECKING:
    from osnrbench.evaluation.running import Run


def run_model(
    source: Source, split: str, where: Where, model: Any, inputs: Any = None, symbols: int | None = None
) -> tuple[str, Table, "Run"]:
    """The model's name, the selection's labels and the answers. A misfit is refused before any generation."""
    from osnrbench.api.models import load_model
    from osnrbench.data.inputs import check_input, symbol_count
    from osnrbench.evaluation.running import run

    estimator = load_model(model, inputs)
    for name in estimator.inputs:
        check_input(source.recipe, name)
    symbol_count(source.recipe, estimator.symbols if symbols is None else symbols)
    examples = source.examples([split], where)
    return estimator.name, examples.labels, run(estimator, examples, symbols)


def read_predictions(source: Source, split: str, where: Where, predictions: Any) -> tuple[Table, Estimates]:
    from osnrbench.data import plan

    given = Path(predictions).expanduser() if isinstance(predictions, str | PathLike) else predictions
    rows, labels = files.read(given), source.labels(split, where)
    whole = len(labels["id"]) == source.recipe.examples(split)
    allowed = labels["id"] if whole else plan.table(source.recipe, split, names=["id"])["id"]
    return labels, files.match(rows, labels["id"], allowed, given if isinstance(given, Path) else "the predictions")


def scores_of(
    name: str,
    source: Source,
    split: str,
    labels: Table,
    estimates: Estimates,
    run: "Run | None" = None,
    where: Where | None = None,
    windows: int = 1,
) -> Scores:
    cost, scores = run and run.cost, metrics.score(*metrics.combine_windows(labels, estimates, windows))
    symbols = run.symbols if run else None
    ranked_length = symbols in (None, source.recipe.kind.ranked_symbols)
    return {
        "model": name,
        "dataset": catalogue.identity(source.recipe).model_dump(),
        "split": split,
        "where": dict(where or {}),
        "complete": len(labels["id"]) == source.recipe.examples(split),
        "symbols": symbols,
        "windows": windows,
        "flops": round(cost.flops * windows) if cost else None,
        "parameters": cost.parameters if cost else None,
        "feature_flops": round(run.feature_flops * windows) if run else None,
        "flops_by_operation": {key: round(value * windows) for key, value in cost.operations.items()} if cost else None,
        **scores,
        "floor": floor.recorded(source.recipe, list(scores["by_link"])) if ranked_length else None,
    }


def evaluate(
    dataset: Dataset,
    model: Any = None,
    *,
    predictions: Any = None,
    inputs: str | Sequence[str] | None = None,
    split: str | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    symbols: int | None = None,
    windows: int = 1,
    report: str | PathLike[str] | None = None,
    save_predictions: str | PathLike[str] | None = None,
) -> Scores:
    """Score a model, or predictions from a file or a table, by default on the dataset's ranked split.

    `model` is anything that `load_model` takes. The result is what `osnrbench evaluate --json` prints.
    """
    if (model is None) == (predictions is None):
        raise OsnrbenchError("give either a model or predictions")
    if predictions is not None and (symbols is not None or inputs):
        raise OsnrbenchError("symbols and inputs apply to a model, not to predictions")
    for path, suffixes in (report, (".html", ".htm")), (save_predictions, (".csv",)):
        if path is not None and Path(path).suffix.lower() not in suffixes:
            raise OsnrbenchError(f"{path} must end in {suffixes[0]}")
    source = Source.of(dataset, set)
    split, where, run = split or source.default_split(), where or {}, None
    most = source.recipe.kind.windows_per_capture
    if not 1 <= windows <= most:
        raise OsnrbenchError(f"windows must be from 1 to the {most} that a capture of {source.recipe.name} has")
    if model is not None:
        name, labels, run = run_model(source, split, where, model, inputs, symbols)
        estimates = run.estimates
    else:
        name = Path(predictions).name if isinstance(predictions, str | PathLike) else "predictions"
        labels, estimates = read_predictions(source, split, where, predictions)
    scores = scores_of(name, source, split, labels, estimates, run, where, windows)
    if save_predictions is not None:
        files.write(Path(save_predictions), labels["id"], estimates)
    if report is not None:
        from osnrbench.evaluation.reports.report import report as page

        write_text(Path(report), page(scores))
    return scores
