"""Formats that shaping makes alike.

Square and cross QAM lie on one grid. Strong shaping empties the outer points, so 64QAM at 4 bit is, to a few
symbols in 10,000, also 128QAM and 256QAM at 4 bit. Links shape square formats, to no less than about two
thirds of their bits, so the other readings are charged for.
"""

from dataclasses import replace

import numpy as np

from osnrbench.dsp import soft
from osnrbench.dsp.recognition.candidates import Candidate
from osnrbench.dsp.recognition.fitting import Fit, relative_drive

USUAL_ENTROPY_SHARE = 2 / 3
ENTROPY_SLACK_BIT = 0.15  # for the error of the entropy
MILD_SHAPING_BIT = 0.5  # a format that is shaped by less keeps its outline, and has no twin

# Log-likelihood charged for rare readings.
OVERSHAPED_CHARGE = 10.0
OVERSHAPED_CHARGE_PER_BIT = 25.0
SHAPED_CROSS_CHARGE = 35.0

SPACING_TOLERANCE = 0.07  # at unit power, the spacings of twins agree within this share
RIVALS = 16


def is_strongly_shaped(fit: Fit) -> bool:
    """Whether shaping has made the format's outer points rare."""
    return fit.candidate.entropy_bit(fit.shaping) < fit.candidate.format.bits - MILD_SHAPING_BIT


def rarity(fit: Fit) -> float:
    """The charge for a shaping that links do not use."""
    if not fit.candidate.is_square:
        return SHAPED_CROSS_CHARGE if is_strongly_shaped(fit) else 0.0
    bits = fit.candidate.format.bits
    entropy = fit.candidate.entropy_bit(fit.shaping)
    shortfall = USUAL_ENTROPY_SHARE * bits - ENTROPY_SLACK_BIT - entropy
    return OVERSHAPED_CHARGE + OVERSHAPED_CHARGE_PER_BIT * shortfall if shortfall > 0 else 0.0


def _matches(first: Candidate, second: Candidate) -> np.ndarray:
    """Whether point [i] of the first is point [j] of the second, once their spacings are made equal."""
    return abs(first.points[:, None] / first.spacing - second.points / second.spacing) < 1e-3


def are_twins(first: Fit, second: Fit) -> bool:
    """Whether two shaped fits have found the same grid, one format being the middle of the other."""
    if not (first.shaping and second.shaping):
        return False
    ratio = first.candidate.spacing / second.candidate.spacing * np.sqrt(second.signal / first.signal)
    if abs(np.log(ratio)) > SPACING_TOLERANCE:
        return False
    matches = _matches(first.candidate, second.candidate)
    return np.count_nonzero(matches) == min(matches.shape)


def _log_likelihood(fit: Fit) -> float:
    """Per symbol, on the format's own scale."""
    near = soft.nearest(fit.ideal.tobytes(), RIVALS)
    return soft.decide(fit.turned, fit.placed, fit.priors, near, fit.noise, tally=False).log_likelihood


def as_twin(fit: Fit, twin: Candidate) -> Fit:
    """The same carrier, noise and distortions, with the outer points of `twin`.

    Twins differ so little that separate fits would be decided by how each happened to converge.
    """
    scale = twin.spacing / fit.candidate.spacing
    data_points = len(fit.candidate.points)
    displacement = (fit.placed - fit.ideal) * scale
    nearest = abs(twin.points[:, None] - fit.candidate.points * scale).argmin(axis=1)
    ideal = np.concatenate([twin.points, fit.ideal[data_points:] * scale])
    shaping = fit.shaping / scale**2
    moved = replace(
        fit,
        candidate=twin,
        shaping=shaping,
        signal=twin.mean_power(shaping),
        noise=fit.noise * scale**2,
        ideal=ideal,
        placed=ideal + np.concatenate([displacement[nearest], displacement[data_points:]]),
        drive=relative_drive(twin, shaping, ideal),
        turned=fit.turned * scale,
    )
    gained = _log_likelihood(moved) + 2 * np.log(scale) - _log_likelihood(fit)
    return replace(moved, evidence=fit.evidence + len(fit.turned) * gained)
