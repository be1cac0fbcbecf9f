"""The format whose mixture of Rice distributions fits the amplitudes best, with its SNR and an interval.

Its input, `rings`, tells only the paper's six formats apart. Any other is read as the nearest of those.
"""

import numpy as np

from osnrbench.baselines.classical import calibration
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.signals.formats import FORMATS
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights

DEVIATIONS_95 = 1.96


def _best(fits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From [example, format, (log-likelihood, SNR, its error)]: the best format's index, SNR and error, in dB."""
    format = fits[:, :, 0].argmax(1)
    _, snr_db, error_db = fits[np.arange(len(fits)), format].astype(float).T
    return format, snr_db, error_db


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    """Fit each format's gain and offset."""
    calibration.require(card, "rings")
    _, snr_db, _ = _best(training.inputs["rings"])
    constants = calibration.fit(10 ** (-snr_db / 10), training.labels, calibration.side_of(card, training.inputs))
    return card.model_copy(update={"formats": FORMATS}), {"constants": constants}


class Model(calibration.Calibrated):
    def predict(self, batch: Batch) -> Estimates:
        format, snr_db, error_db = _best(batch["rings"])
        osnr_db = self.to_osnr(10 ** (-snr_db / 10), format, batch)
        interval = {
            "snr_db": snr_db,
            "snr_low_db": snr_db - DEVIATIONS_95 * error_db,
            "snr_high_db": snr_db + DEVIATIONS_95 * error_db,
        }
        return Estimates(osnr_db, np.array(FORMATS)[format], extras=interval)
