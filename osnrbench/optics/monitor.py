"""A channel seen by a single-polarisation, low-bandwidth coherent receiver (paper 1's block diagram)."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from osnrbench.optics import fibre, network, wdm
from osnrbench.optics.settings import REFERENCE_GHZ, Link, Monitor
from osnrbench.optics.transmitter import random_symbols, root_raised_cosine, shape
from osnrbench.signals.draws import Streams, laser, rotation
from osnrbench.signals.formats import Format
from osnrbench.signals.fourier import fast_length, frequencies, power, reband, spectrum_of, waveform_of

SIMULATED_BANDWIDTHS = 7.5  # on each side of the oscillator; the low-pass is 55 dB down there
HEADROOM = 4.5  # the ADC's full scale, in standard deviations of the strongest input


def bessel(f_ghz: np.ndarray, bandwidth_ghz: float) -> np.ndarray:
    """A fourth-order Bessel low-pass that is 3 dB down at `bandwidth_ghz`."""
    return 105 / np.polyval([1, 10, 45, 105, 105], 2.113917675j * f_ghz / bandwidth_ghz)


@lru_cache(maxsize=4)
def _low_pass(n: int, rate_ghz: float, bandwidth_ghz: float) -> np.ndarray:
    return bessel(frequencies(n, rate_ghz), bandwidth_ghz).astype(np.complex64)


def _modulated(link: Link, format: str | Format, n: int, captures: Sequence[Streams]) -> np.ndarray:
    """One random polarisation of a channel after its switches, (captures, 2n), at unit power."""
    symbols = np.empty((len(captures), n), np.complex64)
    for row, streams in zip(symbols, captures, strict=True):
        bits = streams("symbols")
        x, y = random_symbols(bits, link, format, n)
        a, b = rotation(bits)[0]
        np.add(a * x, b * y, out=row)
    spectrum = network.cascade(shape(symbols, link.roll_off), frequencies(2 * n, 2 * link.baud_gbd), link)
    for row in spectrum:
        row *= np.float32(power(row) ** -0.5)
    return spectrum


def observe(
    link: Link,
    monitor: Monitor,
    offset_ghz: float,
    format: str | Format,
    osnr_db: np.ndarray,
    captures: Sequence[Streams],
) -> np.ndarray:
    """The ADC's input, (captures, windows, window), for a channel of unit power in the received polarisation.

    Each capture has its own OSNR and streams; they are simulated together only for speed.
    """
    spread = fibre.spread_ns(link.dispersion_ps_nm, link.baud_gbd * (1 + link.roll_off))
    guard = math.ceil((spread / 2 + 3 / monitor.bandwidth_ghz + 32 / link.baud_gbd) * monitor.adc_gsps)
    kept = monitor.windows * monitor.window
    samples = fast_length(kept + 2 * guard)
    symbols = round(samples * link.baud_gbd / monitor.adc_gsps)
    oversampling = math.ceil(2 * SIMULATED_BANDWIDTHS * monitor.bandwidth_ghz / monitor.adc_gsps)
    bins, rate = samples * oversampling, monitor.adc_gsps * oversampling

    def beaten(spectrum: np.ndarray, stage: str, sources: Sequence[Streams], offset: float = 0.0) -> np.ndarray:
        field = waveform_of(spectrum)
        for row, streams in zip(field, sources, strict=True):
            row *= laser(streams(stage), bins, rate, link.linewidth_khz, offset)
        return spectrum_of(field)

    # The simulated band is centred on the bin nearest the oscillator; its laser supplies the remainder.
    offset_ghz -= link.frequency_offset_mhz * 1e-3
    centre = round(offset_ghz / rate * bins)
    centre_ghz = centre * rate / bins
    optical = np.zeros((len(captures), bins), np.complex64)
    for slot, shift in {0: 0, **wdm.neighbours(link, symbols)}.items():
        if abs(shift - centre) < (symbols * (1 + link.roll_off) + bins) / 2:
            own = [streams.under(f"channel{slot}") for streams in captures]
            optical += beaten(reband(_modulated(link, format, symbols, own), bins, shift - centre), "laser", own)
    optical *= fibre.dispersion(bins, rate, link.dispersion_ps_nm, -centre_ghz)
    f_ghz = frequencies(bins, rate) + centre_ghz
    for row, streams, level_db in zip(optical, captures, osnr_db.tolist(), strict=True):
        row += network.ase(streams("ase"), 1, f_ghz, link, level_db)[0]

    filtered = beaten(optical, "oscillator", captures, centre_ghz - offset_ghz)
    filtered *= _low_pass(bins, rate, monitor.bandwidth_ghz)
    sampled = waveform_of(filtered.reshape(-1, oversampling, samples).sum(1))[:, guard : guard + kept]
    return sampled.reshape(-1, monitor.windows, monitor.window) * np.float32(10 ** (link.gain_db / 20))


def full_scale(link: Link, monitor: Monitor, osnr_db: float) -> float:
    """An ADC range that holds this link at its strongest tuning, whatever its switches and neighbours pass."""
    across = np.linspace(-1, 1, 2001)
    signal = root_raised_cosine(across, link.roll_off) ** 2
    passed = network.wss(across * link.baud_gbd, link) ** (2 * link.wss_count)
    peak = signal.sum() / (signal * passed).sum() / link.baud_gbd  # switches concentrate the unit power
    noise = 10 ** (-osnr_db / 10) / REFERENCE_GHZ
    f_ghz = across * SIMULATED_BANDWIDTHS * monitor.bandwidth_ghz
    slots = np.arange(-link.neighbour_pairs, link.neighbour_pairs + 1)[:, None] * link.spacing_baud
    powers = []
    for offset in monitor.offset_ghz:
        f_baud = (f_ghz + offset - link.frequency_offset_mhz * 1e-3) / link.baud_gbd
        density = peak * (root_raised_cosine(f_baud - slots, link.roll_off) ** 2).sum(0) + noise
        powers.append(np.sum(density * abs(bessel(f_ghz, monitor.bandwidth_ghz)) ** 2) * (f_ghz[1] - f_ghz[0]))
    return HEADROOM * math.sqrt(max(powers) / 2) * 10 ** (link.gain_db / 20)
