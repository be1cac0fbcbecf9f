"""K-fold cross-validation by capture. The folds are cut from `train` and `val`, so no held-out split is used."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from osnrbench.data.selection import Where
from osnrbench.data.source import Source
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation import metrics, running
from osnrbench.evaluation.reports.text import FIGURES
from osnrbench.training import data, jobs, models, recipes
from osnrbench.training.data import LabelledInputs
from osnrbench.training.own import NOTHING, Own
from osnrbench.training.recipes import Baseline

MAX_FOLDS = 20


class Roles(NamedTuple):
    """Masks over the rows, for one fold."""

    training: np.ndarray
    validation: np.ndarray
    scored: np.ndarray


def roles(capture: np.ndarray, folds: int, fold: int) -> Roles:
    """Captures are dealt to the folds in the plan's order, so each fold has every format and OSNR."""
    _, place = np.unique(capture, return_inverse=True)
    scored = place % folds == fold
    validation = np.zeros_like(scored)
    validation[~scored] = data.validating(capture[~scored])
    return Roles(~scored & ~validation, validation, scored)


def _summary(name: str, results: list[dict[str, Any]]) -> dict[str, Any]:
    columns = {key: [result[key] for result in results] for key in FIGURES}
    known = {key: values for key, values in columns.items() if None not in values}
    return {
        "baseline": name,
        "folds": results,
        "mean": dict.fromkeys(columns) | {key: float(np.mean(values)) for key, values in known.items()},
        "std": dict.fromkeys(columns) | {key: float(np.std(values, ddof=1)) for key, values in known.items()},
    }


def run_folds(
    name: str,
    recipe_of: Callable[[str], Baseline],
    folds: int,
    source: Source,
    where: Where,
    out: Path,
    own: Own = NOTHING,
    device: str | None = None,
) -> dict[str, Any]:
    """Each fold's scores, with their mean and standard deviation.

    A baseline that the model starts from is trained in each fold too, or it would have seen that fold.
    """
    if not isinstance(folds, int) or not 2 <= folds <= MAX_FOLDS:
        raise OsnrbenchError(f"folds must be from 2 to {MAX_FOLDS}")
    first = recipe_of(name)
    data.check_fit(source, first, own)
    splits = [*data.training_splits(source, first), data.validation_split(source, first)]
    pool = source.examples([split for split in dict.fromkeys(splits) if split], where)
    capture = pool.labels["capture"]
    if len(np.unique(capture)) < 2 * folds:
        raise OsnrbenchError(f"{folds} folds need at least {2 * folds} captures")

    @cache
    def read(baseline: str) -> tuple[LabelledInputs, list[LabelledInputs]]:
        """The pool's rows, and the extra ones that every fold learns from."""
        recipe = recipe_of(baseline)
        extra = [data.extra_source(source, recipe).examples(["train"], where)] if recipe.extra_captures else []
        return LabelledInputs.read(pool, recipe, own), [LabelledInputs.read(rows, recipe, own) for rows in extra]

    def gather(baseline: str, fold: int) -> tuple[LabelledInputs, LabelledInputs]:
        pooled, extra = read(baseline)
        masks = roles(capture, folds, fold)
        return LabelledInputs.join([pooled.take(masks.training), *extra]), pooled.take(masks.validation)

    def model(baseline: str, fold: int) -> Path:
        recipe = recipe_of(baseline)
        if recipe.start_from is not None:
            if recipe.start_from not in recipes.names() or recipe.start_from == baseline:
                raise OsnrbenchError(f"{recipe.start_from} may have seen the folds, so {baseline} cannot start from it")
            recipe = recipe.changed({"start_from": str(model(recipe.start_from, fold))})
        described = {**where, "fold": f"{fold + 1} of {folds}"}
        folder = out / baseline / f"fold-{fold + 1}"
        return jobs.run(baseline, recipe, source, described, folder, partial(gather, baseline, fold), own, device)

    results = []
    for fold in range(folds):
        held = pool.subset(roles(capture, folds, fold).scored)
        estimator = models.open_model(model(name, fold), module=own.module)
        scores = metrics.score(held.labels, running.run(estimator, held).estimates)
        results.append({key: scores[key] for key in ("n", *FIGURES)})
    return _summary(name, results)
