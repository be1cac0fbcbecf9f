"""A channel seen by a single-polarisation, low-bandwidth coherent receiver (paper 1's block diagram)."""

import math
from functools import lru_cache

import numpy as np

from osnrbench.optics import fibre, network, wdm
from osnrbench.optics.draws import Streams, laser, rotation
from osnrbench.optics.formats import draw_symbols
from osnrbench.optics.fourier import fast_length, frequencies, power, reband, spectrum_of, waveform_of
from osnrbench.optics.settings import REFERENCE_GHZ, Link, Monitor
from osnrbench.optics.transmitter import root_raised_cosine, transmit

SIMULATED_BANDWIDTHS = 10  # on each side of the oscillator; the low-pass is 65 dB down there
HEADROOM = 4.5  # the ADC's full scale, in standard deviations of the strongest input


def bessel(f_ghz: np.ndarray, bandwidth_ghz: float) -> np.ndarray:
    """A fourth-order Bessel low-pass that is 3 dB down at `bandwidth_ghz`."""
    return 105 / np.polyval([1, 10, 45, 105, 105], 2.113917675j * f_ghz / bandwidth_ghz)


@lru_cache(maxsize=4)
def _low_pass(n: int, rate_ghz: float, bandwidth_ghz: float) -> np.ndarray:
    return bessel(frequencies(n, rate_ghz), bandwidth_ghz).astype(np.complex64)


def _channel(link: Link, format: str, n: int, streams: Streams) -> np.ndarray:
    """One random polarisation of a channel after its switches, (1, 2n), at unit power."""
    x, y = draw_symbols(streams("symbols"), format, n, link.shaping)
    a, b = rotation(streams("polarisation"))[0]
    spectrum = transmit((a * x + b * y)[None], link, streams("laser"))
    spectrum = network.cascade(spectrum, frequencies(2 * n, 2 * link.baud_gbd), link)
    spectrum *= np.float32(power(spectrum) ** -0.5)
    return spectrum


def observe(
    link: Link, monitor: Monitor, offset_ghz: float, format: str, osnr_db: float, streams: Streams
) -> np.ndarray:
    """The ADC's input, (windows, window), for a channel of unit power in the received polarisation."""
    spread = fibre.spread_ns(link.dispersion_ps_nm, link.baud_gbd * (1 + link.roll_off))
    guard = math.ceil((spread / 2 + 3 / monitor.bandwidth_ghz + 32 / link.baud_gbd) * monitor.adc_gsps)
    kept = monitor.windows * monitor.window
    samples = fast_length(kept + 2 * guard)
    symbols = round(samples * link.baud_gbd / monitor.adc_gsps)
    oversampling = math.ceil(2 * SIMULATED_BANDWIDTHS * monitor.bandwidth_ghz / monitor.adc_gsps)
    bins, rate = samples * oversampling, monitor.adc_gsps * oversampling

    # The simulated band is centred on the bin nearest the oscillator; the laser supplies the remainder.
    offset_ghz -= link.frequency_offset_mhz * 1e-3
    centre = round(offset_ghz / rate * bins)
    centre_ghz = centre * rate / bins
    optical = reband(_channel(link, format, symbols, streams), bins, -centre)
    for shift, own in wdm.neighbours(link, symbols, streams):
        if abs(shift - centre) < symbols + bins / 2:
            optical += reband(_channel(link, format, symbols, own), bins, shift - centre)
    optical *= fibre.dispersion(bins, rate, link.dispersion_ps_nm, -centre_ghz)
    optical += network.ase(streams("ase"), 1, frequencies(bins, rate) + centre_ghz, link, osnr_db)

    field = waveform_of(optical)
    field *= laser(streams("oscillator"), bins, rate, link.linewidth_khz, centre_ghz - offset_ghz)
    filtered = spectrum_of(field) * _low_pass(bins, rate, monitor.bandwidth_ghz)
    sampled = waveform_of(filtered.reshape(1, oversampling, samples).sum(1))[0, guard : guard + kept]
    return sampled.reshape(monitor.windows, monitor.window) * np.float32(10 ** (link.gain_db / 20))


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
