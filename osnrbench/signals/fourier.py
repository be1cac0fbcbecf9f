"""Spectra of periodic complex64 waveforms of shape (polarisations, samples).

Bins are in FFT order and scaled so that Σ|spectrum|² is the waveform's mean power.
"""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import fft

from osnrbench.signals.kernel import kernel

F32 = np.float32
FORWARD = -1  # the sign of a transform's exponent
INVERSE = 1
LENGTH_UNIT = 16  # so that a transform can be cut into quarters of whole SIMD vectors


def fast_length(n: int) -> int:
    """The smallest multiple of 16, at least `n`, that has no prime factor above 5."""
    return LENGTH_UNIT * fft.next_fast_len(math.ceil(n / LENGTH_UNIT), real=True)


@lru_cache(maxsize=8)
def frequencies(n: int, rate_ghz: float) -> np.ndarray:
    """Each bin's frequency in GHz. The array is shared: do not write to it."""
    return _bin_numbers(n) * (1 / (n * (1 / rate_ghz)))


@lru_cache(maxsize=16)
def _bin_numbers(n: int) -> np.ndarray:
    return fft.ifftshift(np.arange(n, dtype=float) - n // 2)


@lru_cache(maxsize=64)
def _twiddles(n: int, sign: int) -> np.ndarray:
    """exp(±j2πk/n) for k below n/2, as pairs of floats."""
    return np.exp(sign * 2j * np.pi / n * np.arange(n // 2)).astype(np.complex64).view(F32)


@kernel
def _butterfly(a: np.ndarray, b: np.ndarray, w: np.ndarray, scale: np.float32) -> None:
    """(a, b) ← scale·(a + w·b, a − w·b). Complex values are float pairs here, which lets the loop compile to SIMD."""
    for k in range(a.size // 2):
        i = 2 * k
        q = 2 * k + 1
        a_i = a[i]
        a_q = a[q]
        turned_i = b[i] * w[i] - b[q] * w[q]
        turned_q = b[i] * w[q] + b[q] * w[i]
        a[i] = scale * (a_i + turned_i)
        a[q] = scale * (a_q + turned_q)
        b[i] = scale * (a_i - turned_i)
        b[q] = scale * (a_q - turned_q)


@kernel
def _join(rows: np.ndarray, inner: np.ndarray, outer: np.ndarray, scale: np.float32) -> None:
    """The last two radix-2 steps of a transform, in place."""
    quarter = len(inner)
    for index in range(len(rows)):
        row = rows[index]
        _butterfly(row[:quarter], row[quarter : 2 * quarter], inner, F32(1))
        _butterfly(row[2 * quarter : 3 * quarter], row[3 * quarter :], inner, F32(1))
        _butterfly(row[: 2 * quarter], row[2 * quarter :], outer, scale)


def _transform(x: np.ndarray, sign: int) -> np.ndarray:
    """`scipy.fft.fft` or `ifft` of each row, with norm="forward".

    SciPy uses SIMD only across four or more transforms, so it gets every fourth sample, and the four results are
    joined as in Cooley and Tukey's decimation in time. That is twice as fast.
    """
    rows, n = x.shape
    transform = fft.fft if sign == FORWARD else fft.ifft
    if n % 4:
        return transform(x, norm="forward")
    quarters = x.astype(np.complex64, copy=False).reshape(rows, n // 4, 2, 2).transpose(0, 3, 2, 1)
    unscaled = "backward" if sign == FORWARD else "forward"
    out = transform(quarters, norm=unscaled).reshape(rows, n)
    scale = F32(1 / n if sign == FORWARD else 1)
    _join(out.view(F32), _twiddles(n // 2, sign), _twiddles(n, sign), scale)
    return out


def spectrum_of(waveform: np.ndarray) -> np.ndarray:
    """The spectrum of each row."""
    return _transform(waveform, FORWARD)


def waveform_of(spectrum: np.ndarray) -> np.ndarray:
    """The waveform of each row."""
    return _transform(spectrum, INVERSE)


def power(spectrum: np.ndarray) -> float:
    """Mean power, summed over polarisations."""
    return float(np.vdot(spectrum, spectrum).real)


def overlaps(m: int, n: int, shift: int) -> list[tuple[slice, slice]]:
    """Where a band of `m` bins, moved up by `shift`, lands in one of `n`: runs of source and target bins."""
    lowest = max(-(m // 2) + shift, -(n // 2))
    end = min((m + 1) // 2 + shift, (n + 1) // 2)
    if lowest >= end:
        return []
    # In FFT order a run breaks where either band's frequencies change sign.
    breaks = [frequency for frequency in (0, shift) if lowest < frequency < end]
    runs = []
    for low, high in pairwise(sorted({lowest, end, *breaks})):
        source = (low - shift) % m
        target = low % n
        runs.append((slice(source, source + high - low), slice(target, target + high - low)))
    return runs


def reband(spectrum: np.ndarray, n: int, shift: int = 0) -> np.ndarray:
    """Move a spectrum up by `shift` bins into a band of `n` bins, dropping what falls outside it."""
    out = np.zeros((len(spectrum), n), np.complex64)
    add_shifted(out, spectrum, shift)
    return out


def add_shifted(total: np.ndarray, spectrum: np.ndarray, shift: int) -> None:
    """total += reband(spectrum, total's bins, shift)."""
    for source, target in overlaps(spectrum.shape[-1], total.shape[-1], shift):
        total[:, target] += spectrum[:, source]
