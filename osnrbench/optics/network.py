"""Wavelength-selective switches (WSS), and the amplifier noise (ASE) that is added between them."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from osnrbench.optics.settings import REFERENCE_GHZ, Link
from osnrbench.signals.bits import Bits
from osnrbench.signals.draws import complex_normal
from osnrbench.signals.fourier import frequencies
from osnrbench.signals.kernel import inlined, kernel

F32 = np.float32
WSS_EDGE_GHZ = 10.4 / np.sqrt(8 * np.log(2))  # σ of an optical transfer function 10.4 GHz wide
NEGLIGIBLE = 1e-12  # a smaller response is taken as 0, since denormal numbers slow every later step

# erfc x = (1 + a₁x + … + a₆x⁶)⁻¹⁶ within 3e-7 for x ≥ 0 (Abramowitz and Stegun, 7.1.28).
ERFC_TERMS = np.array([1, 0.0705230784, 0.0422820123, 0.0092705272, 0.0001520143, 0.0002765672, 0.0000430638], F32)
ERFC_REACH = 5.0  # erfc is 2e-12 here


def wss(f_ghz: np.ndarray, link: Link) -> np.ndarray:
    """One switch's amplitude response: a rectangle convolved with a Gaussian, 1 at the centre."""
    half = link.wss_width_baud * link.baud_gbd / 2
    response = ndtr((half - f_ghz) / WSS_EDGE_GHZ) - ndtr((-half - f_ghz) / WSS_EDGE_GHZ)
    return response / (2 * ndtr(half / WSS_EDGE_GHZ) - 1)


@inlined
def _normal_tail(sigmas: np.float32) -> np.float32:
    """ndtr(−sigmas)."""
    x = min(abs(sigmas) * F32(0.5**0.5), F32(ERFC_REACH))
    a = ERFC_TERMS
    root = F32(1) / (a[0] + x * (a[1] + x * (a[2] + x * (a[3] + x * (a[4] + x * (a[5] + x * a[6]))))))
    square = root * root
    fourth = square * square
    eighth = fourth * fourth
    tail = F32(0.5) * eighth * eighth
    return tail if sigmas > 0 else F32(1) - tail


@kernel
def _passband(f_ghz: np.ndarray, half_ghz: float, spacing_ghz: float, pairs: int, out: np.ndarray) -> None:
    """`wss` before its normalisation, about the nearest of 2·`pairs` + 1 slots, in a form that compiles to SIMD."""
    for k in range(f_ghz.size):
        slot = min(np.rint(abs(f_ghz[k]) / spacing_ghz), pairs)
        distance = abs(abs(f_ghz[k]) - slot * spacing_ghz)
        past_near_edge = F32((distance - half_ghz) / WSS_EDGE_GHZ)
        past_far_edge = F32((distance + half_ghz) / WSS_EDGE_GHZ)
        out[k] = _normal_tail(past_near_edge) - _normal_tail(past_far_edge)


def comb(f_ghz: np.ndarray, link: Link, pairs: int) -> np.ndarray:
    """The response, as float32, of one switch that passes the channel and `pairs` slots on each side."""
    half_ghz = link.wss_width_baud * link.baud_gbd / 2
    out = np.empty(np.shape(f_ghz), F32)
    _passband(np.ravel(f_ghz).astype(float, copy=False), half_ghz, link.spacing_ghz, pairs, out.reshape(-1))
    out /= F32(2 * ndtr(half_ghz / WSS_EDGE_GHZ) - 1)
    return out


@lru_cache(maxsize=2)
def cascade(bins: int, link: Link) -> np.ndarray:
    """All the link's switches together, on a channel's bins at two samples per symbol. The array is shared."""
    response = np.ones(bins, F32)
    if link.wss_count:
        one = comb(frequencies(bins, link.sample_rate_ghz), link, 0)
        one *= one > NEGLIGIBLE ** (1 / link.wss_count)
        for _ in range(link.wss_count):
            response *= one
    return response


def ase_profile(f_ghz: np.ndarray, link: Link) -> np.ndarray:
    """The ASE density relative to the channel's centre.

    Equal amplifiers stand before every switch and after the last. Their noises are independent and
    Gaussian, so they add up to one noise of density Σₖ|H|²ᵏ, where H passes every occupied slot.
    """
    passed = comb(f_ghz, link, link.neighbour_pairs) ** 2
    density = np.ones_like(passed)
    for _ in range(link.wss_count):
        density *= passed
        density += 1
    return density / (link.wss_count + 1)


def ase(bits: Bits, rows: int, f_ghz: np.ndarray, link: Link, osnr_db: float) -> np.ndarray:
    """The ASE spectrum, (rows, bins), for a signal of unit power per polarisation.

    OSNR is signal power over the ASE power in 12.5 GHz at the density of the channel's centre.
    """
    per_bin = float(f_ghz[1] - f_ghz[0]) / REFERENCE_GHZ / 10 ** (osnr_db / 10)
    noise = complex_normal(bits, (rows, f_ghz.size), per_bin)
    if link.wss_count:
        noise *= np.sqrt(ase_profile(f_ghz, link)).astype(np.complex64)
    return noise
