"""Signal and noise spectra told apart without any decision, from a channel's two band edges.

Pulses sent R times a second carry the same symbols at f and at f − R. So wherever a channel's roll-off has both,
the upper edge U(δ) = Y(R/2 + δ) and the lower edge L(δ) = Y(−R/2 + δ) are copies of one signal, while their noises
are independent. One combination of them holds all the signal and the orthogonal one only noise, under the signal
itself. This needs neither the format nor a locked equaliser, so it works on strongly shaped signals too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.signal.windows import tukey

from osnrbench.signals.draws import phasor

BANDS = 25  # on each side of an edge, so each is 0.02 symbol rates wide
OVERLAP_BANDS = 8  # those nearest the edge, which reach past the widest roll-off of 0.3
CLEAR_BANDS = 3  # those that a neighbour 1.2 symbol rates away hardly reaches
TAPER = 0.06  # share of the samples that fade in and out, so that the channel does not leak into the noise
SMOOTHED_BINS = 97  # the edges' ratio barely changes across these, and is measured to 1 % of the noise
DELAY_PADDING = 4  # of the FFT that finds the delay between the edges, so that a parabola fits its peak
TINY = 1e-20
TRANSFORMS = 7  # all the FFTs together, in FFTs of the samples' length
FLOPS_PER_SAMPLE = 250  # all else, of which turning three lower edges and projecting them takes half


@dataclass(frozen=True)
class EdgeSpectra:
    """Power densities in bands of |δ|, the distance from the band edge, as means of both sides and polarisations."""

    signal: np.ndarray  # (BANDS,) with its alias added, so that the roll-off is gone; the last is the channel's centre
    noise: np.ndarray  # (BANDS,) from R/2 outwards, with any neighbour
    steady_noise: np.ndarray  # (OVERLAP_BANDS,) the same without what laser phase noise adds
    overlap: float  # the width over which both edges carry signal, in symbol rates: about the roll-off
    polarised: float  # the signal's degree of polarisation, which polarisation-dependent loss gives it
    dgd_symbols: float  # the differential group delay, by which the edges' polarisations differ; up to ½
    flops: float


def _smoothed(values: np.ndarray) -> np.ndarray:
    return uniform_filter1d(values, SMOOTHED_BINS, mode="nearest")


def _power(field: np.ndarray) -> np.ndarray:
    """Summed over polarisations."""
    return (field.real**2 + field.imag**2).sum(axis=0)


def _delay_turns(upper: np.ndarray, lower: np.ndarray, weight: np.ndarray) -> float:
    """The slope of the phase between the edges, in turns per bin, which residual dispersion leaves."""
    products = (upper[:, None] * (lower.conj() * weight)).reshape(4, -1)
    size = fft.next_fast_len(DELAY_PADDING * products.shape[1])
    strength = _power(fft.fft(products, size))
    peak = int(strength.argmax())

    # A parabola through the peak and its two neighbours places it between the bins.
    around = strength[[peak - 1, peak, (peak + 1) % size]]
    below, at, above = np.log(around + TINY).tolist()
    curvature = max(2 * at - above - below, TINY)
    return (peak + (above - below) / (2 * curvature)) / size


def _alignment(upper: np.ndarray, lower: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Jones matrix, and the phasor of each bin, that give the lower edge the upper's polarisation and delay."""
    bins = upper.shape[1]
    reach = OVERLAP_BANDS * bins // (2 * BANDS)
    core = slice(bins // 2 - reach, bins // 2 + reach)
    upper = upper[:, core]
    lower = lower[:, core]
    upper_power = _smoothed(_power(upper))
    lower_power = _smoothed(_power(lower))
    # Only bins near the crossing of the edges count: farther out, neighbours may fill both.
    nearness = np.hanning(2 * reach).astype(np.float32) ** 4
    weight = nearness * np.sqrt(upper_power * lower_power) / (upper_power + lower_power + TINY)
    ramp = phasor(_delay_turns(upper, lower, weight) * np.arange(bins))

    # Each edge is scaled by the other's amplitude, so that one Jones matrix maps them onto each other in every bin.
    target = upper * (weight * np.sqrt(lower_power))
    source = lower * (weight * np.sqrt(upper_power) * ramp[core])
    jones = target @ source.conj().T @ np.linalg.pinv(source @ source.conj().T)
    return jones / np.sqrt(abs(np.linalg.det(jones)) + TINY), ramp


def _main_axis(upper: np.ndarray, lower: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The main eigenvector (cos ψ, e^(jφ)·sin ψ) of each bin's local covariance of the edges, as ψ and e^(jφ)."""
    cross = _smoothed((upper * lower.conj()).sum(axis=0))
    excess = _smoothed(_power(upper) - _power(lower))
    return np.arctan2(2 * abs(cross), excess) / 2, cross / (abs(cross) + np.float32(TINY))


def _without_images(noise: np.ndarray, images: np.ndarray) -> np.ndarray:
    """The noise, (2, bins), less its least-squares fit by `images`, (image, 2, bins), where no neighbour reaches."""
    regressors = _in_bands(images, CLEAR_BANDS).reshape(len(images), -1)
    correlation = regressors.conj() @ _in_bands(noise, CLEAR_BANDS).ravel()
    weights = np.linalg.pinv(regressors.conj() @ regressors.T) @ correlation
    return noise - np.tensordot(weights, images, 1)


def _in_bands(values: np.ndarray, bands: int) -> np.ndarray:
    """The last axis cut into the 2·`bands` bands around the edge, as (..., band, bin)."""
    bins = values.shape[-1]
    width = bins // (2 * BANDS)
    return values[..., bins // 2 - bands * width : bins // 2 + bands * width].reshape(*values.shape[:-1], -1, width)


def _folded(by_band: np.ndarray) -> np.ndarray:
    """The mean of the bands at +δ and −δ."""
    half = len(by_band) // 2
    return (by_band[half:] + by_band[:half][::-1]) / 2


def _without_phase_noise(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The noise density of each band near the edge, from the directions that a phase error cannot reach.

    Dispersion delays one edge against the other, so they meet the oscillator's phase noise at different times.
    That leaks j·θ(t)·signal into the noise: one of its four real dimensions, which is projected out at each instant.
    """
    signal = fft.ifft(_in_bands(signal, OVERLAP_BANDS), norm="ortho")
    noise = fft.ifft(_in_bands(noise, OVERLAP_BANDS), norm="ortho")
    leaked = (signal.conj() * noise).sum(axis=0).imag ** 2 / (_power(signal) + np.float32(TINY))
    return (_power(noise) - leaked).mean(axis=1) * 4 / 3


def edge_spectra(samples: np.ndarray, image: np.ndarray) -> EdgeSpectra:
    """Separate signal from noise across the band.

    Args:
        samples: (2, n) complex64, at exactly two samples per symbol, without frequency offset or dispersion.
        image: The conjugate waveform after the same steps. A receiver's IQ errors add some of it to the samples,
            and its skew adds some in proportion to frequency. Both would otherwise count as noise.
    """
    n = samples.shape[1] // 2 * 2
    size = 2 * fft.next_fast_len(n // 2)
    spectra = fft.fft(np.stack([samples, image])[..., :n] * tukey(n, TAPER).astype(np.float32), size, norm="ortho")
    skewed = spectra[1:] * fft.fftfreq(size).astype(np.float32)
    upper, lower = np.split(np.concatenate([spectra, skewed]), 2, axis=-1)  # each (samples or image, 2, bins)

    jones, ramp = _alignment(upper[0], lower[0])
    lower = jones @ lower * ramp
    angle, turn = _main_axis(upper[0], lower[0])
    lower *= turn
    signal = np.cos(angle) * upper[0] + np.sin(angle) * lower[0]
    orthogonal = np.sin(angle) * upper - np.cos(angle) * lower
    noise = _without_images(orthogonal[0], orthogonal[1:])

    weaker, stronger = np.linalg.eigvalsh(signal @ signal.conj().T)
    slow, fast = np.linalg.eigvals(jones)
    return EdgeSpectra(
        signal=_folded(_in_bands(_power(signal), BANDS).mean(axis=1)) / 2,
        noise=_folded(_in_bands(_power(noise), BANDS).mean(axis=1)) / 2,
        steady_noise=_folded(_without_phase_noise(signal, noise)) / 2,
        overlap=float(2 * (np.sin(2 * _in_bands(angle, OVERLAP_BANDS)) ** 2).sum() / len(angle)),
        polarised=float((stronger - weaker) / (stronger + weaker + TINY)),
        dgd_symbols=float(abs(np.angle(slow * fast.conjugate())) / (2 * np.pi)),
        flops=n * (TRANSFORMS * 5 * np.log2(n) + FLOPS_PER_SAMPLE),
    )
