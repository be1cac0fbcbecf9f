"""Format from the amplitudes' moments, and OSNR by the M2M4 estimator.

Each format is a mixture of Gaussians over the logarithms of the moments, and the most likely Gaussian names it.
"""

from collections.abc import Sequence

import numpy as np

from osnrbench.baselines.classical import calibration
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.signals import formats
from osnrbench.signals.symbols import format_index, points
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights

GROUPS = 6  # Gaussians per format, each for one part of its OSNR range
LEAST_PER_GROUP = 20  # examples, for a covariance of four moments
RIDGE = 1e-9  # keeps a covariance invertible, since the moments are almost collinear
SMALL_GROUP_RIDGE = 1e-3  # over the group's size to the fourth power: it widens only a handful of examples
LEAST_SIGNAL_SHARE = 1e-6  # of S², where noise makes the fourth moment exceed a Gaussian's
LEAST_MOMENT = 1e-9  # keeps the logarithm of a silent input finite
M2M4_FLOPS = 10


def m2m4_noise(fourth_moment: np.ndarray, kurtosis: np.ndarray) -> np.ndarray:
    """Noise over signal, from M₄ = κS² + 4SN + 2N² at S + N = 1, so that S² = (2 − M₄)/(2 − κ). Always finite."""
    squared_signal = np.maximum((2 - fourth_moment) / (2 - kurtosis), LEAST_SIGNAL_SHARE)
    return 1 / np.sqrt(squared_signal) - 1


def _kurtoses(classes: Sequence[str], of_own_formats: Sequence[float]) -> np.ndarray:
    """κ = E|s|⁴ of each class at unit power. Built-in formats come first, and have it from their points."""
    built_in = [np.mean(abs(points(name)).astype(float) ** 4) for name in classes if name in formats.known()]
    return np.array([*built_in, *of_own_formats])


def _gaussian(log_moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of [example, moment], and the inverse Cholesky factor of its covariance."""
    count, size = log_moments.shape
    covariance = np.cov(log_moments.T, bias=True) + np.eye(size) * (RIDGE + SMALL_GROUP_RIDGE / count**4)
    return log_moments.mean(0), np.linalg.inv(np.linalg.cholesky(covariance))


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    """Fit each format's Gaussians, and its gain and offset."""
    calibration.require(card, "moments")
    moments = training.inputs["moments"].astype(float)
    labels = training.labels
    classes = formats.ordered([*formats.FORMATS, *np.unique(labels["format"])])
    index = format_index(labels["format"], classes)

    gaussians = []
    owners = []
    for format in np.unique(index):
        rows = np.flatnonzero(index == format)
        by_osnr = rows[labels["osnr_db"][rows].argsort(kind="stable")]
        for group in np.array_split(by_osnr, np.clip(len(rows) // LEAST_PER_GROUP, 1, GROUPS)):
            gaussians.append(_gaussian(np.log(moments[group])))
            owners.append(format)
    means, whiteners = zip(*gaussians, strict=True)
    weights = {"means": np.array(means), "whiteners": np.array(whiteners), "owners": np.array(owners)}

    # A recipe's own format is known here only by its examples. The fitted offset takes up their least noise.
    own_kurtoses = [moments[labels["format"] == name, 0].min() for name in classes if name not in formats.known()]
    if own_kurtoses:
        weights["own_kurtoses"] = np.array(own_kurtoses)
    noise = m2m4_noise(moments[:, 0], _kurtoses(classes, own_kurtoses)[index])
    weights["constants"] = calibration.fit(noise, labels, calibration.side_of(card, training.inputs), classes)
    return card.model_copy(update={"formats": classes}), weights


class Model(calibration.Calibrated):
    def predict(self, batch: Batch) -> Estimates:
        moments = batch["moments"].astype(float)
        whiteners = self.weights["whiteners"]  # [Gaussian, moment, moment]
        offsets = np.log(np.maximum(moments, LEAST_MOMENT))[:, None] - self.weights["means"]
        distances = (np.einsum("gij,ngj->ngi", whiteners, offsets) ** 2).sum(2)
        log_likelihood = np.log(whiteners.diagonal(0, 1, 2)).sum(1) - distances / 2
        format = self.weights["owners"][log_likelihood.argmax(1)]

        classes = self.card.formats
        kurtoses = _kurtoses(classes, list(self.weights.get("own_kurtoses", [])))
        noise = m2m4_noise(moments[:, 0], kurtoses[format])
        return Estimates(self.to_osnr(noise, format, batch), np.array(classes)[format])

    def flops(self) -> float:
        """A multiply-add per whitener's entry; a difference, a square and two sums per mean's; then M2M4."""
        gaussians = 2 * self.weights["whiteners"].size + 4 * self.weights["means"].size
        return gaussians + M2M4_FLOPS + calibration.FLOPS
