"""The search for the symbol clock and the dispersion, which one correlation shows together.

Symbols at rate R put the same content at f + R/2 and f − R/2. Take a narrow band u(t) around the upper band
edge and l(t) around the lower. Dispersion delays one against the other by τ = D·L·λ²·R/c, so their ambiguity

    A(ν, τ) = Σ_t u(t) · l*(t − τ) · exp(−j2πνt)

has one peak, at the error ν of the guessed rate and at that delay. Summing |A|² over all four pairs of
polarisations makes the peak the same under any rotation.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage, special

from osnrbench.dsp.edges import FEWEST_SAMPLES_PER_SYMBOL, Edges, guesses, pattern_guesses
from osnrbench.dsp.frontend import Capture
from osnrbench.optics.fibre import dispersion_turns
from osnrbench.signals.draws import phasor

MOST_DISPERSION_PS_NM = 200_000.0

FALSE_ALARMS = 1e-5  # the chance that one search of noise finds a clock
_SAFETY = 1.15  # on that threshold, because the background is measured and not quite even

# A repeating pattern gives peaks at many delays. Those above this share of the best are all kept.
RIVAL_SHARE = 0.65
MOST_RIVALS = 4

# A patterned signal can reach the threshold by chance. A peak below CLEAR waits while this many guesses are tried.
CLEAR = 3.0
PATIENCE = 3

SEARCH_SAMPLES = 4096  # of each edge: 16,384 symbols with the usual window
_LINE_WIDTH = 25  # in half bins, of a line with its skirts
_SUMMIT_WIDTH = 13  # in half samples of delay, of a peak
_CHUNK = 48  # delays that are tried at once, nearest to zero first


@dataclass(frozen=True)
class Peak:
    """A peak of the ambiguity, which is a symbol clock unless a short pattern mimics one."""

    baud_gbd: float
    centre_ghz: float
    delay_ns: float  # of the upper band edge against the lower
    strength: float  # over the threshold of detection


def edge_delay_ns(dispersion_ps_nm: float, baud_gbd: float) -> float:
    """How much later dispersion delivers the upper band edge than the lower.

    Args:
        dispersion_ps_nm: The accumulated dispersion at 1,550 nm.
        baud_gbd: The symbol rate, which is how far apart the edges are.

    Returns:
        The delay.

    Example:
        >>> round(edge_delay_ns(17_000, 32), 2)
        4.36
    """
    turns_at_1_ghz = float(dispersion_turns(np.ones(1), dispersion_ps_nm)[0])
    return -2 * turns_at_1_ghz * baud_gbd


def whitening(rows: np.ndarray, loading: float = 1e-3) -> np.ndarray:
    """The symmetric matrix that makes rows uncorrelated and equally strong.

    Args:
        rows: Shape (polarisations, values).
        loading: The share of the mean power below which a direction counts as empty.

    Returns:
        The inverse square root of their covariance.

    Example:
        >>> whitening(np.array([[2.0, 2.0], [1.0, -1.0]]), loading=0).real.diagonal()
        array([0.5, 1. ], dtype=float32)
    """
    covariance = (rows @ rows.conj().T).astype(complex) / rows.shape[1]
    powers, axes = np.linalg.eigh(covariance)
    gains = (powers.clip(0) + loading * powers.mean() + 1e-30) ** -0.5
    return ((axes * gains) @ axes.conj().T).astype(np.complex64)


def flat_band(capture: Capture, centre_ghz: float, count: int) -> tuple[np.ndarray, float]:
    """Bins around a frequency, with an even spectrum and equal polarisations, so that chance sums are even too.

    Args:
        capture: From `frontend.condition`.
        centre_ghz: The middle of the band.
        count: How many bins to take.

    Returns:
        The bins at about unit power, in rising order, and the exact frequency of bin count // 2.

    Example:
        >>> bins, _ = flat_band(Capture(np.full((1, 256), 5 + 0j), 80, 256), 10, 64)
        >>> round(float(abs(bins).mean()), 1)
        1.0
    """
    bins, exact_ghz = capture.bins(centre_ghz, count)
    power = (abs(bins) ** 2).mean(axis=0)
    smooth = ndimage.uniform_filter1d(power, max(count // 16, 32), mode="reflect")
    floor = 0.02 * smooth.max() + 1e-30  # an empty band holds only leakage, which must not be lifted
    bins *= (smooth.clip(0) + floor) ** -0.5
    return whitening(bins) @ bins, exact_ghz


def _ambiguity(first: np.ndarray, second: np.ndarray, shifts: np.ndarray, stride: int = 1) -> np.ndarray:
    """Σ over pairs of rows of |FFT_k(first[stride·k + shift] · second*[k])|², indexed [shift, bin].

    Given signals, the shifts are delays and the bins are frequencies. Given spectra, it is the other way round.
    """
    length = second.shape[1]
    twice = np.concatenate([first, first], axis=1)
    windows = np.lib.stride_tricks.sliding_window_view(twice, stride * length, axis=1)[..., ::stride]
    shifted = windows[:, shifts % first.shape[1]]
    total = np.zeros((len(shifts), length), np.float32)
    for row in second.conj():
        total += (abs(fft.fft(shifted * row, overwrite_x=True)) ** 2).sum(axis=0)
    return total


class _EdgePair:
    """The two edges of one guess, as signals at the rate of their own bandwidth."""

    def __init__(self, capture: Capture, edges: Edges, samples: int) -> None:
        count = fft.next_fast_len(max(round(edges.width * edges.baud_gbd / capture.bin_ghz), 16))
        self.edges = edges
        self.rate_ghz = count * capture.bin_ghz
        self.length = min(count, samples)
        first = (count - self.length) // 2
        taper = np.sin(np.pi * (np.arange(count, dtype=np.float32) + 0.5) / count)

        def edge(side: int) -> tuple[np.ndarray, float]:
            bins, exact_ghz = flat_band(capture, edges.centre_ghz + side * edges.baud_gbd / 2, count)
            signal = fft.ifft(fft.ifftshift(bins * taper, axes=1), norm="ortho")
            return signal[:, first : first + self.length], exact_ghz

        self.upper, upper_ghz = edge(+1)
        self.lower, lower_ghz = edge(-1)
        self.fine_upper = fft.fft(self.upper, 2 * self.length)
        self.lower_spectrum = fft.fft(self.lower)

        # The rates that are searched, in half bins from the distance between the two windows.
        half_bins = np.arange(-self.length, self.length)
        self.apart_ghz = upper_ghz - lower_ghz
        self.half_bin_ghz = self.rate_ghz / self.length / 2
        rates_gbd = self.apart_ghz + half_bins * self.half_bin_ghz
        near = abs(rates_gbd - edges.baud_gbd) <= edges.tolerance * edges.baud_gbd + 2 * self.half_bin_ghz
        self.half_bins = half_bins[near & (rates_gbd * FEWEST_SAMPLES_PER_SYMBOL < capture.sample_rate_gsps)]

        longest_ns = edge_delay_ns(MOST_DISPERSION_PS_NM, edges.baud_gbd)
        longest_ns = min(longest_ns, edges.most_delay_symbols / edges.baud_gbd)
        self.reach = min(int(longest_ns * self.rate_ghz) + 2, self.length // 4)  # in samples

        # At each rate, the height of Σ|A|² that chance reaches with probability FALSE_ALARMS. Its mean over all
        # delays is the correlation of the two power spectra.
        upper_power = (abs(self.fine_upper) ** 2).mean(axis=0)
        lower_power = np.zeros(2 * self.length)
        lower_power[::2] = (abs(self.lower_spectrum) ** 2).mean(axis=0)
        means = fft.irfft(fft.rfft(upper_power) * fft.rfft(lower_power).conj()) / self.length**2
        cells = max(len(self.half_bins), 1) * (2 * self.reach + 1)
        height = _SAFETY * special.gammainccinv(len(self.upper) ** 2, FALSE_ALARMS / cells)
        self.thresholds = (
            height * np.maximum(ndimage.maximum_filter1d(means, _LINE_WIDTH, mode="wrap"), means.mean()) + 1e-30
        )

    def likeliest_rate(self) -> int:
        """The half bin at which some delay gives the highest peak."""
        if len(self.half_bins) < 2 * self.reach:  # fewer rates than delays: one transform per rate
            half_bins = self.half_bins
            heights = _ambiguity(self.fine_upper, self.lower_spectrum, half_bins, stride=2)
            near = abs(fft.fftfreq(self.length, 1 / self.length)) <= self.reach
            strengths = heights[:, near].max(axis=1) / self.length**2 / self.thresholds[half_bins]
        else:  # one transform per delay
            half_bins = self.half_bins[self.half_bins % 2 == 0]
            delays = np.array(sorted(range(-self.reach, self.reach + 1), key=abs))
            strengths = np.zeros(len(half_bins))
            for start in range(0, len(delays), _CHUNK):
                heights = _ambiguity(self.upper, self.lower, delays[start : start + _CHUNK]).max(axis=0)
                strengths = np.maximum(strengths, heights[half_bins // 2] / self.thresholds[half_bins])
                if strengths.max() > 1:
                    break
        return int(half_bins[strengths.argmax()])

    def peaks_near(self, half_bin: int) -> list[Peak]:
        """The best rate around a half bin, with its best delay. Of several delays alike, the shortest is first."""
        rates_gbd = self.apart_ghz + (half_bin + np.linspace(-1, 1, 5)) * self.half_bin_ghz
        times_ns = np.arange(self.length) / self.rate_ghz
        delays = np.arange(-2 * self.reach, 2 * self.reach + 1)  # in half samples
        lower = fft.fftshift(self.lower_spectrum, axes=1).conj()
        heights = []
        for rate_gbd in rates_gbd:
            upper = fft.fft(self.upper * phasor((self.apart_ghz - rate_gbd) * times_ns))
            products = fft.fftshift(upper, axes=1)[:, None] * lower
            sums = fft.ifft(products, 2 * self.length)[..., delays]
            heights.append((abs(2 * sums) ** 2).sum(axis=(0, 1)))
        best = int(np.argmax([row.max() for row in heights]))

        around = half_bin + np.arange(-1, 2)
        strengths = heights[best] / self.thresholds[around].max()
        summits = strengths == ndimage.maximum_filter1d(strengths, _SUMMIT_WIDTH)
        places = np.flatnonzero(summits & (strengths >= RIVAL_SHARE * strengths.max()))
        shortest = sorted(places, key=lambda place: abs(delays[place]))[:MOST_RIVALS]
        return [
            Peak(
                baud_gbd=float(rates_gbd[best]),
                centre_ghz=self.edges.centre_ghz,
                delay_ns=float(delays[place] / 2 / self.rate_ghz),
                strength=float(strengths[place]),
            )
            for place in shortest
        ]


def search(capture: Capture, edges: Edges, samples: int = SEARCH_SAMPLES) -> list[Peak]:
    """The highest peaks of the ambiguity near one guess.

    Args:
        capture: From `frontend.condition`.
        edges: Where to look.
        samples: How many samples of each edge to use, at most.

    Returns:
        The peaks, likeliest first. One is significant if its strength is above 1.

    Example:
        >>> from osnrbench.dsp.example import example_capture
        >>> round(search(example_capture(), Edges(1.0, 31.0, 0.25, 0.06))[0].baud_gbd, 2)
        32.0
    """
    pair = _EdgePair(capture, edges, samples)
    if len(pair.half_bins) < 2:
        return []
    return pair.peaks_near(pair.likeliest_rate())


def _candidates(capture: Capture, baud_gbd: float | None, period_ns: float | None) -> Iterator[Peak]:
    """The peaks of `find_clocks`, with repeats."""
    if period_ns:
        trials = pattern_guesses(capture, period_ns, baud_gbd)
        by_guess = [search(capture, edges) for edges in trials]
        for peaks in sorted(by_guess, key=lambda peaks: -max((peak.strength for peak in peaks), default=0)):
            yield from peaks

    places = [(edges, SEARCH_SAMPLES) for edges in guesses(capture, baud_gbd)]
    if places and capture.samples / capture.sample_rate_gsps * places[0][0].baud_gbd > 6 * SEARCH_SAMPLES:
        places.append((places[0][0], 4 * SEARCH_SAMPLES))  # a faint clock may show in more symbols
    waiting: list[Peak] = []
    waited = 0
    for edges, samples in places:
        peaks = search(capture, edges, samples)
        yield from (peak for peak in peaks if peak.strength > CLEAR)
        waiting += [peak for peak in peaks if 1 < peak.strength <= CLEAR]
        waiting.sort(key=lambda peak: -peak.strength)
        waited += bool(waiting)
        if waited > PATIENCE:
            yield from waiting
            waiting = []
    yield from waiting


def find_clocks(capture: Capture, baud_gbd: float | None = None, period_ns: float | None = None) -> Iterator[Peak]:
    """The peaks that may be the symbol clock, searched for only as far as the caller reads.

    Args:
        capture: From `frontend.condition`.
        baud_gbd: The symbol rate to within 500 ppm, if it is known.
        period_ns: From `patterns.period_ns`. A short pattern has too few spectral lines for any peak to be
            significant, so the best peaks at the rates that its period suggests come first, however weak.

    Returns:
        The peaks, likeliest first. There is none in noise.

    Example:
        >>> from osnrbench.dsp.example import example_capture
        >>> round(next(find_clocks(example_capture())).baud_gbd, 2)
        32.0
    """
    found: list[Peak] = []
    for peak in _candidates(capture, baud_gbd, period_ns):
        if not any(_same(peak, other) for other in found):
            found.append(peak)
            yield peak


def _same(first: Peak, second: Peak) -> bool:
    """Whether two peaks lie so close that `timing.measure` makes the same of them."""
    same_rate = abs(first.baud_gbd / second.baud_gbd - 1) < 6e-5
    return same_rate and abs(first.delay_ns - second.delay_ns) * first.baud_gbd < 2
