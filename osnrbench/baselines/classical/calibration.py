"""From a measured noise power to OSNR: the closed form, with a gain and an offset fitted for each format.

    OSNR = (symbol rate / 12.5 GHz) / (gain · noise − offset − tan²(hybrid error / 2) − 1 / transceiver's SNR)

`noise` is over the signal's power, and linear. The gain and the offset take in the estimator's own bias.
"""

from collections.abc import Sequence

import numpy as np

from osnrbench.data.plan import Table
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Batch, Cost
from osnrbench.optics.budget import hybrid_noise
from osnrbench.optics.settings import DEFAULT_BAUD_GBD, REFERENCE_GHZ
from osnrbench.signals.formats import FORMATS
from osnrbench.training.saved import Card, Weights

FLOPS = 12  # of the formula above, with its logarithm and its limits
LEAST_ASE = 1e-12  # keeps the logarithm finite; the result is then held to the calibrated range
OFFSET_UNIT = 1e-3  # a usual offset, so that the search takes steps of one size in both unknowns
FIRST_SIMPLEX = [[1, 0], [1.1, 0], [1, 1]]  # (gain, offset in OFFSET_UNIT): no bias, and a step in each


def osnr_db(noise: np.ndarray, constants: np.ndarray, side: Batch) -> np.ndarray:
    """The OSNR of each example, in dB.

    Args:
        noise: Noise over signal, per example. NaN counts as 1.
        constants: Gain, offset, lowest and highest OSNR in dB, and the usual symbol rate in GBd, on the last axis.
        side: `hybrid_error_deg`, `baud_gbd` and `measured_transceiver_snr_db`, where the model may know them.
    """
    gain, offset, lowest_db, highest_db, usual_gbd = constants.T
    baud_gbd = side.get("baud_gbd", usual_gbd)
    hybrid = hybrid_noise(side.get("hybrid_error_deg", 0.0))
    transceiver = 10 ** (-side.get("measured_transceiver_snr_db", np.inf) / 10)
    ase = np.maximum(gain * np.nan_to_num(noise, nan=1.0) - offset - hybrid - transceiver, LEAST_ASE)
    return np.clip(10 * np.log10(baud_gbd / REFERENCE_GHZ / ase), lowest_db, highest_db)


def _fit_one(noise: np.ndarray, truth_db: np.ndarray, baud_gbd: float, side: Batch) -> np.ndarray:
    from scipy.optimize import minimize

    def constants(unknowns: np.ndarray) -> np.ndarray:
        gain, offset = unknowns
        return np.array([gain, offset * OFFSET_UNIT, truth_db.min(), truth_db.max(), baud_gbd])

    def mean_error_db(unknowns: np.ndarray) -> float:
        return float(abs(osnr_db(noise, constants(unknowns), side) - truth_db).mean())

    best = minimize(mean_error_db, FIRST_SIMPLEX[0], method="Nelder-Mead", options={"initial_simplex": FIRST_SIMPLEX})
    return constants(best.x)


def fit(noise: np.ndarray, labels: Table, side: Batch, classes: Sequence[str] = FORMATS) -> np.ndarray:
    """One row of constants per class, for the least MAE. A format that is absent gets the fit to all."""
    baud_gbd = float(np.mean(labels.get("baud_gbd", DEFAULT_BAUD_GBD)))
    rows = []
    for format in classes:
        own = labels["format"] == format
        if not own.any():
            own = np.ones_like(own)
        own_side = {name: values[own] for name, values in side.items()}
        rows.append(_fit_one(noise[own], labels["osnr_db"][own], baud_gbd, own_side))
    return np.array(rows)


def side_of(card: Card, batch: Batch) -> Batch:
    """The side information that a card's model reads, in double precision."""
    return {name: batch[name].astype(float) for name in card.recipe.side}


def require(card: Card, input: str) -> None:
    """Refuse a recipe that gives an estimator another input than its own."""
    if card.recipe.input != input:
        raise OsnrbenchError(f"{card.recipe.architecture} reads {input}, not {card.recipe.input}")


class Calibrated:
    """What the classical estimators share."""

    def __init__(self, card: Card, weights: Weights) -> None:
        self.card = card
        self.weights = weights
        self.name = card.name
        self.inputs = (card.recipe.input, *card.recipe.side)
        self.symbols = card.recipe.symbols

    def flops(self) -> float:
        """The work for one example, after its input is made."""
        return FLOPS

    def cost(self, example: Batch) -> Cost:
        """The FLOPs, and the stored numbers as parameters."""
        return Cost({"other": self.flops()}, sum(array.size for array in self.weights.values()))

    def to_osnr(self, noise: np.ndarray, format: np.ndarray, batch: Batch) -> np.ndarray:
        """The OSNR in dB of each example, whose `format` is its index among the model's classes."""
        return osnr_db(noise, self.weights["constants"][format], side_of(self.card, batch))
