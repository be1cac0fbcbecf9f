"""Comparing models on the same examples."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

from osnrbench.api import scoring
from osnrbench.api.models import Inputs, is_estimator, is_onnx, load_model
from osnrbench.data.inputs import check_input
from osnrbench.data.plan import Table, take
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import metrics, paired
from osnrbench.evaluation.estimator import Estimates, Estimator
from osnrbench.evaluation.isolation import Closable, Limits
from osnrbench.evaluation.reports.comparison import WRITERS, Comparison
from osnrbench.evaluation.reports.printed import PrintedComparison
from osnrbench.files.atomic import write_text
from osnrbench.files.cells import column_name
from osnrbench.files.places import AnyPath, expand
from osnrbench.training import recipes

MAX_MODELS = 100  # which make 4,950 pairs
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".npz", ".mat")
PLOT_SUFFIXES = (".pdf", ".svg", ".png")


@dataclass
class _Entrant:
    """One of the models or predictions, as it is opened and then run."""

    given: Any
    name: str | None = None  # the caller's choice, or else its own
    estimator: Estimator | None = None
    answers: tuple[Table, Estimates] | None = None


def _is_predictions(given: Any) -> bool:
    """Whether an argument is a table with ids, or a file that is not a model."""
    if not isinstance(given, str | PathLike):
        return hasattr(given, "keys") and not callable(given) and not is_estimator(given)
    if is_onnx(given) or given in recipes.names() or expand(given).is_dir():
        return False
    return expand(given).is_file() or expand(given).suffix.lower() in TABLE_SUFFIXES


def _entrants(models: Any, more: Sequence[Any]) -> list[_Entrant]:
    if isinstance(models, Mapping) and not any(column_name(key, ["id"]) for key in models):
        entrants = [_Entrant(given, str(name)) for name, given in models.items()]
    else:
        entrants = [_Entrant(given) for given in (models if isinstance(models, list | tuple) else [models])]
    entrants += map(_Entrant, more)
    if not 2 <= len(entrants) <= MAX_MODELS:
        raise OsnrbenchError(f"compare takes from 2 to {MAX_MODELS} models or predictions, not {len(entrants)}")
    return entrants


def _open(given: Any, source: Source, inputs: Inputs, **options: Any) -> Estimator:
    """`inputs` are for those models that do not name their own."""
    try:
        estimator = load_model(given, **options)
        for input in estimator.inputs:
            check_input(source.recipe, input)
    except OsnrbenchError:
        if not inputs or given in recipes.names():
            raise
        return load_model(given, inputs, **options)
    return estimator


def _distinct_names(entrants: Sequence[_Entrant]) -> list[str]:
    """Namesakes go by their paths, and failing that by number."""
    own = [str(entrant.name) for entrant in entrants]
    names: list[str] = []
    for entrant, name in zip(entrants, own, strict=True):
        if own.count(name) > 1 and isinstance(entrant.given, str | PathLike):
            name = str(entrant.given)
        candidates = [name, *(f"{name} ({number})" for number in range(2, MAX_MODELS + 1))]
        names.append(next(candidate for candidate in candidates if candidate not in names))
    return names


def _pairs(names: Sequence[str], answers: Sequence[tuple[Table, Estimates]], windows: int) -> list[dict[str, Any]]:
    errors_db = []
    for own_labels, estimates in answers:
        own_labels, estimates = metrics.combine_windows(own_labels, estimates, windows)
        by_id = own_labels["id"].argsort()
        labels = take(own_labels, by_id)
        errors_db.append(estimates.osnr_db[by_id] - labels["osnr_db"])
    return [
        {"first": names[first], "second": names[second], **asdict(difference)}
        for (first, second), difference in paired.all_pairs(labels, errors_db).items()
    ]


def _rest(entrant: _Entrant) -> None:
    """End a file's child process until it is needed, so that many models need the memory of one."""
    if isinstance(entrant.given, str | PathLike) and isinstance(entrant.estimator, Closable):
        entrant.estimator.close()


def compare(
    dataset: Dataset,
    models: Any,
    *more: Any,
    inputs: Inputs = None,
    split: str | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    symbols: int | None = None,
    windows: int = 1,
    out: AnyPath | Sequence[AnyPath] | None = None,
    plot: AnyPath | None = None,
    device: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    seconds_per_example: float = Limits.seconds_per_example,
    memory_gb: float = Limits.memory_gb,
) -> Comparison:
    """Score several models on the same examples, and say which of their differences are more than chance.

    Args:
        dataset: An official name, a recipe file, a dataset folder, or what `load` gave, filtered or not.
        models: A list of any models and predictions that `evaluate` takes, or a dictionary of them by the
            names to print. They may also be given one after another.
        more: The rest of them, in that case.
        inputs: What those functions, modules and ONNX files read that do not say so themselves. Where they
            differ, give each as `load_model(model, inputs)`.
        split: The split to score. By default, the ranked one.
        where: Only the rows with these values, such as `{"format": "16QAM", "osnr_db": "20..25"}`.
        set: Changes to the recipe, such as `{"seed": 7}`.
        symbols: How many symbols of each example the models see. By default, as many as each was made for.
        windows: How many windows of a capture are combined into one estimate.
        out: One file or several for the tables: .md, .csv, or .tex for booktabs.
        plot: A .pdf, .svg or .png file for the figures of error against OSNR, its PMF, and error against cost.
        device: Where networks run, such as "cuda". By default the CPU, or wherever your own module is.
        workers: How many local processes generate data and costly features. By default, one per core.
        scheduler: The address of a running Dask scheduler, to use its workers instead.
        seconds_per_example: An ONNX model is stopped when it falls 30 s behind this pace.
        memory_gb: An ONNX model is stopped when it holds more memory than this.

    Returns:
        A dictionary that prints as tables. `models` lists each one's scores, as `evaluate` gives them. `pairs`
        has an item for each two, in the order given: the names `first` and `second`; `difference_db`, the first's
        MAE less the second's; its 95 % `interval_db`; and `p`, with Holm's correction for the number of pairs.

    Example:
        >>> import osnrbench
        >>> result = osnrbench.compare("sequences-guard", ["whitened-power", "lstm"], split="val", out="table.tex")
        >>> result["pairs"][0]["first"], list(result["pairs"][0])
        ('whitened-power', ['first', 'second', 'difference_db', 'interval_db', 'p'])
    """
    entrants = _entrants(models, more)
    outs = [out] if isinstance(out, str | PathLike) else out or []
    table_paths = [scoring.output_path(path, list(WRITERS)) for path in outs]
    plot_path = scoring.output_path(plot, PLOT_SUFFIXES)
    source = Source.of(dataset, set)
    split = split or source.default_split()
    where = where or {}
    scoring.check_windows(source, windows)

    # Every argument is opened and checked before any model runs.
    options = {"device": device, "seconds_per_example": seconds_per_example, "memory_gb": memory_gb}
    for entrant in entrants:
        if _is_predictions(entrant.given):
            scoring.check_not_overwritten(entrant.given, table_paths)
            entrant.answers = scoring.read_predictions(source, split, where, entrant.given)
            entrant.name = entrant.name or scoring.predictions_name(entrant.given)
        else:
            entrant.estimator = _open(entrant.given, source, inputs, **options)
            _rest(entrant)
            scoring.check_fit(source, entrant.estimator, symbols)
            entrant.name = entrant.name or entrant.estimator.name

    names = _distinct_names(entrants)
    answers = []
    scores = []
    for name, entrant in zip(names, entrants, strict=True):
        run = None
        if entrant.estimator:
            _, labels, run = scoring.run_model(
                source, split, where, entrant.estimator, None, symbols, workers, scheduler
            )
            _rest(entrant)
            entrant.answers = labels, run.estimates
        assert entrant.answers
        answers.append(entrant.answers)
        scores.append(scoring.scores_of(name, source, split, *entrant.answers, run, where, windows))
    comparison = PrintedComparison(models=scores, pairs=_pairs(names, answers, windows))

    for path in filter(None, table_paths):
        write_text(path, WRITERS[path.suffix.lower()](comparison))
    if plot_path:
        from osnrbench.evaluation.reports import figures, overlays

        figures.save(overlays.draw(scores), plot_path)
    return comparison
