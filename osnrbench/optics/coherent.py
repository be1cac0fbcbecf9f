"""A dual-polarisation coherent link, from symbols sent to symbols equalised (paper 2's block diagram)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from osnrbench.optics import fibre, network, wdm
from osnrbench.optics.settings import Link
from osnrbench.optics.transmitter import random_symbols, transmit
from osnrbench.signals.draws import Streams, phasor
from osnrbench.signals.formats import Format
from osnrbench.signals.fourier import fast_length, frequencies, power, reband

MIN_EQUALISED = 8192  # the CMA always gets this many symbols, however few are kept


@dataclass(frozen=True)
class Arrival:
    """The light at the end of the line, before noise loading."""

    sent: np.ndarray  # (2, n) symbols
    spectrum: np.ndarray  # (2, 2n), the channel at unit power per polarisation, with its neighbours
    nonlinear_snr: float  # signal over nonlinear noise after the matched filter; inf on a linear link


def _channel(link: Link, format: str | Format, n: int, streams: Streams) -> tuple[np.ndarray, np.ndarray]:
    sent = random_symbols(streams("symbols"), link, format, n)
    return sent, transmit(sent, link, streams("laser"))


def _length(link: Link, symbols: int) -> int:
    """How many symbols to send, so that `symbols` of them stay clear of the periodic waveform's ends."""
    spread = fibre.spread_ns(link.dispersion_ps_nm, link.baud_gbd * (1 + link.roll_off)) * link.baud_gbd
    return fast_length(max(symbols, MIN_EQUALISED) + 2 * (int(spread) + 64))


def middle_symbols(sent: np.ndarray, link: Link, symbols: int) -> tuple[int, np.ndarray]:
    """Where the equalised symbols begin, and those symbols as sent, turning at the frequency offset."""
    n = max(symbols, MIN_EQUALISED)
    first = (sent.shape[1] - n) // 2
    return first, sent[:, first : first + n] * _ramp(n, link.frequency_offset_mhz * 1e-3 / link.baud_gbd)


@lru_cache(maxsize=2)
def _ramp(n: int, turns_per_symbol: float) -> np.ndarray:
    return phasor(np.arange(n) * turns_per_symbol)


def sent_symbols(link: Link, format: str | Format, symbols: int, streams: Streams) -> np.ndarray:
    """Both polarisations' symbols, in step with the output of `receive`, without simulating the link."""
    return middle_symbols(random_symbols(streams("symbols"), link, format, _length(link, symbols)), link, symbols)[1]


def propagate(link: Link, format: str | Format, symbols: int, streams: Streams) -> Arrival:
    """Transmit the channel and its neighbours, and carry them to the receiver."""
    n, rate = _length(link, symbols), 2 * link.baud_gbd
    sent, spectrum = _channel(link, format, n, streams)
    others = [
        (shift, _channel(link, format, n, streams.under(f"neighbour{slot}"))[1])
        for slot, shift in wdm.neighbours(link, n).items()
    ]

    if link.span_km:
        from osnrbench.optics.splitstep import propagate_wdm

        # The neighbours are inside the band from here on, so the power is set before they join.
        spectrum *= np.float32(np.sqrt(2 / power(spectrum)))
        spectrum, nonlinear_snr = propagate_wdm(spectrum, others, link)
        fibre.birefringence(spectrum, link, streams("polarisation"))
        return Arrival(sent, spectrum, nonlinear_snr)

    def line(channel: np.ndarray) -> np.ndarray:
        channel *= fibre.dispersion(2 * n, rate, link.dispersion_ps_nm)
        channel = network.cascade(channel, frequencies(2 * n, rate), link)
        fibre.birefringence(channel, link, streams("polarisation"))
        channel *= np.float32(np.sqrt(2 / power(channel)))
        return channel

    spectrum = line(spectrum)
    for shift, other in others:
        spectrum += reband(line(other), 2 * n, shift)
    return Arrival(sent, spectrum, np.inf)
