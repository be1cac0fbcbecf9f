"""Choosing among the candidates, or saying why none can be chosen.

All are screened on their amplitudes, then tried quickly in the plane. The few that come near the best are
fitted in full. The winner must beat every other, and a model that knows nothing of the phase, by a margin.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from osnrbench.dsp import carrier
from osnrbench.dsp.recognition import amplitudes, fitting, imbalance
from osnrbench.dsp.recognition.amplitudes import Start
from osnrbench.dsp.recognition.candidates import DENSE_POINTS, DENSEST, FLAT_ELLIPTICITY, Candidate
from osnrbench.dsp.recognition.fitting import Carrier, Fit
from osnrbench.dsp.recognition.noise import NoiseModel, fit_noise
from osnrbench.dsp.recognition.twins import are_twins, as_twin, is_strongly_shaped, rarity
from osnrbench.signals.draws import phasor

MARGIN = 7.0  # log-likelihood by which a format must win: odds of 1,000 to 1


class Allowance(NamedTuple):
    """A difference of log-likelihoods that grows with the number of symbols."""

    fixed: float
    per_symbol: float

    def on(self, symbols: int) -> float:
        return self.fixed + self.per_symbol * symbols


# How far a candidate may lag after each step, and still be kept.
AMPLITUDE_ALLOWANCE = Allowance(30, 0.06)  # compression and pilots blur the rings, which this step does not know
TRIAL_ALLOWANCE = Allowance(40, 0.03)  # a quick trial has not converged
SPARSER_ALLOWANCE = Allowance(40, 0.15)  # heavy tails make denser formats look better until they are fitted
NOISE_ALLOWANCE = Allowance(25, 0.002)  # fitting the noise gains about as much for like formats

OVERFIT = Allowance(60, 0.06)  # the most by which a fit to random phases beats the phaseless model
CHANCE = Allowance(25, 0.004)  # and by which one such fit beats another

TRIAL_CARRIERS = (Carrier(1e-5, still=True), Carrier(carrier.PHASE_WALK, still=False))
WALKS = (1e-6, 2e-5, 2e-4, 1.5e-3)  # rad² per symbol: linewidths of 5 kHz to 7 MHz at 28 GBd
TRIAL_PASSES = 2
FULL_PASSES = 4
BLURRED_RESOLUTION = 4.5  # spacing² / noise below which neighbouring points merge
PLAIN_RESOLUTION = 6.0  # above this spacing² / noise, a denser grid cannot pass for an unshaped format


@dataclass(frozen=True)
class Window:
    """Symbols to be fitted: complex64 at unit power, with their rising times from 0."""

    symbols: np.ndarray
    times: np.ndarray

    @cached_property
    def balanced(self) -> imbalance.Balanced:
        return imbalance.balance(self.symbols, self.times)

    def fit(self, start: Start, lasers: Carrier, passes: int) -> Fit:
        """Fit the symbols as given if the candidate is flat, and otherwise without their IQ image."""
        if start.candidate.is_flat:
            return fitting.fit(self.symbols, self.times, start, lasers, passes)
        fit = fitting.fit(self.balanced.symbols, self.times, start, lasers, passes)
        return replace(fit, evidence=fit.evidence + len(self.symbols) * self.balanced.log_jacobian)

    def shows_phase(self, fit: Fit) -> bool:
        """Whether a fit to this window explains the symbols' phases, and not only their amplitudes."""
        count = len(self.symbols)
        jacobian = count * self.balanced.log_jacobian
        lead = fit.evidence - amplitudes.phaseless_evidence(self.balanced.symbols) - jacobian
        if not MARGIN < lead < OVERFIT.on(count):
            return lead > MARGIN

        # The carrier search finds some order even in random phases, so see how much.
        # A fast chirp scrambles them as well as random draws, and cannot share a seed with the data.
        scrambled = self.balanced.symbols * phasor(np.sqrt(2) * np.arange(count) ** 2)
        by_chance = fitting.fit(scrambled, self.times, fit.start(), fit.carrier, FULL_PASSES).evidence + jacobian
        return self.fit(fit.start(), fit.carrier, FULL_PASSES).evidence > by_chance + CHANCE.on(count)


class Outcome(NamedTuple):
    """The result of a contest."""

    winner: NoiseModel
    tied: list[Candidate]  # others that fit about as well, and are as usual
    twins: list[Candidate]  # others that fit as well, but only with a shaping that links do not use


def evidence(fit: Fit) -> float:
    """A key by which to sort fits."""
    return fit.evidence


def standing(fit: Fit) -> float:
    """The log of the posterior odds, up to a constant."""
    return fit.evidence - rarity(fit)


def _starts(window: Window, candidates: list[Candidate]) -> list[Start]:
    """The starts that are not hopeless on amplitude alone."""
    counts = amplitudes.histogram(window.balanced.symbols)
    starts = [start for one in candidates if not one.is_flat for start in amplitudes.starts(one, counts)]
    best = max((start.log_likelihood for start in starts), default=0.0)
    least = best - AMPLITUDE_ALLOWANCE.on(len(window.symbols))
    starts = [start for start in starts if start.log_likelihood > least]

    if window.balanced.ellipticity > FLAT_ELLIPTICITY or not starts:
        counts = amplitudes.histogram(window.symbols)
        starts += [start for one in candidates if one.is_flat for start in amplitudes.starts(one, counts)]
    return starts


def trials(window: Window, candidates: list[Candidate]) -> list[Fit]:
    """Quick fits of every hopeful start, with the carrier still and with it free."""
    starts = _starts(window, candidates)
    return [window.fit(start, lasers, TRIAL_PASSES) for start in starts for lasers in TRIAL_CARRIERS]


def with_best_walk(window: Window, trial: Fit, passes: int) -> Fit:
    """Fit again at slower or faster phase walks, for as long as that helps."""
    fits = []
    for walk in WALKS:
        fits.append(window.fit(trial.start(), Carrier(walk, trial.carrier.still), passes))
        if len(fits) > 1 and fits[-1].evidence < fits[-2].evidence:
            break
    return replace(max(fits, key=evidence), flops=sum(fit.flops for fit in fits))


def _may_fill_tails(fit: Fit) -> bool:
    """Whether its points are so blurred, or its outer ones so rare, that they may be a sparser format's noise."""
    return fit.resolution < BLURRED_RESOLUTION or is_strongly_shaped(fit)


def _finalists(fits: list[Fit], allowance: Allowance) -> list[Fit]:
    """The best fit of each candidate, with and without shaping, if it is near enough to the leader."""
    leader = max(fits, key=evidence)
    best = {(fit.candidate, fit.shaping > 0): fit for fit in sorted(fits, key=evidence)}
    for_simpler = SPARSER_ALLOWANCE if _may_fill_tails(leader) else TRIAL_ALLOWANCE

    def is_near(fit: Fit) -> bool:
        is_simpler = len(fit.candidate.points) < len(leader.candidate.points)
        is_simpler |= fit.candidate is leader.candidate and not fit.shaping
        lag = (for_simpler if is_simpler else allowance).on(len(fit.turned))
        return fit.evidence > leader.evidence - lag

    return [fit for fit in best.values() if is_near(fit)]


def _full_fits(window: Window, finalists: list[Fit]) -> list[Fit]:
    """The lasers are the same whatever the format, so the leader's walk serves all."""
    leader = max(finalists, key=evidence)
    first = with_best_walk(window, leader, FULL_PASSES)
    fits = [first]
    for trial in finalists:
        if trial is leader:
            continue
        if are_twins(trial, leader):
            fits.append(as_twin(first, trial.candidate))
        else:
            fits.append(window.fit(trial.start(), Carrier(first.carrier.walk, trial.carrier.still), FULL_PASSES))
    return fits


def _denser_fit(window: Window, leader: Fit) -> list[Fit]:
    """The densest lookalike, if it could be what the leader really is."""
    is_plain = not leader.shaping and leader.resolution > PLAIN_RESOLUTION
    if len(leader.candidate.points) < DENSE_POINTS or is_plain:
        return []
    if is_strongly_shaped(leader):
        return [as_twin(leader, DENSEST)]
    fits = [window.fit(start, leader.carrier, FULL_PASSES) for start in _starts(window, [DENSEST])]
    return [max(fits, key=evidence)]


def _ranked(models: list[NoiseModel]) -> Outcome:
    winner = max(models, key=lambda model: standing(model.fit))
    best = winner.fit
    tied: list[Candidate] = []
    twins: list[Candidate] = []
    for fit in (model.fit for model in models if model.fit.candidate is not best.candidate):
        # Rarity may settle a near tie, but may not overrule the symbols.
        if standing(fit) > standing(best) - MARGIN or fit.evidence > best.evidence + 2 * MARGIN:
            tied.append(fit.candidate)
        elif fit.evidence > best.evidence - MARGIN:
            (twins if are_twins(fit, best) else tied).append(fit.candidate)
    return Outcome(winner, tied, twins)


def hold(window: Window, candidates: list[Candidate]) -> Outcome:
    """Find the candidate that explains the window best, and those that come too near to it."""
    fits = _full_fits(window, _finalists(trials(window, candidates), TRIAL_ALLOWANCE))
    if len(candidates) > 1:
        fits += _denser_fit(window, max(fits, key=standing))
    return _ranked([fit_noise(fit) for fit in _finalists(fits, NOISE_ALLOWANCE)])


def settle(fit: Fit, twins: list[Candidate]) -> Outcome:
    """The outcome between a winner, now fitted to the whole trace, and the twins that its middle left open."""
    rivals = [as_twin(fit, twin) for twin in twins if twin.supported]
    if any(rival.evidence > fit.evidence + MARGIN for rival in rivals):
        return _ranked([fit_noise(one) for one in (fit, *rivals)])
    still_twins = [rival.candidate for rival in rivals if rival.evidence > fit.evidence - MARGIN]
    return Outcome(fit_noise(fit), [], still_twins)
