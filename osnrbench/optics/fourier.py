"""Spectra of periodic complex64 waveforms of shape (polarisations, samples).

Bins are in FFT order and scaled so that Σ|spectrum|² is the waveform's mean power.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from osnrbench.optics.draws import kernel


def fast_length(n: int) -> int:
    """The smallest multiple of 16, at least `n`, that has no prime factor above 5."""
    return 16 * fft.next_fast_len(-(-n // 16), real=True)


@lru_cache(maxsize=8)
def frequencies(n: int, rate_ghz: float) -> np.ndarray:
    """Each bin's frequency in GHz. The array is shared: do not write to it."""
    return fft.fftfreq(n, 1 / rate_ghz)


@lru_cache(maxsize=16)
def _twiddles(n: int, sign: int) -> np.ndarray:
    return np.exp(sign * 2j * np.pi / n * np.outer([1, 2, 3], np.arange(n // 4))).astype(np.complex64)


@kernel
def _join(parts: np.ndarray, twiddles: np.ndarray, scale: np.float32, out1: np.ndarray, out3: np.ndarray,
          out0: np.ndarray, out2: np.ndarray) -> None:  # fmt: skip
    """One radix-4 step. Complex values are float pairs here, which is what lets the loop compile to SIMD."""
    w1, w2, w3 = twiddles[0], twiddles[1], twiddles[2]
    for k in range(out0.size // 2):
        i, j, p = 2 * k, 2 * k + 1, 8 * k
        ar, ai = parts[p], parts[p + 1]
        br, bi = parts[p + 2] * w1[i] - parts[p + 3] * w1[j], parts[p + 2] * w1[j] + parts[p + 3] * w1[i]
        cr, ci = parts[p + 4] * w2[i] - parts[p + 5] * w2[j], parts[p + 4] * w2[j] + parts[p + 5] * w2[i]
        dr, di = parts[p + 6] * w3[i] - parts[p + 7] * w3[j], parts[p + 6] * w3[j] + parts[p + 7] * w3[i]
        out0[i], out0[j] = scale * (ar + cr + (br + dr)), scale * (ai + ci + (bi + di))
        out2[i], out2[j] = scale * (ar + cr - (br + dr)), scale * (ai + ci - (bi + di))
        out1[i], out1[j] = scale * (ar - cr + (bi - di)), scale * (ai - ci - (br - dr))
        out3[i], out3[j] = scale * (ar - cr - (bi - di)), scale * (ai - ci + (br - dr))


def _transform(x: np.ndarray, sign: int) -> np.ndarray:
    """SciPy uses SIMD only across four or more transforms, so give it quarters and join them: twice as fast."""
    rows, n = x.shape
    if n % 4:
        return (fft.fft if sign < 0 else fft.ifft)(x, norm="forward")
    quarters = x.reshape(rows, n // 4, 4)
    parts = fft.fft(quarters, axis=1) if sign < 0 else fft.ifft(quarters, axis=1, norm="forward")
    out = np.empty((rows, n), np.complex64)
    twiddles, scale = _twiddles(n, sign).view(np.float32), np.float32(1 / n if sign < 0 else 1)
    for part, row in zip(parts.reshape(rows, n).view(np.float32), out.view(np.float32), strict=True):
        q = row.reshape(4, -1)
        _join(part, twiddles, scale, q[2 + sign], q[2 - sign], q[0], q[2])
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
