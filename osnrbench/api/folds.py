"""K-fold cross-validation by capture. The folds are cut from `train` and `val`, so no held-out split is used."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.api import training
from osnrbench.api.models import load_model
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset, Source
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import metrics, running
from osnrbench.evaluation.reports.text import FIGURES
from osnrbench.training import data as training_data
from osnrbench.training import recipes
from osnrbench.training.data import LabelledInputs
from osnrbench.training.recipes import Baseline

MAX_FOLDS = 20
VALIDATION_SHARE = 8  # of each fold's training captures, one in this many chooses the checkpoint


def roles(capture: np.ndarray, folds: int, fold: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which rows train, validate and are scored. Captures are dealt in the plan's order, so folds are stratified."""
    _, place = np.unique(capture, return_inverse=True)
    scored = place % folds == fold
    _, rest = np.unique(np.where(scored, -1, place), return_inverse=True)
    validating = ~scored & (rest % VALIDATION_SHARE == 1)
    return ~scored & ~validating, validating, scored


def run_folds(
    name: str, recipe_of: Callable[[str], Baseline], folds: int, source: Source, where: Where, out: Path
) -> dict[str, Any]:
    """A baseline that the model starts from is trained in each fold too, or it would have seen that fold."""
    if not 2 <= folds <= MAX_FOLDS:
        raise OsnrbenchError(f"folds must be from 2 to {MAX_FOLDS}")
    first = recipe_of(name)
    training_data.check_fit(source, first)
    pool = source.examples(list(dict.fromkeys([first.split, first.validation])), where)
    if len(np.unique(pool.labels["capture"])) < 2 * folds:
        raise OsnrbenchError(f"{folds} folds need at least {2 * folds} captures")

    @cache
    def read(baseline: str) -> tuple[LabelledInputs, list[LabelledInputs]]:
        recipe = recipe_of(baseline)
        extra = [training_data.extra_source(source, recipe).examples(["train"], where)] if recipe.extra_captures else []
        return LabelledInputs.read(pool, recipe), [LabelledInputs.read(examples, recipe) for examples in extra]

    def gather(baseline: str, fold: int) -> tuple[LabelledInputs, LabelledInputs]:
        (pooled, extra), (learning, validating, _) = (read(baseline), roles(pool.labels["capture"], folds, fold))
        return LabelledInputs.join([pooled.take(learning), *extra]), pooled.take(validating)

    def model(baseline: str, fold: int) -> Path:
        recipe = recipe_of(baseline)
        if recipe.start_from is not None:
            if recipe.start_from not in recipes.names() or recipe.start_from == baseline:
                raise OsnrbenchError(f"{recipe.start_from} may have seen the folds, so {baseline} cannot start from it")
            recipe = recipe.changed({"start_from": str(model(recipe.start_from, fold))})
        described = {**where, "fold": f"{fold + 1} of {folds}"}
        return training.run(
            baseline, recipe, source, described, out / baseline / f"fold-{fold + 1}", partial(gather, baseline, fold)
        )

    results = []
    for fold in range(folds):
        held = pool.subset(roles(pool.labels["capture"], folds, fold)[2])
        scores = metrics.score(held.labels, running.run(load_model(model(name, fold)), held).estimates)
        results.append({key: scores[key] for key in ("n", *FIGURES)})
    columns = {key: [result[key] for result in results] for key in FIGURES}
    return {
        "baseline": name,
        "folds": results,
        "mean": {key: None if None in values else float(np.mean(values)) for key, values in columns.items()},
        "std": {key: None if None in values else float(np.std(values, ddof=1)) for key, values in columns.items()},
    }


def cross_validate(
    baseline: str,
    folds: int = 5,
    data: Dataset | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    out: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """Train a baseline once per fold, and return each fold's scores with their mean and standard deviation."""
    own = recipes.baseline(baseline).changed(set)
    source = Source.of(data or own.data)
    shared = {
        key: value for key, value in (set or {}).items() if key.split(".")[0] not in ("start_from", "compression")
    }

    def recipe_of(name: str) -> Baseline:
        return (own if name == baseline else recipes.baseline(name).changed(shared)).changed(
            {"data": source.recipe.name}
        )

    return run_folds(
        baseline, recipe_of, folds, source, where or {}, Path(out or Path("runs", f"{baseline}-{folds}-folds"))
    )
