"""A pilot-aided equaliser: least squares against a run of symbols that the receiver knows.

It minimises Σ|w·x[k] − a[k]·exp(jφ[k])|² over the weights w and the lasers' slow phase φ, where a are the pilots.
Unlike the CMA it needs no property of the format, so shaping, BPSK and any other points cost it nothing.
"""

import numpy as np
from scipy import linalg

from osnrbench.dsp import reference
from osnrbench.dsp.fir import Fir, as_complex, as_rows

LEAST_PILOTS = 4096
PILOTS_PER_WEIGHT = 64  # fitting noise then costs 1/64 of the SNR, or 0.07 dB
STEADY_SYMBOLS = 32  # over which the phase moves little: 0.45 rad for two 5 MHz lasers at 10 GBd
LOADING = 1e-5  # of the covariance: just above the rounding error of single precision
PASSES = 3  # of phase tracking and least squares in turn; a fourth gains under 0.01 dB


def pilot_count(taps: int, available: int) -> int:
    """How many of the first symbols an equaliser of this length takes as known."""
    wanted = max(LEAST_PILOTS, PILOTS_PER_WEIGHT * 2 * taps)
    return min(wanted, available) // STEADY_SYMBOLS * STEADY_SYMBOLS


def _first_guess(fir: Fir, pilots: np.ndarray, cholesky: np.ndarray) -> np.ndarray:
    """Weights found without knowing the phase.

    Each short block's correlation of the inputs with the pilots is the same vector, turned by that block's phase.
    So after whitening it is their first singular vector.
    """
    rows = fir.inputs(len(pilots))
    products = (rows[:, 0] - 1j * rows[:, 1]) * pilots
    by_block = products.reshape(len(rows), -1, STEADY_SYMBOLS).sum(axis=2)
    whitened = linalg.solve_triangular(cholesky, by_block, lower=True)
    strongest = linalg.eigh(whitened @ whitened.conj().T, subset_by_index=[len(rows) - 1] * 2)[1][:, 0]
    return linalg.solve_triangular(cholesky, strongest, lower=True, trans="C")


def train(fir: Fir, sent: np.ndarray) -> np.ndarray:
    """The weights that recover one stream, from the first `pilot_count` of its symbols.

    `sent` is complex64, (n,), and turns at the lasers' frequency offset.
    """
    pilots = sent[: pilot_count(fir.taps, len(sent))]
    cholesky = linalg.cholesky(fir.covariance(len(pilots), LOADING), lower=True)
    weights = _first_guess(fir, pilots, cholesky)
    for _ in range(PASSES):
        output = as_complex(fir.output(weights, len(pilots)))
        error = output - pilots * reference.phase_against(output, pilots)
        weights = weights - linalg.cho_solve((cholesky, True), fir.correlate(as_rows(error)))
    return weights
