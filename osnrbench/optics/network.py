"""Wavelength-selective switches (WSS), and the amplifier noise (ASE) that is added between them."""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from osnrbench.optics.settings import REFERENCE_GHZ, Link
from osnrbench.signals.draws import complex_normal
from osnrbench.signals.fourier import frequencies

WSS_EDGE_GHZ = 10.4 / np.sqrt(8 * np.log(2))  # σ of an optical transfer function 10.4 GHz wide


def wss(f_ghz: np.ndarray, link: Link) -> np.ndarray:
    """One switch's amplitude response: a rectangle convolved with a Gaussian, 1 at the centre."""
    half = link.wss_width_baud * link.baud_gbd / 2
    response = ndtr((half - f_ghz) / WSS_EDGE_GHZ) - ndtr((-half - f_ghz) / WSS_EDGE_GHZ)
    return response / (2 * ndtr(half / WSS_EDGE_GHZ) - 1)


def cascade(spectrum: np.ndarray, f_ghz: np.ndarray, link: Link) -> np.ndarray:
    """A channel after all the link's switches; `f_ghz` is measured from that channel's centre."""
    return spectrum * (wss(f_ghz, link) ** link.wss_count).astype(np.float32) if link.wss_count else spectrum


def pass_switches(channel: np.ndarray, link: Link) -> None:
    """Filter spectra at two samples per symbol, (rows, bins), by all the link's switches, in place."""
    if link.wss_count:
        channel *= _cascade_response(channel.shape[1], link)


@lru_cache(maxsize=2)
def _cascade_response(bins: int, link: Link) -> np.ndarray:
    """Kept, because a channel's neighbours and a monitor's tunings meet the same switches."""
    return (wss(frequencies(bins, link.sample_rate_ghz), link) ** link.wss_count).astype(np.complex64)


def ase_profile(f_ghz: np.ndarray, link: Link) -> np.ndarray:
    """The ASE density relative to the channel's centre.

    Equal amplifiers stand before every switch and after the last. Their noises are independent and
    Gaussian, so they add up to one noise of density Σₖ|H|²ᵏ, where H passes every occupied slot.
    """
    spacing = link.spacing_baud * link.baud_gbd
    slot = np.clip(np.rint(f_ghz / spacing), -link.neighbour_pairs, link.neighbour_pairs)
    passed = wss(f_ghz - slot * spacing, link) ** 2
    return np.polyval(np.ones(link.wss_count + 1), passed) / (link.wss_count + 1)


def ase(bits: np.random.BitGenerator, rows: int, f_ghz: np.ndarray, link: Link, osnr_db: float) -> np.ndarray:
    """The ASE spectrum, (rows, bins), for a signal of unit power per polarisation.

    OSNR is signal power over the ASE power in 12.5 GHz at the density of the channel's centre.
    """
    per_bin = (f_ghz[1] - f_ghz[0]) / REFERENCE_GHZ / 10 ** (osnr_db / 10)
    noise = complex_normal(bits, (rows, f_ghz.size), per_bin)
    if link.wss_count:
        noise *= np.sqrt(ase_profile(f_ghz, link)).astype(np.float32)
    return noise
