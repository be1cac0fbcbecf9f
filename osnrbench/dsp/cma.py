"""A blind batch constant-modulus equaliser (CMA) with two inputs at two samples per symbol and one output.

It minimises Godard's cost E(|y|² − ρ)², with ρ = E|y|⁴/E|y|², by Newton steps over the whole capture. Near a
solution the Hessian is (2 − κ)·R, with κ the output's kurtosis and R the input covariance, so no step size is
needed, and neither the format nor the channel. A sample-by-sample CMA would add noise of its own that hides OSNRs
above about 25 dB. Shaping takes κ towards 2, where the cost is flat and the CMA's own error grows without bound.
"""

from collections.abc import Iterator

import numpy as np

from osnrbench.dsp.fir import Fir, as_rows
from osnrbench.signals.kernel import kernel

F32 = np.float32
COARSE_SYMBOLS = 4096  # enough for the covariance and the first steps
LOADING = 1e-3  # of the covariance, which keeps steps out of the empty band above the signal
MAX_STEPS = 60  # of each stage; a start that locks needs about seven in all
LEAST_CURVATURE = 0.1  # bounds the step where the output is still nearly Gaussian

# A stage ends once a step changes the output by less than this power.
COARSE_TOLERANCE = 5e-3  # near enough for Newton's method to finish in a few steps
FINE_TOLERANCE = 2e-5  # 47 dB down, which is below the error that finite data leave

# Six states of polarisation, evenly spread over the Poincaré sphere.
START_POLARISATIONS = ((1, 0), (0, 1), (1, 1), (1, -1), (1, 1j), (1, -1j))


@kernel
def _modulus_error(rows: np.ndarray) -> tuple[float, float]:
    """y ← (|y|² − ρ)·y / (E|y|²)^1.5, the CMA's error at unit power. Returns the power and kurtosis that y had."""
    y_i = rows[0]
    y_q = rows[1]
    second = F32(0)
    fourth = F32(0)
    for k in range(y_i.size):
        squared = y_i[k] * y_i[k] + y_q[k] * y_q[k]
        second += squared
        fourth += squared * squared
    power = second / y_i.size
    modulus = fourth / second
    scale = F32(power**-1.5)
    for k in range(y_i.size):
        factor = scale * (y_i[k] * y_i[k] + y_q[k] * y_q[k] - modulus)
        y_i[k] *= factor
        y_q[k] *= factor
    return power, modulus / power


class Equaliser:
    """Equalises `n` symbols of a (2, samples) waveform, beginning at symbol `first`."""

    def __init__(self, waveform: np.ndarray, first: int, n: int, taps: int) -> None:
        self.n = n
        self.fir = Fir(waveform, first, taps)
        self._inverse = np.linalg.inv(self.fir.covariance(min(n, COARSE_SYMBOLS), LOADING))

    def starts(self) -> Iterator[np.ndarray]:
        """Initial weights: the centre tap, in each of six states of polarisation."""
        for jones in START_POLARISATIONS:
            weights = np.zeros((2, self.fir.taps), complex)
            weights[:, self.fir.taps // 2] = jones
            yield weights.ravel()

    def converge(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Output symbols at unit power, and the error power that finite data should leave in the weights.

        That power is weights · E|error|² / ((2 − κ)² · n), as for any estimate that sets a mean gradient to zero.
        """
        stages = ((min(self.n, COARSE_SYMBOLS), COARSE_TOLERANCE), (self.n, FINE_TOLERANCE))
        for n, tolerance in stages:
            for _ in range(MAX_STEPS):
                error = self.fir.output(weights, n)
                power, kurtosis = _modulus_error(error)
                gradient = self.fir.correlate(error)
                curvature = max(2 - kurtosis, LEAST_CURVATURE)
                step = self._inverse @ gradient / curvature
                weights = weights / np.sqrt(power) - step
                if np.vdot(gradient, step).real / curvature < tolerance:
                    break
        expected_error = len(weights) * float(np.vdot(error, error)) / (curvature * self.n) ** 2
        return self.fir.symbols(weights, self.n), expected_error

    def avoidable_power(self, error: np.ndarray) -> float:
        """How much of a complex error's power other weights could remove: zero at the Wiener solution."""
        gradient = self.fir.correlate(as_rows(error))
        return float(np.vdot(gradient, self._inverse @ gradient).real)
