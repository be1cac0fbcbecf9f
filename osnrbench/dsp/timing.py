"""From a peak of the search to the exact clock: its rate and wander, the dispersion and the band's centre.

The product of the two band edges, once their delay is removed, is a tone whose phase is the clock's. This is
Godard's timing detector, here with each frequency weighted by how strongly it is correlated.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Legendre
from numpy.polynomial.legendre import legvander
from scipy import fft, ndimage

from osnrbench.dsp.clock import Peak, edge_delay_ns, flat_band
from osnrbench.dsp.frontend import Capture
from osnrbench.signals.draws import phasor

WIDTH = 0.75  # of the band taken on each edge, in symbol rates
PROFILE_BANDS = 96  # across that width
FIRST_WINDOW = 0.08  # the rms width, in symbol rates, of the weights before they are measured
SEARCH_RATE_ERROR = 60e-6  # the most by which the search, which saw fewer symbols, misses the rate
DELAY_REACHES = (10, 3)  # in symbols: how far from its last value the delay is sought, in each of two rounds

# The clock's phase is read in blocks long enough for this SNR, at which it unwraps safely.
BLOCK_SNR = 12.0
MOST_BLOCKS = 256
MOST_DEGREE = 24  # of the polynomial through those phases
DEGREE_PRICE = 12.0  # by how many variances a further degree must lower the squared residual

# The correlation of a raised cosine with roll-off β has an rms width of about β / 5.
ROLL_OFF_PER_WIDTH = 5.0


@dataclass(frozen=True)
class Clock:
    """When the symbols arrive, and what must be undone before they can be sampled."""

    baud_gbd: float
    centre_ghz: float  # midway between the band edges: the frequency offset, roughly
    dispersion_ps_nm: float
    roll_off: float = 0.2
    strength: float = 0.0  # of the peak, over the threshold of detection
    wander: Legendre | None = None  # symbols by which the clock is ahead of a steady one, against ns


def _summit(heights: np.ndarray, reach: int) -> float:
    """The place of the highest value within `reach` of index 0, between samples by a parabola."""
    places = np.arange(-reach, reach + 1)
    top = int(places[heights[places].argmax()])
    before, at, after = np.sqrt(heights[[top - 1, top, top + 1]].astype(float))
    curvature = 2 * at - before - after
    return top + (float(np.clip((after - before) / (2 * curvature), -1, 1)) if curvature > 0 else 0.0)


def _block_sums(values: np.ndarray, blocks: int) -> np.ndarray:
    """Sums over nearly equal blocks of the last axis."""
    starts = np.linspace(0, values.shape[-1], blocks, endpoint=False).astype(int)
    return np.add.reduceat(values, starts, axis=-1)


def _slope(products: np.ndarray, reach: float) -> float:
    """The turns by which products of shape (rows, rows, n) rotate from first to last, within ±reach."""
    finer = 8
    blocks = min(int(16 * reach) + 64, products.shape[-1])
    spectra = fft.fft(_block_sums(products, blocks), finer * blocks)
    heights = (abs(spectra) ** 2).sum(axis=(0, 1))
    return _summit(heights, min(int(finer * reach) + 1, len(heights) // 2 - 2)) / finer


def _combined(sums: np.ndarray) -> np.ndarray:
    """Sums of shape (rows, rows, blocks) as one series, along the mix of pairs that holds the most."""
    series = sums.reshape(-1, sums.shape[-1])
    _, axes = np.linalg.eigh(series @ series.conj().T)
    return axes[:, -1].conj() @ series


def _profile(products: np.ndarray) -> np.ndarray:
    """How strongly the edges correlate in each of PROFILE_BANDS, with 0 where chance could explain it."""
    sums = _block_sums(products, PROFILE_BANDS)
    along = np.einsum("pq,pqb->b", sums.sum(axis=-1).conj(), sums)
    noise = np.median(abs(np.diff(along.imag))) + 1e-30  # about one standard deviation
    smooth = ndimage.gaussian_filter1d(along.real, 1.0, mode="constant")
    stretches, _ = ndimage.label(smooth > max(noise, 0.05 * smooth.max()))
    if not stretches.any():
        return np.ones(PROFILE_BANDS)
    areas = np.bincount(stretches, smooth)
    areas[0] = 0
    return np.where(areas[stretches] > 0.25 * areas.max(), smooth, 0) / smooth.max()


def _phase_curve(products: np.ndarray, duration_ns: float) -> Legendre:
    """The tone's phase in turns against time: a straight line, unless the data demand more."""
    sums = _block_sums(products, min(MOST_BLOCKS, products.shape[-1] // 4))
    fine = _combined(sums)
    noise = np.mean(abs(np.diff(fine)) ** 2) / 2 + 1e-30
    snr = max(np.mean(abs(fine) ** 2) / noise - 1, 1e-3)
    blocks = min(int(len(fine) * snr / BLOCK_SNR), len(fine))
    if blocks < 5:
        return Legendre([0.0], domain=(0, duration_ns))

    edges = np.linspace(0, len(fine), blocks + 1).astype(int)
    tone = np.add.reduceat(fine, edges[:-1])
    times_ns = (edges[:-1] + edges[1:]) / 2 * duration_ns / len(fine)
    turns = np.unwrap(np.angle(tone)) / (2 * np.pi)
    variance = blocks / len(fine) / (2 * snr) / (2 * np.pi) ** 2
    weights = abs(tone) / abs(tone).mean()

    # In an orthonormal basis, each further degree lowers the squared residual by its coefficient's square.
    most = min(max(blocks // 4, 1), MOST_DEGREE)
    basis, triangle = np.linalg.qr(weights[:, None] * legvander(2 * times_ns / duration_ns - 1, most))
    projections = basis.T @ (weights * turns)
    profit = np.cumsum(projections[2:] ** 2 / variance - DEGREE_PRICE)
    terms = 2 + int(np.argmax([0, *profit]))
    return Legendre(np.linalg.lstsq(triangle[:terms, :terms], projections[:terms])[0], domain=(0, duration_ns))


def measure(capture: Capture, peak: Peak) -> Clock:
    """Refine a peak over the whole capture.

    Args:
        capture: From `frontend.condition`.
        peak: From `clock.find_clocks`.

    Returns:
        The clock.

    Example:
        >>> from osnrbench.dsp.example import example_capture
        >>> clock = measure(example_capture(), Peak(32.001, 1.0, delay_ns=0.45, strength=9))
        >>> round(clock.baud_gbd, 3), round(clock.dispersion_ps_nm, -2)
        (32.0, 1700.0)
    """
    count = fft.next_fast_len(max(round(WIDTH * peak.baud_gbd / capture.bin_ghz), 2 * PROFILE_BANDS))
    upper, upper_ghz = flat_band(capture, peak.centre_ghz + peak.baud_gbd / 2, count)
    lower, lower_ghz = flat_band(capture, peak.centre_ghz - peak.baud_gbd / 2, count)
    offsets_ghz = (np.arange(count) - count // 2) * capture.bin_ghz
    period_ns = 1 / capture.bin_ghz
    times_ns = np.arange(count) * (period_ns / count)
    filled = round(count * capture.samples / capture.spectrum.shape[1])
    upper_signal = fft.ifft(upper, norm="ortho")

    def tone(weights: np.ndarray, baud_gbd: float, delay_ns: float) -> np.ndarray:
        """u(t)·l*(t − τ) for each pair of polarisations, which is steady if the rate is right."""
        delayed = lower * (weights.astype(np.float32) * phasor(-offsets_ghz * delay_ns))
        mixer = phasor((upper_ghz - lower_ghz - baud_gbd) * times_ns)
        return (upper_signal * mixer)[:, None] * fft.ifft(delayed, norm="ortho").conj()

    # The rate, with a window like that of the search.
    window = np.exp(-0.5 * (offsets_ghz / (FIRST_WINDOW * peak.baud_gbd)) ** 2)
    reach = SEARCH_RATE_ERROR * peak.baud_gbd * period_ns + 1
    baud_gbd = peak.baud_gbd + _slope(tone(window, peak.baud_gbd, peak.delay_ns), reach) / period_ns

    # The delay, which the search knows to a few symbols, and which frequencies are correlated.
    aligned = fft.fft(upper_signal * phasor((upper_ghz - lower_ghz - baud_gbd) * times_ns), norm="ortho")
    products = aligned[:, None] * lower.conj()
    delay_ns = peak.delay_ns
    weights = window
    for reach_symbols in DELAY_REACHES:
        level = products * phasor(offsets_ghz * delay_ns)
        turns = _slope(level * weights.astype(np.float32), reach_symbols * WIDTH)
        delay_ns -= turns / (count * capture.bin_ghz)
        profile = _profile(products * phasor(offsets_ghz * delay_ns))
        weights = profile[np.arange(count) * PROFILE_BANDS // count]
    middle_ghz = np.average(offsets_ghz, weights=weights)
    spread_ghz = np.average((offsets_ghz - middle_ghz) ** 2, weights=weights) ** 0.5

    # The rate again, with the best weights, and any wander around it.
    lost = min(round(abs(delay_ns) / times_ns[1]), filled // 2)  # where one edge has not arrived, or has left
    first = lost if delay_ns > 0 else 0
    length = filled - lost
    best = tone(weights, baud_gbd, delay_ns)[..., first : first + length]
    duration_ns = length * times_ns[1]
    turns = _slope(best, 1)
    curve = _phase_curve(best * phasor(-turns * np.arange(length) / length), duration_ns)
    wander = None
    if curve.degree() > 1:
        turns += 2 * curve.coef[1]
        # The upper edge keeps the tone's time, and arrives half the delay after the centre of the band.
        wander = Legendre([0, 0, *curve.coef[2:]], domain=curve.domain + times_ns[first] - delay_ns / 2)
    baud_gbd += turns / duration_ns

    return Clock(
        baud_gbd=float(baud_gbd),
        centre_ghz=float(lower_ghz + middle_ghz + baud_gbd / 2),
        dispersion_ps_nm=float(delay_ns / edge_delay_ns(1, baud_gbd)),
        roll_off=float(ROLL_OFF_PER_WIDTH * spread_ghz / baud_gbd),
        strength=peak.strength,
        wander=wander,
    )
