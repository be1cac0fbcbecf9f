"""Fitting one constellation to symbols, with room for the flaws of laboratory data.

The model is x = (a + δ(a))·exp(jθ) + n. The phase θ walks, n is Gaussian, and a is a point of the format
or, for a few symbols, a QPSK pilot. The displacement δ is a sum of small, known distortions: gain, carrier
leakage, IQ imbalance, compression, and each ring's own radius. Expectation–maximisation fits them all.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from osnrbench.dsp import carrier, rings, soft
from osnrbench.dsp.loop import DecisionLoop, with_gaps
from osnrbench.dsp.recognition.amplitudes import Start
from osnrbench.dsp.recognition.candidates import Candidate
from osnrbench.signals.draws import phasor
from osnrbench.signals.symbols import points

# How large each distortion is expected to be, as a standard deviation at unit signal power.
GAIN_SPREAD = 1.0
LEAKAGE_SPREAD = 0.02
IMAGE_SPREAD = 0.02
COMPRESSION_SPREAD = 0.02
TWIST_SPREAD = 0.01  # of phase with power, and of each axis's own compression
RING_SPREAD = 0.012
PILOT_SPREAD = 0.05
POINT_SPREAD = 0.05  # of one point alone, in spacings
FREE_PASSES = 5  # of soft decisions, in which each point moves by itself

FIRST_PILOT_SHARE = 0.005
LARGEST_PILOT_SHARE = 0.06
PILOT_GAP = 0.05  # a pilot this near to a point of the format is that point

# Log-likelihood charged for each freedom.
SHAPING_CHARGE = 6.0
FREQUENCY_CHARGE = 4.0

# Points that compete for a symbol, by the least resolution (spacing² / noise) at which so few are enough.
RIVALS = ((20.0, 4), (5.0, 9), (0.0, 16))
CELL_BLUR = 0.002  # the cells of the table of rivals hide as much as this noise power
TABLE_SHAPING_STEP = 0.25  # the carrier search needs only a rough shaping, so its tables can be reused
LOOP_FLOPS = 60  # per symbol and pass, besides the work for each point


class Carrier(NamedTuple):
    """A hypothesis about the lasers."""

    walk: float  # rad² per symbol
    still: bool  # whether the frequency offset is zero


class Geometry(NamedTuple):
    """A format's points with its pilots, and the ways in which they can move."""

    ideal: np.ndarray  # (point,): the format's, then the pilots
    drive: np.ndarray  # (point,): from `relative_drive`
    moves: np.ndarray  # (point, distortion): the displacement for one standard deviation of each distortion


@dataclass(frozen=True)
class Fit:
    """A fitted constellation. Points, symbols and powers are on the format's own scale."""

    candidate: Candidate
    carrier: Carrier
    evidence: float  # the log-likelihood of the symbols as given, less a charge for each freedom
    shaping: float
    pilot_share: float
    signal: float  # power
    noise: float
    ideal: np.ndarray  # the format's points, then the pilots
    placed: np.ndarray  # where they were found
    drive: np.ndarray  # of each, from `relative_drive`
    turned: np.ndarray  # the symbols with the carrier removed
    turn: np.ndarray  # the phasors that removed the phase
    tracking: float  # one less the phase tracker's decay
    offset: float  # the frequency that was removed, in turns per symbol
    flops: float

    @property
    def resolution(self) -> float:
        """Spacing² over noise power, which says how well neighbouring points can be told apart."""
        return self.candidate.spacing**2 / self.noise

    @property
    def snr_db(self) -> float:
        """Without the distortions, and as if the noise were Gaussian."""
        return float(10 * np.log10(self.signal / self.noise))

    @cached_property
    def priors(self) -> np.ndarray:
        """The probability of each of the `ideal` points."""
        pilots = len(self.ideal) - len(self.candidate.points)
        return _priors(self.candidate, self.shaping, pilots, self.pilot_share)

    @cached_property
    def shaped_power(self) -> np.ndarray:
        """−d ln(prior) / d shaping for each of those: its power above the mean, and 0 for a pilot."""
        pilots = len(self.ideal) - len(self.candidate.points)
        return np.pad(self.candidate.power - self.signal, (0, pilots))

    def start(self) -> Start:
        """Where to begin another fit."""
        return Start(self.candidate, self.shaping, self.noise)

    def rotation(self, times: np.ndarray) -> np.ndarray:
        """The phasors that remove the whole carrier from the symbols as given."""
        return self.turn * phasor(-self.offset * times) if self.offset else self.turn

    @cached_property
    def squared_errors(self) -> np.ndarray:
        """Of each symbol, from its nearest point."""
        rivals = soft.nearest(self.ideal.tobytes(), RIVALS[0][1]).T
        cell = soft.cell_index(self.turned)
        distances = [abs(self.turned - self.placed[rival].take(cell)) for rival in rivals]
        return np.minimum.reduce(distances) ** 2


def _priors(candidate: Candidate, shaping: float, pilots: int, share: float) -> np.ndarray:
    """The probability of each of the format's points, then of each pilot."""
    of_data = candidate.priors(shaping) * (1 - share)
    of_pilots = np.full(pilots, share / max(pilots, 1))
    return np.concatenate([of_data, of_pilots])


def relative_drive(candidate: Candidate, shaping: float, ideal: np.ndarray) -> np.ndarray:
    """The power of each point over E|a|⁶ / E|a|⁴, which is about that of the outer points that are sent."""
    weights = candidate.priors(shaping) * candidate.power**2
    return abs(ideal) ** 2 / np.average(candidate.power, weights=weights)


@cache
def _geometry(candidate: Candidate, shaping: float) -> Geometry:
    rms = float(np.sqrt(candidate.mean_power(shaping)))
    pilots = points("QPSK") * rms
    if abs(pilots[0] - candidate.points).min() < PILOT_GAP * rms:
        pilots = pilots[:0]
    ideal = np.concatenate([candidate.points, pilots])
    is_pilot = np.arange(len(ideal)) >= len(candidate.points)

    radii, data_ring = rings.rings_of(candidate.points)
    pilot_ring = np.full(len(pilots), len(radii))
    ring = np.concatenate([data_ring, pilot_ring])
    drive = relative_drive(candidate, shaping, ideal)
    cubic = ideal * (drive - 1)
    axial_cubic = ideal.conj() * drive * np.exp(-2j * np.angle(ideal))
    level = np.full(len(ideal), rms)
    moves = [
        GAIN_SPREAD * ideal,
        LEAKAGE_SPREAD * level,
        LEAKAGE_SPREAD * level * 1j,
        IMAGE_SPREAD * ideal.conj(),
        IMAGE_SPREAD * ideal.conj() * 1j,
        COMPRESSION_SPREAD * cubic,
        TWIST_SPREAD * cubic * 1j,
        TWIST_SPREAD * axial_cubic,
        PILOT_SPREAD * ideal * is_pilot,
        *(RING_SPREAD * ideal * (ring == index) for index in range(len(radii))),
    ]
    return Geometry(ideal, drive, np.stack(moves, axis=1))


def _place(geometry: Geometry, decisions: soft.Decisions) -> tuple[np.ndarray, float]:
    """The most probable places of the points, by ridge regression, and the charge for that freedom."""
    moves = geometry.moves
    weight = 2 / decisions.noise
    curvature = weight * ((moves.conj().T * decisions.counts) @ moves).real
    slope = weight * (moves.conj().T @ (decisions.sums - decisions.counts * geometry.ideal)).real
    identity = np.eye(len(slope))
    sizes = np.linalg.solve(curvature + identity, slope)

    # Laplace's approximation to the integral over the distortions.
    _, log_volume = np.linalg.slogdet(decisions.information * curvature + identity)
    return (geometry.ideal + moves @ sizes).astype(np.complex64), float(sizes @ sizes + log_volume) / 2


def _reshape(candidate: Candidate, shaping: float, counts: np.ndarray) -> float:
    """One Newton step toward the shaping under which the points' mean power is that of `counts`."""
    priors = candidate.priors(shaping)
    expected = priors @ candidate.power
    observed = counts @ candidate.power / max(counts.sum(), 1.0)
    step = (expected - observed) / (priors @ (candidate.power - expected) ** 2)
    return float(np.clip(shaping + step, 0, candidate.strongest_shaping))


def with_free_points(fit: Fit) -> Fit:
    """Let each point move by itself, as where a converter's levels are uneven. The evidence stays as it was."""
    near = soft.nearest(fit.ideal.tobytes())
    placed = fit.placed
    noise = fit.noise
    for _ in range(FREE_PASSES):
        decisions = soft.decide(fit.turned, placed, fit.priors, near, noise)
        noise = decisions.noise
        anchor = noise / 2 / (POINT_SPREAD * fit.candidate.spacing) ** 2  # the prior weighs as this many symbols
        placed = ((decisions.sums + anchor * fit.placed) / (decisions.counts + anchor)).astype(np.complex64)
    return replace(fit, placed=placed, noise=noise)


def fit(symbols: np.ndarray, times: np.ndarray, start: Start, lasers: Carrier, passes: int) -> Fit:
    """Recover the carrier, then improve everything in turn.

    Args:
        symbols: Complex64 at unit power, shape (symbol,).
        times: Their rising indices, from 0. Symbols that were left out leave gaps.
        start: The constellation, and first estimates. Shaping is fitted only if it starts above 0.
        lasers: What to assume of the carrier.
        passes: Of soft decisions, 2 or more.
    """
    candidate = start.candidate
    count = len(symbols)
    has_gaps = times[-1] >= count
    shaping = start.shaping
    rough_shaping = TABLE_SHAPING_STEP * round(shaping / TABLE_SHAPING_STEP)
    scale = float(np.sqrt(candidate.mean_power(shaping) + start.noise))

    scaled = with_gaps(symbols * scale, times) if has_gaps else symbols * scale
    snr_db = -10 * np.log10(start.noise)
    recovered = carrier.recover(scaled, candidate.points, snr_db, lasers.walk, lasers.still, rough_shaping)
    present = times if has_gaps else slice(None)

    geometry = _geometry(candidate, rough_shaping)
    data_points = len(candidate.points)
    pilots = len(geometry.ideal) - data_points
    pilot_share = FIRST_PILOT_SHARE if pilots else 0.0
    resolution = candidate.spacing**2 / max(start.noise, CELL_BLUR)
    rivals = next(rivals for least, rivals in RIVALS if resolution >= least)
    loop = DecisionLoop(
        symbols=recovered.symbols[present],
        turn=recovered.turn[present],
        points=geometry.ideal,
        priors=_priors(candidate, shaping, pilots, pilot_share),
        near=soft.nearest(geometry.ideal.tobytes(), rivals),
        noise=start.noise,
        walk=lasers.walk,
        times=times if has_gaps else None,
    )

    for _ in range(passes - 1):
        decisions = loop.decide(loop.turned())
        loop.points, charge = _place(geometry, decisions)
        pilot_share = min(float(decisions.counts[data_points:].sum()) / count, LARGEST_PILOT_SHARE)
        if start.shaping:
            shaping = _reshape(candidate, shaping, decisions.counts[:data_points])
        loop.priors = _priors(candidate, shaping, pilots, pilot_share)
        loop.track(decisions)
    noise = loop.noise
    turned = loop.turned()
    decisions = loop.decide(turned, tally=False)

    # The tracker follows noise as far as its decisions are in doubt, and the more so the faster it is.
    tracking = 1 - loop.decay(decisions)
    charge += count * tracking * (1 - decisions.information) / 4
    charge += SHAPING_CHARGE * (shaping > 0) + FREQUENCY_CHARGE * (not lasers.still)
    return Fit(
        candidate=candidate,
        carrier=lasers,
        evidence=count * (decisions.log_likelihood + 2 * np.log(scale)) - charge,
        shaping=shaping,
        pilot_share=pilot_share,
        signal=candidate.mean_power(shaping),
        noise=noise,
        ideal=geometry.ideal,
        placed=loop.points,
        drive=geometry.drive,
        turned=turned,
        turn=loop.turn,
        tracking=tracking,
        offset=recovered.offset,
        flops=recovered.flops + count * passes * (LOOP_FLOPS + soft.FLOPS_PER_POINT * loop.near.shape[1]),
    )
