"""A channel seen by a single-polarisation, low-bandwidth coherent receiver (paper 1's block diagram).

Only a narrow band about the oscillator is simulated. Spectra are complex64, (captures, bins), in FFT order.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from osnrbench.optics import fibre, network, wdm
from osnrbench.optics.settings import REFERENCE_GHZ, Link, Monitor
from osnrbench.optics.transmitter import pulse, random_symbols, root_raised_cosine
from osnrbench.signals.draws import Streams, laser, rotation
from osnrbench.signals.formats import Format
from osnrbench.signals.fourier import fast_length, frequencies, overlaps, spectrum_of, waveform_of

SIMULATED_BANDWIDTHS = 7.5  # on each side of the oscillator; the low-pass is 55 dB down there
HEADROOM = 4.5  # the ADC's full scale, in standard deviations of the strongest input
SETTLING_PERIODS = 3  # of the low-pass's bandwidth, after which its response has died away
PULSE_TAIL_SYMBOLS = 32
BESSEL_POLYNOMIAL = (1, 10, 45, 105, 105)  # of the fourth order, for a group delay of 1
BESSEL_CUT_OFF = 2.113917675  # the angular frequency at which that filter is 3 dB down


def bessel(f_ghz: np.ndarray, bandwidth_ghz: float) -> np.ndarray:
    """A fourth-order Bessel low-pass that is 3 dB down at `bandwidth_ghz`."""
    return BESSEL_POLYNOMIAL[-1] / np.polyval(BESSEL_POLYNOMIAL, BESSEL_CUT_OFF * 1j * f_ghz / bandwidth_ghz)


@dataclass(frozen=True)
class Band:
    """The simulated band, and the period of time that it spans."""

    guard: int  # ADC samples at the start that the periodic waveform's ends disturb
    samples: int  # of the ADC, in one period
    symbols: int  # in one period
    oversampling: int  # simulated samples per ADC sample
    rate_ghz: float
    centre: int  # the bin nearest the oscillator, counted from the channel's centre
    detuning_ghz: float  # of that bin from the oscillator

    @property
    def bins(self) -> int:
        return self.samples * self.oversampling

    @property
    def centre_ghz(self) -> float:
        return self.centre * self.rate_ghz / self.bins


def band_of(link: Link, monitor: Monitor, offset_ghz: float) -> Band:
    """The shortest period and the narrowest band that hold one capture at one tuning of the oscillator."""
    spread_ns = fibre.spread_ns(link.dispersion_ps_nm, link.bandwidth_ghz)
    guard_ns = spread_ns / 2 + SETTLING_PERIODS / monitor.bandwidth_ghz + PULSE_TAIL_SYMBOLS / link.baud_gbd
    guard = math.ceil(guard_ns * monitor.adc_gsps)
    samples = fast_length(monitor.windows * monitor.window + 2 * guard)
    symbols = round(samples * link.baud_gbd / monitor.adc_gsps)
    oversampling = math.ceil(2 * SIMULATED_BANDWIDTHS * monitor.bandwidth_ghz / monitor.adc_gsps)
    rate_ghz = monitor.adc_gsps * oversampling
    bins = samples * oversampling
    oscillator_ghz = offset_ghz - link.frequency_offset_ghz
    centre = round(oscillator_ghz / rate_ghz * bins)
    return Band(guard, samples, symbols, oversampling, rate_ghz, centre, centre * rate_ghz / bins - oscillator_ghz)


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
    band = band_of(link, monitor, offset_ghz)
    optical = _channels(link, band, format, captures)
    optical *= fibre.dispersion(band.bins, band.rate_ghz, link.dispersion_ps_nm, -band.centre_ghz)
    _load_ase(optical, link, band, osnr_db, captures)
    electrical = _on_lasers(optical, link, band, captures, "oscillator", band.detuning_ghz)
    electrical *= _low_pass(band.bins, band.rate_ghz, monitor.bandwidth_ghz)
    return _sampled(electrical, band, monitor) * np.float32(10 ** (link.gain_db / 20))


def _channels(link: Link, band: Band, format: str | Format, captures: Sequence[Streams]) -> np.ndarray:
    """The channel and those of its neighbours that reach into the band, each on its own laser."""
    optical = np.zeros((len(captures), band.bins), np.complex64)
    reach = (band.symbols * (1 + link.roll_off) + band.bins) / 2
    for slot, shift in {0: 0, **wdm.neighbours(link, band.symbols)}.items():
        if abs(shift - band.centre) < reach:
            own = [streams.under(f"channel{slot}") for streams in captures]
            modulated = _modulated(link, band, format, own, shift - band.centre)
            optical += _on_lasers(modulated, link, band, own, "laser")
    return optical


def _modulated(link: Link, band: Band, format: str | Format, captures: Sequence[Streams], shift: int) -> np.ndarray:
    """What falls into the band of one random polarisation of a channel of unit power, `shift` bins from its centre."""
    n = band.symbols
    symbols = np.empty((len(captures), n), np.complex64)
    for row, streams in zip(symbols, captures, strict=True):
        bits = streams("symbols")
        sent = random_symbols(bits, link, format, n)
        np.dot(rotation(bits)[0], sent, out=row)
    spectrum = spectrum_of(symbols)

    # Pulses and switches weight two copies of the symbols' spectrum. Only those bins that land in the band are made.
    response, passed = _channel_response(n, link)
    out = np.zeros((len(captures), band.bins), np.complex64)
    for source, target in overlaps(2 * n, band.bins, shift):
        first = source.start % n
        np.multiply(spectrum[:, first : first + source.stop - source.start], response[source], out=out[:, target])
    powers = np.square(spectrum.view(np.float32)) @ passed
    out *= (powers[:, None] ** -0.5).astype(np.complex64)
    return out


@lru_cache(maxsize=2)
def _channel_response(symbols: int, link: Link) -> tuple[np.ndarray, np.ndarray]:
    """Pulse and switches on 2·`symbols` bins, and the power that both copies pass of each bin's I and Q."""
    response = pulse(2 * symbols, link.roll_off) * network.cascade(2 * symbols, link)
    passed = np.square(response.real).reshape(2, symbols).sum(axis=0)
    return response, np.stack([passed, passed], axis=1).ravel()


def _on_lasers(
    spectrum: np.ndarray, link: Link, band: Band, captures: Sequence[Streams], stage: str, offset_ghz: float = 0.0
) -> np.ndarray:
    """Each capture's spectrum after its field is multiplied by a laser of its own."""
    field = waveform_of(spectrum)
    for row, streams in zip(field, captures, strict=True):
        row *= laser(streams(stage), band.bins, band.rate_ghz, link.linewidth_khz, offset_ghz)
    return spectrum_of(field)


def _load_ase(optical: np.ndarray, link: Link, band: Band, osnr_db: np.ndarray, captures: Sequence[Streams]) -> None:
    f_ghz = frequencies(band.bins, band.rate_ghz) + band.centre_ghz
    for row, streams, level_db in zip(optical, captures, osnr_db.tolist(), strict=True):
        row += network.ase(streams("ase"), 1, f_ghz, link, level_db)[0]


@lru_cache(maxsize=16)
def _low_pass(n: int, rate_ghz: float, bandwidth_ghz: float) -> np.ndarray:
    return bessel(frequencies(n, rate_ghz), bandwidth_ghz).astype(np.complex64)


def _sampled(electrical: np.ndarray, band: Band, monitor: Monitor) -> np.ndarray:
    """The ADC's windows. Sampling folds the whole band onto the ADC's rate."""
    folded = electrical.reshape(-1, band.oversampling, band.samples).sum(axis=1)
    kept = waveform_of(folded)[:, band.guard : band.guard + monitor.windows * monitor.window]
    return kept.reshape(-1, monitor.windows, monitor.window)


def full_scale(link: Link, monitor: Monitor, osnr_db: float) -> float:
    """An ADC range that holds this link at its strongest tuning, whatever its switches and neighbours pass."""
    across = np.linspace(-1, 1, 2001)
    signal = root_raised_cosine(across, link.roll_off) ** 2
    passed = network.wss(across * link.baud_gbd, link) ** (2 * link.wss_count)
    peak_density = signal.sum() / (signal * passed).sum() / link.baud_gbd  # switches concentrate the unit power
    noise_density = 10 ** (-osnr_db / 10) / REFERENCE_GHZ

    f_ghz = across * SIMULATED_BANDWIDTHS * monitor.bandwidth_ghz
    low_pass = abs(bessel(f_ghz, monitor.bandwidth_ghz)) ** 2
    slots_baud = np.arange(-link.neighbour_pairs, link.neighbour_pairs + 1)[:, None] * link.spacing_baud
    powers = []
    for offset_ghz in monitor.offset_ghz:
        f_baud = (f_ghz + offset_ghz - link.frequency_offset_ghz) / link.baud_gbd
        channels = (root_raised_cosine(f_baud - slots_baud, link.roll_off) ** 2).sum(axis=0)
        density = peak_density * channels + noise_density
        powers.append(np.sum(density * low_pass) * (f_ghz[1] - f_ghz[0]))
    return HEADROOM * math.sqrt(max(powers) / 2) * 10 ** (link.gain_db / 20)
