"""OSNR from the power of a window after the receiver's own filter has been undone.

Whitening makes every sample count in full, which brings the error near the bound of 4.343/√N dB. With one
tuning the gain must be known. With several, only their ratios are used, so the gain cancels.
"""

from itertools import product

import numpy as np

from osnrbench.baselines.classical.calibration import Calibrated
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.features.feature import named
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights

BLOCK = 64  # samples whitened together
DEGREE = 5  # of the polynomial in the power ratios, for up to three tunings
MARGIN_DB = 0.5  # estimates are held this near to the calibrated range


def _blocks(samples: np.ndarray) -> np.ndarray:
    """Complex samples as [tuning, example, block, time]. Samples after the last whole block are left out."""
    z = np.ascontiguousarray(samples).view(np.complex64).reshape(len(samples), -1, samples.shape[-2])
    size = z.shape[2] // -(-z.shape[2] // BLOCK)
    return z[..., : z.shape[2] // size * size].reshape(*z.shape[:2], -1, size).swapaxes(0, 1)


def _levels_db(blocks: np.ndarray, whiteners: np.ndarray) -> np.ndarray:
    """Whitened powers as [example, tuning]."""
    powers = [
        (abs(own.reshape(-1, own.shape[2]) @ whitener.T) ** 2).reshape(len(own), -1).mean(1)
        for own, whitener in zip(blocks, whiteners, strict=True)
    ]
    return 10 * np.log10(np.stack(powers, 1).astype(float) + 1e-20)


def _terms(levels_db: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Monomials of the ratios to the first tuning, each held within the limits that calibration saw."""
    low, high = limits
    ratios = 2 * ((levels_db[:, 1:] - levels_db[:, :1]).clip(low, high) - low) / (high - low + 1e-9) - 1
    degree = DEGREE if ratios.shape[1] <= 2 else 1
    powers = [p for p in product(range(degree + 1), repeat=ratios.shape[1]) if sum(p) <= degree]
    return np.stack([(ratios**p).prod(1) for p in powers], 1)


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    feature = named(card.recipe.input)
    if not feature or feature.signal != "samples":
        raise OsnrbenchError(f"whitened_power reads samples, not {card.recipe.input}")
    blocks, osnr_db = _blocks(training.inputs[card.recipe.input]), training.labels["osnr_db"]
    whiteners = []
    for own in blocks:
        rows = (own / np.sqrt((abs(own) ** 2).mean((1, 2), keepdims=True) + 1e-20)).reshape(-1, own.shape[2])
        covariance = (rows.T @ rows.conj()).astype(complex) / len(rows) + 1e-4 * np.eye(own.shape[2])
        whiteners.append(np.linalg.inv(np.linalg.cholesky(covariance)))
    matrices = np.array(whiteners, np.complex64)
    levels_db = _levels_db(blocks, matrices)
    weights = {"whiteners": matrices.view(np.float32), "range": np.array([osnr_db.min(), osnr_db.max()])}
    if levels_db.shape[1] == 1:  # level against OSNR, to be inverted: unbiased, so that windows can be averaged
        return card, weights | {"line": np.linalg.lstsq(np.vander(osnr_db, 2), levels_db[:, 0])[0]}
    limits = np.quantile(levels_db[:, 1:] - levels_db[:, :1], [0.001, 0.999], axis=0)
    return card, weights | {"limits": limits, "polynomial": np.linalg.lstsq(_terms(levels_db, limits), osnr_db)[0]}


class Model(Calibrated):
    def predict(self, batch: Batch) -> Estimates:
        levels_db = _levels_db(_blocks(batch[self.inputs[0]]), self.weights["whiteners"].view(np.complex64))
        if "line" in self.weights:
            osnr_db = (levels_db[:, 0] - self.weights["line"][1]) / self.weights["line"][0]
        else:
            osnr_db = _terms(levels_db, self.weights["limits"]) @ self.weights["polynomial"]
        low, high = self.weights["range"]
        return Estimates(osnr_db.clip(low - MARGIN_DB, high + MARGIN_DB))

    def flops(self) -> float:
        """A triangular complex product and a power per sample, then the calibration."""
        samples, block = np.prod(self.card.shape[:-1]), self.weights["whiteners"].shape[1]
        return float(
            samples * (4 * (block + 1) + 4) + 6 * len(self.weights["line" if "line" in self.weights else "polynomial"])
        )
