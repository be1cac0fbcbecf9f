"""Linear fibre: chromatic dispersion, differential group delay (DGD) and polarisation-dependent loss (PDL)."""

from functools import lru_cache

import numpy as np

from osnrbench.optics.settings import Link
from osnrbench.signals.bits import Bits
from osnrbench.signals.draws import phasor, rotation
from osnrbench.signals.fourier import frequencies
from osnrbench.signals.kernel import kernel

NM_PER_GHZ = 1550.0**2 / 299_792_458  # λ²/c at 1550 nm


def spread_ns(dispersion_ps_nm: float, bandwidth_ghz: float) -> float:
    """The delay between the two ends of a band."""
    return abs(dispersion_ps_nm) * 1e-3 * NM_PER_GHZ * bandwidth_ghz


def dispersion_turns(f_ghz: np.ndarray, dispersion_ps_nm: float) -> np.ndarray:
    """The phase, in turns, of H(f) = exp(−jπ·D·L·λ²f²/c), in the sign convention of Agrawal's NLSE."""
    return f_ghz**2 * (-0.5e-3 * dispersion_ps_nm * NM_PER_GHZ)


@lru_cache(maxsize=4)
def dispersion(n: int, rate_ghz: float, dispersion_ps_nm: float, centre_ghz: float = 0.0) -> np.ndarray:
    """H(f − centre) on `n` bins. The array is shared: do not write to it."""
    return phasor(dispersion_turns(frequencies(n, rate_ghz) - centre_ghz, dispersion_ps_nm))


@lru_cache(maxsize=4)
def delay(n: int, rate_ghz: float, delay_ps: float) -> np.ndarray:
    """exp(−j2πfτ) on `n` bins. The array is shared: do not write to it."""
    return phasor(frequencies(n, rate_ghz) * (-1e-3 * delay_ps))


@kernel
def _jones(x: np.ndarray, y: np.ndarray, before: np.ndarray, late: np.ndarray, after: np.ndarray) -> None:
    """[x, y] ← after · diag(late, conj(late)) · before · [x, y] at every bin."""
    slow_from_x, slow_from_y = before[0]
    fast_from_x, fast_from_y = before[1]
    x_from_slow, x_from_fast = after[0]
    y_from_slow, y_from_fast = after[1]
    for k in range(x.size):
        slow = (slow_from_x * x[k] + slow_from_y * y[k]) * late[k]
        fast = (fast_from_x * x[k] + fast_from_y * y[k]) * late[k].conjugate()
        x[k] = x_from_slow * slow + x_from_fast * fast
        y[k] = y_from_slow * slow + y_from_fast * fast


def birefringence(spectrum: np.ndarray, link: Link, bits: Bits) -> None:
    """Apply R₃·diag(1, 10^(−PDL/20))·R₂·diag(e^(−jπfτ), e^(jπfτ))·R₁ in place, with random rotations R."""
    into_fibre = rotation(bits)
    into_loss = rotation(bits)
    into_receiver = rotation(bits)
    loss = np.array([[1, 0], [0, 10 ** (-link.pdl_db / 20)]], np.complex64)
    late = delay(spectrum.shape[1], link.sample_rate_ghz, link.dgd_ps / 2)
    _jones(spectrum[0], spectrum[1], into_fibre, late, into_receiver @ loss @ into_loss)
