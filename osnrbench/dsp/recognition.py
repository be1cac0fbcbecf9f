"""The format and SNR of symbols from anywhere, or the reason why they cannot be given.

Every format is fitted in the plane, with its own carrier recovery, and with room for the flaws of
laboratory data: pilots, compressed outer rings, shaping and phase noise. The best is named only if it beats
the other formats, their lookalikes, and a model that knows the amplitudes exactly but nothing of the phase.
"""

from dataclasses import dataclass

import numpy as np

from osnrbench.dsp import carrier, rings, soft
from osnrbench.dsp.carrier import tracker_decay
from osnrbench.dsp.reference import track_phase
from osnrbench.signals.formats import FORMATS, qam_points
from osnrbench.signals.symbols import points, shaped, unit_power

MIN_SYMBOLS = 500
RECOGNITION_SYMBOLS = 6000
MEASURED_SYMBOLS = 1_000_000
# Below these SNRs, about 1.5 dB under a bit error ratio of 4e-2, a denser format can pass for each.
LOWEST_SNR_DB = dict(zip(FORMATS, (3.0, 7.0, 9.7, 12.5, 14.5, 17.5), strict=True))
SHAPINGS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.3, 1.6, 2.0)
WALKS = (1e-6, 2e-5, 2e-4)  # rad² per symbol
PILOTS = points("QPSK")
RING_SPREAD = 0.02  # how far a ring is expected to sit from its place
MARGIN = 7.0  # log-likelihood by which a format must win


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What `identify` found in a trace. Either `reason` is None, or `format` and all the measures are.

    Attributes:
        format: The format's name.
        snr_db: Signal power over all noise and distortion, in the symbols that were used.
        snr_error_db: The standard error of `snr_db`.
        reason: Why there is no answer.
        entropy_bit: Bits per symbol: log₂ of the number of points, or less if the signal is shaped.
        shaped: Whether inner points were sent more often than outer ones.
        carrier_recovered: Whether the trace came with a steady phase.
        frequency_offset: The carrier's frequency that was removed, in turns per symbol.
        used: The rising indices into the trace of the symbols that were judged.
        left_out: How many of the other symbols were left out for each cause, such as {"spikes": 3}.
        given: The symbols at `used`, at unit power and without a DC offset, as complex64.
        symbols: The same, turned onto the format's points if the format is known.
    """

    format: str | None = None
    snr_db: float | None = None
    snr_error_db: float | None = None
    reason: str | None = None
    entropy_bit: float | None = None
    shaped: bool = False
    carrier_recovered: bool | None = None
    frequency_offset: float | None = None
    used: np.ndarray
    left_out: dict[str, int]
    given: np.ndarray
    symbols: np.ndarray


@dataclass(frozen=True)
class _Fit:
    evidence: float  # log-likelihood, less a charge for every fitted freedom
    snr_db: float
    symbols: np.ndarray


def _circles(*rings: tuple[int, float]) -> np.ndarray:
    return unit_power(np.concatenate([radius * np.exp(2j * np.pi * (np.arange(n) + 0.5) / n) for n, radius in rings]))


# Unsupported formats that could pass for a supported one, which are fitted whenever that one is.
LOOKALIKES = {
    "16QAM": ("16APSK", _circles((4, 1), (12, 2.7))),
    "32QAM": ("32APSK", _circles((4, 1), (12, 2.7), (16, 4.8))),
    "64QAM": ("256QAM or denser", unit_power(np.array(qam_points(16)))),
}


def _fit(
    symbols: np.ndarray, alphabet: np.ndarray, snr_db: float, shaping: float, walk: float, still: bool, passes: int
) -> _Fit:
    """Expectation–maximisation of phase, ring radii, pilot share and noise, on the format's own scale."""
    n = len(symbols)
    stretched, weights = shaped(alphabet, shaping)
    stretch, noise = float(abs(stretched[0] / alphabet[0])), 10 ** (-snr_db / 10)
    scale = np.sqrt(1 + noise) / stretch
    y, turn, _, _ = carrier.recover(symbols * np.float32(scale), alphabet, snr_db, walk, still)
    pilots = PILOTS / np.float32(stretch)
    pilots = pilots[: 4 * (abs(pilots[0] - alphabet).min() > 0.05)]
    ideal, share, noise = np.concatenate([alphabet, pilots]), 0.005 * bool(len(pilots)), noise / stretch**2
    ring = np.unique(abs(ideal).round(4) + (np.arange(len(ideal)) >= len(alphabet)) * 9, return_inverse=True)[1]
    near, placed = soft.nearest(ideal.tobytes()), ideal
    for _ in range(passes):
        x = y * turn
        found = soft.decide(x, placed, np.r_[weights * (1 - share), np.full(len(pilots), share / 4)], near, noise)
        energy = np.bincount(ring, found.counts * abs(ideal) ** 2)
        along = np.bincount(ring, (found.sums * ideal.conj()).real)
        gain, prior = along.sum() / max(energy.sum(), 1e-9), noise / 2 / RING_SPREAD**2
        radii = (along + prior * gain) / (energy + prior)
        placed, noise = ideal * radii[ring].astype(np.float32), found.noise
        share = min(float(found.counts[len(alphabet) :].sum()) / n, 0.06)
        decay = tracker_decay(noise, found.information, walk)
        turn = track_phase(y * found.mean.conj(), decay).conj()
    distortion = energy @ (radii - gain) ** 2 / n
    freedoms = len(energy) + n * (1 - decay) * (1 - found.information) / 4 + 6 * (shaping > 0) + 4 * (not still)
    evidence = n * (found.log_likelihood + 2 * np.log(scale)) - freedoms
    snr = max(gain**2 * energy.sum() / n, 1e-9) / (noise + distortion)
    return _Fit(evidence, float(10 * np.log10(snr)), x / np.float32(scale))


def _phaseless_evidence(symbols: np.ndarray) -> float:
    """The log-likelihood of the amplitudes' own histogram with a uniform phase."""
    n = len(symbols)
    edges = np.quantile(abs(symbols).astype(float) ** 2, np.linspace(0, 1, int(np.sqrt(n) / 2) + 1))
    return float(n * -np.log(np.pi * (len(edges) - 1) * np.diff(edges).clip(1e-4)).mean() - len(edges) / 2)


def _objection(symbols: np.ndarray) -> str | None:
    """Why these are not independent symbols of a two-dimensional constellation, if they are not."""
    n, squares = len(symbols), symbols**2
    if (neighbours := abs(np.vdot(symbols[1:], symbols[:-1])) / n) > 0.3:
        return f"neighbouring samples are {neighbours:.0%} correlated: the waveform is oversampled or not equalised"
    if abs(np.vdot(squares[1:], squares[:-1])) / n > 0.12 + 4 / np.sqrt(n):
        return "the symbols lie along one axis, as in BPSK or PAM, which are not supported"
    return None


def identify(trace: np.ndarray, format: str | None = None) -> Verdict:
    """Judge the middle of a finite complex trace of at least MIN_SYMBOLS symbols, at any scale."""

    def middle(values: np.ndarray, count: int) -> np.ndarray:
        start = max(0, (len(values) - count) // 2)
        return values[start : start + count]

    def refusal(reason: str) -> Verdict:
        return Verdict(reason=reason, used=used, left_out=left_out, given=symbols, symbols=symbols)

    known = format
    used = np.arange(min(len(trace), MEASURED_SYMBOLS)) + max(0, (len(trace) - MEASURED_SYMBOLS) // 2)
    left_out = {"beyond the limit": len(trace) - len(used)} if len(used) < len(trace) else {}
    symbols = middle(trace, MEASURED_SYMBOLS).astype(complex)
    symbols /= abs(symbols).max() or 1
    if abs(symbols.mean()) ** 2 > 12 * symbols.var() / len(symbols):  # more than the symbols' own mean could be
        symbols -= symbols.mean()
    if symbols.var() < 1e-24:
        return refusal("the trace is constant")
    symbols = unit_power(symbols)
    part = middle(symbols, RECOGNITION_SYMBOLS)
    if reason := _objection(part):
        return refusal(reason)

    plain, any_shape = np.stack(rings.fit(part)[:4], 1), np.stack(rings.fit(part, SHAPINGS)[:4], 1)
    power = abs(part).astype(float) ** 2
    if np.mean(power**2) / np.mean(power) ** 2 > 1.88:
        return refusal("the amplitudes are those of noise, with no constellation in them")
    starts = {}
    for index, format in enumerate(FORMATS):
        likelihood, snr_db, _, shaping = (any_shape if any_shape[index, 0] > plain[index, 0] + 8 else plain)[index]
        if format == known or (not known and likelihood > any_shape[:, 0].max() - 60 - 0.12 * len(part)):
            starts[format] = points(format), float(np.clip(snr_db, 3 + 3 * index, 28)), float(shaping)
            if format in LOOKALIKES:
                starts[LOOKALIKES[format][0]] = (LOOKALIKES[format][1], min(starts[format][1] + 2, 28), float(shaping))
    trials = {
        (format, walk, still): _fit(part, *start, walk, still, passes=4)
        for format, start in starts.items()
        for walk, still in [(WALKS[0], True), (WALKS[1], True), (WALKS[1], False), (WALKS[2], False)]
    }
    format, walk, still = best = max(trials, key=lambda key: trials[key].evidence)
    if trials[best].evidence < _phaseless_evidence(part) + MARGIN:
        reason = f"the symbols fit none of {', '.join(FORMATS)}: another format, or too much noise or phase noise"
        return refusal(reason)
    if format not in FORMATS:
        return refusal(f"the symbols look like {format}, which is not supported, or are very noisy")
    if trials[best].snr_db < LOWEST_SNR_DB[format]:
        return refusal(f"the symbols are too noisy to tell {format}, the best fit, from denser formats")
    for (other, *_), fit in trials.items():
        if other != format and fit.evidence > trials[best].evidence - MARGIN:
            return refusal(f"{format} and {other} fit about equally; give more or cleaner symbols")
    final = _fit(symbols, points(format), trials[best].snr_db, starts[format][2], walk, still, passes=6)
    offset = np.angle(np.vdot((symbols * final.symbols.conj())[:-1], (symbols * final.symbols.conj())[1:]))
    weights = shaped(points(format), starts[format][2])[1]
    return Verdict(
        format=format,
        snr_db=final.snr_db,
        snr_error_db=float(10 / np.log(10) / np.sqrt(len(symbols))),
        entropy_bit=float(-weights @ np.log2(weights)),
        shaped=starts[format][2] > 0,
        carrier_recovered=still,
        frequency_offset=float(offset / (2 * np.pi)),
        used=used,
        left_out=left_out,
        given=symbols,
        symbols=final.symbols,
    )
