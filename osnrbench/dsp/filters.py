"""The filter that both equalisers adapt: several inputs at two samples per symbol, outputs at one.

    y_o[k] = Σ_i Σ_t w[o, i, t] · x_i[2k + t − 2·REACH]

Both adapt it by least squares over the whole capture, so that there is no step size and no noise of adaptation.
The sums run over short overlapping blocks in the frequency domain (overlap-save).
"""

from functools import cached_property

import numpy as np
from scipy import fft, linalg

REACH = 16  # symbols on each side: enough for a roll-off of 0.05
TAPS = 2 * (2 * REACH + 1)
TAP_TIMES = (np.arange(TAPS) - 2 * REACH) / 2  # in symbols

# Added to the covariance, as a share of the input power, because the band above the signal may be empty.
LOADING = 1e-4

_BLOCK = 512
_MARGIN = 2 * REACH  # the longest lag between two taps
_HOP = _BLOCK - 2 * _MARGIN
_LAGS = np.arange(-REACH, REACH + 1)


class FilterBank:
    """The inputs of a filter, ready to be filtered and correlated many times.

    Args:
        samples: Shape (inputs, 2 × symbols).

    Example:
        >>> bank = FilterBank(np.arange(8.0)[None])
        >>> bank.apply((TAP_TIMES == 0.5)[None, None]).real.round(3)
        array([[1., 3., 5., 7.]], dtype=float32)
    """

    def __init__(self, samples: np.ndarray) -> None:
        self.inputs = len(samples)
        self.symbols = samples.shape[1] // 2
        self._blocks = -(-self.symbols // _HOP)
        # Even and odd samples are separate channels at the symbol rate.
        self._channels = samples.reshape(self.inputs, -1, 2).transpose(0, 2, 1).reshape(2 * self.inputs, -1)
        padded = np.zeros((2 * self.inputs, self._blocks * _HOP + 2 * _MARGIN), np.complex64)
        padded[:, _MARGIN : _MARGIN + self.symbols] = self._channels
        windows = np.lib.stride_tricks.sliding_window_view(padded, _BLOCK, axis=1)[:, ::_HOP]
        self._spectra = np.ascontiguousarray(fft.fft(windows).transpose(2, 0, 1))  # (bin, channel, block)
        self.flops = 0.0  # so far
        self._count(transforms=2 * self.inputs, products=0)
        self._solvers: dict[int, tuple[np.ndarray, np.ndarray, float]] = {}

    def _count(self, transforms: int, products: int) -> None:
        """Add the FLOPs of so many transforms and complex multiply-adds of every block."""
        self.flops += self._blocks * _BLOCK * (5 * np.log2(_BLOCK) * transforms + 8 * products)

    def apply(self, weights: np.ndarray) -> np.ndarray:
        """The outputs (outputs, symbols) for weights of shape (outputs, inputs, TAPS)."""
        outputs = len(weights)
        self._count(transforms=outputs, products=2 * self.inputs * outputs)
        by_lag = weights.reshape(outputs, self.inputs, -1, 2).transpose(2, 0, 1, 3)
        response = np.zeros((_BLOCK, outputs, 2 * self.inputs), np.complex64)
        response[-_LAGS] = by_lag.reshape(len(_LAGS), outputs, -1)
        blocks = fft.ifft(fft.fft(response, axis=0) @ self._spectra, axis=0, overwrite_x=True)
        return blocks[_MARGIN:-_MARGIN].transpose(1, 2, 0).reshape(outputs, -1)[:, : self.symbols]

    def _correlations(self, rows: np.ndarray) -> np.ndarray:
        """The mean of x_c[k + lag]·rows*[r, k], indexed [lag, c, r], for lags up to _MARGIN either way."""
        self._count(transforms=len(rows), products=2 * self.inputs * len(rows))
        whole = self.symbols // _HOP
        blocks = np.zeros((len(rows), self._blocks, _BLOCK), np.complex64)
        cores = blocks[..., _MARGIN:-_MARGIN]
        cores[:, :whole] = rows[:, : whole * _HOP].reshape(len(rows), whole, _HOP)
        cores[:, whole:, : self.symbols - whole * _HOP] = rows[:, None, whole * _HOP :]
        spectra = fft.fft(blocks, overwrite_x=True)
        products = self._spectra @ np.conjugate(spectra.T, order="C")
        return fft.ifft(products, axis=0) / self.symbols

    def correlate(self, errors: np.ndarray) -> np.ndarray:
        """The mean of conj(input)·error at every tap, shaped like the weights, for errors (outputs, symbols)."""
        by_lag = self._correlations(errors)[_LAGS].conj().reshape(len(_LAGS), self.inputs, 2, -1)
        return by_lag.transpose(3, 1, 0, 2).reshape(len(errors), self.inputs, TAPS)

    @cached_property
    def power(self) -> float:
        """The mean power of the inputs."""
        return float(np.vdot(self._channels, self._channels).real) / self._channels.size

    @cached_property
    def _autocorrelation(self) -> np.ndarray:
        return self._correlations(self._channels).astype(complex)

    def _solver(self, reach: int) -> tuple[np.ndarray, np.ndarray, float]:
        """The taps within `reach` symbols, the inverse of their covariance, and their degrees of freedom."""
        if reach not in self._solvers:
            taps = np.arange(2 * (REACH - reach), 2 * (REACH + reach + 1))
            lag = np.tile(taps // 2, self.inputs)
            channel = (2 * np.arange(self.inputs)[:, None] + taps % 2).ravel()
            covariance = self._autocorrelation[lag - lag[:, None], channel, channel[:, None]]
            loading = LOADING * self.power + 1e-30
            inverse = linalg.inv(covariance + loading * np.eye(len(lag)), check_finite=False)
            self.flops += 8 * len(lag) ** 3
            self._solvers[reach] = taps, inverse, float(len(lag) - loading * inverse.trace().real)
        return self._solvers[reach]

    def fit(self, errors: np.ndarray, reach: int = REACH) -> np.ndarray:
        """The weights within `reach` symbols whose outputs come closest to `errors`: R⁻¹·E[x*·error]."""
        taps, inverse, _ = self._solver(reach)
        gradient = self.correlate(errors)[..., taps].reshape(len(errors), -1)
        weights = np.zeros((len(errors), self.inputs, TAPS), complex)
        weights[..., taps] = (gradient @ inverse.T).reshape(len(errors), self.inputs, -1)
        return weights

    def freedoms(self, reach: int = REACH) -> float:
        """How many complex numbers `fit` chooses per output, not counting those that no input reaches."""
        return self._solver(reach)[2]


def response(weights: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """A filter's transfer matrix.

    Args:
        weights: Shape (outputs, inputs, TAPS).
        frequencies: In symbol rates.

    Returns:
        Shape (frequencies, outputs, inputs).

    Example:
        >>> response((TAP_TIMES == 1)[None, None], np.array([0.25])).imag
        array([[[1.]]])
    """
    turns = np.exp(2j * np.pi * TAP_TIMES[:, None] * frequencies)
    return (weights @ turns).transpose(2, 0, 1)
