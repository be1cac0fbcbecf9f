"""OSNR from the error vector magnitude after blind carrier recovery and a decision-directed equaliser."""

import numpy as np

from osnrbench.baselines.classical import calibration
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.signals.formats import FORMATS
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    calibration.require(card, "decisions")
    noise = training.inputs["decisions"][:, 1].astype(float)
    constants = calibration.fit(noise, training.labels, calibration.side_of(card, training.inputs))
    return card.model_copy(update={"formats": FORMATS}), {"constants": constants}


class Model(calibration.Calibrated):
    def predict(self, batch: Batch) -> Estimates:
        format, noise = batch["decisions"][:, 0].astype(int), batch["decisions"][:, 1].astype(float)
        return Estimates(self.to_osnr(noise, format, batch), np.array(FORMATS)[format])
