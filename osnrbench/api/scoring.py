"""Scoring a model or a file of predictions."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.api.models import Inputs, load_model
from osnrbench.data import catalogue, plan
from osnrbench.data.inputs import check_input, symbol_count
from osnrbench.data.plan import Table
from osnrbench.data.selection import ROWS_AT_ONCE, Where
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import floor, metrics, running
from osnrbench.evaluation import predictions as files
from osnrbench.evaluation.estimator import Cost, Estimates, Estimator
from osnrbench.evaluation.isolation import Limits
from osnrbench.evaluation.metrics import Scores
from osnrbench.evaluation.reports.printed import PrintedScores
from osnrbench.evaluation.running import Run
from osnrbench.files.atomic import write_text
from osnrbench.files.places import AnyPath, expand

MAX_MISSING_NAMED = 100_000  # with more examples missing, predictions are refused before any id is worked out


def output_path(path: AnyPath | None, suffixes: Sequence[str]) -> Path | None:
    """Where a result goes, checked before the work begins."""
    if path is None:
        return None
    if expand(path).suffix.lower() not in suffixes:
        raise OsnrbenchError(f"{path} must end in {' or '.join(suffixes)}")
    if expand(path).is_dir():
        raise OsnrbenchError(f"{path} is a folder")
    return expand(path)


def check_not_overwritten(predictions: Any, outputs: Sequence[Path | None]) -> None:
    """Refuse to write a result over the predictions that it comes from."""
    if isinstance(predictions, str | PathLike):
        for path in filter(None, outputs):
            if path.resolve() == expand(predictions).resolve():
                raise OsnrbenchError(f"{path} holds the predictions that are read; write to another file")


def check_windows(source: Source, windows: int) -> None:
    """Refuse to combine more windows than a capture has."""
    most = source.recipe.kind.windows_per_capture
    if not 1 <= windows <= most:
        raise OsnrbenchError(f"windows must be from 1 to the {most} that a capture of {source.recipe.name} has")


def check_fit(source: Source, estimator: Estimator, symbols: int | None) -> int | None:
    """Refuse a model that this dataset cannot feed. Returns how many symbols it will see."""
    if not estimator.inputs:
        raise OsnrbenchError(f"{estimator.name} has no inputs")
    for input in estimator.inputs:
        check_input(source.recipe, input)
    if symbols is not None and source.symbols and symbols > source.symbols:
        raise OsnrbenchError(f"the loaded rows were cut to {source.symbols:,} symbols, so {symbols:,} are too many")
    if symbols is None:
        symbols = source.symbols or estimator.symbols
    return symbol_count(source.recipe, symbols)


def run_model(
    source: Source,
    split: str,
    where: Where,
    model: Any,
    inputs: Inputs = None,
    symbols: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> tuple[str, Table, Run]:
    """The model's name, the selection's labels and the answers. A misfit is refused before any generation."""
    from osnrbench.data.generation.generate import fill

    estimator = load_model(model, inputs)
    symbols = check_fit(source, estimator, symbols)
    if workers is not None or scheduler:
        fill(source.folder, source.recipe, source.captures([split], where), workers, scheduler)
    examples = source.examples([split], where)
    return estimator.name, examples.labels, running.run(estimator, examples, symbols, workers, scheduler)


def _check_enough(source: Source, split: str, where: Where, rows: int, name: object) -> None:
    """Refuse far too few predictions by counting alone: the labels of a huge split would fill the memory."""
    recipe = source.recipe
    if recipe.examples(split) - rows <= MAX_MISSING_NAMED:
        return
    captures = len(source.captures([split], where)[split])
    is_by_capture = not where and source.loaded is None  # otherwise a capture may count with only one of its rows
    fewest = captures * (recipe.rows_per_capture if is_by_capture else 1)
    if fewest - rows > MAX_MISSING_NAMED:
        raise OsnrbenchError(
            f"{name}: at least {fewest - rows:,} missing ids, since there are {rows:,} rows "
            f"for {fewest:,} examples of {split}; is it for another dataset, split or selection?"
        )


def _foreign(source: Source, split: str, given: np.ndarray, selected: np.ndarray) -> set[str]:
    """Those of the given ids that the whole split lacks. It is searched in parts, and only if need be."""
    recipe = source.recipe
    strangers = set(given.tolist()).difference(selected.tolist())
    if len(selected) == recipe.examples(split):
        return strangers
    step = max(ROWS_AT_ONCE // recipe.rows_per_capture, 1)
    for start in range(0, recipe.captures(split), step):
        if strangers:
            captures = np.arange(start, min(start + step, recipe.captures(split)))
            strangers.difference_update(plan.table(recipe, split, captures, ["id"])["id"].tolist())
    return strangers


def predictions_name(predictions: Any) -> str:
    """What scores call a file or a table of predictions."""
    return Path(predictions).name if isinstance(predictions, str | PathLike) else "predictions"


def read_predictions(source: Source, split: str, where: Where, predictions: Any) -> tuple[Table, Estimates]:
    """The selection's labels, and the predictions in their order. No signal is simulated or read."""
    source.recipe.check_split(split)
    given = expand(predictions) if isinstance(predictions, str | PathLike) else predictions
    name = given if isinstance(given, Path) else "the predictions"
    rows = files.read(given, source.recipe.classes)
    _check_enough(source, split, where, len(rows["id"]), name)
    labels = source.labels(split, where)
    foreign = _foreign(source, split, rows["id"], labels["id"])
    return labels, files.match(rows, labels["id"], foreign, name)


def _times(value: float | None, windows: int) -> int | None:
    return None if value is None else round(value * windows)


def _costs(cost: Cost | None, windows: int) -> Scores:
    if cost is None:
        return dict.fromkeys(["flops", "parameters", "bytes", "flops_by_operation"]) | {"uncounted": []}
    by_operation = {kind: _times(flops, windows) for kind, flops in cost.operations.items()}
    return {
        "flops": _times(cost.flops, windows),
        "parameters": cost.parameters,
        "bytes": cost.bytes,
        "flops_by_operation": None if cost.uncounted else by_operation,
        "uncounted": list(cost.uncounted),
    }


def _as_json(wanted: Any) -> Any:
    """A value of `where` in the types that JSON has."""
    return np.array(list(wanted) if isinstance(wanted, set | tuple | list) else wanted).tolist()


def scores_of(
    name: str,
    source: Source,
    split: str,
    labels: Table,
    estimates: Estimates,
    run: Run | None = None,
    where: Where | None = None,
    windows: int = 1,
) -> Scores:
    """All that `evaluate` returns. Without a `run`, the estimates are predictions, whose cost is unknown."""
    recipe = source.recipe
    scores = metrics.score(*metrics.combine_windows(labels, estimates, windows))
    symbols = run.symbols if run else None
    has_ranked_length = symbols in (None, recipe.kind.ranked_symbols)
    provenance = run.provenance if run else None
    return PrintedScores(
        model=name,
        dataset=catalogue.identity(recipe).model_dump(),
        split=split,
        where={key: _as_json(wanted) for key, wanted in (where or {}).items()},
        complete=len(labels["id"]) == recipe.examples(split),
        symbols=symbols,
        windows=windows,
        note=provenance.note(recipe, split, labels, symbols) if provenance else None,
        one_at_a_time=bool(run and run.one_at_a_time),
        **_costs(run.cost if run else None, windows),
        feature_flops=_times(run.feature_flops if run else None, windows),
        **scores,
        floor=floor.recorded(recipe, list(scores["by_link"])) if has_ranked_length else None,
    )


def evaluate(
    dataset: Dataset,
    model: Any = None,
    *,
    predictions: Any = None,
    inputs: Inputs = None,
    split: str | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    symbols: int | None = None,
    windows: int = 1,
    report: AnyPath | None = None,
    save_predictions: AnyPath | None = None,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    seconds_per_example: float = Limits.seconds_per_example,
    memory_gb: float = Limits.memory_gb,
) -> Scores:
    """Score a model, or predictions that were made elsewhere. Data that are missing are generated first.

    Args:
        dataset: An official name, a recipe file, a dataset folder, or what `load` gave, filtered or not.
        model: A baseline's name, a model folder, an ONNX file, a function, a PyTorch module or an `Estimator`.
            It gets one float32 array per input, and returns OSNRs in dB, or OSNRs and formats; see `load_model`.
        predictions: In place of a model, a file or a table with the columns `id` and `osnr_db`, and any of
            `format`, `dispersion_ps_nm`, `dgd_ps` and `entropy_bit`.
        inputs: What a function, a module or an ONNX file reads, in order: names such as "radon_32", your own
            functions of one example's complex signal, or `Feature`s.
        split: The split to score. By default, the ranked one.
        where: Only the rows with these values, such as `{"format": "16QAM", "osnr_db": "20..25"}`.
        set: Changes to the recipe, such as `{"seed": 7}`.
        symbols: How many symbols of each example the model sees. By default, as many as it was made for.
        windows: How many windows of a capture are combined into one estimate.
        report: An .html file to write, with tables and figures.
        save_predictions: A .csv file to write, with every estimate.
        device: Where a network runs, such as "cuda". By default the CPU, or wherever your own module is.
        workers: How many local processes generate data and costly features. By default, one per core.
        scheduler: The address of a running Dask scheduler, to use its workers instead.
        seconds_per_example: An ONNX model is stopped when it falls 30 s behind this pace.
        memory_gb: An ONNX model is stopped when it holds more memory than this.

    Returns:
        A dictionary that prints as a table, and is what `osnrbench evaluate --json` gives. The error is
        estimate − truth. It has `n`, `mae_db`, `rmse_db`, `bias_db`, `std_db`, `max_error_db`, `osnr_accuracy`,
        `format_accuracy` and their 95 % `intervals`; the same `by_format`, `by_osnr` and `by_link`; and `flops`,
        `feature_flops`, `parameters` and `bytes`, which are None where unknown. `note` says if the data are the
        model's training rows, or differ from them. docs/metrics.md lists every key.

    Example:
        >>> import osnrbench
        >>> scores = osnrbench.evaluate("sequences-guard", "whitened-power", split="val")
        >>> round(scores["mae_db"], 2)
        0.42
    """
    if (model is None) == (predictions is None):
        raise OsnrbenchError("give either a model or predictions")
    if predictions is not None and (symbols is not None or inputs):
        raise OsnrbenchError("symbols and inputs apply to a model, not to predictions")
    report_path = output_path(report, (".html", ".htm"))
    predictions_path = output_path(save_predictions, (".csv",))
    check_not_overwritten(predictions, [predictions_path])
    source = Source.of(dataset, set)
    split = split or source.default_split()
    where = where or {}
    check_windows(source, windows)

    run = None
    if model is None:
        name = predictions_name(predictions)
        labels, estimates = read_predictions(source, split, where, predictions)
    else:
        model = load_model(model, inputs, device=device, seconds_per_example=seconds_per_example, memory_gb=memory_gb)
        name, labels, run = run_model(source, split, where, model, None, symbols, workers, scheduler)
        estimates = run.estimates
    scores = scores_of(name, source, split, labels, estimates, run, where, windows)

    if predictions_path:
        files.write(predictions_path, labels["id"], estimates)
    if report_path:
        from osnrbench.evaluation.reports.report import report as page

        write_text(report_path, page(scores))
    return scores
