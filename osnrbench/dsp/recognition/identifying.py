"""The steps of recognition, in order."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from osnrbench.dsp.recognition import amplitudes, contest, objections, steady
from osnrbench.dsp.recognition.candidates import Candidate, candidate_for, known_candidates, lookalikes
from osnrbench.dsp.recognition.contest import Outcome, Window
from osnrbench.dsp.recognition.fitting import Fit
from osnrbench.dsp.recognition.measuring import measure
from osnrbench.dsp.recognition.noise import fit_noise
from osnrbench.dsp.recognition.steady import Part
from osnrbench.dsp.recognition.verdict import Verdict
from osnrbench.signals import formats
from osnrbench.signals.formats import Format

MIN_SYMBOLS = 500
MIN_STEADY_SYMBOLS = 400
MEASURED_SYMBOLS = 1_000_000  # which give the SNR to 0.01 dB
CONTEST_SYMBOLS = (4096, 24_576)  # the second is used only if the first leaves a doubt
LEVELS = 3  # of power that are tried, since the longest may be silence or noise
DC_SIGMAS = 3.5  # standard errors from which a mean is an offset, not the symbols' own
TAME_QUANTILE = 0.9  # values beyond three times this quantile of the amplitude take no part in that mean
SPOILT_SHARE = 0.01  # if more of the symbols turn out to be bursts, the contest is held again without them


class Guess(NamedTuple):
    """The known format that fits best, however badly."""

    format: str
    shaping: float  # ν in P(a) ∝ exp(−ν·|a|²), for the format's points at unit uniform power
    snr_db: float  # without distortions, and as if the noise were Gaussian
    walk: float  # of the carrier's phase, in rad² per symbol
    still: bool  # whether the carrier has no frequency offset
    flops: float


def best_fit(symbols: np.ndarray) -> Guess:
    """A quick guess that always answers, for a receiver that needs decisions to go on.

    Args:
        symbols: A few thousand steady symbols at unit power, shape (symbol,).
    """
    window = Window(np.ascontiguousarray(symbols, np.complex64), np.arange(len(symbols)))
    candidates = known_candidates()
    trials = contest.trials(window, candidates)
    fit = contest.with_best_walk(window, max(trials, key=contest.standing), contest.TRIAL_PASSES)
    flops = sum(map(amplitudes.flops, candidates)) + sum(trial.flops for trial in trials) + fit.flops
    return Guess(fit.candidate.name, fit.shaping, fit.snr_db, fit.carrier.walk, fit.carrier.still, flops)


def _middle(length: int, count: int) -> slice:
    start = max(0, (length - count) // 2)
    return slice(start, min(start + count, length))


def _offset(values: np.ndarray) -> complex:
    """The DC offset, without spikes; 0 if the symbols' own mean could be as large."""
    sample = values[:: 1 + len(values) // 4096]
    median = complex(np.median(sample.real), np.median(sample.imag))
    ceiling = 3 * np.quantile(abs(sample - median), TAME_QUANTILE)
    tame = values[abs(values - median) <= ceiling]
    mean = complex(tame.mean())
    return mean if abs(mean) ** 2 > DC_SIGMAS**2 * tame.var() / len(tame) else 0j


class _Steady(NamedTuple):
    """A part's symbols without their DC offset, at unit power but for any spikes."""

    symbols: np.ndarray
    gross: np.ndarray  # marks on those that are far beyond any constellation
    dc_power: float  # of the offset that was removed


@dataclass(frozen=True)
class _Trace:
    """The values under judgement, and the constellations that they may be."""

    values: np.ndarray  # as given, scaled so that no power overflows
    candidates: list[Candidate]

    def power(self, part: Part) -> np.ndarray:
        values = self.values[part.indices]
        return abs(values - _offset(values)) ** 2

    def steady(self, part: Part) -> _Steady:
        values = self.values[part.indices]
        offset = _offset(values)
        values -= offset
        power = abs(values) ** 2
        gross = power > steady.GROSS_POWER * steady.usual_power(power)
        usual = max(float(power.mean(where=~gross)), 1e-30)
        return _Steady((values * usual**-0.5).astype(np.complex64), gross, abs(offset) ** 2 / usual)

    def refusal(self, part: Part, reason: str) -> Verdict:
        symbols = self.steady(part).symbols
        return Verdict(reason=reason, used=part.indices, left_out=part.left_out, given=symbols, symbols=symbols)

    def misfit(self, window: Window, outcome: Outcome) -> str | None:
        """Why the winner is no answer. A format that the caller gave is spared the doubts about others."""
        if len(self.candidates) == 1:
            return objections.misfit(window, outcome.winner, self.candidates[0].name)
        return objections.misfit(window, outcome.winner, "any known format") or objections.doubt(outcome)


def _window(symbols: np.ndarray, indices: np.ndarray) -> Window:
    return Window(symbols, indices - indices[0])


def _choose(trace: _Trace, part: Part, found: _Steady) -> tuple[Outcome, str | None]:
    """The contest on the middle symbols, then on more of them while it leaves a doubt."""
    symbols = found.symbols[~found.gross]
    indices = part.indices[~found.gross]
    candidates = trace.candidates
    for count in CONTEST_SYMBOLS:
        middle = _middle(len(symbols), count)
        level = float(np.mean(abs(symbols[middle]) ** 2)) or 1.0
        window = _window(symbols[middle] * level**-0.5, indices[middle])
        outcome = contest.hold(window, candidates)
        reason = trace.misfit(window, outcome)
        if count >= len(symbols) or not (reason or outcome.twins):
            break
        if not reason:
            candidates = [outcome.winner.fit.candidate, *outcome.twins]
    return outcome, reason


def _without_errors(part: Part, fit: Fit, gross: np.ndarray) -> Part:
    """Leave out the bursts and spikes that a fit to the whole part shows."""
    squared_errors = fit.squared_errors()
    in_burst = steady.bursts(squared_errors, fit.noise)
    is_spike = steady.spikes(squared_errors[~in_burst], fit.noise, gross[~in_burst])
    return part.without(in_burst, steady.BURSTS).without(is_spike, steady.SPIKES)


def _judge(trace: _Trace, part: Part, may_repeat: bool = True) -> Verdict:
    """The verdict on a part that has one level of power."""
    if len(part.indices) < MIN_STEADY_SYMBOLS:
        return trace.refusal(part, f"the trace is not steady for even {MIN_STEADY_SYMBOLS} symbols")
    found = trace.steady(part)
    middle = _middle(len(part.indices), CONTEST_SYMBOLS[-1])
    if reason := objections.no_symbols(found.symbols[middle][~found.gross[middle]]):
        return trace.refusal(part, reason)

    outcome, reason = _choose(trace, part, found)
    chosen = outcome.winner.fit
    window = _window(found.symbols, part.indices)
    fit = window.fit(chosen.start(), chosen.carrier, contest.FULL_PASSES)
    clean = _without_errors(part, fit, found.gross)
    spoilt = 1 - len(clean.indices) / len(part.indices)
    if may_repeat and spoilt > SPOILT_SHARE:
        return _judge(trace, clean, may_repeat=False)
    reason = reason or objections.on_off_keyed(fit, found.dc_power)
    reason = reason or objections.noiseless(trace.values[part.indices[middle]], fit)
    if reason:
        return trace.refusal(part, reason)

    if spoilt:
        window = _window(trace.steady(clean).symbols, clean.indices)
        fit = window.fit(fit.start(), fit.carrier, contest.FULL_PASSES)
    model = fit_noise(fit)
    if reason := objections.misfit(window, model, f"{fit.candidate.name} throughout"):
        return trace.refusal(clean, reason)
    return measure(clean, window, model, outcome.twins)


def _judge_levels(trace: _Trace, whole: Part) -> Verdict:
    """The verdict on the longest level of power that has an answer, or else on the longest."""
    refusals = []
    rest = whole
    while len(refusals) < LEVELS:
        part = steady.at_one_level(rest, trace.power(rest))
        verdict = _judge(trace, part)
        if verdict.reason is None:
            return verdict
        refusals.append(verdict)
        rest = rest.without(np.isin(rest.indices, part.indices), steady.DIFFERENT)
        if len(rest.indices) < MIN_SYMBOLS:
            break
    return refusals[0]


def identify(trace: np.ndarray, format: str | Format | None = None) -> Verdict:
    """Name the format of equalised symbols and measure their SNR.

    Args:
        trace: At least MIN_SYMBOLS finite complex symbols, shape (symbol,), at one sample per symbol and any
            scale. The carrier may be recovered or not. Only the middle MEASURED_SYMBOLS are read.
        format: The format, if it is known. It is then measured even in noise that would hide its name,
            but still refused if it does not fit.

    Returns:
        The format and its measures, or the reason why there are none.

    Example:
        >>> import numpy as np
        >>> from osnrbench.dsp.recognition import identify
        >>> rng = np.random.default_rng(0)
        >>> levels = rng.choice([-3, -1, 1, 3], (4000, 2)) + rng.normal(0, 0.22, (4000, 2))
        >>> verdict = identify(levels @ [1, 1j])
        >>> verdict.format, round(verdict.snr_db)
        ('16QAM', 20)
    """
    if format is None:
        candidates = known_candidates()
        candidates += lookalikes(candidates)
    else:
        candidates = [candidate_for(formats.named(format) if isinstance(format, str) else format)]

    read = _middle(len(trace), MEASURED_SYMBOLS)
    values = np.array(trace[read], complex)
    values /= abs(values.view(float)).max() or 1.0
    unread = len(trace) - len(values)
    whole = Part(np.arange(len(values)), {steady.BEYOND_LIMIT: unread} if unread else {})
    judged = _Trace(values, candidates)

    moving = whole.without(steady.stuck(values), steady.DROPOUTS)
    sample = values[moving.indices] if len(moving.indices) else values
    if reason := objections.no_received_signal(sample[:: 1 + len(sample) // CONTEST_SYMBOLS[0]]):
        verdict = judged.refusal(whole, reason)
    elif len(moving.indices) < MIN_STEADY_SYMBOLS:
        verdict = judged.refusal(whole, "most values repeat the one before: the trace is held or has dropped out")
    else:
        verdict = _judge_levels(judged, moving)
    return replace(verdict, used=verdict.used + read.start)
