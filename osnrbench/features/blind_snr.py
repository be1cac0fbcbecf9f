"""`blind_snr`: the format and the SNR as `predict` finds them. It is the input of a laboratory's calibration.

A measured dataset stores it for the whole trace that each example was cut from, since that is what `predict` reads.
"""

import math

import numpy as np

from osnrbench.features.feature import Feature
from osnrbench.signals import formats

UNRECOGNISED = -1


def values(format: str | None, snr_db: float | None, snr_error_db: float | None) -> np.ndarray:
    """The format's place in `formats.known()`, the SNR in dB and its standard error. What is unknown is -1 or NaN."""
    place = formats.known().index(format) if format in formats.known() else UNRECOGNISED
    return np.array([place, math.nan if snr_db is None else snr_db, snr_error_db or 0.0], np.float32)


def blind_snr(symbols: np.ndarray) -> np.ndarray:
    """The three `values` of complex symbols at any scale."""
    from osnrbench.dsp.recognition import identify

    verdict = identify(symbols)
    return values(verdict.format, verdict.snr_db, verdict.snr_error_db)


FEATURE = Feature(
    "blind_snr",
    blind_snr,
    "symbols",
    axes=(("measure", 3),),
    meaning="the recognised format's number (-1 for none), the SNR in dB, and its standard error",
    shortest=500,  # what recognition needs
    costly=True,
)
