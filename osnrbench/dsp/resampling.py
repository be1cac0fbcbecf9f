"""From a capture to two samples per symbol, without its frequency offset and dispersion."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import special

from osnrbench.dsp.clock import edge_delay_ns
from osnrbench.dsp.frontend import Capture
from osnrbench.dsp.timing import Clock
from osnrbench.optics.fibre import dispersion_turns
from osnrbench.signals.draws import phasor
from osnrbench.signals.fourier import fast_length, waveform_of
from osnrbench.signals.kernel import kernel

# The band that is kept, in symbol rates from the centre: all of a roll-off of 0.6, and nothing that would alias.
PASSBAND = 0.8
STOPBAND = 1.0

# At 2.5 samples per symbol, this windowed sinc interpolates a Nyquist signal to better than −55 dB.
OVERSAMPLING = 2.5
TAPS = 8
PHASES = 1024
KAISER_BETA = 6.0

GUARD_SYMBOLS = 16  # dropped at each end, besides those that dispersion spreads out of the capture


@cache
def _sinc_table() -> np.ndarray:
    """Taps for samples −3 … 4 around a position, for each fraction of a sample."""
    fractions = np.arange(PHASES + 1)[:, None] / PHASES
    distances = np.arange(1 - TAPS // 2, 1 + TAPS // 2) - fractions
    window = special.i0(KAISER_BETA * np.sqrt(1 - (2 * distances / TAPS) ** 2))
    taps = np.sinc(distances) * window
    return (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _interpolate(row: np.ndarray, positions: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(positions)):
        whole = int(positions[k])
        taps = table[int((positions[k] - whole) * PHASES + 0.5)]
        near = row[whole + 1 - TAPS // 2 :]
        real = np.float32(0)
        imag = np.float32(0)
        for tap in range(TAPS):
            real += taps[tap] * near[tap].real
            imag += taps[tap] * near[tap].imag
        out[k] = complex(real, imag)


def interpolate(rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Band-limited values between samples: y(p) = Σ_k x[k]·sinc(p − k)·kaiser(p − k).

    Args:
        rows: Shape (rows, samples), with nothing above 0.3 of the sample rate.
        positions: In samples. Those within four samples of an end are moved inward.

    Returns:
        complex64 of shape (rows, positions).

    Example:
        >>> wave = np.exp(0.5j * np.arange(32))[None]
        >>> round(float(np.angle(interpolate(wave, np.array([4.5]))[0, 0])), 2)
        2.25
    """
    inside = positions.clip(TAPS // 2, rows.shape[1] - TAPS // 2 - 1)
    out = np.empty((len(rows), len(positions)), np.complex64)
    for row, target in zip(np.ascontiguousarray(rows, np.complex64), out, strict=True):
        _interpolate(row, inside, _sinc_table(), target)
    return out


def sample_times_ns(capture: Capture, clock: Clock) -> np.ndarray:
    """The instants, two per symbol, at which the capture holds whole symbols.

    Args:
        capture: From `frontend.condition`.
        clock: From `timing.measure`.

    Returns:
        An even number of times from the capture's start, or none if dispersion leaves no symbol whole.

    Example:
        >>> len(sample_times_ns(Capture(np.ones((1, 4000)), 80, 4000), Clock(20, 0, 0)))
        1936
    """
    delay_symbols = abs(edge_delay_ns(clock.dispersion_ps_nm, clock.baud_gbd)) * clock.baud_gbd
    guard = GUARD_SYMBOLS + int(delay_symbols * (1 + min(clock.roll_off, 0.6)) / 2)
    symbols = int(capture.samples / capture.sample_rate_gsps * clock.baud_gbd)
    times_ns = np.arange(2 * guard, 2 * (symbols - guard)) / (2 * clock.baud_gbd)
    if clock.wander is None or not len(times_ns):
        return times_ns
    knots_ns = np.linspace(times_ns[0], times_ns[-1], 1024)
    return times_ns - np.interp(times_ns, knots_ns, clock.wander(knots_ns)) / clock.baud_gbd


def resample(capture: Capture, clock: Clock) -> np.ndarray:
    """Move the band's centre to zero, undo the dispersion, and sample twice per symbol.

    Args:
        capture: From `frontend.condition`.
        clock: From `timing.measure`.

    Returns:
        complex64 of shape (polarisations, 2 × symbols). The phase of the sampling is left to the equaliser.

    Example:
        >>> from osnrbench.dsp.example import example_capture
        >>> resample(example_capture(), Clock(32, 1.0, 1700)).shape
        (2, 16288)
    """
    count = fast_length(int(OVERSAMPLING * clock.baud_gbd / capture.bin_ghz))
    kept = min(int(2 * STOPBAND * clock.baud_gbd / capture.bin_ghz), capture.spectrum.shape[1])
    bins, _ = capture.bins(clock.centre_ghz, kept)
    offsets_ghz = (np.arange(kept) - kept // 2) * capture.bin_ghz
    ramp = (STOPBAND - abs(offsets_ghz) / clock.baud_gbd) / (STOPBAND - PASSBAND)
    lowpass = np.sin(np.pi / 2 * ramp.clip(0, 1).astype(np.float32)) ** 2
    bins *= lowpass * phasor(-dispersion_turns(offsets_ghz, clock.dispersion_ps_nm))

    spectrum = np.zeros((len(bins), count), np.complex64)
    spectrum[:, : kept - kept // 2] = bins[:, kept // 2 :]
    spectrum[:, count - kept // 2 :] = bins[:, : kept // 2]
    positions = sample_times_ns(capture, clock) * (count * capture.bin_ghz)
    return interpolate(waveform_of(spectrum), positions)


def mirrored(capture: Capture) -> Capture:
    """The capture of the complex conjugate, which is what a receiver's skew and imbalance mix into the signal.

    Args:
        capture: From `frontend.condition`.

    Returns:
        A capture whose spectrum is X*(−f).

    Example:
        >>> mirrored(Capture(np.array([[0, 1j, 0, 0]]), 4, 4)).spectrum.imag.nonzero()[1]
        array([3])
    """
    return replace(capture, spectrum=np.roll(capture.spectrum[:, ::-1], 1, axis=1).conj())
