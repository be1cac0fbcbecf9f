"""Format from the amplitudes' moments, and OSNR by the M2M4 estimator."""

import numpy as np

from osnrbench.baselines.classical import calibration
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.signals.formats import FORMATS
from osnrbench.signals.symbols import format_index, points
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights

GROUPS = 6  # Gaussians per format, each for one part of its OSNR range
KURTOSIS = np.array([np.mean(abs(points(format)).astype(float) ** 4) for format in FORMATS])


def m2m4_noise(fourth_moment: np.ndarray, kurtosis: np.ndarray) -> np.ndarray:
    """Noise over signal, from M₄ = κS² + 4SN + 2N² at S + N = 1. Finite for any input."""
    return 1 / np.sqrt(np.maximum((2 - fourth_moment) / (2 - kurtosis), 1e-6)) - 1


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    calibration.require(card, "moments")
    moments, labels = training.inputs["moments"].astype(float), training.labels
    index = format_index(labels["format"])
    means, whiteners, owners = [], [], []
    for format in np.unique(index):
        rows = np.flatnonzero(index == format)
        for group in np.array_split(
            rows[labels["osnr_db"][rows].argsort(kind="stable")], np.clip(len(rows) // 20, 1, GROUPS)
        ):
            values = np.log(moments[group])
            covariance = np.cov(values.T, bias=True) + np.eye(values.shape[1]) * (1e-9 + 1e-3 / len(group) ** 4)
            means.append(values.mean(0))
            whiteners.append(np.linalg.inv(np.linalg.cholesky(covariance)))
            owners.append(format)
    noise = m2m4_noise(moments[:, 0], KURTOSIS[index])
    constants = calibration.fit(noise, labels, calibration.side_of(card, training.inputs))
    weights = {"means": means, "whiteners": whiteners, "owners": owners, "constants": constants}
    return card.model_copy(update={"formats": FORMATS}), {name: np.array(value) for name, value in weights.items()}


class Model(calibration.Calibrated):
    def predict(self, batch: Batch) -> Estimates:
        moments, whiteners = batch["moments"].astype(float), self.weights["whiteners"]
        offsets = np.log(np.maximum(moments, 1e-9))[:, None] - self.weights["means"]
        distances = (np.einsum("gij,ngj->ngi", whiteners, offsets) ** 2).sum(2)
        likelihood = np.log(whiteners.diagonal(0, 1, 2)).sum(1) - distances / 2
        format = self.weights["owners"][likelihood.argmax(1)]
        noise = m2m4_noise(moments[:, 0], KURTOSIS[format])
        return Estimates(self.to_osnr(noise, format, batch), np.array(FORMATS)[format])

    def flops(self) -> float:
        return 2 * self.weights["whiteners"].size + 4 * self.weights["means"].size + 10 + calibration.FLOPS
