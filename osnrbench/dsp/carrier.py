"""Blind frequency and phase recovery for any constellation with fourfold symmetry."""

from functools import lru_cache

import numpy as np
from scipy import fft

from osnrbench.signals.draws import phasor
from osnrbench.signals.kernel import kernel

RADII, REACH = 96, 2.0
ANGLES = 64  # per quarter turn
BLOCK = 16  # symbols that share one trial phase
PHASE_WALK = 6e-5  # rad² per symbol that the search expects: two 130 kHz lasers at 28 GBd
_JUMP = 4  # the largest change of trial phase between blocks


@lru_cache(maxsize=256)
def _tables(alphabet: bytes, snr_db: int) -> tuple[np.ndarray, np.ndarray]:
    """The log-density at [radius, angle], over two quarter turns, and its fourth harmonic at each radius."""
    points, noise = np.frombuffer(alphabet, np.complex64), np.float32(10 ** (-snr_db / 10))
    turn = np.exp(0.5j * np.pi / ANGLES * np.arange(ANGLES))
    grid = ((np.arange(RADII)[:, None] + 0.5) * (REACH / RADII) * turn).astype(np.complex64)
    density = np.full(grid.shape, 1e-4)
    for point in points:
        density += np.exp(np.maximum(-(abs(grid - point) ** 2) / noise, -50)) / (np.pi * noise * len(points))
    harmonic = (density @ turn**-4) / density.sum(1)
    return np.tile(np.log(density), 2).astype(np.float32), harmonic.astype(np.complex64)


@kernel
def _search(table: np.ndarray, radius: np.ndarray, angle: np.ndarray, stiffness: float) -> np.ndarray:
    """Viterbi's most likely walk of the correcting phase, in steps of angle, one value per block."""
    blocks = -(-len(radius) // BLOCK)
    moves = np.zeros((blocks, ANGLES), np.int32)
    score, wrapped = np.zeros(ANGLES, np.float32), np.empty(ANGLES + 2 * _JUMP, np.float32)
    for block in range(blocks):
        top, move = score.max(), moves[block]
        for state in range(ANGLES + 2 * _JUMP):
            wrapped[state] = score[(state + ANGLES - _JUMP) % ANGLES] - top
        score[:] = -1e30
        for jump in range(-_JUMP, _JUMP + 1):
            penalty, before = np.float32(stiffness * jump * jump), wrapped[_JUMP - jump :]
            for state in range(ANGLES):
                better = before[state] - penalty > score[state]
                move[state] = jump if better else move[state]
                score[state] = max(score[state], before[state] - penalty)
        for k in range(block * BLOCK, min((block + 1) * BLOCK, len(radius))):
            row = table[radius[k], angle[k] :]
            for state in range(ANGLES):
                score[state] += row[state]
    path, at = np.empty(blocks), score.argmax()
    for block in range(blocks - 1, -1, -1):
        path[block] = at
        at -= moves[block, at % ANGLES]
    return path


def _frequency(fourth: np.ndarray, walk: float) -> tuple[float, float]:
    """A quarter of the frequency of the fourth harmonic's line, in turns per symbol, and the FLOPs."""
    bins = fft.next_fast_len(len(fourth), real=True)
    spectrum = abs(fft.fft(fourth, bins)) ** 2
    width = 1 + int(16 * walk * bins / (2 * np.pi))  # the line's half-width in bins
    spectrum = np.convolve(np.pad(spectrum, width, "wrap"), np.bartlett(2 * width + 3)[1:-1], "valid")
    return fft.fftfreq(bins)[spectrum.argmax()] / 4, bins * (5 * np.log2(bins) + 4 * width)


def recover(
    symbols: np.ndarray, alphabet: np.ndarray, snr_db: float, walk: float = PHASE_WALK, still: bool = False
) -> tuple[np.ndarray, np.ndarray, float]:
    """The symbols without their frequency offset, the phasors that then put them on `alphabet`, and the FLOPs.

    Both are at the alphabet's scale. The offset is the peak of the fourth harmonic, with each symbol
    weighted by what its ring contributes, and must be below an eighth of the symbol rate. With `still`
    it is taken to be zero.
    """
    n = len(symbols)
    table, harmonic = _tables(alphabet.tobytes(), 2 * round(min(snr_db, 27) / 2))
    radius = np.minimum(abs(symbols) * np.float32(RADII / REACH), RADII - 1).astype(np.int32)
    turns = np.arctan2(symbols.imag, symbols.real).astype(float) / (2 * np.pi)
    offset, flops = (0.0, 0.0) if still else _frequency(harmonic[radius] * phasor(4 * turns), walk)
    ramp = np.arange(n) * offset

    angle = np.rint((turns - ramp) * (4 * ANGLES)).astype(np.int64) % ANGLES
    path = _search(table, radius, angle, (np.pi / 2 / ANGLES) ** 2 / (2 * walk * BLOCK))
    phase = np.interp(np.arange(n), (np.arange(len(path)) + 0.5) * BLOCK, path / (4 * ANGLES))
    flops += n * (45 + ANGLES + 3 * ANGLES * (2 * _JUMP + 1) / BLOCK)
    return symbols * phasor(-ramp), phasor(phase), flops


def tracker_decay(noise: float, information: float, walk: float = PHASE_WALK) -> float:
    """The decay of `track_phase` that balances a phase walk against the noise of its own average."""
    return 1 - min(float(np.sqrt(2 * walk / noise * information)), 0.2)
