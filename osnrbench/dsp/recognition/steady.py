"""Finding the steady part of a trace.

Each test gives every symbol a log-likelihood ratio for "changed" against "steady". The runs that are left
out maximise the sum of their ratios, less a penalty for each run, so they can have any length.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from osnrbench.dsp.loop import with_gaps
from osnrbench.signals.kernel import kernel

# Why symbols are left out.
BEYOND_LIMIT = "beyond the limit"
DROPOUTS = "dropouts"
LOUDER = "louder"
QUIETER = "quieter"
DIFFERENT = "another signal"
BURSTS = "bursts of errors"
PILOTS = "pilots"
SPIKES = "spikes"

RUN_PENALTY = 10.0  # plus ln(symbols): a steady trace then shows a false run about once in 10,000
SHORTEST_RUN = 6  # symbols; no one symbol counts for more than this share of the penalty
STUCK_RUN = 8  # equal values in a row, which noise never leaves
BLOCKS = 64  # into which a trace is cut to find its usual level
SHORTEST_BLOCK = 64
BLOCK_SAMPLE = 512  # values that are enough for a block's median
SAMPLE_SYMBOLS = 4096  # and for the whole trace's
SAME_LEVEL = 0.05  # blocks whose amplitudes differ by less have one level
GROSS_POWER = 16.0  # times the usual: no constellation reaches so far, and Gaussian noise once in 10⁷ symbols
TAME_POWER = 5.0  # powers are cut here in averages
LEAST_VARIANCE = 0.05  # of a statistic, so that a clean PSK signal does not make every ripple a change

# The changes that are looked for. A run is left out from half of each.
POWER_JUMPS = ((LOUDER, 1.0), (QUIETER, -0.6))  # in units of the usual power
POWER_STEPS = ((LOUDER, 0.12), (QUIETER, -0.12))  # 0.5 dB
SPREAD_STEPS = (0.2, -0.2)  # of E||y|² − 1|: it is 0.43 for 16QAM, and 0.63 for noise
BURST_RATIO = 6.0  # of the error's power; a run is left out from 2.15 times the usual

# Slight changes that come back this often and fill this much are the signal's nature, and count as noise.
RECURRING_RUNS = 6
RECURRING_SHARE = 0.1

PILOT_PERIODS = range(8, 1025)  # that are looked for
PILOT_SYMBOLS = 16_384  # in which they are looked for
LEAST_PILOTS = 16
PILOT_ERROR = 2.0  # times the error's power at the worst other place in the period

SPIKE_SIGMAS = 6.0  # the least error of a spike, in the noise's rms
CORE_SIGMAS = 3.5  # Gaussian noise passes this once in 200,000 symbols
SPIKE_GAP = 4.0  # spikes outnumber the errors that are up to this many times smaller; a tail does not
LARGEST_SPIKE_SHARE = 0.005  # more than this are noise, unless they are gross


@dataclass(frozen=True)
class Part:
    """Some of a trace's symbols, and what became of the others."""

    indices: np.ndarray  # rising
    left_out: dict[str, int] = field(default_factory=dict)

    def without(self, unwanted: np.ndarray, cause: str) -> "Part":
        """The part less the symbols that are marked, one mark for each of `indices`."""
        count = int(np.count_nonzero(unwanted))
        if not count:
            return self
        return Part(self.indices[~unwanted], self.left_out | {cause: self.left_out.get(cause, 0) + count})


@kernel
def best_runs(ratios: np.ndarray, penalty: float) -> np.ndarray:
    """Marks on the runs that maximise Σ ratios − penalty·runs, by the Viterbi algorithm.

    A run at either end pays half the penalty.
    """
    lead = np.empty(len(ratios), np.float32)  # of the best path that ends in a run, over the best that does not
    carried = -penalty / 2
    for k in range(len(ratios)):
        lead[k] = carried + ratios[k]
        carried = min(max(lead[k], -penalty), 0.0)

    marks = np.empty(len(ratios), np.bool_)
    inside = carried > -penalty / 2
    for k in range(len(ratios) - 1, -1, -1):
        inside = lead[k] > 0 or (inside and lead[k] > -penalty)
        marks[k] = inside
    return marks


def _runs(ratios: np.ndarray, unless_recurring: bool) -> np.ndarray:
    penalty = RUN_PENALTY + float(np.log(len(ratios)))
    limit = penalty / SHORTEST_RUN
    marks = best_runs(ratios.clip(-limit, limit).astype(np.float32, copy=False), penalty)
    runs = np.count_nonzero(marks[1:] > marks[:-1])
    recurring = runs >= RECURRING_RUNS and marks.mean() > RECURRING_SHARE
    return np.zeros_like(marks) if (unless_recurring and recurring) or marks.all() else marks


def _shifted(statistic: np.ndarray, shift: float, variance: float, unless_recurring: bool) -> np.ndarray:
    """Runs in which a statistic's mean is nearer to `shift` than to zero."""
    return _runs((statistic - shift / 2) * (shift / max(variance, LEAST_VARIANCE)), unless_recurring)


def _blocks(values: np.ndarray) -> np.ndarray:
    length = min(max(len(values) // BLOCKS, SHORTEST_BLOCK), len(values))
    return values[: len(values) // length * length].reshape(-1, length)


def usual_power(power: np.ndarray) -> float:
    """The mean power at the level that most of the trace has, without spikes."""
    blocks = _blocks(power)
    medians = np.median(blocks[:, :: 1 + blocks.shape[1] // BLOCK_SAMPLE], axis=1)
    level = np.log(np.sqrt(medians) + 1e-18)
    alike = abs(level[:, None] - level) < SAME_LEVEL
    commonest = alike.sum(axis=1).argmax()
    usual = blocks[alike[commonest]]

    median = np.median(usual.ravel()[:: 1 + usual.size // SAMPLE_SYMBOLS])
    ceiling = 2 * GROSS_POWER * median  # a median power is never much below half the mean
    return max(float(usual.mean(where=usual <= ceiling)), 1e-30)


def stuck(values: np.ndarray) -> np.ndarray:
    """Marks on runs of equal values, as where a recording dropped out."""
    changes = values[1:] != values[:-1]
    if np.count_nonzero(~changes) < STUCK_RUN - 1:
        return np.zeros(len(values), bool)
    lengths = np.diff(np.flatnonzero(np.concatenate([[True], changes, [True]])))
    return np.repeat(lengths >= STUCK_RUN, lengths)


def at_one_level(part: Part, power: np.ndarray) -> Part:
    """Leave out the runs whose power, or its spread, is not the usual. `power` is that of the part's symbols."""
    relative = np.minimum(power / usual_power(power), TAME_POWER)
    usual_blocks = _blocks(relative)[abs(_blocks(relative).mean(axis=1) - 1).argsort()[:8]]
    variance = float(usual_blocks.var())

    for cause, jump in POWER_JUMPS:
        marks = _shifted(relative - 1, jump, variance, unless_recurring=False)
        part = part.without(marks, cause)
        relative = relative[~marks]
    for cause, step in POWER_STEPS:
        relative /= max(np.median(_blocks(relative).mean(axis=1)), 1e-9)
        marks = _shifted(relative - 1, step, variance, unless_recurring=True)
        part = part.without(marks, cause)
        relative = relative[~marks]

    spread = np.minimum(abs(relative - 1), 1)
    for step in SPREAD_STEPS:
        unusual = spread - np.median(_blocks(spread).mean(axis=1))
        marks = _shifted(unusual, step, float(spread.var()), unless_recurring=True)
        part = part.without(marks, DIFFERENT)
        spread = spread[~marks]
    return part


def bursts(squared_errors: np.ndarray, noise: float) -> np.ndarray:
    """Marks on runs of large errors, such as an equaliser's start. `noise` is about their usual power."""
    tame = np.minimum(squared_errors, 4 * SPIKE_SIGMAS**2 * noise)
    usual = max(float(np.median(_blocks(tame).mean(axis=1))), 1e-12)
    # The ratio of two exponential distributions, as the power of Gaussian noise has.
    return _runs(tame * ((1 - 1 / BURST_RATIO) / usual) - float(np.log(BURST_RATIO)), unless_recurring=True)


def pilots(squared_errors: np.ndarray, noise: float, indices: np.ndarray) -> np.ndarray:
    """Marks on one place in each period whose errors stand out, as pilots do that the fit has no points for."""
    times = indices - indices[0]
    probed = np.searchsorted(times, PILOT_SYMBOLS)
    tame = np.minimum(squared_errors[:probed], SPIKE_SIGMAS**2 * noise)
    spread = with_gaps(tame - tame.mean(), times[:probed])
    spectrum = fft.rfft(spread, PILOT_SYMBOLS + 2 * PILOT_PERIODS.stop)
    correlation = fft.irfft(abs(spectrum) ** 2)[PILOT_PERIODS.start : min(PILOT_PERIODS.stop, probed // LEAST_PILOTS)]
    if not len(correlation):
        return np.zeros(len(times), bool)

    # Every multiple of the period correlates about as well, so take the first.
    period = PILOT_PERIODS.start + int(np.argmax(correlation > correlation.max() / 2))
    place = times[:probed] % period
    by_place = np.bincount(place, tame, period) / np.bincount(place, minlength=period).clip(LEAST_PILOTS)
    worst, next_worst = np.argsort(-by_place)[:2]
    if by_place[worst] > PILOT_ERROR * by_place[next_worst]:
        return times % period == worst
    return np.zeros(len(times), bool)


def spikes(squared_errors: np.ndarray, noise: float, gross_count: int) -> np.ndarray:
    """Marks on errors that stand apart from the noise. A heavy tail runs on without a gap, and is kept.

    `noise` is the power of the noise's core, and `gross_count` the number of symbols beyond GROSS_POWER.
    """
    large = squared_errors[squared_errors > CORE_SIGMAS**2 * noise]
    allowed = LARGEST_SPIKE_SHARE * len(squared_errors) + 3 * gross_count
    threshold = SPIKE_SIGMAS**2 * noise
    while beyond := np.count_nonzero(large > threshold):
        below = np.count_nonzero(large > threshold / SPIKE_GAP**2) - beyond
        if below <= beyond <= allowed:
            break
        threshold *= 2
    return squared_errors > threshold
