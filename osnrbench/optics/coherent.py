"""A dual-polarisation coherent link, from symbols sent to symbols equalised (paper 2's block diagram)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from osnrbench.errors import OsnrbenchError
from osnrbench.optics import fibre, network, receiver, reference, wdm
from osnrbench.optics.cma import Equaliser
from osnrbench.optics.draws import Streams, phasor
from osnrbench.optics.formats import draw_symbols, unit_power
from osnrbench.optics.fourier import fast_length, frequencies, power, reband, waveform_of
from osnrbench.optics.settings import Link
from osnrbench.optics.transmitter import pulse, transmit

MIN_EQUALISED = 8192  # the CMA always gets this many symbols, however few are kept


class LockError(OsnrbenchError):
    """The equaliser found no sent symbol stream from any of its starts."""


@dataclass(frozen=True)
class Arrival:
    """The light at the end of the line, before noise loading."""

    sent: np.ndarray  # (2, n) symbols
    spectrum: np.ndarray  # (2, 2n), the channel at unit power per polarisation, with its neighbours
    nonlinear_snr: float  # signal over nonlinear noise after the matched filter; inf on a linear link


def _channel(link: Link, format: str, n: int, streams: Streams) -> tuple[np.ndarray, np.ndarray]:
    sent = draw_symbols(streams("symbols"), format, n, link.shaping)
    return sent, transmit(sent, link, streams("laser"))


def _length(link: Link, symbols: int) -> int:
    """How many symbols to send, so that `symbols` of them stay clear of the periodic waveform's ends."""
    spread = fibre.spread_ns(link.dispersion_ps_nm, link.baud_gbd * (1 + link.roll_off)) * link.baud_gbd
    return fast_length(max(symbols, MIN_EQUALISED) + 2 * (int(spread) + 64))


def _middle(sent: np.ndarray, link: Link, symbols: int) -> tuple[int, np.ndarray]:
    """Where the equalised symbols begin, and those symbols as sent, turning at the frequency offset."""
    n = max(symbols, MIN_EQUALISED)
    first = (sent.shape[1] - n) // 2
    return first, sent[:, first : first + n] * _ramp(n, link.frequency_offset_mhz * 1e-3 / link.baud_gbd)


@lru_cache(maxsize=2)
def _ramp(n: int, turns_per_symbol: float) -> np.ndarray:
    return phasor(np.arange(n) * turns_per_symbol)


def sent_symbols(link: Link, format: str, symbols: int, streams: Streams) -> np.ndarray:
    """Both polarisations' symbols, in step with the output of `receive`, without simulating the link."""
    return _middle(draw_symbols(streams("symbols"), format, _length(link, symbols), link.shaping), link, symbols)[1]


def propagate(link: Link, format: str, symbols: int, streams: Streams) -> Arrival:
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


def receive(
    arrival: Arrival, link: Link, osnr_db: float, symbols: int, taps: int, streams: Streams
) -> tuple[np.ndarray, float]:
    """Load noise, detect and equalise. Returns `symbols` complex64 symbols at unit power and their SNR in dB."""
    bins, rate, offset_ghz = arrival.spectrum.shape[1], 2 * link.baud_gbd, link.frequency_offset_mhz * 1e-3
    optical = network.ase(streams("ase"), 2, frequencies(bins, rate), link, osnr_db)
    optical += arrival.spectrum
    electrical = receiver.detect(optical, link, streams)
    # Centring the compensation on the offset carrier removes only a delay: the clock recovery is ideal.
    electrical *= pulse(bins, link.roll_off) * fibre.dispersion(bins, rate, -link.dispersion_ps_nm, offset_ghz)

    first, sent = _middle(arrival.sent, link, symbols)
    equaliser = Equaliser(waveform_of(electrical), first, sent.shape[1], taps)
    for weights in equaliser.starts():
        output, expected_error = equaliser.converge(weights)
        aligned = reference.align(output, sent)
        snr = reference.snr(output, aligned)
        if _locked(equaliser, output, aligned, snr, expected_error):
            if symbols < len(output):
                output = unit_power(output[:symbols])
                snr = reference.snr(output, aligned[:symbols])
            return output, 10 * np.log10(snr)
    raise LockError("the CMA did not lock from any start; the link is too noisy, distorted or shaped for it")


def _locked(equaliser: Equaliser, output: np.ndarray, aligned: np.ndarray, snr: float, expected: float) -> bool:
    """Whether the output follows one sent stream, about as well as the data-aided Wiener filter would."""
    if not snr > 0.5:
        return False
    gain = np.vdot(output, aligned) / np.float32(output.size)
    return equaliser.avoidable_power(gain * output - aligned) < min(4 * expected + 0.02 / snr, 0.02 + 0.2 / snr)
