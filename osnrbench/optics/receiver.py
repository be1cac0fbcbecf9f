"""The coherent front end: local oscillator, 90° hybrid and electronics."""

import numpy as np

from osnrbench.optics.fibre import delay
from osnrbench.optics.settings import Link
from osnrbench.signals.draws import Streams, complex_normal, laser
from osnrbench.signals.fourier import spectrum_of, waveform_of
from osnrbench.signals.kernel import kernel

F32 = np.float32


def detect(optical: np.ndarray, link: Link, streams: Streams) -> np.ndarray:
    """The electrical spectrum, (2, 2n), of an optical one with unit signal power per polarisation.

    A hybrid error θ and an imbalance g turn Q into g·(Q cos θ + I sin θ); skew then delays Q.
    Transceiver noise is white, at `transceiver_snr_db` within the symbol rate.
    """
    field = waveform_of(optical)
    _beat_with_oscillator(field, link, streams)
    if link.iq_skew_ps:
        _delay_q(field, link)
    if np.isfinite(link.transceiver_snr_db):
        in_both_symbol_rates = 2 / 10 ** (link.transceiver_snr_db / 10)
        field += complex_normal(streams("transceiver"), field.shape, in_both_symbol_rates)
    return spectrum_of(field)


@kernel
def _mix(field: np.ndarray, oscillator: np.ndarray, q_from_i: np.float32, q_from_q: np.float32) -> None:
    """With I + jQ = field·oscillator: field ← I + j(q_from_i·I + q_from_q·Q). Both arrays are pairs of floats."""
    for k in range(field.size // 2):
        real = 2 * k
        imag = 2 * k + 1
        i = field[real] * oscillator[real] - field[imag] * oscillator[imag]
        q = field[real] * oscillator[imag] + field[imag] * oscillator[real]
        field[real] = i
        field[imag] = q_from_i * i + q_from_q * q


def _beat_with_oscillator(field: np.ndarray, link: Link, streams: Streams) -> None:
    """The oscillator and the hybrid, in place."""
    samples = field.shape[1]
    oscillator = laser(
        streams("oscillator"), samples, link.sample_rate_ghz, link.linewidth_khz, link.frequency_offset_ghz
    )
    error = np.radians(link.hybrid_error_deg)
    gain = 10 ** (link.iq_imbalance_db / 20)
    for polarisation in field.view(F32):
        _mix(polarisation, oscillator.view(F32), F32(gain * np.sin(error)), F32(gain * np.cos(error)))


def _delay_q(field: np.ndarray, link: Link) -> None:
    """Skew, in place. A delay is a real filter, so both polarisations' Q can share one complex transform."""
    both = np.empty_like(field[:1])
    both.real = field[0].imag
    both.imag = field[1].imag
    spectrum = spectrum_of(both)
    spectrum *= delay(field.shape[1], link.sample_rate_ghz, link.iq_skew_ps)
    (late,) = waveform_of(spectrum)
    field[0].imag = late.real
    field[1].imag = late.imag
