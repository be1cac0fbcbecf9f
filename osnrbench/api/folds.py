"""Cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from osnrbench.data.inputs import InputLike
from osnrbench.data.selection import Where
from osnrbench.data.source import Dataset
from osnrbench.files.places import AnyPath, expand
from osnrbench.training import data as training_data
from osnrbench.training import recipes, requests
from osnrbench.training.folds import run_folds
from osnrbench.training.recipes import Baseline


def cross_validate(
    baseline: Any,
    folds: int = 5,
    data: Dataset | None = None,
    where: Where | None = None,
    set: Mapping[str, Any] | None = None,
    out: AnyPath | None = None,
    *,
    inputs: InputLike | Sequence[InputLike] | None = None,
    device: str | None = None,
) -> dict[str, Any]:
    """Train a model once per fold, and score it on that fold. The same call resumes.

    Folds are cut by capture from the training and validation splits, so no held-out split is used.

    Args:
        baseline: A baseline's name, a recipe file, a PyTorch module, its class, or "package.module:Class".
        folds: How many, from 2 to 20.
        data: A dataset's name, a recipe file, a dataset folder or what `load` gave. By default it is the recipe's.
        where: Which rows to use, such as {"format": "QPSK"}.
        set: Changes to the recipe, such as {"epochs": 10}.
        out: The folder for the folds' models, by default under runs/.
        inputs: What the model reads, as for `train`.
        device: Where to train, such as "cpu" or "cuda:1". By default, the first GPU if there is one.

    Returns:
        The model's name as `baseline`, each fold's scores as `folds`, and their `mean` and standard deviation `std`.

    Example:
        >>> import osnrbench
        >>> result = osnrbench.cross_validate("whitened-power", 2, where={"link": "16QAM-100km"}, out="runs/folds")
        >>> len(result["folds"]), result["mean"]["mae_db"] < 0.6
        (2, True)
    """
    request = requests.to_train(baseline, data, set, inputs, None)
    shared = {key: value for key, value in (set or {}).items() if not key.startswith(("start_from", "compression"))}

    def recipe_of(name: str) -> Baseline:
        if name == request.name:
            return request.recipe
        parent = recipes.baseline(name, as_released=False)
        return training_data.fitted(parent.changed(shared), request.source)

    folder = expand(out or Path("runs", f"{request.name}-{folds}-folds"))
    return run_folds(request.name, recipe_of, folds, request.source, where or {}, folder, request.own, device)
