"""The loop of soft decisions and phase tracking that follows blind carrier recovery."""

from dataclasses import dataclass

import numpy as np

from osnrbench.dsp import carrier, soft
from osnrbench.dsp.reference import track_phase


@dataclass
class DecisionLoop:
    """Expectation–maximisation of the carrier phase and the noise power.

    Each pass calls `decide`, then `track`. Between the two, a caller may improve anything else that it
    fits, such as the symbols themselves (an equaliser) or the points and their priors.
    """

    symbols: np.ndarray  # complex64, without their frequency offset, on the scale of `points`
    turn: np.ndarray  # unit phasors that put them on the points
    points: np.ndarray
    priors: np.ndarray
    near: np.ndarray  # from `soft.nearest`
    noise: float  # its power, on the scale of `points`
    walk: float = carrier.PHASE_WALK  # rad² per symbol
    times: np.ndarray | None = None  # each symbol's rising index from 0, if there are gaps between them

    def turned(self) -> np.ndarray:
        """The symbols with the carrier removed, as far as it is known."""
        return self.symbols * self.turn

    def decide(self, turned: np.ndarray, tally: bool = True) -> soft.Decisions:
        """Soft decisions on the `turned` symbols, which also improve the noise power."""
        decisions = soft.decide(turned, self.points, self.priors, self.near, self.noise, tally)
        self.noise = decisions.noise
        return decisions

    def decay(self, decisions: soft.Decisions) -> float:
        """By how much the phase tracker's memory fades from one symbol to the next."""
        return carrier.tracker_decay(self.noise, decisions.information, self.walk)

    def track(self, decisions: soft.Decisions) -> None:
        """Improve the phase, from the angles between the symbols and their decisions."""
        products = decisions.mean * self.symbols.conj()
        if self.times is None:
            self.turn = track_phase(products, self.decay(decisions))
        else:
            self.turn = track_phase(with_gaps(products, self.times), self.decay(decisions))[self.times]


def with_gaps(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """`values` at their `times`, with zeros between them."""
    spread = np.zeros(times[-1] + 1, values.dtype)
    spread[times] = values
    return spread
