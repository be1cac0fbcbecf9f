"""The linear filter of an equaliser: both polarisations in, at two samples per symbol, and one symbol stream out.

    y[k] = Σₚ Σₜ w[p, t]·xₚ[2·(first + k) + t],    t = −(taps − 1)/2 … (taps − 1)/2

Weights are flat, (2·taps,), with polarisation p slowest. Inside, I and Q lie in separate rows, (2, n), because that
lets the loops compile to SIMD.
"""

import numpy as np

from osnrbench.signals.kernel import kernel

F32 = np.float32
CACHED_SYMBOLS = 1024  # a block of this many stays in the first-level cache while every tap visits it


@kernel
def _split(samples: np.ndarray, planes: np.ndarray) -> None:
    """planes ← samples.reshape(−1, 4).T: the I and Q of the even samples, then of the odd ones."""
    even_i = planes[0]
    even_q = planes[1]
    odd_i = planes[2]
    odd_q = planes[3]
    for k in range(even_i.size):
        even_i[k] = samples[4 * k]
        even_q[k] = samples[4 * k + 1]
        odd_i[k] = samples[4 * k + 2]
        odd_q[k] = samples[4 * k + 3]


@kernel
def _filter(planes: np.ndarray, taps: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out += weights @ inputs, where each tap's input begins at planes[plane, offset]."""
    for start in range(0, out.shape[1], CACHED_SYMBOLS):
        out_i = out[0, start : start + CACHED_SYMBOLS]
        out_q = out[1, start : start + CACHED_SYMBOLS]
        for tap in range(len(taps)):
            in_i = planes[taps[tap, 0], taps[tap, 1] + start :]
            in_q = planes[taps[tap, 0] + 1, taps[tap, 1] + start :]
            weight_i = F32(weights[tap].real)
            weight_q = F32(weights[tap].imag)
            for k in range(out_i.size):
                out_i[k] += weight_i * in_i[k] - weight_q * in_q[k]
                out_q[k] += weight_i * in_q[k] + weight_q * in_i[k]


@kernel
def _correlate(planes: np.ndarray, taps: np.ndarray, error: np.ndarray, out: np.ndarray) -> None:
    """out += conj(inputs) @ error / n."""
    n = error.shape[1]
    for start in range(0, n, CACHED_SYMBOLS):
        error_i = error[0, start : start + CACHED_SYMBOLS]
        error_q = error[1, start : start + CACHED_SYMBOLS]
        for tap in range(len(taps)):
            in_i = planes[taps[tap, 0], taps[tap, 1] + start :]
            in_q = planes[taps[tap, 0] + 1, taps[tap, 1] + start :]
            real = F32(0)
            imag = F32(0)
            for k in range(error_i.size):
                real += in_i[k] * error_i[k] + in_q[k] * error_q[k]
                imag += in_i[k] * error_q[k] - in_q[k] * error_i[k]
            out[tap] += complex(real / n, imag / n)


def as_rows(values: np.ndarray) -> np.ndarray:
    """Complex64 values, (n,), as a row of I and a row of Q."""
    return np.stack([values.real, values.imag])


def as_complex(rows: np.ndarray) -> np.ndarray:
    """A row of I and a row of Q as complex64 values."""
    values = np.empty(rows.shape[1], np.complex64)
    values.real = rows[0]
    values.imag = rows[1]
    return values


class Fir:
    """The inputs of a filter of `taps` half-symbol taps on a (2, samples) waveform, from symbol `first` on."""

    def __init__(self, waveform: np.ndarray, first: int, taps: int) -> None:
        self.taps = taps
        self._planes = np.empty((8, waveform.shape[1] // 2), F32)  # polarisation × even or odd × I or Q
        for samples, planes in zip(waveform.view(F32), self._planes.reshape(2, 4, -1), strict=True):
            _split(samples, planes)
        delays = range(-(taps // 2), taps // 2 + 1)
        # Each weight's plane of I, and where its input begins there.
        self._sources = np.array([(4 * row + 2 * (t % 2), first + t // 2) for row in (0, 1) for t in delays])

    def inputs(self, n: int) -> np.ndarray:
        """What each weight multiplies in the first `n` symbols, (weights, I or Q, n)."""
        return np.array([self._planes[plane : plane + 2, start : start + n] for plane, start in self._sources.tolist()])

    def output(self, weights: np.ndarray, n: int) -> np.ndarray:
        """The first `n` output symbols, as rows of I and Q."""
        out = np.zeros((2, n), F32)
        _filter(self._planes, self._sources, weights, out)
        return out

    def symbols(self, weights: np.ndarray, n: int) -> np.ndarray:
        """The first `n` output symbols, as complex64 at unit power."""
        rows = self.output(weights, n)
        rows *= F32(np.sqrt(n / np.vdot(rows, rows)))
        return as_complex(rows)

    def correlate(self, error: np.ndarray) -> np.ndarray:
        """E[conj(input)·error] at every weight, which is the gradient of a cost whose derivative is `error`, (2, n)."""
        out = np.zeros(len(self._sources), np.complex128)
        _correlate(self._planes, self._sources, error, out)
        return out

    def covariance(self, n: int, loading: float) -> np.ndarray:
        """R = E[conj(input)·inputᵀ] over `n` symbols, plus `loading` times its mean diagonal.

        The band above the signal is empty, so R cannot be inverted without some loading.
        """
        rows = self.inputs(n).reshape(-1, n)
        products = rows @ rows.T / np.float64(n)
        real = products[::2, ::2] + products[1::2, 1::2]
        imag = products[::2, 1::2] - products[1::2, ::2]
        return real + 1j * imag + loading * real.diagonal().mean() * np.eye(len(real))
