"""Blind frequency and phase recovery for any constellation.

A constellation that looks the same after 1/M of a turn leaves a line at M times the frequency offset in
exp(jM·arg y). Once that offset is removed, the phase θ_b of each block b of symbols maximises

    Σ_b Σ_{k in b} log p(y_k exp(jθ_b))  −  Σ_b (θ_b − θ_{b−1})² / (2 · walk · BLOCK),

where p is the density of the noisy constellation and `walk` is the variance of the lasers' phase step in
rad² per symbol, 2π · linewidth / symbol rate. The Viterbi algorithm finds that maximum on a grid of phases.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from osnrbench.signals.draws import phasor
from osnrbench.signals.kernel import kernel

RADII = 96  # rows of the density's table
REACH = 2.0  # the amplitude at which that table ends
ANGLES = 64  # trial phases in 1/M of a turn
BLOCK = 16  # symbols that share one trial phase
PHASE_WALK = 6e-5  # rad² per symbol that the search expects: two 130 kHz lasers at 28 GBd
LARGEST_JUMP = 4  # of the trial phase between blocks, in steps of the grid
BACKGROUND = 1e-4  # a flat density, so that a stray symbol cannot pull the phase
SHARPEST_DB = 27  # above this SNR the density's peaks would fall between the table's cells
TABLE_STEP_DB = 2  # SNRs are rounded to this, so that tables can be reused
FASTEST_TRACKING = 0.2  # the least decay is 1 minus this: an average of about ten symbols
SYMMETRIES = (16, 8, 6, 4, 3, 2)  # the orders M that are looked for
FLOPS_PER_SYMBOL = 45  # polar form, table indices, two phasors and the rotation


class Recovered(NamedTuple):
    """Symbols with their carrier found: `symbols * turn` lies on the constellation."""

    symbols: np.ndarray  # without their frequency offset
    turn: np.ndarray  # unit phasors that remove the remaining phase
    offset: float  # the frequency that was removed, in turns per symbol
    flops: float


@lru_cache(maxsize=64)
def symmetry(alphabet: bytes) -> int:
    """The largest M for which 1/M of a turn leaves these complex64 points in place."""
    points = np.frombuffer(alphabet, np.complex64)
    for order in SYMMETRIES:
        turned = points * np.exp(2j * np.pi / order)
        if abs(turned[:, None] - points).min(axis=1).max() < 1e-3:
            return order
    return 1


@lru_cache(maxsize=512)
def _tables(alphabet: bytes, snr_db: int, shaping: float) -> tuple[np.ndarray, np.ndarray]:
    """The log-density at [radius, angle] over 2/M of a turn, and its Mth harmonic at each radius."""
    points = np.frombuffer(alphabet, np.complex64)
    order = symmetry(alphabet)
    noise = np.float32(10 ** (-snr_db / 10))
    priors = np.exp(-shaping * abs(points).astype(float) ** 2)
    priors /= priors.sum()

    directions = np.exp(2j * np.pi / order / ANGLES * np.arange(ANGLES))
    radii = (np.arange(RADII)[:, None] + 0.5) * (REACH / RADII)
    grid = (radii * directions).astype(np.complex64)

    # Only the points in or near this sector of the plane add anything to it.
    gap_rad = abs(np.angle(points * np.exp(-1j * np.pi / order))) - np.pi / order
    distance = abs(points) * np.sin(gap_rad.clip(0, np.pi / 2))
    close = distance**2 < 30 * noise
    z = abs(grid[..., None] - points[close]) ** 2 / noise
    peaks = np.exp(-np.minimum(z, 50))  # smaller values would be slow denormal numbers
    density = BACKGROUND + peaks @ priors[close] / (np.pi * noise)

    harmonic = (density @ directions**-order) / density.sum(axis=1)
    return np.tile(np.log(density), 2).astype(np.float32), harmonic.astype(np.complex64)


@kernel
def _search(table: np.ndarray, radius: np.ndarray, angle: np.ndarray, stiffness: float) -> np.ndarray:
    """The path s_b that maximises Σ table[radius_k, angle_k + s_b] − stiffness · Σ (s_b − s_{b−1})².

    It is in steps of the grid, one value per block, and is not wrapped.
    """
    blocks = -(-len(radius) // BLOCK)
    span = ANGLES + 2 * LARGEST_JUMP
    history = np.empty((blocks, span), np.float32)  # the scores before each block, wrapped at both ends
    score = np.zeros(ANGLES, np.float32)
    penalties = np.empty(2 * LARGEST_JUMP + 1, np.float32)
    for index in range(len(penalties)):
        penalties[index] = stiffness * (index - LARGEST_JUMP) ** 2

    for block in range(blocks):
        before = history[block]
        level = score[0]  # only differences matter, and small numbers keep their precision
        for state in range(ANGLES):
            before[LARGEST_JUMP + state] = score[state] - level
        for state in range(LARGEST_JUMP):
            before[state] = before[ANGLES + state]
            before[LARGEST_JUMP + ANGLES + state] = before[LARGEST_JUMP + state]
        for state in range(ANGLES):
            best = before[state] - penalties[0]
            for index in range(1, 2 * LARGEST_JUMP + 1):
                best = max(best, before[state + index] - penalties[index])
            score[state] = best
        for k in range(block * BLOCK, min((block + 1) * BLOCK, len(radius))):
            row = radius[k]
            column = angle[k]
            for state in range(ANGLES):
                score[state] += table[row, column + np.uint32(state)]

    path = np.empty(blocks)
    at = 0
    for state in range(ANGLES):
        if score[state] > score[at]:
            at = state
    for block in range(blocks - 1, -1, -1):
        path[block] = at
        origins = history[block, at % ANGLES :]
        chosen = 0
        for index in range(1, len(penalties)):
            if origins[index] - penalties[index] >= origins[chosen] - penalties[chosen]:
                chosen = index
        at += chosen - LARGEST_JUMP
    return path


def strongest_line(values: np.ndarray, walk: float) -> tuple[float, float]:
    """The frequency of the strongest spectral line in turns per symbol, and the FLOPs.

    `walk` is that of the line's own phase, in rad² per symbol. It sets the line's width.
    """
    bins = fft.next_fast_len(len(values), real=True)
    spectrum = abs(fft.fft(values, bins)) ** 2
    half_width = 1 + int(walk * bins / (2 * np.pi))
    window = np.bartlett(2 * half_width + 3)[1:-1]
    wrapped = np.concatenate([spectrum[-half_width:], spectrum, spectrum[:half_width]])
    peak = int(np.convolve(wrapped, window, "valid").argmax())
    signed_peak = (peak + bins // 2) % bins - bins // 2
    return signed_peak / bins, bins * (5 * np.log2(bins) + 4 * half_width)


def recover(
    symbols: np.ndarray,
    alphabet: np.ndarray,
    snr_db: float,
    walk: float = PHASE_WALK,
    still: bool = False,
    shaping: float = 0.0,
) -> Recovered:
    """Find the carrier of equalised symbols, up to the constellation's own symmetry.

    Args:
        symbols: Complex64, shape (symbol,), on the scale of `alphabet`. A zero says nothing of the phase.
        alphabet: The constellation's complex64 points, at unit power.
        snr_db: About how far the noise is below unit power.
        walk: The variance of the phase's step, in rad² per symbol.
        still: Take the frequency offset to be zero. Otherwise it must be below 1/(2M) of the symbol rate.
        shaping: Points are expected in proportion to exp(−shaping·|a|²).
    """
    count = len(symbols)
    order = symmetry(alphabet.tobytes())
    steps_per_turn = order * ANGLES
    table_db = TABLE_STEP_DB * round(min(snr_db, SHARPEST_DB) / TABLE_STEP_DB)
    table, harmonic = _tables(alphabet.tobytes(), table_db, shaping)
    radius = np.fmin(abs(symbols) * np.float32(RADII / REACH), RADII - 1).astype(np.uint32)
    turns = np.arctan2(symbols.imag, symbols.real).astype(float) / (2 * np.pi)
    time = np.arange(count, dtype=float)

    offset = 0.0
    flops = 0.0
    if not still:
        # Each symbol is weighted by what its ring adds to the line: some rings add nothing, or the opposite.
        line, flops = strongest_line(harmonic.take(radius) * phasor(order * turns), order**2 * walk)
        offset = line / order
        ramp = time * -offset
        turns += ramp
        symbols = symbols * phasor(ramp)

    steps = np.rint(turns * steps_per_turn).astype(np.int32)
    angle = (steps & (ANGLES - 1)).view(np.uint32)
    stiffness = (2 * np.pi / steps_per_turn) ** 2 / (2 * walk * BLOCK)
    path = _search(table, radius, angle, stiffness)
    block_centres = (np.arange(len(path)) + 0.5) * BLOCK
    phase_turns = np.interp(time, block_centres, path / steps_per_turn)

    # A subtraction, a comparison and a choice for each jump into each state, once per block.
    viterbi_flops = 3 * ANGLES * (2 * LARGEST_JUMP + 1) / BLOCK
    flops += count * (FLOPS_PER_SYMBOL + ANGLES + viterbi_flops)
    return Recovered(symbols, phasor(phase_turns), offset, flops)


def tracker_decay(noise: float, information: float, walk: float = PHASE_WALK) -> float:
    """The decay of `track_phase` that balances a phase walk against the noise of its own average."""
    return 1 - min(float(np.sqrt(2 * walk / noise * information)), FASTEST_TRACKING)
