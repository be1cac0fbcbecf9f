"""The reasons for giving no answer. Each function returns one, or None."""

import numpy as np
from scipy import fft

from osnrbench.dsp.recognition.contest import Outcome, Window
from osnrbench.dsp.recognition.fitting import Fit, with_free_points
from osnrbench.dsp.recognition.noise import NoiseModel, fit_noise

FEW_VALUES = 32  # a received signal has more distinct values, however coarse its converter
NOISELESS_SNR_DB = 35.0  # above this, symbols with few distinct amplitudes have no noise but the fit's own
FEW_AMPLITUDES = 128  # 1024QAM has 109 rings
ROUNDING = 3e-7  # of float32
THINNEST = 1e-4  # 1 − |E y²| / E|y|² below which the values have no second dimension
OVERSAMPLED = 0.3  # correlation of neighbours: it is 0.6 at two samples per symbol
SMOOTH = 0.9
TONE = 0.65  # which no delayed copy reaches
CORRELATED = 0.12  # from which correlation is the likely cause of a failure
NOISE_KURTOSIS = 1.88  # E|y|⁴ / (E|y|²)²: it is 2 for noise, and 1.4 for unshaped QAM
CARRIER_POWER = 0.7  # DC power over the symbols' own, from which two levels are on and off

# Below this spacing² / noise, about 2.3 dB under a bit error ratio of 4e-2, a denser format can pass for any other.
LEAST_RESOLUTION = 3.0
# The misfit that is allowed, in nats per symbol, grows with the resolution, as small flaws come into view.
LEAST_MISFIT = 0.015
MISFIT_PER_RESOLUTION = 0.006
LARGEST_MISFIT = 0.12
LARGEST_DISPLACEMENT = 0.08  # rms, over the signal's rms, of points from the format's, besides IQ imbalance
LARGEST_MOVE = 0.12  # rms, in spacings, of single points beyond that
SHORTEST_PERIOD = 15  # of a test pattern
REPEATING = 0.6  # correlation at which a pattern has come round
PERIOD_SYMBOLS = 8192  # in which that is looked for


def _neighbours(symbols: np.ndarray) -> complex:
    """The correlation of each symbol with the next, at unit power."""
    return complex(np.vdot(symbols[:-1], symbols[1:])) / len(symbols)


def _correlated(correlation: complex) -> str:
    cause = (
        "this is a tone, or far oversampled"
        if abs(correlation) > SMOOTH
        else "the waveform is oversampled or not equalised"
    )
    return f"neighbouring samples are {abs(correlation):.0%} correlated: {cause}"


def no_received_signal(values: np.ndarray) -> str | None:
    """Whether raw values are too few in kind to have passed through any channel."""
    distinct = len(np.unique(values))
    if distinct == 1:
        return "the trace is constant"
    if distinct <= FEW_VALUES:
        return f"the trace has only {distinct} distinct values and no noise: it holds bits or the symbols sent"
    return None


def no_symbols(symbols: np.ndarray) -> str | None:
    """Whether values at unit power are plainly not complex symbols at one sample each."""
    if 1 - abs(np.mean(symbols.astype(complex) ** 2)) < THINNEST:
        return "the values lie on one line: the signal is real, or I and Q are copies of each other"
    # An imaginary correlation is no fault: it arises where Q is I's pattern, one symbol late.
    correlation = _neighbours(symbols)
    if abs(correlation) > OVERSAMPLED and abs(correlation.real) > abs(correlation.imag):
        return _correlated(correlation)
    if abs(correlation) > TONE:
        return _correlated(correlation)
    return None


def noiseless(values: np.ndarray, fit: Fit) -> str | None:
    """Whether raw values lie exactly on the rings of the fitted constellation."""
    amplitude = np.sort(abs(values))
    distinct = np.count_nonzero(np.diff(amplitude) > ROUNDING * amplitude[-1])
    if fit.snr_db > NOISELESS_SNR_DB and distinct <= FEW_AMPLITUDES:
        return f"the trace is {fit.candidate.name} without any noise: it holds the symbols sent, not those received"
    return None


def on_off_keyed(fit: Fit, dc_power: float) -> str | None:
    """Whether I and Q have two levels, of which one is off. `dc_power` is over the symbols' own."""
    if len(fit.candidate.points) <= 4 and CARRIER_POWER < dc_power < 1 / CARRIER_POWER:
        return "the symbols look like on-off keying or logic levels, not a coherent signal"
    return None


def _unexplained(symbols: np.ndarray, wanted: str) -> str:
    """The likeliest cause when no constellation fits."""
    correlation = _neighbours(symbols)
    if abs(correlation) > CORRELATED + 3 / np.sqrt(len(symbols)):
        return _correlated(correlation)
    power = abs(symbols) ** 2
    if np.mean(power**2) > NOISE_KURTOSIS * np.mean(power) ** 2:
        return "no constellation shows: this is noise, a signal that is not equalised, or shaped QAM in too much noise"
    return f"the symbols do not fit {wanted}: another constellation, or too much noise or phase noise"


def _period(symbols: np.ndarray) -> float:
    """The length of the pattern that the symbols repeat; infinite if they repeat none."""
    symbols = symbols[:PERIOD_SYMBOLS]
    count = len(symbols)
    sums = fft.ifft(abs(fft.fft(symbols, 2 * count)) ** 2).real[: count // 2]
    correlation = sums / (count - np.arange(len(sums))) / (sums[0] / count)
    repeats = np.flatnonzero(correlation[SHORTEST_PERIOD:] > REPEATING)
    return SHORTEST_PERIOD + float(repeats[0]) if len(repeats) else np.inf


def displacement(fit: Fit) -> float:
    """How far the points are from the format's, beyond what gain, offset and IQ imbalance explain."""
    ideal = fit.candidate.points
    weight = np.sqrt(fit.candidate.priors(fit.shaping))
    linear = np.stack([ideal, ideal.conj(), np.ones_like(ideal)], axis=1) * weight[:, None]
    placed = fit.placed[: len(ideal)] * weight
    explained = linear @ np.linalg.lstsq(linear, placed, rcond=1e-4)[0]
    return float(np.linalg.norm(placed - explained) / np.linalg.norm(placed))


def _fits_well(model: NoiseModel) -> bool:
    """The test of goodness of fit. A short pattern uses the points unevenly, which is allowed for."""
    allowed = min(LEAST_MISFIT + MISFIT_PER_RESOLUTION * model.fit.resolution, LARGEST_MISFIT)
    excess = model.misfit - allowed
    return excess < 0 or excess < len(model.fit.candidate.points) / _period(model.fit.turned)


def _has_its_shape(model: NoiseModel) -> bool:
    """Whether the symbols fit the format, with its points in place or each moved a little."""
    if displacement(model.fit) > LARGEST_DISPLACEMENT:
        return False
    if _fits_well(model):
        return True
    freed = with_free_points(model.fit)
    moved = np.sqrt(freed.priors @ abs(freed.placed - model.fit.placed) ** 2) / freed.candidate.spacing
    return moved < LARGEST_MOVE and _fits_well(fit_noise(freed))


def misfit(window: Window, model: NoiseModel, wanted: str) -> str | None:
    """Whether the fitted constellation fails to explain the symbols. `wanted` says what was looked for."""
    if window.shows_phase(model.fit) and _has_its_shape(model):
        return None
    return _unexplained(window.symbols, wanted)


def likeliest(outcome: Outcome, reason: str) -> str | None:
    """The winner's name, if the `reason` for refusing it is only that the symbols are too noisy."""
    fit = outcome.winner.fit
    is_blurred = fit.resolution < LEAST_RESOLUTION and reason == doubt(outcome)
    return fit.candidate.name if is_blurred and fit.candidate.supported else None


def doubt(outcome: Outcome) -> str | None:
    """Whether a winner that fits well still cannot be named."""
    fit = outcome.winner.fit
    name = fit.candidate.name
    if fit.resolution < LEAST_RESOLUTION:
        best = f"{name}, the best fit," if fit.candidate.supported else "the format"
        return f"the symbols are too noisy to tell {best} from denser formats"
    if outcome.tied:
        shaped = "shaped " if fit.shaping else ""
        return f"{shaped}{name} and {outcome.tied[0].name} fit about equally; give more or cleaner symbols"
    if not fit.candidate.supported:
        return f"the symbols look like {name} at an SNR of about {fit.snr_db:.0f} dB, which is not a supported format"
    return None
