"""A blind batch constant-modulus equaliser with two inputs at two samples per symbol and one output.

It minimises E(|y|² − ρ)² by Newton steps over the whole capture. Near a solution the Hessian is
(2 − κ)·R, with κ the output's kurtosis and R the input covariance, so no step size is needed, and
neither the format nor the channel. A sample-by-sample CMA would add noise of its own that hides
OSNRs above about 25 dB.
"""

from collections.abc import Iterator

import numpy as np

from osnrbench.signals.kernel import kernel

F32 = np.float32
_BLOCK = 1024  # symbols that stay in the first-level cache
_COARSE = 4096  # symbols for the covariance and the first steps
_MAX_STEPS = 60


@kernel
def _split(samples: np.ndarray, planes: np.ndarray) -> None:
    a, b, c, d = planes[0], planes[1], planes[2], planes[3]
    for k in range(a.size):
        a[k], b[k], c[k], d[k] = samples[4 * k], samples[4 * k + 1], samples[4 * k + 2], samples[4 * k + 3]


@kernel
def _filter(planes: np.ndarray, taps: np.ndarray, weights: np.ndarray, n: int) -> np.ndarray:
    out = np.zeros((2, n), F32)
    for start in range(0, n, _BLOCK):
        yr, yi = out[0, start : start + _BLOCK], out[1, start : start + _BLOCK]
        for t in range(len(taps)):
            xr, xi = planes[taps[t, 0], taps[t, 1] + start :], planes[taps[t, 0] + 1, taps[t, 1] + start :]
            wr, wi = F32(weights[t].real), F32(weights[t].imag)
            for k in range(yr.size):
                yr[k] += wr * xr[k] - wi * xi[k]
                yi[k] += wr * xi[k] + wi * xr[k]
    return out


@kernel
def _correlate(planes: np.ndarray, taps: np.ndarray, error: np.ndarray) -> np.ndarray:
    """The mean of conj(input)·error at every tap."""
    out = np.zeros(len(taps), np.complex128)
    n = error.shape[1]
    for start in range(0, n, _BLOCK):
        er, ei = error[0, start : start + _BLOCK], error[1, start : start + _BLOCK]
        for t in range(len(taps)):
            xr, xi = planes[taps[t, 0], taps[t, 1] + start :], planes[taps[t, 0] + 1, taps[t, 1] + start :]
            real, imag = F32(0), F32(0)
            for k in range(er.size):
                real += xr[k] * er[k] + xi[k] * ei[k]
                imag += xr[k] * ei[k] - xi[k] * er[k]
            out[t] += complex(real / n, imag / n)
    return out


@kernel
def _modulus_error(y: np.ndarray) -> tuple[float, float]:
    """Replace y by the CMA error of y at unit power. Returns the power and kurtosis that y had."""
    yr, yi = y[0], y[1]
    second, fourth = F32(0), F32(0)
    for k in range(yr.size):
        p = yr[k] * yr[k] + yi[k] * yi[k]
        second += p
        fourth += p * p
    power, modulus = second / yr.size, fourth / second
    scale = F32(power**-1.5)
    for k in range(yr.size):
        factor = scale * (yr[k] * yr[k] + yi[k] * yi[k] - modulus)
        yr[k] *= factor
        yi[k] *= factor
    return power, modulus / power


class Equaliser:
    """Equalises `n` symbols of a (2, samples) waveform, beginning at symbol `first`."""

    def __init__(self, waveform: np.ndarray, first: int, n: int, taps: int) -> None:
        self.n, self._width = n, taps
        self._planes = np.empty((8, waveform.shape[1] // 2), F32)  # polarisation × even/odd × I/Q
        for row, planes in zip(waveform.view(F32), self._planes.reshape(2, 4, -1), strict=True):
            _split(row, planes)
        offsets = range(-(taps // 2), taps // 2 + 1)
        self._taps = np.array([(4 * row + 2 * (t % 2), first + t // 2) for row in (0, 1) for t in offsets])
        span = min(n, _COARSE)
        inputs = np.array([self._planes[plane : plane + 2, start : start + span] for plane, start in self._taps])
        products = inputs.reshape(-1, span) @ inputs.reshape(-1, span).T / np.float64(span)
        covariance = products[::2, ::2] + products[1::2, 1::2] + 1j * (products[::2, 1::2] - products[1::2, ::2])
        loading = 1e-3 * covariance.diagonal().mean()  # the band above the signal is empty
        self._inverse = np.linalg.inv(covariance + loading * np.eye(2 * taps))

    def starts(self) -> Iterator[np.ndarray]:
        """Initial weights: the centre tap, in six states of polarisation."""
        for x, y in (1, 0), (0, 1), (1, 1), (1, -1), (1, 1j), (1, -1j):
            weights = np.zeros((2, self._width), complex)
            weights[:, self._width // 2] = x, y
            yield weights.ravel()

    def converge(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Output symbols at unit power, and the error power that finite data should leave in the weights."""
        for n, tolerance in (min(self.n, _COARSE), 5e-3), (self.n, 2e-5):
            for _ in range(_MAX_STEPS):
                error = _filter(self._planes, self._taps, weights, n)
                power, kurtosis = _modulus_error(error)
                gradient = _correlate(self._planes, self._taps, error)
                curvature = max(2 - kurtosis, 0.1)
                step = self._inverse @ gradient / curvature
                weights = weights / np.sqrt(power) - step
                if np.vdot(gradient, step).real / curvature < tolerance:
                    break
        y = _filter(self._planes, self._taps, weights, self.n)
        y *= F32(np.sqrt(self.n / np.vdot(y, y)))
        symbols = np.empty(self.n, np.complex64)
        symbols.real, symbols.imag = y
        return symbols, len(weights) * float(np.vdot(error, error)) / (curvature * self.n) ** 2

    def avoidable_power(self, error: np.ndarray) -> float:
        """How much of a complex error's power other weights could remove: zero at the Wiener solution."""
        gradient = _correlate(self._planes, self._taps, np.stack([error.real, error.imag]))
        return float(np.vdot(gradient, self._inverse @ gradient).real)
