"""The receiver at the end of a simulated link: noise loading, detection, static filters, equaliser and carrier."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from osnrbench.dsp import reference
from osnrbench.dsp.locking import Equaliser, Lock, Output
from osnrbench.optics import coherent, fibre, network, receiver
from osnrbench.optics.coherent import Arrival
from osnrbench.optics.settings import Link
from osnrbench.optics.transmitter import pulse
from osnrbench.signals.draws import Streams
from osnrbench.signals.fourier import frequencies, waveform_of
from osnrbench.signals.symbols import unit_power


@dataclass(frozen=True)
class Dsp:
    """What the receiver does after its static filters. The defaults are paper 2's."""

    symbols: int  # how many are kept
    taps: int = 7
    equaliser: Equaliser = "auto"
    carrier_recovery: bool = False
    polarisations: int = 1


@dataclass(frozen=True)
class Reception:
    """One polarisation after DSP."""

    symbols: np.ndarray  # complex64 at unit power
    sent: np.ndarray  # what was sent in their place
    snr_db: float  # of the one against the other


def static_filters(electrical: np.ndarray, link: Link) -> np.ndarray:
    """The waveform, (2, samples), of an electrical spectrum after the matched filter and dispersion compensation."""
    electrical *= _static_response(electrical.shape[1], link)
    return waveform_of(electrical)


@lru_cache(maxsize=2)
def _static_response(bins: int, link: Link) -> np.ndarray:
    # Centring the compensation on the offset carrier removes only a delay: the clock recovery is ideal.
    compensation = fibre.dispersion(bins, link.sample_rate_ghz, -link.dispersion_ps_nm, link.frequency_offset_ghz)
    return pulse(bins, link.roll_off) * compensation


def detected(arrival: Arrival, link: Link, osnr_db: float, dsp: Dsp, streams: Streams) -> Lock:
    """Load noise, detect and filter. Returns the equalisers of the resulting waveform."""
    f_ghz = frequencies(arrival.spectrum.shape[1], link.sample_rate_ghz)
    optical = network.ase(streams("ase"), 2, f_ghz, link, osnr_db)
    optical += arrival.spectrum
    electrical = receiver.detect(optical, link, streams)
    waveform = static_filters(electrical, link)
    first, turning = coherent.middle_symbols(arrival.sent, link, dsp.symbols)
    return Lock(waveform, first, turning, link, dsp.taps)


def receive(arrival: Arrival, link: Link, osnr_db: float, dsp: Dsp, streams: Streams) -> list[Reception]:
    """Each polarisation's symbols at one OSNR."""
    lock = detected(arrival, link, osnr_db, dsp, streams)
    outputs = [lock.best(dsp.equaliser)]
    if dsp.polarisations == 2:
        outputs.append(lock.of_stream(1 - outputs[0].stream, dsp.equaliser))
    return [_kept(output, arrival, link, dsp) for output in outputs]


def _kept(output: Output, arrival: Arrival, link: Link, dsp: Dsp) -> Reception:
    """The first `dsp.symbols` of an equaliser's output, after any carrier recovery."""
    symbols = output.symbols
    snr = output.snr
    if dsp.symbols < len(symbols):
        symbols = unit_power(symbols[: dsp.symbols])
        snr = reference.snr(symbols, output.aligned[: dsp.symbols])
    if dsp.carrier_recovery:
        carrier = output.phase[: dsp.symbols] * coherent.offset_phasors(link, dsp.symbols)
        symbols = symbols * carrier.conj()
    first = coherent.first_equalised(arrival.sent, dsp.symbols)
    return Reception(symbols, arrival.sent[output.stream, first : first + dsp.symbols], 10 * np.log10(snr))
