"""The floor: the error of an estimator that is given the symbols sent on both polarisations.

It removes by least squares all that is linear in them (the equaliser's residual interference and
crosstalk), and calibrates what is left as the classical baselines do. What remains is the sampling error
of a noise power, which the hybrid noise magnifies at high OSNR. It is a reference, not a proven bound.
"""

from pathlib import Path
from typing import Any

import numpy as np

from osnrbench.data import catalogue, plan
from osnrbench.data.recipe import SPLITS, Recipe
from osnrbench.data.settings import make_link
from osnrbench.data.storage.examples import Examples
from osnrbench.files.places import bundled
from osnrbench.files.strict import read_json

LAGS = range(-3, 4)


def informed_noise(examples: Examples) -> np.ndarray:
    """Noise over signal in each example's ranked symbols, after the fit to what was sent."""
    from osnrbench.dsp import reference
    from osnrbench.optics import coherent
    from osnrbench.signals.draws import Streams

    recipe, labels = examples.recipe, examples.labels
    assert recipe.kind.ranked_symbols and recipe.kind.stored_symbols
    (split,) = examples.splits
    keys = plan.stream_keys(recipe, split, labels["capture"] - SPLITS.index(split) * plan.SPLIT_STRIDE)
    n, reach, out = recipe.kind.ranked_symbols, max(LAGS), np.empty(len(examples))
    for row, key in enumerate(keys):
        link = make_link({name: labels[name][row] for name in recipe.link_variables})
        format = recipe.format(str(labels["format"][row]))
        sent = coherent.sent_symbols(link, format, recipe.kind.stored_symbols, Streams(key))[:, :n]
        received = examples.read("symbols", np.array([row]), n)[0].view(np.complex64)[:, 0]
        aligned = reference.align(received, sent)
        turned = sent * (aligned / sent[np.argmin(abs(abs(sent) - abs(aligned)).sum(1))])
        basis = np.stack([pol[reach + lag : n - reach + lag] for pol in turned for lag in LAGS])
        received = received[reach : n - reach]
        fitted = np.linalg.solve(basis.conj() @ basis.T, basis.conj() @ received) @ basis
        out[row] = np.vdot(received - fitted, received - fitted).real / np.vdot(fitted, fitted).real
    return out


def path_of(name: str) -> Path:
    return bundled("datasets") / f"{name}.floor.json"


def recorded(recipe: Recipe, links: list[str]) -> dict[str, Any] | None:
    """The floor's MAE by format and OSNR, averaged over `links`, for any draw of an official recipe that has one."""
    if recipe.name not in catalogue.names() or not path_of(recipe.name).exists():
        return None
    stored = read_json(path_of(recipe.name), "floor")
    if recipe.changed({"seed": catalogue.official(recipe.name).seed}).digest != stored["recipe_sha256"]:
        return None
    tables = [stored["links"][link] for link in links]
    return {
        format: {level: float(np.mean([table[format][level] for table in tables])) for level in levels}
        for format, levels in tables[0].items()
    }
