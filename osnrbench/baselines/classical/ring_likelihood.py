"""The format whose mixture of Rice distributions fits the amplitudes best, with its SNR and an interval."""

import numpy as np

from osnrbench.baselines.classical import calibration
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.signals.formats import FORMATS
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights


def _best(fits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    format = fits[:, :, 0].argmax(1)
    _, snr_db, error_db = fits[np.arange(len(fits)), format].astype(float).T
    return format, snr_db, error_db


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    calibration.require(card, "rings")
    noise = 10 ** (-_best(training.inputs["rings"])[1] / 10)
    constants = calibration.fit(noise, training.labels, calibration.side_of(card, training.inputs))
    return card.model_copy(update={"formats": FORMATS}), {"constants": constants}


class Model(calibration.Calibrated):
    def predict(self, batch: Batch) -> Estimates:
        format, snr_db, error_db = _best(batch["rings"])
        interval = {"snr_db": snr_db, "snr_low_db": snr_db - 1.96 * error_db, "snr_high_db": snr_db + 1.96 * error_db}
        return Estimates(self.to_osnr(10 ** (-snr_db / 10), format, batch), np.array(FORMATS)[format], extras=interval)
