"""OSNR from the error vector magnitude after blind carrier recovery and a decision-directed equaliser.

Its input, `decisions`, tells only the paper's six formats apart. Any other is read as the nearest of those.
"""

import numpy as np

from osnrbench.baselines.classical import calibration
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.signals.formats import FORMATS
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights

FORMAT = 0  # the column of `decisions` with the format's index
NOISE = 1  # and that with the noise power, which is the EVM squared


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    """Fit each format's gain and offset."""
    calibration.require(card, "decisions")
    noise = training.inputs["decisions"][:, NOISE].astype(float)
    constants = calibration.fit(noise, training.labels, calibration.side_of(card, training.inputs))
    return card.model_copy(update={"formats": FORMATS}), {"constants": constants}


class Model(calibration.Calibrated):
    def predict(self, batch: Batch) -> Estimates:
        format = batch["decisions"][:, FORMAT].astype(int)
        noise = batch["decisions"][:, NOISE].astype(float)
        return Estimates(self.to_osnr(noise, format, batch), np.array(FORMATS)[format])
