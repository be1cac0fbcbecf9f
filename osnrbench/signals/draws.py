"""Random draws made from raw generator bits, and the fast complex exponential that they need.

NumPy keeps the streams of its bit generators stable between releases, but not those of `Generator`
methods, so every draw here starts from `random_raw`.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
from numba import njit

from osnrbench.signals.kernel import kernel

F32 = np.float32
_inline = njit(fastmath=True, inline="always", error_model="numpy")


@dataclass(frozen=True)
class Streams:
    """Independent bit streams, one for each named stage, so that a new stage moves no other."""

    key: str

    def __call__(self, stage: str) -> np.random.BitGenerator:
        digest = hashlib.sha256(f"{self.key}/{stage}".encode()).digest()
        return np.random.SFC64(np.frombuffer(digest, "<u4"))

    def under(self, name: str) -> "Streams":
        return Streams(f"{self.key}/{name}")


def words(bits: np.random.BitGenerator, n: int) -> np.ndarray:
    """`n` uniform 16-bit integers."""
    return bits.random_raw(-(-n // 4)).view(np.uint16)[:n]


@_inline
def _cos_sin(turns: np.float32) -> tuple[np.float32, np.float32]:
    """cos and sin of 2π·turns for |turns| ≤ 1/2, within 1e-6, in a form that compiles to SIMD."""
    x = turns * F32(np.pi)
    q = x * x
    s = F32(1 / 362880) - q * F32(1 / 39916800)
    s = x * (F32(1) + q * (F32(-1 / 6) + q * (F32(1 / 120) + q * (F32(-1 / 5040) + q * s))))
    c = F32(1 / 40320) + q * (F32(-1 / 3628800) + q * F32(1 / 479001600))
    c = F32(1) + q * (F32(-0.5) + q * (F32(1 / 24) + q * (F32(-1 / 720) + q * c)))
    return c * c - s * s, F32(2) * s * c


@kernel
def _phasor(turns: np.ndarray, out: np.ndarray) -> None:
    for k in range(turns.size):
        out[2 * k], out[2 * k + 1] = _cos_sin(F32(turns[k] - np.rint(turns[k])))


def phasor(turns: np.ndarray) -> np.ndarray:
    """exp(j2π·turns) as complex64, for a one-dimensional float64 array."""
    out = np.empty(turns.size, np.complex64)
    _phasor(turns, out.view(F32))
    return out


@kernel
def _box_muller(raw: np.ndarray, sigma: np.float32, out: np.ndarray) -> None:
    for k in range(raw.size // 2):
        # u = 2^exponent · m with m in [√½, √2), and ln m = 2 artanh((m − 1)/(m + 1)).
        u = F32((F32(raw[2 * k] & np.int32(0x7FFFFFFF)) + F32(0.5)) * F32(2.0**-31))
        pattern = u.view(np.int32)
        exponent = np.int32(np.int32(pattern - np.int32(0x3F3504F3)) >> np.int32(23))
        m = np.int32(pattern - np.int32(exponent << np.int32(23))).view(F32)
        z = (m - F32(1)) / (m + F32(1))
        q = z * z
        log_m = z * (F32(2) + q * (F32(2 / 3) + q * (F32(2 / 5) + q * F32(2 / 7))))
        radius = sigma * np.sqrt(abs(F32(exponent) * F32(np.log(2.0)) + log_m))
        c, s = _cos_sin(F32(raw[2 * k + 1]) * F32(2.0**-32))
        out[2 * k], out[2 * k + 1] = radius * c, radius * s


def complex_normal(bits: np.random.BitGenerator, shape: tuple[int, ...], power: float = 1.0) -> np.ndarray:
    """Circular Gaussian complex64 values with E|z|² = `power`, by the Box–Muller transform."""
    out = np.empty(shape, np.complex64)
    _box_muller(bits.random_raw(out.size).view(np.int32), F32(power**0.5), out.reshape(-1).view(F32))
    return out


@kernel
def _walk(steps: np.ndarray, start: float, drift: float) -> np.ndarray:
    out = np.empty(steps.size)
    for k in range(steps.size):
        start += steps[k]
        out[k] = start + drift * k
    return out


def laser(
    bits: np.random.BitGenerator, n: int, rate_ghz: float, linewidth_khz: float, offset_ghz: float = 0.0
) -> np.ndarray:
    """A unit field of `n` samples whose phase is a Wiener walk of variance 2π·linewidth/rate per sample."""
    variance_turns = linewidth_khz * 1e-6 / rate_ghz / (2 * np.pi)
    start = bits.random_raw() / 2.0**64
    steps = complex_normal(bits, (-(-n // 2),), 2 * variance_turns).view(F32)[:n]
    return phasor(_walk(steps, start, offset_ghz / rate_ghz))


def rotation(bits: np.random.BitGenerator) -> np.ndarray:
    """A 2 × 2 Jones matrix drawn uniformly from SU(2)."""
    a, b = complex_normal(bits, (2,)).tolist()
    norm = (abs(a) ** 2 + abs(b) ** 2) ** 0.5
    return np.array([[a / norm, b / norm], [-b.conjugate() / norm, a.conjugate() / norm]], np.complex64)
