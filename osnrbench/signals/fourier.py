"""Spectra of periodic complex64 waveforms of shape (polarisations, samples).

Bins are in FFT order and scaled so that Σ|spectrum|² is the waveform's mean power.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from osnrbench.signals.kernel import kernel


def fast_length(n: int) -> int:
    """The smallest multiple of 16, at least `n`, that has no prime factor above 5."""
    return 16 * fft.next_fast_len(-(-n // 16), real=True)


@lru_cache(maxsize=8)
def frequencies(n: int, rate_ghz: float) -> np.ndarray:
    """Each bin's frequency in GHz. The array is shared: do not write to it."""
    return fft.fftfreq(n, 1 / rate_ghz)


@lru_cache(maxsize=16)
def _twiddles(n: int, sign: int) -> np.ndarray:
    return np.exp(sign * 2j * np.pi / n * np.arange(n // 2)).astype(np.complex64).view(np.float32)


@kernel
def _butterfly(a: np.ndarray, b: np.ndarray, w: np.ndarray, scale: np.float32) -> None:
    """(a, b) ← scale·(a + w·b, a − w·b). Complex values are float pairs here, which lets the loop compile to SIMD."""
    for k in range(a.size // 2):
        i, j = 2 * k, 2 * k + 1
        real, imag, turned_real, turned_imag = a[i], a[j], b[i] * w[i] - b[j] * w[j], b[i] * w[j] + b[j] * w[i]
        a[i], a[j] = scale * (real + turned_real), scale * (imag + turned_imag)
        b[i], b[j] = scale * (real - turned_real), scale * (imag - turned_imag)


@kernel
def _join(rows: np.ndarray, inner: np.ndarray, outer: np.ndarray, scale: np.float32) -> None:
    """The last two radix-2 steps of a transform, in place."""
    q = len(inner)
    for index in range(len(rows)):
        row = rows[index]
        _butterfly(row[:q], row[q : 2 * q], inner, np.float32(1))
        _butterfly(row[2 * q : 3 * q], row[3 * q :], inner, np.float32(1))
        _butterfly(row[: 2 * q], row[2 * q :], outer, scale)


def _transform(x: np.ndarray, sign: int) -> np.ndarray:
    """SciPy uses SIMD only across four or more transforms, so give it quarters and join them: twice as fast."""
    rows, n = x.shape
    if n % 4:
        return (fft.fft if sign < 0 else fft.ifft)(x, norm="forward")
    quarters = x.astype(np.complex64, copy=False).reshape(rows, n // 4, 2, 2).transpose(0, 3, 2, 1)
    out = (fft.fft(quarters) if sign < 0 else fft.ifft(quarters, norm="forward")).reshape(rows, n)
    _join(out.view(np.float32), _twiddles(n // 2, sign), _twiddles(n, sign), np.float32(1 / n if sign < 0 else 1))
    return out


def spectrum_of(waveform: np.ndarray) -> np.ndarray:
    return _transform(waveform, -1)


def waveform_of(spectrum: np.ndarray) -> np.ndarray:
    return _transform(spectrum, 1)


def power(spectrum: np.ndarray) -> float:
    """Mean power, summed over polarisations."""
    return float(np.vdot(spectrum, spectrum).real)


def reband(spectrum: np.ndarray, n: int, shift: int = 0) -> np.ndarray:
    """Move a spectrum up by `shift` bins into a band of `n` bins, dropping what falls outside it."""
    m = spectrum.shape[-1]
    out = np.zeros((len(spectrum), n), np.complex64)
    first, last = max(-(m // 2) + shift, -(n // 2)), min((m + 1) // 2 + shift, (n + 1) // 2)
    cuts = sorted({first, last, *(cut for cut in (0, shift) if first < cut < last)}) if first < last else []
    for low, high in zip(cuts, cuts[1:], strict=False):
        to, of = low % n, (low - shift) % m
        out[:, to : to + high - low] = spectrum[:, of : of + high - low]
    return out
