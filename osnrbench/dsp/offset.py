"""Which of four frequencies is the carrier's.

Carrier recovery knows the offset only up to a quarter of the symbol rate, because turning every symbol a quarter
turn further than the last gives another valid sequence. The band's centre usually settles it, but a narrow
receiver pulls that centre toward zero.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from osnrbench.signals.draws import phasor

QUARTERS = np.arange(-2, 3) / 4  # in turns per symbol
SYMBOLS = 8192  # on which the band's SNR is measured
BANDS = 32  # per symbol rate
LARGEST_SHARE = 0.99  # an SNR of 20 dB, so that no one band outweighs the rest
SPUR_TOLERANCE = 1e-3  # in turns per symbol
LEAK_EVIDENCE = 16.0  # in variances: chance reaches it once in ten million


def snr_centre(samples: np.ndarray, sent: np.ndarray) -> float:
    """The centroid over frequency of log(1 + SNR), which a filter that both signal and noise pass cannot move.

    Args:
        samples: Shape (polarisations, 2 × symbols).
        sent: The decided symbols, of shape (outputs, symbols), turning with the carrier.

    Returns:
        A frequency between −1 and 1, in symbol rates.

    Example:
        >>> from osnrbench.dsp.example import example_samples
        >>> abs(round(snr_centre(example_samples(), example_samples()[:, ::2]), 1))
        0.0
    """
    symbols = min(sent.shape[1], SYMBOLS) // BANDS * BANDS
    # Both spectra are indexed [row, band, bin]. That of the symbols repeats after one symbol rate.
    received = fft.fft(samples[:, : 2 * symbols]).reshape(len(samples), 2 * BANDS, -1)
    reference = np.tile(fft.fft(sent[:, :symbols]), 2).reshape(len(sent), 2 * BANDS, -1)

    # In each band, the symbols explain a share SNR / (1 + SNR) of the power.
    cross = np.einsum("pbk,obk->pob", received, reference.conj()).astype(complex)
    reference_power = (abs(reference) ** 2).sum(axis=-1) + 1e-30
    received_power = (abs(received) ** 2).sum(axis=(0, 2)) + 1e-30
    explained = (abs(cross) ** 2 / reference_power).sum(axis=(0, 1))
    share = (explained / received_power).clip(0, LARGEST_SHARE)

    information = -np.log(1 - share)
    centres = fft.fftfreq(2 * BANDS, 0.5) + 0.5 / BANDS
    return float(centres @ information / (information.sum() + 1e-30))


def carrier_frequency(found: float, errors: np.ndarray, spurs: Sequence[float], centre: float) -> float:
    """The frequency, a whole number of quarters from `found`, at which the carrier leaks, or else nearest to `centre`.

    Args:
        found: What carrier recovery gave. All frequencies are in turns per symbol.
        errors: Symbols less their decisions, with the carrier at `found` removed.
        spurs: The lines that were taken out of the spectrum.
        centre: From `snr_centre`.

    Returns:
        The carrier's frequency.

    Example:
        >>> carrier_frequency(0.05, np.zeros(1000), spurs=[0.3], centre=0.1)
        0.3
    """
    candidates = sorted(found + QUARTERS, key=lambda frequency: abs(frequency - centre))[:4]
    chance = float(np.vdot(errors, errors).real) + 1e-30
    for frequency in candidates:
        leak = np.vdot(phasor((frequency - found) * np.arange(len(errors))), errors)
        if abs(leak) ** 2 > LEAK_EVIDENCE * chance or any(abs(spur - frequency) < SPUR_TOLERANCE for spur in spurs):
            return float(frequency)
    return float(candidates[0])
