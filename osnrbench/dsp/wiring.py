"""Mistakes between the hybrid and the file that no equaliser can undo, and the search for the one that was made."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from osnrbench.dsp import clock, edges, frontend
from osnrbench.dsp.acquisition import acquire_at

TRIAL_SYMBOLS = 8192
SKEW_SYMBOLS = 0.6  # tried either way; the decision-directed pass removes up to about 0.4 more
BETTER = 0.08  # by how much a repair must lower the mean kurtosis

# A repair: what it says of the channels, whether they come as XI YI XQ YQ, whether Y is conjugated, and Q's skews.
Repair = tuple[str, bool, bool, tuple[float, ...]]


def _repairs(rows: int) -> Iterator[Repair]:
    if rows == 2:
        yield "I and Q of one polarisation were swapped, or one of them inverted", False, True, (0, 0)
        yield "the channels were in the order XI, YI, XQ, YQ", True, False, (0, 0)
    skews = (0, SKEW_SYMBOLS, -SKEW_SYMBOLS)
    for chosen in list(np.ndindex(*[len(skews)] * rows))[1:]:
        yield "I and Q were skewed by about half a symbol", False, False, tuple(skews[index] for index in chosen)


def advance_q(row: np.ndarray, samples: float) -> np.ndarray:
    """Move Q earlier against I.

    Args:
        row: Complex samples of one polarisation.
        samples: By how many samples, which need not be whole.

    Returns:
        The samples, whose ends wrap around.

    Example:
        >>> int(advance_q(np.array([0, 0, 1j, 0]), 1).imag.argmax())
        1
    """
    if not samples:
        return row
    spectrum = fft.rfft(row.imag) * np.exp(2j * np.pi * samples * fft.rfftfreq(len(row)))
    return row.real + 1j * fft.irfft(spectrum, len(row)).astype(row.real.dtype)


def _repaired(waveform: np.ndarray, repair: Repair, samples_per_symbol: float) -> np.ndarray:
    _, regrouped, conjugated, skews = repair
    rows = [frontend.without_glitches(row) for row in waveform]
    if regrouped:
        rows = [rows[0].real + 1j * rows[1].real, rows[0].imag + 1j * rows[1].imag]
    if conjugated:
        rows[1] = rows[1].conj()
    return np.stack([advance_q(row, skew * samples_per_symbol) for row, skew in zip(rows, skews, strict=True)])


def _kurtosis(waveform: np.ndarray, sample_rate_gsps: float, baud_gbd: float) -> float:
    """The mean kurtosis that the blind equaliser reaches, which is that of noise if it cannot run."""
    capture = frontend.condition(waveform, sample_rate_gsps)
    peaks = [peak for guess in edges.guesses(capture, baud_gbd)[:2] for peak in clock.search(capture, guess)[:1]]
    if not peaks:
        return 2.0
    start = acquire_at(capture, max(peaks, key=lambda peak: peak.strength))
    return float(start.kurtoses.mean()) if start else 2.0


def repair(waveform: np.ndarray, sample_rate_gsps: float, baud_gbd: float) -> tuple[np.ndarray, str] | None:
    """Try each repair on the middle of a waveform, and make the one that lets it be equalised best.

    Args:
        waveform: Shape (polarisations, samples).
        sample_rate_gsps: Samples per nanosecond.
        baud_gbd: The symbol rate, to within 500 ppm.

    Returns:
        The repaired waveform and what had been wrong, or None if no repair helps.

    Example:
        >>> from osnrbench.dsp.example import example_waveform
        >>> x, y = example_waveform()
        >>> repair(np.stack([x, y.conj()]), 80, 32)[1]
        'I and Q of one polarisation were swapped, or one of them inverted'
    """
    samples_per_symbol = sample_rate_gsps / baud_gbd
    part = frontend.middle(waveform, round(TRIAL_SYMBOLS * samples_per_symbol))
    kurtoses = {
        trial: _kurtosis(_repaired(part, trial, samples_per_symbol), sample_rate_gsps, baud_gbd)
        for trial in _repairs(len(waveform))
    }
    best = min(kurtoses, key=kurtoses.__getitem__)
    if kurtoses[best] > _kurtosis(part, sample_rate_gsps, baud_gbd) - BETTER:
        return None
    return _repaired(waveform, best, samples_per_symbol), best[0]
