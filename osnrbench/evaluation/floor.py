"""A dataset's floor: the error of an estimator that is told what no monitor can know.

It shows how much of a model's error is left to win. It is a reference, not a proven bound. There are two kinds:
`informed_noise` measures real examples against the symbols sent, and `ideal_osnr_db` works from the labels alone,
for datasets in which something hidden, such as the transceiver's true noise, limits every estimator.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.data import catalogue, plan
from osnrbench.data.recipe import Recipe
from osnrbench.data.settings import make_link
from osnrbench.data.storage.examples import Examples
from osnrbench.files.atomic import write_text
from osnrbench.files.strict import read_json

REACH = 3  # symbols on each side; the papers' seven-tap equaliser leaves no interference from farther away
DECIMALS = 4
INFORMED = "an estimator that is given the symbols sent"
Curves = dict[str, dict[str, float]]  # MAE in dB, by format and whole OSNR


def _unexplained(received: np.ndarray, sent: np.ndarray) -> float:
    """Noise over signal in `received`, (n,), after a least-squares fit of both rows of `sent`, (2, n)."""
    from osnrbench.dsp import reference

    # Both polarisations share the lasers, so the phase of the one that was received serves for the other.
    aligned = reference.align(received, sent)
    own = np.argmin(abs(abs(sent) - abs(aligned)).sum(axis=1))
    turned = sent * (aligned / sent[own])

    n = len(received)
    lags = range(-REACH, REACH + 1)
    basis = np.stack([row[REACH + lag : n - REACH + lag] for row in turned for lag in lags])
    received = received[REACH : n - REACH]
    fitted = np.linalg.solve(basis.conj() @ basis.T, basis.conj() @ received) @ basis
    error = received - fitted
    return float(np.vdot(error, error).real / np.vdot(fitted, fitted).real)


def informed_noise(examples: Examples) -> np.ndarray:
    """Noise over signal in each example's ranked symbols, without all that is linear in the symbols sent.

    That removes the equaliser's residual interference and crosstalk. What remains of the error is the sampling
    error of a noise power, which the hybrid's noise magnifies at high OSNR.
    """
    from osnrbench.optics import coherent
    from osnrbench.signals.draws import Streams

    recipe = examples.recipe
    labels = examples.labels
    ranked = recipe.kind.ranked_symbols
    stored = recipe.kind.stored_symbols
    assert ranked and stored
    (split,) = examples.splits
    keys = plan.stream_keys(recipe, split, labels["capture"] - plan.first_capture_label(split))

    noise = np.empty(len(examples))
    for row, key in enumerate(keys):
        link = make_link({name: labels[name][row] for name in recipe.link_variables})
        format = recipe.format(str(labels["format"][row]))
        sent = coherent.sent_symbols(link, format, stored, Streams(key))[:, :ranked]
        received = examples.read("symbols", np.array([row]), ranked)[0].view(np.complex64)[:, 0]
        noise[row] = _unexplained(received, sent)
    return noise


def ideal_osnr_db(measured: float, gains: np.ndarray, others: np.ndarray, range_db: tuple[float, float]) -> float:
    """The estimate with the least mean absolute error: the median of the OSNR's posterior distribution.

    The model is measured = gain·(1/OSNR + other), with the OSNR uniform in dB over its range. Each draw of the
    hidden gain and other noise implies one OSNR, whose weight is 1/|d measured/d OSNR in dB| ∝ OSNR/gain.

    Args:
        measured: Noise over signal, in 12.5 GHz.
        gains: Draws of the factor by which a measurement errs, from sampling and anything else that is hidden.
        others: As many draws of the noise that is not ASE, in 12.5 GHz, given all that the estimator is told.
        range_db: The lowest and the highest OSNR.
    """
    low_db, high_db = range_db
    ase = np.maximum(measured / gains - others, np.finfo(float).tiny)
    osnr_db = -10 * np.log10(ase)
    possible = (low_db <= osnr_db) & (osnr_db <= high_db)
    if not possible.any():
        return float(np.clip(np.median(osnr_db), low_db, high_db))
    weights = 1 / (ase[possible] * gains[possible])
    return float(np.quantile(osnr_db[possible], 0.5, weights=weights, method="inverted_cdf"))


def path_of(name: str) -> Path:
    """Where the floor of an official dataset is, or would be."""
    recipe = catalogue.official(name)
    return catalogue.file_of(recipe.name, recipe.version, ".floor.json")


def write(path: Path, recipe: Recipe, scores_by_link: Mapping[str, Mapping[str, Any]], method: str = INFORMED) -> None:
    """Record a floor from each link's scores. `method` completes the sentence "The floor is the error of"."""
    links = {
        link: {
            format: {level: round(error_db, DECIMALS) for level, error_db in curve.items()}
            for format, curve in scores["mae_by_format_and_osnr"].items()
        }
        for link, scores in scores_by_link.items()
    }
    every = scores_by_link.values()
    overall_db = float(np.average([scores["mae_db"] for scores in every], weights=[scores["n"] for scores in every]))
    values = {"recipe_sha256": recipe.digest, "method": method, "mae_db": round(overall_db, DECIMALS), "links": links}
    write_text(path, json.dumps(values).replace("}, ", "},\n ") + "\n")


def _stored(recipe: Recipe) -> dict[str, Any] | None:
    """The record of an official recipe's floor, which holds for any seed; None if there is none."""
    path = catalogue.file_of(recipe.name, recipe.version, ".floor.json")
    if recipe.version not in catalogue.versions(recipe.name) or not recipe.kind.simulated or not path.exists():
        return None
    stored = read_json(path, "floor")
    official_seed = catalogue.official(recipe.name, recipe.version).seed
    return stored if recipe.changed({"seed": official_seed}).digest == stored["recipe_sha256"] else None


def mae_db(recipe: Recipe) -> float | None:
    """The floor over the whole dataset; None if it has none."""
    stored = _stored(recipe)
    return stored["mae_db"] if stored else None


def method(recipe: Recipe) -> str | None:
    """Whose error the floor is, such as "an estimator that is given the symbols sent"; None if there is no floor."""
    stored = _stored(recipe)
    return stored["method"] if stored else None


def recorded(recipe: Recipe, links: list[str]) -> Curves | None:
    """The floor by format and OSNR, averaged over those of `links` that have them; None if there is no floor."""
    stored = _stored(recipe)
    if not stored:
        return None
    errors_db: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for link in links:
        for format, curve in stored["links"][link].items():
            for level, error_db in curve.items():
                errors_db[format][level].append(error_db)
    return {
        format: {level: float(np.mean(curve[level])) for level in sorted(curve, key=int)}
        for format, curve in errors_db.items()
    }
