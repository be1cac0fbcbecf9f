"""Where a signal's two band edges may lie, judged from its power spectrum alone.

The edges are one symbol rate apart. These are only guesses, likeliest first, for `clock.py` to try.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from osnrbench.dsp.frontend import Capture, density

# Samples per symbol that are searched: a margin around the supported 1.25 to 16.
FEWEST_SAMPLES_PER_SYMBOL = 1.15
MOST_SAMPLES_PER_SYMBOL = 20.0

# Between the edges, from dispersion. The last resort, a scan over all rates, would be slow if it went as far.
MOST_DELAY_SYMBOLS = 4096
SCAN_DELAY_SYMBOLS = 256

HINT_TOLERANCE = 1e-3  # twice the 500 ppm that a given symbol rate must be good to

# Widths of the window on each edge, in symbol rates. A window much wider than the roll-off adds only noise.
USUAL = 1 / 4
SHARP = 1 / 16
WIDE = 1 / 2

# Heights between the noise floor and the top of the spectrum at which its width is read. A Nyquist pulse is
# one symbol rate wide at a half; a narrow receiver or a strong neighbour pushes the edges further down.
LEVELS = (0.5, 0.25, 0.1)

_BANDS = 2048
_FEWEST_BINS = 48  # that are averaged, so that the density is good to about 10 %


@dataclass(frozen=True)
class Edges:
    """A guess at two band edges, at centre ± baud / 2."""

    centre_ghz: float
    baud_gbd: float
    width: float  # of the window on each edge, in symbol rates
    tolerance: float  # how far from baud_gbd to search, as a share of it
    most_delay_symbols: int = MOST_DELAY_SYMBOLS


def _smooth_density(capture: Capture) -> tuple[np.ndarray, np.ndarray]:
    """The density, smoothed over 2 % of the signal's width, on an axis that begins where it is lowest."""
    frequencies_ghz, power = density(capture, _BANDS)
    bins_per_band = capture.spectrum.shape[1] / len(power)
    rough = ndimage.uniform_filter1d(power, len(power) // 64, mode="wrap")
    occupied = np.count_nonzero(rough > (rough.max() + 3 * rough.min()) / 4)
    length = max(occupied / 50, _FEWEST_BINS / bins_per_band, 1)
    smooth = ndimage.gaussian_filter1d(power, length / 2, mode="wrap")
    lowest = int(rough.argmin())
    axis_ghz = frequencies_ghz[lowest] + np.arange(len(power)) * capture.sample_rate_gsps / len(power)
    return axis_ghz, np.roll(smooth, -lowest)


def _wrapped(frequency_ghz: float, capture: Capture) -> float:
    """The same frequency within ± half the sample rate."""
    rate = capture.sample_rate_gsps
    return float((frequency_ghz + rate / 2) % rate - rate / 2)


def occupied_bands(capture: Capture) -> list[tuple[float, float]]:
    """Readings of the band that the signal occupies.

    At each of LEVELS there are two: the stretch above it nearest to 0 GHz, which is right among neighbours,
    and the outermost crossings, which are right for a rippled spectrum. The last is between the steepest
    slopes in decibels, which is right for a Nyquist pulse through a tilted receiver.

    Args:
        capture: From `frontend.condition`.

    Returns:
        (centre, width) in GHz, likeliest first.

    Example:
        >>> box = abs(np.fft.fftfreq(65536, 1 / 80) - 2) < 16
        >>> np.round(occupied_bands(Capture(box[None] + 0.1, 80, 65536))[0])
        array([ 2., 32.])
    """
    axis_ghz, power = _smooth_density(capture)
    floor = np.quantile(power, 0.05)
    step_ghz = axis_ghz[1] - axis_ghz[0]

    def band(first: int, last: int) -> tuple[float, float]:
        centre_ghz = _wrapped((axis_ghz[first] + axis_ghz[last]) / 2, capture)
        return centre_ghz, float((last - first + 1) * step_ghz)

    bands = []
    for level in LEVELS:
        labels, _ = ndimage.label(power >= floor + level * (power.max() - floor))
        runs = [run for (run,) in ndimage.find_objects(labels)]
        longest = max(run.stop - run.start for run in runs)
        channels = [band(run.start, run.stop - 1) for run in runs if run.stop - run.start > longest / 2]
        bands.append(min(channels, key=lambda channel: abs(channel[0])))
        bands.append(band(runs[0].start, runs[-1].stop - 1))

    slope = np.gradient(np.log(power + 0.01 * power.max() + 1e-30))
    if slope.argmax() < slope.argmin():
        bands.append(band(int(slope.argmax()), int(slope.argmin())))
    return bands


def _near_hint(bands: list[tuple[float, float]], baud_gbd: float) -> Iterator[Edges]:
    """Guesses at the centre alone."""
    likeliest = sorted(bands, key=lambda band: round(abs(band[1] / baud_gbd - 1), 1))
    centres_ghz = [centre_ghz for centre_ghz, _ in likeliest]
    for width in USUAL, SHARP:
        for centre_ghz in centres_ghz:
            yield Edges(centre_ghz, baud_gbd, width, HINT_TOLERANCE)
    for shift in 0, 0.15, -0.15, 0.3, -0.3:
        yield Edges(centres_ghz[0] + shift * baud_gbd, baud_gbd, WIDE, HINT_TOLERANCE)
    for shift in 0.08, -0.08, 0.16, -0.16, 0.24, -0.24:
        yield Edges(centres_ghz[0] + shift * baud_gbd, baud_gbd, USUAL, HINT_TOLERANCE)


def _anywhere(bands: list[tuple[float, float]]) -> Iterator[Edges]:
    """Guesses at both. A window finds symbol rates within a quarter of its width."""
    for width in USUAL, SHARP:
        for centre_ghz, width_ghz in bands:
            yield Edges(centre_ghz, width_ghz, width, width / 4)
    centre_ghz, width_ghz = bands[1]
    for shift in 0, 0.2, -0.2:
        for steps in 0, 1, -1, 2, 3, 4, 5:  # a narrow receiver can leave a third of the symbol rate
            baud_gbd = width_ghz * (1 + WIDE / 2) ** steps
            yield Edges(centre_ghz + shift * baud_gbd, baud_gbd, WIDE, WIDE / 4, SCAN_DELAY_SYMBOLS)


def guesses(capture: Capture, baud_gbd: float | None = None) -> list[Edges]:
    """Places to look for the symbol clock, likeliest first and without near repeats.

    Args:
        capture: From `frontend.condition`.
        baud_gbd: The symbol rate to within 500 ppm, if it is known.

    Returns:
        The guesses.

    Example:
        >>> box = abs(np.fft.fftfreq(65536, 1 / 80)) < 16
        >>> round(guesses(Capture(box[None] + 0.1, 80, 65536))[0].baud_gbd)
        32
    """
    bands = occupied_bands(capture)
    kept: list[Edges] = []
    for edges in _near_hint(bands, baud_gbd) if baud_gbd else _anywhere(bands):
        samples_per_symbol = capture.sample_rate_gsps / edges.baud_gbd
        too_fast = samples_per_symbol * (1 + edges.tolerance) < FEWEST_SAMPLES_PER_SYMBOL
        too_slow = samples_per_symbol * (1 - edges.tolerance) > MOST_SAMPLES_PER_SYMBOL
        if not (too_fast or too_slow or any(_covers(other, edges) for other in kept)):
            kept.append(edges)
    return kept


def pattern_guesses(capture: Capture, period_ns: float, baud_gbd: float | None = None) -> list[Edges]:
    """Guesses for a repeating pattern, which nearly always has 2ⁿ − 1 or 2ⁿ symbols.

    Args:
        capture: From `frontend.condition`.
        period_ns: From `patterns.period_ns`.
        baud_gbd: The symbol rate to within 500 ppm, if it is known.

    Returns:
        The guesses whose rate suits the width of the spectrum, or those at the given rate.

    Example:
        >>> box = abs(np.fft.fftfreq(65536, 1 / 80)) < 16
        >>> {edges.baud_gbd for edges in pattern_guesses(Capture(box[None] + 0.1, 80, 65536), period_ns=4)}
        {32.0, 31.75}
    """
    bands = occupied_bands(capture)
    if baud_gbd:
        rates_gbd = [baud_gbd]
    else:
        widths_ghz = [width_ghz for _, width_ghz in bands[1::2]]  # the outermost crossings
        lengths = [2**order - short for order in range(5, 16) for short in (1, 0) if short or order < 10]
        rates_gbd = [length / period_ns for length in lengths]
        rates_gbd = [rate for rate in rates_gbd if 0.7 * min(widths_ghz) < rate < 1.5 * max(widths_ghz)]
    kept: list[Edges] = []
    for rate_gbd in rates_gbd:
        for_rate: list[Edges] = []
        for width in USUAL, WIDE:
            for centre_ghz, _ in bands[1::2] + bands[-1:]:
                edges = Edges(centre_ghz, rate_gbd, width, HINT_TOLERANCE if baud_gbd else 2 * HINT_TOLERANCE)
                if not any(_covers(other, edges) for other in for_rate):
                    for_rate.append(edges)
        kept += for_rate
    return kept


def _covers(first: Edges, second: Edges) -> bool:
    """Whether trying `first` leaves little for `second` to find."""
    near_ghz = first.width * first.baud_gbd / 8
    same_centre = abs(first.centre_ghz - second.centre_ghz) < near_ghz
    same_rate = abs(first.baud_gbd - second.baud_gbd) < near_ghz
    return first.width == second.width and same_centre and same_rate
