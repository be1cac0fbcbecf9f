"""The stages that need no format, from a capture to an open eye, and the choice between rival clocks."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from osnrbench.dsp import blind, clock, edges, patterns, resampling, timing
from osnrbench.dsp.frontend import Capture

MOST_ATTEMPTS = 12

# Wrong clocks and dispersions leave a kurtosis of 1.7 to 2. QAM gives 1.55 at most, at the SNRs where it can be
# named, but shaped QAM gives up to 2, and must be believed on the strength of its clock alone.
OPEN_EYE = 1.58
CLOSED_EYE = 1.68
UNMISTAKABLE = 8.0  # a strength that no patterned signal has reached by chance
CLEARLY_LOWER = 0.05  # in kurtosis, for a later peak to replace an earlier one


@dataclass(frozen=True)
class Acquisition:
    """A capture that is clocked, resampled and blindly equalised."""

    clock: timing.Clock
    samples: np.ndarray  # (polarisations, 2 × symbols), without offset and dispersion
    weights: np.ndarray  # of a `filters.FilterBank` on those samples
    kurtoses: np.ndarray  # of its outputs


def acquire_at(capture: Capture, peak: clock.Peak) -> Acquisition | None:
    """Time, resample and equalise a capture at one peak of the search.

    Args:
        capture: From `frontend.condition`.
        peak: From `clock.find_clocks`.

    Returns:
        The result, or None if the capture holds fewer than `blind.MIN_SYMBOLS` whole symbols.

    Example:
        >>> from osnrbench.dsp.example import example_capture
        >>> acquire_at(example_capture(), clock.Peak(32.0, 1.0, delay_ns=0.44, strength=9)).kurtoses.round(1)
        array([1.3, 1.3], dtype=float32)
    """
    found = timing.measure(capture, peak)
    samples = resampling.resample(capture, found)
    if samples.shape[1] < 2 * blind.MIN_SYMBOLS:
        return None
    return Acquisition(found, samples, *blind.equalise(samples, found.roll_off))


def acquire(capture: Capture, baud_gbd: float | None = None) -> Acquisition | None:
    """Try the search's peaks in turn, until one opens the eye or is too strong to doubt.

    Args:
        capture: From `frontend.condition`.
        baud_gbd: The symbol rate to within 500 ppm, if it is known.

    Returns:
        The attempt with the lowest kurtosis, or None if there is no clock to believe. That of a repeating pattern
        is believed only if it opens the eye, because an equaliser can bend a few hundred points to any format.

    Example:
        >>> from osnrbench.dsp.example import example_capture
        >>> round(acquire(example_capture()).clock.baud_gbd, 3)
        32.0
    """
    period_ns = patterns.period_ns(capture)
    best = None
    for peak in islice(clock.find_clocks(capture, baud_gbd, period_ns), MOST_ATTEMPTS):
        attempt = acquire_at(capture, peak)
        if attempt is None:
            continue
        unmistakable = peak.strength > UNMISTAKABLE
        if attempt.kurtoses.min() < OPEN_EYE or (unmistakable and not period_ns):
            return attempt
        if period_ns and not unmistakable and attempt.kurtoses.min() > CLOSED_EYE:
            continue
        if best is None or unmistakable or attempt.kurtoses.min() < best.kurtoses.min() - CLEARLY_LOWER:
            best = attempt
        if unmistakable and attempt.clock.baud_gbd * (period_ns or 0) > edges.MOST_DELAY_SYMBOLS:
            break  # no other repeat of the pattern is within reach
    return best
