"""The rotation that separates two mixed polarisations, found in Stokes space, where no phase matters.

For a unit vector n, the outputs of the rotation that it stands for have the powers (S₀ ± n·S) / 2.
"""

from functools import cache

import numpy as np
from scipy import special

from osnrbench.dsp.frontend import middle

# The search for rings. A square lattice of spacing d has a characteristic function with peaks at 1/d.
RING_SYMBOLS = 3072
WAVES = np.linspace(0.8, 4.6, 24)  # values of 1/d at unit power: from shaped 16QAM to mildly shaped 256QAM
DIRECTIONS = 160  # on a hemisphere: 0.2 rad apart, which leaves −23 dB of crosstalk at most
RING_EVIDENCE = 6.0  # in standard deviations; chance reaches 4.5 over all directions and waves

_BINS = 128
_REACH = 3.2
_PAULI = np.array([[[1, 0], [0, -1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]]])


def _stokes(pair: np.ndarray) -> np.ndarray:
    cross = 2 * pair[0].conj() * pair[1]
    return np.stack([abs(pair[0]) ** 2 - abs(pair[1]) ** 2, cross.real, cross.imag])


def _rotation(direction: np.ndarray) -> np.ndarray:
    _, states = np.linalg.eigh(np.tensordot(direction, _PAULI, 1))
    return states.conj().T


def by_variance(pair: np.ndarray) -> tuple[np.ndarray, float]:
    """The rotation along which the Stokes vector varies least.

    For independent signals of kurtosis κ, |x|² − |y|² has the variance 2κ − 2, and the other two axes have 2.

    Args:
        pair: White symbols of shape (2, symbols).

    Returns:
        A unitary matrix to multiply them by, and that least variance over the mean of all three.

    Example:
        >>> qpsk = 1j ** np.random.default_rng(0).integers(4, size=(2, 2000))
        >>> mixed = np.array([[0.8, 0.6], [-0.6, 0.8]]) @ qpsk
        >>> bool(np.allclose(abs(by_variance(mixed)[0] @ mixed), 1))
        True
    """
    stokes = _stokes(pair)
    variances, axes = np.linalg.eigh((stokes @ stokes.T).astype(float))
    return _rotation(axes[:, 0]), float(variances[0] / (variances.mean() + 1e-30))


@cache
def _ring_waves() -> np.ndarray:
    """J₀(2π·wave·amplitude) at [bin, wave], with zero mean and unit variance for Gaussian symbols."""
    amplitudes = (np.arange(_BINS) + 0.5) * _REACH / _BINS
    rayleigh = amplitudes * np.exp(-(amplitudes**2))
    rayleigh /= rayleigh.sum()
    waves = special.j0(2 * np.pi * amplitudes[:, None] * WAVES)
    waves -= rayleigh @ waves
    return waves / np.sqrt(rayleigh @ waves**2)


def _ring_evidence(total: np.ndarray, stokes: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """For each direction, how many standard deviations from Gaussian the outputs' amplitudes are."""
    along = directions.astype(np.float32) @ stokes
    firsts = _BINS * np.arange(len(directions))[:, None]  # each direction has a histogram of its own
    counts = np.zeros(len(directions) * _BINS)
    for powers in total + along, total - along:
        amplitudes = np.sqrt(abs(powers) / 2)
        bins = np.minimum(amplitudes * (_BINS / _REACH), _BINS - 1).astype(np.intp)
        counts += np.bincount((bins + firsts).ravel(), minlength=len(counts))
    ripples = abs(counts.reshape(-1, _BINS) @ _ring_waves())
    return ripples.max(axis=1) / np.sqrt(2 * len(total))


def _spiral(count: int, lowest: float) -> np.ndarray:
    """Evenly spread unit vectors whose first component is above `lowest`."""
    steps = np.arange(count) + 0.5
    heights = 1 - (1 - lowest) * steps / count
    around = np.sqrt(1 - heights**2) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * steps)
    return np.stack([heights, around.real, around.imag], axis=1)


def by_rings(pair: np.ndarray) -> np.ndarray | None:
    """The rotation whose outputs lie most clearly on rings, for shaped QAM, whose kurtosis is that of noise.

    Args:
        pair: White symbols of shape (2, symbols).

    Returns:
        A unitary matrix to multiply them by, or None if no rotation shows rings.

    Example:
        >>> levels = np.floor(np.random.default_rng(0).normal(0, 2, (2, 4000, 2))) + 0.5
        >>> mixing = np.array([[0.8, 0.6], [-0.6, 0.8]])
        >>> float(abs(by_rings(mixing @ (levels @ [1, 1j])) @ mixing).max().round(2))
        1.0
    """
    part = middle(pair, RING_SYMBOLS).astype(np.complex64)
    part /= np.sqrt(np.mean(abs(part) ** 2)) + 1e-30
    total = (abs(part) ** 2).sum(axis=0)
    rotation = np.eye(2, dtype=np.complex64)
    # The whole hemisphere, then caps of 0.2 and 0.06 rad around the best so far.
    for count, radius_rad in (DIRECTIONS, np.pi / 2), (24, 0.2), (16, 0.06):
        directions = _spiral(count, np.cos(radius_rad))
        evidence = _ring_evidence(total, _stokes(rotation @ part), directions)
        rotation = _rotation(directions[evidence.argmax()]).astype(np.complex64) @ rotation
    return rotation if evidence.max() > RING_EVIDENCE else None
