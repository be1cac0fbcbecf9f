"""From a measured noise power to OSNR: the closed form, with a gain and an offset fitted for each format."""

import numpy as np

from osnrbench.data.plan import Table
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Batch, Cost
from osnrbench.optics.budget import hybrid_noise
from osnrbench.optics.settings import REFERENCE_GHZ
from osnrbench.signals.formats import FORMATS
from osnrbench.training.saved import Card, Weights

FLOPS = 12


def osnr_db(noise: np.ndarray, constants: np.ndarray, side: Batch) -> np.ndarray:
    """`constants` holds, per example or for all: gain, offset, the OSNR range, and the usual symbol rate."""
    gain, offset, low, high, baud_gbd = constants.T
    hybrid = hybrid_noise(side.get("hybrid_error_deg", 0.0))
    ase = np.maximum(gain * np.nan_to_num(noise, nan=1.0) - offset - hybrid, 1e-12)
    return np.clip(10 * np.log10(side.get("baud_gbd", baud_gbd) / REFERENCE_GHZ / ase), low, high)


def _fit_one(noise: np.ndarray, truth: np.ndarray, baud_gbd: float, side: Batch) -> np.ndarray:
    from scipy.optimize import minimize

    def constants(x: np.ndarray) -> np.ndarray:
        return np.array([x[0], x[1] * 1e-3, truth.min(), truth.max(), baud_gbd])

    def error(x: np.ndarray) -> float:
        return float(abs(osnr_db(noise, constants(x), side) - truth).mean())

    simplex = [[1, 0], [1.1, 0], [1, 1]]
    return constants(minimize(error, simplex[0], method="Nelder-Mead", options={"initial_simplex": simplex}).x)


def fit(noise: np.ndarray, labels: Table, side: Batch) -> np.ndarray:
    """One row of constants per format, for the least MAE. A format that is absent gets the fit to all."""
    baud_gbd, rows = float(np.mean(labels.get("baud_gbd", 28.0))), []
    for format in FORMATS:
        own = labels["format"] == format
        own = own if own.any() else ~own
        rows.append(_fit_one(noise[own], labels["osnr_db"][own], baud_gbd, {k: v[own] for k, v in side.items()}))
    return np.array(rows)


def side_of(card: Card, batch: Batch) -> Batch:
    return {name: batch[name].astype(float) for name in card.recipe.side}


def require(card: Card, input: str) -> None:
    if card.recipe.input != input:
        raise OsnrbenchError(f"{card.recipe.architecture} reads {input}, not {card.recipe.input}")


class Calibrated:
    """What the classical estimators share."""

    def __init__(self, card: Card, weights: Weights) -> None:
        self.card, self.weights = card, weights
        self.name, self.inputs, self.symbols = card.name, (card.recipe.input, *card.recipe.side), card.recipe.symbols

    def flops(self) -> float:
        return FLOPS

    def cost(self, example: Batch) -> Cost:
        return Cost({"other": self.flops()}, sum(array.size for array in self.weights.values()))

    def to_osnr(self, noise: np.ndarray, format: np.ndarray, batch: Batch) -> np.ndarray:
        return osnr_db(noise, self.weights["constants"][format], side_of(self.card, batch))
