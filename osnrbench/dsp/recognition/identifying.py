"""The steps of recognition, in order."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from osnrbench.dsp.recognition import amplitudes, contest, objections, steady
from osnrbench.dsp.recognition.candidates import Candidate, candidate_for, known_candidates, lookalikes
from osnrbench.dsp.recognition.contest import Outcome, Window
from osnrbench.dsp.recognition.fitting import Fit
from osnrbench.dsp.recognition.measuring import measure
from osnrbench.dsp.recognition.noise import CLEAR_RESOLUTION
from osnrbench.dsp.recognition.steady import SAMPLE_SYMBOLS, Part
from osnrbench.dsp.recognition.verdict import Verdict
from osnrbench.signals import formats
from osnrbench.signals.formats import Format

MIN_SYMBOLS = 500
MIN_STEADY_SYMBOLS = 400
MEASURED_SYMBOLS = 1_000_000  # which give the SNR to 0.01 dB
CONTEST_SYMBOLS = (4096, 16_384)  # the second is used only if the first leaves a doubt
WIDEST_RANGE = 1e12  # of amplitudes above the usual one; oscilloscopes write 9.9e37 for an overflow
TALLEST_SPIKE = 1e3  # at unit power, which keeps fourth powers within float32
CLEAR_PASSES = 3  # over the whole trace, which are enough where decisions are sure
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


def _rescaled(trace: np.ndarray) -> np.ndarray:
    """A complex128 copy whose usual amplitude is near 1, so that no power overflows or vanishes."""
    values = np.array(trace, complex)
    parts = values.view(float)
    parts /= abs(parts).max() or 1.0
    sample = abs(values[:: 1 + len(values) // SAMPLE_SYMBOLS])
    usual = max(np.median(sample[sample > 0]), 1e-300) if sample.any() else 1.0
    parts /= usual
    parts.clip(-WIDEST_RANGE, WIDEST_RANGE, out=parts)
    return values


def _offset(values: np.ndarray) -> complex:
    """The DC offset, without spikes; 0 if the symbols' own mean could be as large."""
    sample = values[:: 1 + len(values) // SAMPLE_SYMBOLS]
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
        parts = (values.view(float) * usual**-0.5).clip(-TALLEST_SPIKE, TALLEST_SPIKE)
        return _Steady(parts.astype(np.float32).view(np.complex64), gross, abs(offset) ** 2 / usual)

    def refusal(self, part: Part, reason: str) -> Verdict:
        symbols = self.steady(part).symbols
        return Verdict(reason=reason, used=part.indices, left_out=part.left_out, given=symbols, symbols=symbols)

    def objection(self, window: Window, outcome: Outcome) -> str | None:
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
    for count in CONTEST_SYMBOLS:
        middle = _middle(len(symbols), count)
        level = float(np.mean(abs(symbols[middle]) ** 2)) or 1.0
        window = _window(symbols[middle] * level**-0.5, indices[middle])
        outcome = contest.hold(window, trace.candidates)
        reason = trace.objection(window, outcome)
        if count >= len(symbols) or not reason:
            break
    return outcome, reason


def _without_errors(part: Part, fit: Fit, gross_count: int) -> Part:
    """Leave out the bursts, odd pilots and spikes that a fit to the whole part shows."""
    squared_errors = fit.squared_errors
    in_burst = steady.bursts(squared_errors, fit.noise)
    part = part.without(in_burst, steady.BURSTS)
    squared_errors = squared_errors[~in_burst]

    is_pilot = steady.pilots(squared_errors, fit.noise, part.indices)
    part = part.without(is_pilot, steady.PILOTS)
    squared_errors = squared_errors[~is_pilot]
    return part.without(steady.spikes(squared_errors, fit.noise, gross_count), steady.SPIKES)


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
    passes = CLEAR_PASSES if chosen.resolution > CLEAR_RESOLUTION else contest.FULL_PASSES
    fit = window.fit(chosen.start(), chosen.carrier, passes)
    clean = _without_errors(part, fit, int(found.gross.sum()))
    spoilt = 1 - len(clean.indices) / len(part.indices)
    if may_repeat and spoilt > SPOILT_SHARE:
        return _judge(trace, clean, may_repeat=False)
    reason = reason or objections.on_off_keyed(fit, found.dc_power)
    reason = reason or objections.noiseless(trace.values[part.indices[middle]], fit)
    if reason:
        return replace(trace.refusal(part, reason), likeliest=objections.likeliest(outcome, reason))

    if spoilt:
        window = _window(trace.steady(clean).symbols, clean.indices)
        fit = window.fit(fit.start(), fit.carrier, passes)
    outcome = contest.settle(fit, outcome.twins)
    if reason := trace.objection(window, outcome):
        return replace(trace.refusal(clean, reason), likeliest=objections.likeliest(outcome, reason))
    return measure(clean, window, outcome.winner, outcome.twins)


def _judge_levels(trace: _Trace, whole: Part) -> Verdict:
    """The verdict on the longest level of power that has an answer, or else on the longest."""
    refusals: list[Verdict] = []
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
    values = _rescaled(trace[read])
    unread = len(trace) - len(values)
    whole = Part(np.arange(len(values)), {steady.BEYOND_LIMIT: unread} if unread else {})
    judged = _Trace(values, candidates)

    moving = whole.without(steady.stuck(values), steady.DROPOUTS)
    sample = values[moving.indices] if len(moving.indices) else values
    if reason := objections.no_received_signal(sample[:: 1 + len(sample) // SAMPLE_SYMBOLS]):
        verdict = judged.refusal(whole, reason)
    elif len(moving.indices) < MIN_STEADY_SYMBOLS:
        verdict = judged.refusal(whole, "most values repeat the one before: the trace is held or has dropped out")
    else:
        verdict = _judge_levels(judged, moving)
    return replace(verdict, used=verdict.used + read.start)
