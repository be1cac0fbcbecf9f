"""The blind receiver's first stage: from an oscilloscope's counts to a clean spectrum."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from osnrbench.signals.fourier import fast_length, spectrum_of

# A sample this many times larger than four in five are is a glitch. Gaussian noise never reaches 5.
GLITCH = 8.0
_TYPICAL_QUANTILE = 0.8  # those four in five
_TYPICAL_SAMPLES = 2048

# No hybrid or pair of channels is this unequal. Beyond it, the signal itself lies along one axis.
MOST_IMPROPER = 0.9

# A line is a spur if it stands this far above the tallest bins of the bands around it. Comparing with the
# tallest bins, not the mean, spares a short repeating pattern, whose whole spectrum is lines.
SPUR_RATIO = 8.0
SPUR_BANDS = 256
SPUR_NEIGHBOURS = 15
MOST_SPURS = 8  # that are remembered; all are removed


@dataclass(frozen=True)
class Capture:
    """A waveform's spectrum, without DC, IQ imbalance or spurs."""

    spectrum: np.ndarray  # (polarisations, bins) in FFT order, of the samples followed by a few zeros
    sample_rate_gsps: float
    samples: int
    spurs_ghz: tuple[float, ...] = ()  # strongest first
    spur_share: float = 0.0  # of the power, after DC was removed
    improperness: float = 0.0  # |E z²| / E|z|² as captured: 0 for QAM, 1 for a real signal
    dc_share: float = 0.0  # of the power as captured

    @property
    def bin_ghz(self) -> float:
        """The spacing of the spectrum's bins."""
        return self.sample_rate_gsps / self.spectrum.shape[1]

    def bins(self, centre_ghz: float, count: int) -> tuple[np.ndarray, float]:
        """`count` bins in rising order, wrapping around the band, and the exact frequency of bin count // 2."""
        centre = round(centre_ghz / self.bin_ghz)
        first = centre - count // 2
        values = self.spectrum.take(np.arange(first, first + count), axis=1, mode="wrap")
        return values, centre * self.bin_ghz


def middle(values: np.ndarray, count: int) -> np.ndarray:
    """The middle of the last axis.

    Args:
        values: Any array.
        count: How many to keep, at most. They begin at an even index, so pairs of samples stay together.

    Returns:
        A view.

    Example:
        >>> middle(np.arange(10), 4)
        array([2, 3, 4, 5])
    """
    first = max(values.shape[-1] - count, 0) // 4 * 2
    return values[..., first : first + count]


def _some_finite(row: np.ndarray) -> np.ndarray:
    """Enough samples for a median, at an odd step so that they visit every instant of a symbol."""
    few = row[:: len(row) // _TYPICAL_SAMPLES | 1].astype(complex)
    return few[np.isfinite(few)]


def _dc_share(row: np.ndarray) -> float:
    """|E z|² / E|z|², without glitches."""
    few = _some_finite(row)
    if not few.any():
        return 0.0
    few /= np.quantile(abs(few), _TYPICAL_QUANTILE) or abs(few).max()
    few = few[abs(few) < GLITCH]
    return float(abs(few.mean()) ** 2 / np.mean(abs(few) ** 2))


def without_glitches(row: np.ndarray) -> np.ndarray:
    """Samples around zero at a typical size of 1, with zeros for those that are not finite or are far too large.

    Args:
        row: Samples of one polarisation, of any numeric type and at any scale.

    Returns:
        complex64 samples.

    Example:
        >>> abs(without_glitches(np.array([11, 9, 11, 9, 9.9e37, np.nan, 9, 10])))
        array([1., 1., 1., 1., 0., 0., 1., 0.], dtype=float32)
    """
    few = _some_finite(row)
    if not len(few):
        return np.zeros(len(row), np.complex64)
    level = complex(np.median(few.real), np.median(few.imag))
    typical = float(np.quantile(abs(few - level), _TYPICAL_QUANTILE)) or float(abs(few - level).max()) or 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = ((row - level) * (1 / typical)).astype(np.complex64, copy=False)
        scaled[~(abs(scaled) < GLITCH)] = 0
    return scaled


def correct_iq(row: np.ndarray) -> tuple[np.ndarray, float]:
    """Remove DC, and make I and Q orthogonal and equally strong.

    With c = E[z²] / E|z|², the signal z − w·z* is proper for w = c / (1 + √(1 − |c|²)). This is Löwdin's
    symmetric orthogonalisation of I and Q.

    Args:
        row: Complex samples of one polarisation, at any scale.

    Returns:
        The corrected samples as complex64, and |c|.

    Example:
        >>> circle = np.exp(2j * np.pi * np.arange(64) / 64)
        >>> corrected, _ = correct_iq(3 + circle.real + 0.7j * circle.imag)
        >>> bool(np.ptp(abs(corrected)) < 1e-5)
        True
    """
    centred = (row - row.mean(dtype=complex)).astype(np.complex64)
    power = float(np.vdot(centred, centred).real)
    if power == 0:
        return centred, 0.0
    imbalance = complex(np.dot(centred, centred)) / power
    if abs(imbalance) < MOST_IMPROPER:
        weight = imbalance / (1 + (1 - abs(imbalance) ** 2) ** 0.5)
        centred -= np.complex64(weight) * centred.conj()
    return centred, abs(imbalance)


def remove_spurs(spectrum: np.ndarray) -> tuple[list[int], float]:
    """Zero the narrow lines of a spectrum in place: a leaking carrier, and the converter's spurs.

    Args:
        spectrum: Shape (polarisations, bins).

    Returns:
        The bin of each line's peak, strongest first, and the share of the power that was removed.

    Example:
        >>> spectrum = np.ones((1, 4096), complex)
        >>> spectrum[0, 1000] = 64
        >>> peaks, share = remove_spurs(spectrum)
        >>> peaks, round(share, 2)
        ([1000], 0.5)
    """
    power = (abs(spectrum) ** 2).sum(axis=0)
    starts = np.linspace(0, len(power), SPUR_BANDS, endpoint=False).astype(int)
    tallest = np.maximum.reduceat(power, starts)
    usual = ndimage.percentile_filter(tallest, 75, SPUR_NEIGHBOURS, mode="wrap")
    limit = np.repeat(SPUR_RATIO * usual, np.diff(starts, append=len(power)))
    lines, count = ndimage.label(power > limit)
    if not count:
        return [], 0.0

    notch = np.zeros(len(power), bool)
    peaks = []
    for (line,) in ndimage.find_objects(lines):
        skirt = 2 * (line.stop - line.start)  # a wider line has wider skirts
        notch[np.arange(line.start - skirt, line.stop + skirt) % len(power)] = True
        peaks.append(line.start + int(power[line].argmax()))
    spectrum[:, notch] = 0
    peaks.sort(key=lambda peak: -power[peak])
    return peaks, float(power[notch].sum() / power.sum())


def condition(waveform: np.ndarray, sample_rate_gsps: float) -> Capture:
    """Correct each polarisation's DC and IQ imbalance, transform it, and remove spurs.

    Args:
        waveform: Complex samples of shape (polarisations, samples), at any scale.
        sample_rate_gsps: Samples per nanosecond.

    Returns:
        The capture, with every polarisation at unit power before its spurs were removed.

    Example:
        >>> tone = np.exp(2j * np.pi * 0.125 * np.arange(4096))
        >>> condition(tone[None], sample_rate_gsps=80).spurs_ghz[0]
        10.0
    """
    rows, samples = waveform.shape
    padded = np.zeros((rows, fast_length(samples)), np.complex64)
    improperness = 0.0
    for row, target in zip(waveform, padded, strict=True):
        corrected, imbalance = correct_iq(without_glitches(row))
        power = float(np.vdot(corrected, corrected).real) / samples
        target[:samples] = corrected / (power**0.5 or 1.0)
        improperness = max(improperness, imbalance)

    spectrum = spectrum_of(padded)
    peaks, share = remove_spurs(spectrum)
    frequencies_ghz = fft.fftfreq(spectrum.shape[1], 1 / sample_rate_gsps)
    spurs_ghz = tuple(float(frequencies_ghz[peak]) for peak in peaks[:MOST_SPURS])
    dc_share = max(map(_dc_share, waveform))
    return Capture(spectrum, sample_rate_gsps, samples, spurs_ghz, share, improperness, dc_share)


def density(capture: Capture, bands: int) -> tuple[np.ndarray, np.ndarray]:
    """The power spectral density, summed over polarisations.

    Args:
        capture: From `condition`.
        bands: How many equal bands to average over, at most.

    Returns:
        Each band's centre in GHz, in rising order, and the mean power of its bins.

    Example:
        >>> density(Capture(np.ones((2, 8)), sample_rate_gsps=8, samples=8), bands=2)
        (array([-2.5,  1.5]), array([2., 2.]))
    """
    power = fft.fftshift((abs(capture.spectrum) ** 2).sum(axis=0))
    edges = np.linspace(0, len(power), min(bands, len(power)) + 1).astype(int)
    centres = (edges[:-1] + edges[1:] - 1) / 2 - len(power) // 2
    return centres * capture.bin_ghz, np.add.reduceat(power, edges[:-1]) / np.diff(edges)
