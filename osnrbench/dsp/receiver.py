"""The blind receiver: from an oscilloscope's waveform to symbols and their format, or the reason for neither."""

import math
from dataclasses import dataclass, replace

import numpy as np

from osnrbench.dsp import edges, frontend, judging, refusals, wiring
from osnrbench.dsp.acquisition import acquire
from osnrbench.dsp.demodulation import Demodulation, demodulate_from
from osnrbench.dsp.frontend import Capture
from osnrbench.dsp.recognition import Verdict
from osnrbench.errors import OsnrbenchError

MIN_SAMPLES = 2048
MAX_SYMBOLS = 2**17  # their SNR is good to 0.02 dB, and they last too briefly for the line to change much
MAX_SAMPLES = 16 * MAX_SYMBOLS  # the most that those symbols can take
MAX_SAMPLE_RATE_GSPS = 10_000.0  # a higher rate was given in another unit

SPECTRUM_BANDS = 512


@dataclass(frozen=True)
class Reception:
    """What the receiver made of a waveform.

    Attributes:
        verdicts: One for each polarisation: its format, SNR and symbols, or the reason why it has none.
        spectrum: Frequencies in GHz and the power density at each, without DC and spurs.
        reason: Why there is no signal to judge, or None.
        baud_gbd: The symbol rate, by the oscilloscope's clock. It and the rest are None if `reason` is set.
        dispersion_ps_nm: At 1,550 nm. Its sign, and the offset's, reverse if I and Q are swapped.
        frequency_offset_mhz: Of the signal's carrier above the local oscillator.
        dgd_ps: The differential group delay, skew between X and Y included. None unless both were named.
        repair: What was wrong with the channels, if something had to be put right.
    """

    verdicts: tuple[Verdict, ...]
    spectrum: tuple[np.ndarray, np.ndarray]
    reason: str | None = None
    baud_gbd: float | None = None
    dispersion_ps_nm: float | None = None
    frequency_offset_mhz: float | None = None
    dgd_ps: float | None = None
    repair: str | None = None

    @property
    def named(self) -> int:
        """How many polarisations have a format."""
        return sum(verdict.format is not None for verdict in self.verdicts)


def _checked(waveform: np.ndarray, sample_rate_gsps: float, baud_gbd: float | None) -> np.ndarray:
    """The waveform as (polarisations, samples)."""
    if not 0 < sample_rate_gsps <= MAX_SAMPLE_RATE_GSPS:
        raise OsnrbenchError(f"the sample rate must be in GS/s, such as 80, not {sample_rate_gsps:g}")
    if baud_gbd is not None and not 0 < baud_gbd < math.inf:
        raise OsnrbenchError(f"the symbol rate must be in GBd, such as 32, not {baud_gbd:g}")
    rows = np.atleast_2d(waveform)
    if rows.ndim == 2 and rows.shape[0] > rows.shape[1]:
        rows = rows.T
    if rows.dtype.kind not in "iufc" or rows.ndim != 2 or not 1 <= len(rows) <= 2:
        raise OsnrbenchError(f"a waveform is one or two rows of complex samples, not {rows.dtype} {rows.shape}")
    if rows.shape[1] < MIN_SAMPLES:
        raise OsnrbenchError(f"a waveform needs at least {MIN_SAMPLES:,} samples, not {rows.shape[1]:,}")
    return rows


def _window(rows: np.ndarray, sample_rate_gsps: float, baud_gbd: float | None, symbols: int) -> np.ndarray:
    """The middle of a waveform, about `symbols` long by the given rate or else by the width of its spectrum."""
    if rows.shape[1] <= 2 * symbols:
        return rows
    if baud_gbd is None:
        glimpse = frontend.condition(frontend.middle(rows, 2**16), sample_rate_gsps)
        baud_gbd = edges.occupied_bands(glimpse)[1][1]
    samples_per_symbol = min(max(sample_rate_gsps / baud_gbd, 2), 16)
    return frontend.middle(rows, max(round(symbols * samples_per_symbol), MIN_SAMPLES))


def _refused(capture: Capture, reason: str) -> Reception:
    verdicts = (judging.refusal(reason),) * len(capture.spectrum)
    return Reception(verdicts, frontend.density(capture, SPECTRUM_BANDS), reason)


def _judged(found: Demodulation) -> Reception:
    if refusals.intensity_modulated(found):
        return _refused(found.capture, refusals.INTENSITY)
    verdicts = judging.judge(found)
    return Reception(
        verdicts=verdicts,
        spectrum=frontend.density(found.capture, SPECTRUM_BANDS),
        baud_gbd=found.clock.baud_gbd,
        dispersion_ps_nm=found.dispersion_ps_nm,
        frequency_offset_mhz=found.frequency_offset_mhz,
        dgd_ps=found.dgd_ps if all(verdict.format for verdict in verdicts) else None,
    )


def _receive(rows: np.ndarray, sample_rate_gsps: float, baud_gbd: float | None) -> Reception:
    """One pass, with the channels taken as they are."""
    capture = frontend.condition(rows, sample_rate_gsps)
    if reason := refusals.unmodulated(capture):
        return _refused(capture, reason)
    if capture.improperness > frontend.MOST_IMPROPER:
        return _refused(capture, refusals.REAL)

    start = acquire(capture, baud_gbd)
    reception = _judged(demodulate_from(capture, start)) if start else None
    if capture.improperness > refusals.ONE_AXIS and not (reception and reception.named):
        return _refused(capture, refusals.REAL)
    return reception or _refused(capture, refusals.no_clock(capture, baud_gbd))


def receive(
    waveform: np.ndarray, sample_rate_gsps: float, baud_gbd: float | None = None, max_symbols: int = MAX_SYMBOLS
) -> Reception:
    """Recover the symbols of a coherent waveform, knowing only its sample rate.

    Args:
        waveform: Complex samples of one or two polarisations, as rows or columns, at any scale, with 1.25 to 16
            samples per symbol.
        sample_rate_gsps: The oscilloscope's sample rate.
        baud_gbd: The symbol rate to within 500 ppm. Giving it saves a little time and catches a wrong sample rate.
        max_symbols: About how many symbols to recover, from the middle of a longer waveform.

    Returns:
        The symbol rate, dispersion and frequency offset, and a verdict with the symbols of each polarisation.

    Example:
        >>> from osnrbench.dsp.example import example_waveform
        >>> reception = receive(example_waveform(), sample_rate_gsps=80)
        >>> round(reception.baud_gbd, 3), round(reception.dispersion_ps_nm, -2)
        (32.0, 1700.0)
        >>> [(verdict.format, round(verdict.snr_db)) for verdict in reception.verdicts]
        [('16QAM', 20), ('16QAM', 20)]
    """
    rows = _window(_checked(waveform, sample_rate_gsps, baud_gbd), sample_rate_gsps, baud_gbd, max_symbols)
    reception = _receive(rows, sample_rate_gsps, baud_gbd)
    if reception.baud_gbd is None or reception.named == len(rows):
        return reception
    if repaired := wiring.repair(rows, sample_rate_gsps, reception.baud_gbd):
        again = _receive(repaired[0], sample_rate_gsps, reception.baud_gbd)
        if again.named > reception.named:
            return replace(again, repair=repaired[1])
    return reception
