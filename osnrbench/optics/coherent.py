"""A dual-polarisation coherent link, from the symbols sent to the end of the line (paper 2's block diagram).

Spectra are complex64, (2, 2n): both polarisations of n symbols at two samples per symbol, periodic in time.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from osnrbench.optics import fibre, network, wdm
from osnrbench.optics.settings import Link
from osnrbench.optics.transmitter import random_symbols, transmit
from osnrbench.signals.draws import Streams, phasor
from osnrbench.signals.formats import Format
from osnrbench.signals.fourier import add_shifted, fast_length, power

MIN_EQUALISED = 8192  # the equaliser always gets this many symbols, however few are kept
GUARD_SYMBOLS = 64  # at each end, beyond dispersion's reach, for the pulse's tails and the equaliser's taps

Neighbours = list[tuple[int, np.ndarray]]  # each one's distance from the channel in bins, and its spectrum


@dataclass(frozen=True)
class Arrival:
    """The light at the end of the line, before noise loading."""

    sent: np.ndarray  # (2, n) symbols
    spectrum: np.ndarray  # (2, 2n), the channel at unit power per polarisation, with its neighbours
    nonlinear_snr: float  # signal over nonlinear noise after the matched filter; inf on a linear link


def propagate(link: Link, format: str | Format, symbols: int, streams: Streams) -> Arrival:
    """Transmit the channel and its neighbours, and carry them to the receiver.

    More than `symbols` are sent; `middle_symbols` gives those that the waveform's ends do not touch.
    """
    n = _length(link, symbols)
    sent, spectrum = _transmitter(link, format, n, streams)
    neighbours = [
        (shift, _transmitter(link, format, n, streams.under(f"neighbour{slot}"))[1])
        for slot, shift in wdm.neighbours(link, n).items()
    ]
    if link.span_km:
        return Arrival(sent, *_nonlinear_line(spectrum, neighbours, link, streams))

    spectrum = _linear_line(spectrum, link, streams)
    for shift, neighbour in neighbours:
        add_shifted(spectrum, _linear_line(neighbour, link, streams), shift)
    return Arrival(sent, spectrum, np.inf)


def _transmitter(link: Link, format: str | Format, n: int, streams: Streams) -> tuple[np.ndarray, np.ndarray]:
    """One channel's symbols and its optical spectrum."""
    sent = random_symbols(streams("symbols"), link, format, n)
    return sent, transmit(sent, link, streams("laser"))


def _linear_line(channel: np.ndarray, link: Link, streams: Streams) -> np.ndarray:
    """Dispersion, switches, DGD and PDL on one channel, in place. It arrives at unit power."""
    channel *= _fibre_and_switches(channel.shape[1], link)
    fibre.birefringence(channel, link, streams("polarisation"))
    _to_unit_power(channel)
    return channel


@lru_cache(maxsize=2)
def _fibre_and_switches(bins: int, link: Link) -> np.ndarray:
    return fibre.dispersion(bins, link.sample_rate_ghz, link.dispersion_ps_nm) * network.cascade(bins, link)


def _nonlinear_line(
    channel: np.ndarray, neighbours: Neighbours, link: Link, streams: Streams
) -> tuple[np.ndarray, float]:
    """The Manakov equation on all channels together, then DGD. Returns the spectrum and the nonlinear SNR."""
    from osnrbench.optics.splitstep import propagate_wdm

    _to_unit_power(channel)  # now, since the neighbours are inside its band from here on
    spectrum, nonlinear_snr = propagate_wdm(channel, neighbours, link)
    fibre.birefringence(spectrum, link, streams("polarisation"))
    return spectrum, nonlinear_snr


def _to_unit_power(channel: np.ndarray) -> None:
    """Scale a channel in place to unit power per polarisation, which is what makes the OSNR label exact."""
    parts = channel.view(np.float32)
    parts *= np.float32(np.sqrt(2 / power(channel)))


def _length(link: Link, symbols: int) -> int:
    """How many symbols to send, so that `symbols` of them stay clear of the periodic waveform's ends."""
    spread = fibre.spread_ns(link.dispersion_ps_nm, link.bandwidth_ghz) * link.baud_gbd
    return fast_length(max(symbols, MIN_EQUALISED) + 2 * (int(spread) + GUARD_SYMBOLS))


def first_equalised(sent: np.ndarray, symbols: int) -> int:
    """Where the equalised symbols begin among all that were sent."""
    return (sent.shape[1] - max(symbols, MIN_EQUALISED)) // 2


def middle_symbols(sent: np.ndarray, link: Link, symbols: int) -> tuple[int, np.ndarray]:
    """Where the equalised symbols begin, and those symbols as sent, turning at the frequency offset."""
    n = max(symbols, MIN_EQUALISED)
    first = first_equalised(sent, symbols)
    return first, sent[:, first : first + n] * offset_phasors(link, n)


def offset_phasors(link: Link, n: int) -> np.ndarray:
    """How the frequency offset turns `n` successive symbols. The array is shared: do not write to it."""
    return _ramp(n, link.frequency_offset_ghz / link.baud_gbd)


@lru_cache(maxsize=2)
def _ramp(n: int, turns_per_symbol: float) -> np.ndarray:
    return phasor(np.arange(n) * turns_per_symbol)


def sent_symbols(link: Link, format: str | Format, symbols: int, streams: Streams) -> np.ndarray:
    """Both polarisations' symbols, in step with the equaliser's output, without simulating the link."""
    sent = random_symbols(streams("symbols"), link, format, _length(link, symbols))
    _, turning = middle_symbols(sent, link, symbols)
    return turning
