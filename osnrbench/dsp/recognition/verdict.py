"""The result of recognition."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What `identify` found in a trace. Either `reason` is None, or `format` and all the measures are.

    Attributes:
        format: The format's name.
        snr_db: Signal power over all noise and distortion, in the symbols that were used.
        snr_error_db: The standard error of `snr_db`.
        reason: Why there is no answer.
        remark: What else a reader of the answer should know, such as a format that fits as well.
        likeliest: The format that fits best, if there is no answer only because the noise could hide a denser one.
        entropy_bit: Bits per symbol: log₂ of the number of points, or less if the signal is shaped.
        shaped: Whether inner points were sent more often than outer ones.
        carrier_recovered: Whether the trace came with a steady phase.
        frequency_offset: The carrier's frequency that was removed, in turns per symbol.
        used: The rising indices into the trace of the symbols that were judged.
        left_out: How many of the other symbols were left out for each cause, such as {"spikes": 3}.
        given: The symbols at `used`, at unit power and without a DC offset, as complex64.
        symbols: The same, turned onto the format's points if the format is known.
    """

    format: str | None = None
    snr_db: float | None = None
    snr_error_db: float | None = None
    reason: str | None = None
    remark: str | None = None
    likeliest: str | None = None
    entropy_bit: float | None = None
    shaped: bool = False
    carrier_recovered: bool | None = None
    frequency_offset: float | None = None
    used: np.ndarray
    left_out: dict[str, int]
    given: np.ndarray
    symbols: np.ndarray
