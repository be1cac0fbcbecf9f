"""A laboratory's calibration: OSNR from the blind SNR, along a line fitted to a few labelled captures.

`curve` has the equation and its uncertainty, `checking` finds labels that do not fit, and `setups` decides which
captures share a curve.
"""

import math

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from osnrbench.baselines.classical import calibration
from osnrbench.baselines.classical.noise_curve.curve import NODE, Curve, rate_scale, to_db
from osnrbench.baselines.classical.noise_curve.setups import CAPTURE, Setup, gather, same_rate, with_curves
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.estimator import Batch, Estimates
from osnrbench.signals import formats
from osnrbench.training.data import LabelledInputs
from osnrbench.training.saved import Card, Weights

INPUT = "blind_snr"
REACH_DB = 6.0  # how far below its lowest label a curve is trusted; much further, equalisers begin to fail


def calibrate(card: Card, training: LabelledInputs) -> tuple[Card, Weights]:
    """Fit a curve for each format and symbol rate."""
    calibration.require(card, INPUT)
    setups = with_curves(gather(training.labels, training.inputs[INPUT]))
    names = formats.ordered(setup.format for setup in setups)
    weights = {}
    for number, setup in enumerate(setups):
        nodes = setup.curve.nodes if setup.curve else np.zeros(0, NODE)
        identity = [names.index(setup.format), setup.baud_gbd or math.nan, setup.from_waveforms, setup.shared]
        weights[f"setup.{number}"] = np.array(identity, float)
        weights[f"captures.{number}"] = structured_to_unstructured(setup.captures)
        weights[f"nodes.{number}"] = structured_to_unstructured(nodes)
    return card.model_copy(update={"formats": names}), weights


def _stored_setups(card: Card, weights: Weights) -> list[Setup]:
    setups = []
    try:
        for number in range(sum(name.startswith("setup.") for name in weights)):
            format, baud_gbd, from_waveforms, shared = weights[f"setup.{number}"].tolist()
            nodes = weights[f"nodes.{number}"]
            setup = Setup(
                format=card.formats[int(format)],
                baud_gbd=None if math.isnan(baud_gbd) else baud_gbd,
                from_waveforms=bool(from_waveforms),
                captures=unstructured_to_structured(weights[f"captures.{number}"], CAPTURE),
                curve=Curve(unstructured_to_structured(nodes, NODE)) if len(nodes) else None,
                shared=bool(shared),
            )
            setups.append(setup)
    except (KeyError, IndexError, ValueError) as failure:
        raise OsnrbenchError(f"the weights of {card.name} are not those of a calibration: {failure}") from None
    return setups


def highest_osnr_db(setup: Setup) -> float:
    """The highest reading whose interval has an upper end; infinite if no floor was seen."""
    assert setup.curve
    error_db = float(np.median(setup.fitting["error_db"]))
    return to_db(setup.curve.least_resolved(error_db) / rate_scale(setup.baud_gbd))


def lowest_osnr_db(setup: Setup) -> float:
    """The lowest reading that is trusted."""
    return float(setup.fitting["osnr_db"].min()) - REACH_DB


class Model(calibration.Calibrated):
    """The fitted set-ups. `predict` on captures uses them directly, so that it can give intervals and refuse."""

    def __init__(self, card: Card, weights: Weights) -> None:
        super().__init__(card, weights)
        self.setups = _stored_setups(card, weights)
        self.usable = [setup for setup in self.setups if setup.curve]

    def matching(self, format: str | None, baud_gbd: float | None) -> list[Setup]:
        """The set-ups with a curve that a capture can be of. A rate that is unknown on either side matches."""
        return [
            setup
            for setup in self.usable
            if setup.format == format and not (baud_gbd and setup.baud_gbd and not same_rate(baud_gbd, setup.baud_gbd))
        ]

    def predict(self, batch: Batch) -> Estimates:
        """A score needs a number for every example, so one that has no curve gets the nearest that there is."""
        known = formats.known()
        limits = {id(setup): (lowest_osnr_db(setup), self._ceiling_db(setup)) for setup in self.usable}
        estimates_db = []
        names = []
        for row, (place, snr_db, _) in enumerate(batch[INPUT].tolist()):
            format = known[int(place)] if place >= 0 else None
            baud_gbd = float(batch["baud_gbd"][row]) if "baud_gbd" in batch else None
            setup = (self.matching(format, baud_gbd) or self.matching(format, None) or self.usable)[0]
            assert setup.curve
            x = setup.curve.read(10 ** (-snr_db / 10)) if math.isfinite(snr_db) else 1e3
            scale = rate_scale(setup.baud_gbd and (baud_gbd or setup.baud_gbd))
            estimates_db.append(np.clip(to_db(x / scale), *limits[id(setup)]))
            names.append(format or setup.format)
        return Estimates(np.array(estimates_db), np.array(names))

    @staticmethod
    def _ceiling_db(setup: Setup) -> float:
        highest_label_db = float(setup.fitting["osnr_db"].max())
        return min(max(highest_osnr_db(setup), highest_label_db), highest_label_db + REACH_DB)
