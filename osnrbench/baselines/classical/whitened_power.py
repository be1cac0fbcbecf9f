"""OSNR from the power of a window after the receiver's own filter has been undone.

Whitening makes every sample count in full, which brings the error near the bound of 4.343/√N dB. With one
tuning the gain must be known. With several, only their ratios are used, so the gain cancels.
"""

import math
from itertools import product

import numpy as np

from osnrbench.baselines.classical.calibration import Calibrated
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.features.feature import named
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights

BLOCK = 64  # samples whitened together
DEGREE = 5  # of the polynomial in the power ratios ...
MAX_CURVED_RATIOS = 2  # ... for up to three tunings. With more it would have too many terms, and is linear.
MARGIN_DB = 0.5  # estimates are held this near to the calibrated range
WHITENING_FLOOR = 1e-4  # of the mean power; what the filter leaves weaker than this is not amplified further
RATIO_QUANTILES = [0.001, 0.999]  # the polynomial is never evaluated beyond these, where it would swing
LEAST_POWER = 1e-20  # keeps a silent window finite
LEAST_SPAN_DB = 1e-9  # likewise, a ratio that never varied
FLOPS_PER_TERM = 6  # of the line or the polynomial


def _blocks(samples: np.ndarray) -> np.ndarray:
    """Complex samples as [tuning, example, block, time]. Samples after the last whole block are left out."""
    examples = len(samples)
    length = samples.shape[-2]
    windows = np.ascontiguousarray(samples).view(np.complex64).reshape(examples, -1, length)
    size = length // math.ceil(length / BLOCK)
    count = length // size
    return windows[..., : count * size].reshape(examples, -1, count, size).swapaxes(0, 1)


def _whitener(blocks: np.ndarray) -> np.ndarray:
    """The inverse Cholesky factor of the covariance over time, from one tuning's [example, block, time]."""
    size = blocks.shape[2]
    power = (abs(blocks) ** 2).mean((1, 2), keepdims=True)
    rows = (blocks / np.sqrt(power + LEAST_POWER)).reshape(-1, size)
    covariance = (rows.T @ rows.conj()).astype(complex) / len(rows) + WHITENING_FLOOR * np.eye(size)
    return np.linalg.inv(np.linalg.cholesky(covariance))


def _levels_db(blocks: np.ndarray, whiteners: np.ndarray) -> np.ndarray:
    """Whitened powers as [example, tuning]."""
    powers = []
    for tuning, whitener in zip(blocks, whiteners, strict=True):
        examples, _, size = tuning.shape
        whitened = tuning.reshape(-1, size) @ whitener.T
        powers.append((abs(whitened) ** 2).reshape(examples, -1).mean(1))
    return 10 * np.log10(np.stack(powers, 1).astype(float) + LEAST_POWER)


def _ratios_db(levels_db: np.ndarray) -> np.ndarray:
    """Each further tuning's power over the first's."""
    return levels_db[:, 1:] - levels_db[:, :1]


def _terms(levels_db: np.ndarray, limits_db: np.ndarray) -> np.ndarray:
    """Monomials of the ratios as [example, term], with each ratio's limits mapped to ±1."""
    low, high = limits_db
    ratios = 2 * (_ratios_db(levels_db).clip(low, high) - low) / (high - low + LEAST_SPAN_DB) - 1
    count = ratios.shape[1]
    degree = DEGREE if count <= MAX_CURVED_RATIOS else 1
    exponents = [powers for powers in product(range(degree + 1), repeat=count) if sum(powers) <= degree]
    return np.stack([(ratios**powers).prod(1) for powers in exponents], 1)


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    """Fit each tuning's whitener, then a line for one tuning or a polynomial for several."""
    feature = named(card.recipe.input)
    if not feature or feature.signal != "samples":
        raise OsnrbenchError(f"whitened_power reads samples, not {card.recipe.input}")
    blocks = _blocks(training.inputs[card.recipe.input])
    osnr_db = training.labels["osnr_db"]
    whiteners = np.array([_whitener(tuning) for tuning in blocks], np.complex64)
    levels_db = _levels_db(blocks, whiteners)

    weights = {"whiteners": whiteners.view(np.float32), "range": np.array([osnr_db.min(), osnr_db.max()])}
    if len(whiteners) == 1:  # level against OSNR, to be inverted: unbiased, so that windows can be averaged
        weights["line"] = np.linalg.lstsq(np.vander(osnr_db, 2), levels_db[:, 0])[0]
    else:
        weights["limits"] = np.quantile(_ratios_db(levels_db), RATIO_QUANTILES, axis=0)
        weights["polynomial"] = np.linalg.lstsq(_terms(levels_db, weights["limits"]), osnr_db)[0]
    return card, weights


class Model(Calibrated):
    def predict(self, batch: Batch) -> Estimates:
        whiteners = self.weights["whiteners"].view(np.complex64)
        levels_db = _levels_db(_blocks(batch[self.inputs[0]]), whiteners)
        if "line" in self.weights:
            slope, intercept_db = self.weights["line"]
            osnr_db = (levels_db[:, 0] - intercept_db) / slope
        else:
            osnr_db = _terms(levels_db, self.weights["limits"]) @ self.weights["polynomial"]
        lowest_db, highest_db = self.weights["range"]
        return Estimates(osnr_db.clip(lowest_db - MARGIN_DB, highest_db + MARGIN_DB))

    def flops(self) -> float:
        """A triangular complex product and a power per sample, then the calibration."""
        samples = math.prod(self.card.shape[:-1])
        block = self.weights["whiteners"].shape[1]
        whitening = 4 * (block + 1)  # on average (block + 1)/2 complex multiply-adds, of 8 FLOPs each
        power = 4
        terms = len(self.weights["line" if "line" in self.weights else "polynomial"])
        return float(samples * (whitening + power) + FLOPS_PER_TERM * terms)
