"""Bringing an equaliser to lock on a sent stream. The simulation knows what was sent, so it checks every lock.

A blind CMA may settle a symbol early or late, on a mixture of both streams, or with too few taps for the link's
differential group delay (DGD). So `Lock.best` tries three receivers in turn:

1. the papers' CMA, from blind starts;
2. a CMA that is long enough for the DGD, started from the pilots' solution, which is always on time;
3. the pilot-aided equaliser.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from osnrbench.dsp import cma, pilots, reference
from osnrbench.dsp.fir import Fir
from osnrbench.errors import OsnrbenchError
from osnrbench.optics.settings import MAX_TAPS, Link

Equaliser = Literal["auto", "cma", "pilot"]
Method = Literal["blind CMA", "trained CMA", "pilots"]

TOLERATED_LOSS_DB = 1.0  # of a CMA against the pilot-aided equaliser
MAX_UNASKED_TAPS = 63  # a longer equaliser is slow and noisy, so a recipe has to ask for it
LEAST_SPARE_TAPS = 7  # beyond the DGD; the papers' CMA has this many in all
PILOT_SPARE_TAPS = 21  # for pulses' tails and switches; least squares pays little for length, unlike the CMA

# Linear SNRs below which an output is not taken to follow its stream.
LEAST_CMA_SNR = 0.5  # an even mixture of both streams stays below 1, and below this in any noise
LEAST_PILOT_SNR = 0.1  # the phase tracker loses the carrier, and no code in use works this low

# The error power, at unit signal power, that a locked CMA may have beyond the Wiener filter of its length.
SAMPLING_MARGIN = 4  # times what finite data should leave; that is a mean, about which captures scatter
BIAS_SHARE = 0.02  # of the noise, since the CMA's minimum is near the Wiener filter's, not at it
CEILING = 0.02  # whatever is expected: a mixture of streams expects a large error, and must not excuse itself
CEILING_SHARE = 0.2  # of the noise, added to that ceiling


class LockError(OsnrbenchError):
    """No equaliser found a sent stream."""


@dataclass(frozen=True)
class Output:
    """An equaliser's symbols at unit power, (n,), and how they relate to what was sent."""

    symbols: np.ndarray
    method: Method
    stream: int  # the polarisation on which they were sent
    phase: np.ndarray  # unit phasors: the lasers' phase noise
    aligned: np.ndarray  # the stream, turned by the frequency offset and `phase`
    snr: float  # linear


def _odd(taps: float) -> int:
    return 2 * math.ceil((taps - 1) / 2) + 1


class Lock:
    """The equalisers of one received waveform.

    Args:
        waveform: Both polarisations after the matched filter, (2, samples), at two samples per symbol.
        first: The symbol at which the output begins.
        sent: Both streams from there on, (2, n), turning at the frequency offset.
        link: The link, whose DGD decides how long an equaliser must be.
        taps: The length of the blind CMA, and the least of the others.
    """

    def __init__(self, waveform: np.ndarray, first: int, sent: np.ndarray, link: Link, taps: int) -> None:
        self._waveform = waveform
        self._first = first
        self._sent = sent
        self._n = sent.shape[1]
        self._link = link
        self._taps = taps

    def best(self, equaliser: Equaliser) -> Output:
        """The first output, of whichever stream."""
        blind = None if equaliser == "pilot" else self.blind_cma()
        return blind or self.of_stream(0, equaliser)

    def of_stream(self, stream: int, equaliser: Equaliser) -> Output:
        """The output that carries a given stream."""
        aided = self.pilot_aided(stream)
        if not aided.snr > LEAST_PILOT_SNR:
            raise LockError(
                "the receiver did not lock, even with pilots; raise the OSNRs in `formats`, or ease the link"
            )
        if equaliser == "pilot":
            return aided
        trained = self.trained_cma(stream)
        if equaliser == "auto":
            good_enough = trained and 10 * math.log10(aided.snr / trained.snr) <= TOLERATED_LOSS_DB
            return trained if trained and good_enough else aided
        if trained is None:
            raise LockError('the CMA did not lock, though pilots do; set equaliser = "pilot"')
        return trained

    def blind_cma(self) -> Output | None:
        """The first of the CMA's blind starts that locks on time, if any does."""
        equaliser = cma.Equaliser(self._waveform, self._first, self._n, self._taps)
        for weights in equaliser.starts():
            symbols, expected_error = equaliser.converge(weights)
            output = self._compared(symbols, "blind CMA", reference.stream_of(symbols, self._sent))
            if _is_locked(equaliser, output, expected_error):
                return output
        return None

    def trained_cma(self, stream: int) -> Output | None:
        """The CMA started from the pilots' solution, unless it drifts off that stream."""
        taps = self._length(max(self._taps, LEAST_SPARE_TAPS))
        equaliser = cma.Equaliser(self._waveform, self._first, self._n, taps)
        symbols, _ = equaliser.converge(pilots.train(equaliser.fir, self._sent[stream]))
        output = self._compared(symbols, "trained CMA", stream)
        return output if _is_locked(equaliser, output, math.inf) else None

    def pilot_aided(self, stream: int) -> Output:
        """The least-squares equaliser of a stream."""
        weights = pilots.train(self._pilot_fir, self._sent[stream])
        return self._compared(self._pilot_fir.symbols(weights, self._n), "pilots", stream)

    @cached_property
    def _pilot_fir(self) -> Fir:
        return Fir(self._waveform, self._first, self._length(PILOT_SPARE_TAPS))

    def _length(self, spare_taps: int) -> int:
        """The taps that span the DGD with some to spare, as far as the recipe allows."""
        dgd_taps = 2e-3 * self._link.dgd_ps * self._link.baud_gbd
        needed = _odd(dgd_taps + LEAST_SPARE_TAPS)
        allowed = max(self._taps, MAX_UNASKED_TAPS)
        if needed > allowed:
            fits = needed <= MAX_TAPS
            remedy = (
                f"set cma_taps = {needed} or more" if fits else f"cma_taps ends at {MAX_TAPS}, so lower pmd_ps_sqrt_km"
            )
            raise LockError(f"the equaliser is too short for {self._link.dgd_ps:.0f} ps of DGD; {remedy}")
        return min(max(_odd(dgd_taps + spare_taps), self._taps), allowed)

    def _compared(self, symbols: np.ndarray, method: Method, stream: int) -> Output:
        phase = reference.phase_against(symbols, self._sent[stream])
        aligned = self._sent[stream] * phase
        return Output(symbols, method, stream, phase, aligned, reference.snr(symbols, aligned))


def _is_locked(equaliser: cma.Equaliser, output: Output, expected_error: float) -> bool:
    """Whether a CMA follows its stream about as well as the Wiener filter of its length would."""
    if not output.snr > LEAST_CMA_SNR:
        return False
    noise = 1 / output.snr
    gain = np.vdot(output.symbols, output.aligned) / np.float32(output.symbols.size)
    avoidable = equaliser.avoidable_power(gain * output.symbols - output.aligned)
    return avoidable < min(SAMPLING_MARGIN * expected_error + BIAS_SHARE * noise, CEILING + CEILING_SHARE * noise)
