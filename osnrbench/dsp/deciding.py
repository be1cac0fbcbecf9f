"""Soft decisions on one equaliser output, and the error by which the equaliser should move.

With m = E[s | y] the soft decision on y = s + n, the Wiener filter is where m − b·y is uncorrelated with every
input, for b = 1 / (1 + σ²). Fitting that error, divided by the curvature E|y − m|² / σ² − b·σ², is a Newton step
on the likelihood. The curvature is 1 when decisions are sure, and falls to 0 as they come to repeat y.
"""

from dataclasses import dataclass

import numpy as np

from osnrbench.dsp import carrier, soft
from osnrbench.dsp.frontend import middle
from osnrbench.dsp.loop import DecisionLoop
from osnrbench.dsp.recognition import Guess, best_fit
from osnrbench.signals.draws import phasor
from osnrbench.signals.symbols import points, shaped, unit_power

GUESS_SYMBOLS = 4096
LEAST_CURVATURE = 0.3  # which limits the length of a step
MOST_NOISE = 4.0


@dataclass(frozen=True)
class Output:
    """One polarisation after the decision-directed pass."""

    symbols: np.ndarray  # signal at unit power plus noise, with the carrier removed
    turning: np.ndarray  # the same, still turning with the carrier: no decision has touched their phase
    decisions: np.ndarray  # the mean of the point sent, per symbol
    format: str  # the best fit, which `recognition.identify` may well refuse
    shaping: float
    noise: float  # the most likely noise power, with what the fits absorbed put back
    overfit_db: float  # by how much the symbols look cleaner than they are, for that reason
    curvature: float  # how much the decisions know: 1 if they are sure, 0 if they only repeat the symbols
    frequency: float  # of the carrier, in turns per symbol


def mean_power(values: np.ndarray) -> float:
    """The mean of |value|², kept above zero so that it can divide.

    Args:
        values: Complex, of shape (values,).

    Returns:
        The power.

    Example:
        >>> mean_power(np.array([3, 4j]))
        12.5
    """
    return float(np.vdot(values, values).real) / len(values) + 1e-30


class Decider:
    """The format, gain, carrier and noise of one output, kept from pass to pass.

    Args:
        output: Roughly equalised symbols at any scale, still turning with the carrier.
        like: A decider whose guess at the format is to be used.

    Example:
        >>> qpsk = (1j ** np.random.default_rng(0).integers(4, size=2000)).astype(np.complex64)
        >>> decider = Decider(qpsk * phasor(0.01 * np.arange(2000)))
        >>> decider.format, round(decider.frequency(), 4)
        ('QPSK', 0.01)
    """

    def __init__(self, output: np.ndarray, like: "Decider | None" = None) -> None:
        guess = like.guess if like else best_fit(unit_power(middle(output, GUESS_SYMBOLS) + np.float32(1e-15)))
        self.guess: Guess = guess
        self.format = guess.format
        self.shaping = guess.shaping
        alphabet = points(guess.format)
        stretched, priors = shaped(alphabet, guess.shaping)
        self._stretch = float(abs(stretched[0] / alphabet[0]))  # from the alphabet's scale to unit power
        self.symmetry = carrier.symmetry(alphabet.tobytes())
        self.first_noise = min(10 ** (-guess.snr_db / 10), MOST_NOISE)
        self.gain = ((1 + self.first_noise) / mean_power(output)) ** 0.5

        scaled = output * np.float32(self.gain / self._stretch)
        found = carrier.recover(scaled, alphabet, guess.snr_db, guess.walk, shaping=guess.shaping)
        near = soft.nearest(alphabet.tobytes())
        noise = self.first_noise / self._stretch**2
        self._loop = DecisionLoop(found.symbols, found.turn, alphabet, priors, near, noise, guess.walk)
        self._offset = found.offset
        self._ramp = phasor(-found.offset * np.arange(len(output)))
        self.flops = found.flops + (0 if like else guess.flops)
        self.decide(output)

    @property
    def noise(self) -> float:
        """The noise power, against a signal of unit power."""
        return self._loop.noise * self._stretch**2

    def decide(self, output: np.ndarray) -> None:
        """Set `symbols`, `decisions` and the Newton `error`, all in the carrier's frame, and `turn`, which leads there.

        The gain, the noise and the phase each improve by one step.
        """
        loop = self._loop
        loop.symbols = output * self._ramp * np.float32(self.gain / self._stretch)
        turned = loop.turned()
        assumed = self.noise
        found = loop.decide(turned, tally=False)
        self.turn = self._ramp * loop.turn
        self.symbols = turned * np.float32(self._stretch)
        self.decisions = found.mean * np.float32(self._stretch)
        self._information = found.information

        power = mean_power(self.symbols)
        along = float(np.vdot(self.symbols, self.decisions).real) / len(output)
        self.curvature = mean_power(self.symbols - self.decisions) / assumed - assumed / (1 + assumed)
        length = 1 / (max(self.curvature, LEAST_CURVATURE) * self.gain)
        self.error = (self.decisions - np.float32(along / power) * self.symbols) * np.float32(length)

        sent_power = float(found.squared.mean()) * assumed - power + 2 * along  # from E|y − s|²
        self.gain *= float(np.clip(sent_power / (along + 1e-30), 0.9, 1.1))
        loop.noise = min(loop.noise, MOST_NOISE)
        loop.track(found)
        self.flops += len(output) * (50 + soft.FLOPS_PER_POINT * loop.near.shape[1])

    def frequency(self) -> float:
        """The carrier's mean frequency, in turns per symbol."""
        phases = self._loop.turn[:: carrier.BLOCK]
        steps = np.angle(phases[1:] * phases[:-1].conj())
        return self._offset - float(steps.mean(dtype=float)) / (2 * np.pi * carrier.BLOCK)

    def move_carrier(self, frequency: float) -> None:
        """Take the carrier nearest to `frequency` that the constellation's symmetry allows. No decision changes."""
        shift = round((frequency - self.frequency()) * self.symmetry) / self.symmetry
        if shift:
            turn = phasor(-shift * np.arange(len(self.turn)))
            self._offset += shift
            for values in self._ramp, self.turn, self.symbols, self.decisions, self.error:
                values *= turn

    def result(self, output: np.ndarray, fitted: float) -> Output:
        """The end result, after fits of so many complex numbers, each of which absorbed some noise."""
        overfit = 1 + fitted / len(output) / max(self._information, LEAST_CURVATURE)
        return Output(
            symbols=self.symbols,
            turning=output * np.float32(self.gain),
            decisions=self.decisions,
            format=self.format,
            shaping=self.shaping,
            noise=float(self.noise * overfit),
            overfit_db=float(10 * np.log10(overfit)),
            curvature=self.curvature,
            frequency=self.frequency(),
        )
