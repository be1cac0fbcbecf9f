"""A blind equaliser that separates the polarisations without knowing the format.

Second-order statistics give nearly all of it: the pulse, the sampling phase and the differential group delay.
Only a rotation is left to the fourth order, so shaped signals, whose kurtosis is close to that of noise, still
separate. The constant-modulus criterion then corrects the rest, where the data can support it.
"""

import numpy as np
from scipy import fft, linalg

from osnrbench.dsp import patterns, separation
from osnrbench.dsp.clock import whitening
from osnrbench.dsp.filters import TAP_TIMES, FilterBank, response
from osnrbench.dsp.frontend import middle

MIN_SYMBOLS = 800
SYMBOLS = 16_384  # from the middle, that the equaliser learns on
ROLL_OFFS = (0.1, 0.5)  # of the first filter: a sharper one needs more taps, a softer one lets in neighbours

WHITENING_LAGS = 10  # in symbols
COPY_TERM = 0.25  # a copy's term in the cepstrum is 0.5 to 1

SHAPED_KURTOSIS = 1.8  # above this, rings separate the polarisations better than any moment

REACHES = (8, 2)  # in symbols: the second is tried if the first colours the output
MOST_COLOUR = 0.015  # that may be added (see `patterns.colour`)
MOST_STEPS = 24
LEAST_CURVATURE = 0.15  # 2 − kurtosis, below which a Newton step would be too long
# Error power that finite data leave in the weights, above which a lower kurtosis may be mere overfitting.
MOST_MISADJUSTMENT = 0.025
# Two filters for one polarisation overlap by 1. Right ones overlap by 0, or by 0.1 under 3 dB of PDL.
MOST_OVERLAP = 0.5
LAGGING = 0.12  # an output whose kurtosis is this much above the other's is begun again, opposite to it

_GRID = 128  # frequencies per symbol rate on which the first filter is designed


def kurtosis(symbols: np.ndarray) -> np.ndarray:
    """E|y|⁴ / (E|y|²)² along the last axis: 1 for QPSK, 1.32 for 16QAM and 2 for noise.

    Args:
        symbols: Complex values at any scale.

    Returns:
        One value per row.

    Example:
        >>> float(kurtosis(np.array([1, 1j, -1])))
        1.0
    """
    power = abs(symbols) ** 2
    return (power**2).mean(axis=-1) / (power.mean(axis=-1) ** 2 + 1e-30)


def _smooth_level(power: np.ndarray) -> np.ndarray:
    """A power spectrum on _GRID frequencies, as the first few terms of its cepstrum give it.

    A channel's terms fall with the lag. One that rises again comes from a delayed copy in the symbols, which
    must not be whitened, and ends the series.
    """
    starts = np.linspace(0, len(power), _GRID + 1).astype(int)
    level = np.add.reduceat(np.roll(power, len(power) // (2 * _GRID)), starts[:-1]) / np.diff(starts)
    cepstrum = fft.rfft(np.log(level + 0.01 * level.mean() + 1e-30)) / _GRID
    sizes = abs(cepstrum)
    lags = min(WHITENING_LAGS, len(power) // 400)
    copy = next((lag for lag in range(2, lags + 1) if sizes[lag] > max(sizes[lag - 1], COPY_TERM)), lags + 1)
    cepstrum[copy:] = 0
    return np.exp(fft.irfft(cepstrum) * _GRID)


def matched_start(samples: np.ndarray, roll_off: float) -> np.ndarray:
    """A filter that leaves white symbols, sampled on time, but with the polarisations still mixed.

    The edges' correlation C = Σ X(f + R/2)·X(f − R/2)ᴴ is V·diag(exp(−j2π·t))·Vᴴ, where V holds the principal
    states and t their delays in symbols. Each state gets a root-raised cosine at its own delay, divided by
    the root of the folded spectrum.

    Args:
        samples: Shape (polarisations, 2 × symbols), from `resampling.resample`.
        roll_off: Roughly that of the signal.

    Returns:
        Weights for a `FilterBank`.

    Example:
        >>> from osnrbench.dsp.example import example_samples
        >>> matched_start(example_samples(), roll_off=0.2).shape
        (2, 2, 66)
    """
    symbols = samples.shape[1] // 2
    spectrum = fft.fft(samples)
    roll_off = float(np.clip(roll_off, *ROLL_OFFS))

    def pulse(frequencies: np.ndarray) -> np.ndarray:
        return np.cos(np.pi / 2 * ((abs(frequencies) - 0.5) / roll_off + 0.5).clip(0, 1))

    shaped = spectrum * pulse(fft.fftfreq(2 * symbols, 0.5)).astype(np.float32)
    balance = whitening(shaped, loading=0.01)
    shaped = balance @ shaped
    upper = shaped[:, :symbols]
    lower = shaped[:, symbols:]
    rotation, _ = linalg.polar((upper @ lower.conj().T).astype(complex))
    triangle, states = linalg.schur(rotation, output="complex")
    phases = triangle.diagonal()
    delays = -(np.angle(phases[0]) + np.angle(phases / phases[0])) / (2 * np.pi)

    turns = np.exp(2j * np.pi * delays)[:, None].astype(np.complex64)
    axes = states.conj().T.astype(np.complex64)
    folded = (abs(axes @ upper * turns + axes @ lower) ** 2).mean(axis=0)
    level = _smooth_level(folded) / (2 * symbols)

    frequencies = fft.fftfreq(2 * _GRID, 0.5)
    gain = pulse(frequencies) / np.sqrt(np.tile(level, 2))
    lateness = TAP_TIMES - delays[:, None]
    taps = np.exp(-2j * np.pi * lateness[..., None] * frequencies) @ gain / _GRID
    return (states.conj().T @ balance)[..., None] * taps[:, None]


def _separated(bank: FilterBank, weights: np.ndarray) -> np.ndarray:
    """Rotate the outputs apart. The edges give the states' delays only up to whole symbols, so try those too."""
    first, second = bank.apply(weights)
    chance = 8 / np.sqrt(bank.symbols)  # by which a wrong delay can look better
    trials = {}
    for shift in 0, 1, -1, 2, -2:
        rotation, variance = separation.by_variance(np.stack([first, np.roll(second, shift)]))
        trials[shift] = variance + chance * bool(shift), rotation
    shift = min(trials, key=lambda shift: trials[shift][0])
    shifted = np.stack([np.roll(weights[0], shift, axis=-1), np.roll(weights[1], -shift, axis=-1)])
    if shift % 2:  # half a symbol each way would miss the sampling instants
        shifted = np.roll(shifted, 1, axis=-1)
    return np.tensordot(trials[shift][1], shifted, 1)


def constant_modulus(bank: FilterBank, start: np.ndarray, reach: int = REACHES[0]) -> np.ndarray:
    """Lower each output's kurtosis κ by Newton steps, as far as the data support it.

    The step is R⁻¹·E[x*·(κ − |y|²)·y] / (2 − κ). Finite data leave an error of known power in the result, so
    the whole move is shrunk by that error's share of it (James and Stein), and dropped if the error is large.

    Args:
        bank: The inputs.
        start: Weights to begin with.
        reach: How many symbols on each side may change. A short capture supports fewer.

    Returns:
        Weights whose outputs have about unit power.

    Example:
        >>> from osnrbench.dsp.example import example_samples
        >>> bank = FilterBank(example_samples())
        >>> weights = constant_modulus(bank, matched_start(example_samples(), 0.2))
        >>> kurtosis(bank.apply(weights)).round(1)
        array([1.3, 1.3], dtype=float32)
    """
    reach = min(reach, max(bank.symbols // 1000, 3))
    start, before = _unit_outputs(bank, start)
    weights = start
    outputs = before
    for _ in range(MOST_STEPS):
        modulus = kurtosis(outputs)
        curvature = np.maximum(2 - modulus, LEAST_CURVATURE)
        errors = outputs * ((modulus[:, None] - abs(outputs) ** 2) / curvature[:, None])
        misadjustment = bank.freedoms(reach) / bank.symbols * (abs(errors) ** 2).mean(axis=1)
        previous = outputs
        weights, outputs = _unit_outputs(bank, weights + bank.fit(errors, reach))
        step = (abs(outputs - previous) ** 2).mean(axis=1)
        if (step < np.minimum(0.1 * misadjustment + 1e-5, 1e-3)).all():
            break

    moved = (abs(outputs - before) ** 2).mean(axis=1)
    share = (1 - misadjustment / (moved + 1e-30)).clip(0, 1)
    share[share > 0.8] = 1  # far from the start, a point on the way may be no solution at all
    share[misadjustment > MOST_MISADJUSTMENT] = 0
    return start + share[:, None, None] * (weights - start)


def _unit_outputs(bank: FilterBank, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights and their outputs, scaled so that each output has unit power."""
    outputs = bank.apply(weights)
    scale = ((abs(outputs) ** 2).mean(axis=1) + 1e-30) ** -0.5
    return weights * scale[:, None, None], outputs * scale[:, None]


def overlap(weights: np.ndarray) -> float:
    """How far two outputs look at the same polarisation, whatever their delays: from 0 to 1.

    It compares the filters and not the symbols, because laboratories often send Y as a delayed copy of X.

    Args:
        weights: Of two outputs.

    Returns:
        The squared cosine between their Jones vectors, averaged over the band.

    Example:
        >>> round(overlap(np.ones((2, 2, 1)) * (TAP_TIMES == 0)), 2)
        1.0
    """
    first, second = response(weights, np.linspace(-0.4, 0.4, 17)).transpose(1, 0, 2)
    shared = abs((first * second.conj()).sum(axis=1)) ** 2
    lengths = (abs(first) ** 2).sum(axis=1) * (abs(second) ** 2).sum(axis=1)
    return float(shared.sum() / (lengths.sum() + 1e-30))


def _orthogonal(weights: np.ndarray) -> np.ndarray:
    """The filter for the other polarisation of a lossless channel: (−y*(−t), x*(−t)) for (x(t), y(t))."""
    reversed_in_time = np.roll(weights[:, ::-1], -1, axis=1).conj()
    return np.stack([-reversed_in_time[1], reversed_in_time[0]])


def _both(bank: FilterBank, start: np.ndarray, reach: int) -> np.ndarray:
    """`constant_modulus` for all outputs. One that lags, or follows the other, begins again opposite to it."""
    weights = constant_modulus(bank, start, reach)
    if len(weights) == 1:
        return weights
    kurtoses = kurtosis(bank.apply(weights))
    twice = overlap(weights) > MOST_OVERLAP
    if not twice and np.ptp(kurtoses) < LAGGING:
        return weights
    better = weights[kurtoses.argmin()]
    other = constant_modulus(bank, _orthogonal(better)[None], reach)[0]
    if overlap(np.stack([better, other])) > MOST_OVERLAP:  # there is no second signal
        other = _orthogonal(better)
    if twice or kurtosis(bank.apply(other[None]))[0] < kurtoses.max():
        return np.stack([better, other])
    return weights


def _x_first(weights: np.ndarray) -> np.ndarray:
    """Put first the output that is nearer to the first input."""
    energy = (abs(response(weights, np.linspace(-0.4, 0.4, 17))) ** 2).sum(axis=0)
    crossed = energy[0, 0] * energy[-1, -1] < energy[0, -1] * energy[-1, 0]
    return weights[::-1] if crossed else weights


def equalise(samples: np.ndarray, roll_off: float = 0.2) -> tuple[np.ndarray, np.ndarray]:
    """Weights that give each polarisation's symbols, still turning with the carrier.

    Args:
        samples: Shape (polarisations, 2 × symbols), from `resampling.resample`.
        roll_off: Roughly that of the signal.

    Returns:
        Weights for a `FilterBank`, with one output per polarisation, and the kurtosis of each output. The first
        output is the nearer to the first input.

    Example:
        >>> from osnrbench.dsp.example import example_samples
        >>> weights, kurtoses = equalise(example_samples())
        >>> round(overlap(weights), 1), kurtoses.round(1)
        (0.0, array([1.3, 1.3], dtype=float32))
    """
    part = middle(samples, 2 * SYMBOLS)
    bank = FilterBank(part)
    if bank.power == 0:  # silence
        return np.eye(len(part))[..., None] * (TAP_TIMES == 0), np.full(len(part), 2.0)
    start = matched_start(part, roll_off)
    if len(samples) == 2:
        start = _separated(bank, start)
    start = _x_first(start)
    first_outputs = bank.apply(start)
    looks_gaussian = len(samples) == 2 and kurtosis(first_outputs).min() > SHAPED_KURTOSIS
    if looks_gaussian and (rotation := separation.by_rings(first_outputs)) is not None:
        start = _x_first(np.tensordot(rotation, start, 1))
        return start, kurtosis(bank.apply(start))

    most_colour = patterns.colour(first_outputs) + MOST_COLOUR + 40 / bank.symbols
    free_reach = patterns.shortest_copy(first_outputs) - 2

    for reach in REACHES if free_reach > 0 else ():
        weights = _x_first(_both(bank, start, min(reach, free_reach)))
        outputs = bank.apply(weights)
        if patterns.colour(outputs) < most_colour:
            return weights, kurtosis(outputs)
    return start, kurtosis(first_outputs)
