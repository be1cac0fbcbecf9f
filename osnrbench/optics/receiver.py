"""The coherent front end: local oscillator, 90° hybrid and electronics."""

import numpy as np

from osnrbench.optics.fibre import delay
from osnrbench.optics.settings import Link
from osnrbench.signals.draws import Streams, complex_normal, laser
from osnrbench.signals.fourier import spectrum_of, waveform_of
from osnrbench.signals.kernel import kernel


@kernel
def _mix(field: np.ndarray, oscillator: np.ndarray, q_from_i: np.float32, q_from_q: np.float32) -> None:
    for k in range(field.size // 2):
        a, b, c, d = field[2 * k], field[2 * k + 1], oscillator[2 * k], oscillator[2 * k + 1]
        i, q = a * c - b * d, a * d + b * c
        field[2 * k], field[2 * k + 1] = i, q_from_i * i + q_from_q * q


def detect(optical: np.ndarray, link: Link, streams: Streams) -> np.ndarray:
    """The electrical spectrum, (2, 2n), of an optical one with unit signal power per polarisation.

    A hybrid error θ and an imbalance g turn Q into g·(Q cos θ + I sin θ); skew then delays Q.
    Transceiver noise is white, at `transceiver_snr_db` within the symbol rate.
    """
    n, rate = optical.shape[1], 2 * link.baud_gbd
    field = waveform_of(optical)
    oscillator = laser(streams("oscillator"), n, rate, link.linewidth_khz, link.frequency_offset_mhz * 1e-3)
    error, gain = np.radians(link.hybrid_error_deg), 10 ** (link.iq_imbalance_db / 20)
    for row in field.view(np.float32):
        _mix(row, oscillator.view(np.float32), np.float32(gain * np.sin(error)), np.float32(gain * np.cos(error)))
    if link.iq_skew_ps:
        both = spectrum_of(field.imag[:1] + 1j * field.imag[1:])  # a delay is real, so it keeps them apart
        late = waveform_of(both * delay(n, rate, link.iq_skew_ps))[0]
        field.imag = late.real, late.imag
    if np.isfinite(link.transceiver_snr_db):
        field += complex_normal(streams("transceiver"), field.shape, 2 / 10 ** (link.transceiver_snr_db / 10))
    return spectrum_of(field)
