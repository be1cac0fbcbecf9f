"""Random draws made from raw generator bits, and the fast complex exponential that they need.

NumPy's distributions may change between releases, so every draw here starts from raw words. Kernels see complex
values as pairs of floats, which lets their loops compile to SIMD.
"""

import math
from dataclasses import dataclass

import numpy as np

from osnrbench.signals.bits import Bits
from osnrbench.signals.kernel import inlined, kernel

F32 = np.float32
I32 = np.int32
SQRT_HALF_BITS = 0x3F3504F3  # √½ as a float32's bit pattern
MANTISSA_BITS = 23


@dataclass(frozen=True)
class Streams:
    """Independent bit streams, one for each named stage, so that a new stage moves no other."""

    key: str

    def __call__(self, stage: str) -> Bits:
        return Bits(f"{self.key}/{stage}")

    def under(self, name: str) -> "Streams":
        """The streams of a part, such as a neighbouring channel, that has stages of its own."""
        return Streams(f"{self.key}/{name}")


def words(bits: Bits, n: int) -> np.ndarray:
    """`n` uniform 16-bit integers."""
    return bits.random_raw(math.ceil(n / 4)).view(np.uint16)[:n]


@inlined
def _cos_sin(turns: np.float32) -> tuple[np.float32, np.float32]:
    """cos and sin of 2π·turns for |turns| ≤ 1/2, within 1e-6: Taylor series of half the angle, then doubled."""
    x = turns * F32(np.pi)
    q = x * x
    sine = F32(1 / 362880) - q * F32(1 / 39916800)
    sine = x * (F32(1) + q * (F32(-1 / 6) + q * (F32(1 / 120) + q * (F32(-1 / 5040) + q * sine))))
    cosine = F32(1 / 40320) + q * (F32(-1 / 3628800) + q * F32(1 / 479001600))
    cosine = F32(1) + q * (F32(-0.5) + q * (F32(1 / 24) + q * (F32(-1 / 720) + q * cosine)))
    return cosine * cosine - sine * sine, F32(2) * sine * cosine


@kernel
def _phasor(turns: np.ndarray, out: np.ndarray) -> None:
    for k in range(turns.size):
        cosine, sine = _cos_sin(F32(turns[k] - np.rint(turns[k])))
        out[2 * k] = cosine
        out[2 * k + 1] = sine


def phasor(turns: np.ndarray) -> np.ndarray:
    """exp(j2π·turns) as complex64, for a one-dimensional float64 array."""
    out = np.empty(turns.size, np.complex64)
    _phasor(turns, out.view(F32))
    return out


@inlined
def _log(u: np.float32) -> np.float32:
    """ln u. With u = 2^exponent · m and m in [√½, √2), ln m = 2 artanh((m − 1)/(m + 1)) is a short series."""
    pattern = u.view(I32)
    exponent = I32(I32(pattern - I32(SQRT_HALF_BITS)) >> I32(MANTISSA_BITS))
    m = I32(pattern - I32(exponent << I32(MANTISSA_BITS))).view(F32)
    z = (m - F32(1)) / (m + F32(1))
    q = z * z
    log_m = z * (F32(2) + q * (F32(2 / 3) + q * (F32(2 / 5) + q * F32(2 / 7))))
    return F32(exponent) * F32(np.log(2.0)) + log_m


@kernel
def _box_muller(raw: np.ndarray, sigma: np.float32, out: np.ndarray) -> None:
    """σ·√(−ln u)·exp(j2πv) from each pair of int32: u in (0, 1) is the first's low 31 bits, v the second over 2³²."""
    for k in range(raw.size // 2):
        u = F32((F32(raw[2 * k] & I32(0x7FFFFFFF)) + F32(0.5)) * F32(2.0**-31))
        radius = sigma * np.sqrt(abs(_log(u)))
        cosine, sine = _cos_sin(F32(raw[2 * k + 1]) * F32(2.0**-32))
        out[2 * k] = radius * cosine
        out[2 * k + 1] = radius * sine


def _normal_pairs(bits: Bits, count: int, power: float) -> np.ndarray:
    """2·`count` real Gaussian float32 values, of variance `power`/2."""
    out = np.empty(2 * count, F32)
    _box_muller(bits.random_raw(count).view(I32), F32(power**0.5), out)
    return out


def complex_normal(bits: Bits, shape: tuple[int, ...], power: float = 1.0) -> np.ndarray:
    """Circular Gaussian complex64 values with E|z|² = `power`, by the Box–Muller transform."""
    return _normal_pairs(bits, math.prod(shape), power).view(np.complex64).reshape(shape)


@kernel
def _walk(steps: np.ndarray, start: float, drift: float, out: np.ndarray) -> None:
    """out ← start + cumsum(steps) + drift·k, two steps at a time, which halves the chain of additions."""
    for pair in range(steps.size // 2):
        first = np.float64(steps[2 * pair])
        both = first + steps[2 * pair + 1] + drift
        out[2 * pair] = start + first
        out[2 * pair + 1] = start + both
        start += both + drift


def laser(bits: Bits, n: int, rate_ghz: float, linewidth_khz: float, offset_ghz: float = 0.0) -> np.ndarray:
    """A unit field of `n` samples whose phase is a Wiener walk of variance 2π·linewidth/rate per sample."""
    variance_turns = linewidth_khz * 1e-6 / rate_ghz / (2 * np.pi)
    start_turns = bits.random_raw() / 2.0**64
    steps = _normal_pairs(bits, math.ceil(n / 2), 2 * variance_turns)
    turns = np.empty(steps.size)
    _walk(steps, start_turns, offset_ghz / rate_ghz, turns)
    return phasor(turns[:n])


def rotation(bits: Bits) -> np.ndarray:
    """A 2 × 2 Jones matrix drawn uniformly from SU(2)."""
    a, b = complex_normal(bits, (2,)).tolist()
    norm = math.hypot(abs(a), abs(b))
    a /= norm
    b /= norm
    return np.array([[a, b], [-b.conjugate(), a.conjugate()]], np.complex64)
