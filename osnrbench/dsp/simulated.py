"""The papers' receiver at the end of a simulated link, which knows the symbols sent and so can check its lock."""

import numpy as np

from osnrbench.dsp import reference
from osnrbench.dsp.cma import Equaliser
from osnrbench.errors import OsnrbenchError
from osnrbench.optics import fibre, network, receiver
from osnrbench.optics.coherent import Arrival, middle_symbols
from osnrbench.optics.settings import Link
from osnrbench.optics.transmitter import pulse
from osnrbench.signals.draws import Streams
from osnrbench.signals.fourier import frequencies, waveform_of
from osnrbench.signals.symbols import unit_power


class LockError(OsnrbenchError):
    """The equaliser found no sent symbol stream from any of its starts."""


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

    first, sent = middle_symbols(arrival.sent, link, symbols)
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
