"""The constellations that a trace is compared with: every known format, and lookalikes that are never named."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from osnrbench.dsp import carrier
from osnrbench.signals import formats
from osnrbench.signals.entropy import entropy_bit, reachable, shaping_for
from osnrbench.signals.formats import Format, psk_points, qam_points
from osnrbench.signals.symbols import points

LEAST_ENTROPY_SHARE = 0.5  # of a format's bits: stronger shaping is not looked for
FLAT_ELLIPTICITY = 0.3  # |E a²| above this makes a constellation wider than it is high


@dataclass(frozen=True, eq=False)
class Candidate:
    """A constellation with what recognition needs to know of its geometry."""

    format: Format
    supported: bool = True  # a lookalike is not
    may_be_shaped: bool = True

    @property
    def name(self) -> str:
        return self.format.name

    @cached_property
    def points(self) -> np.ndarray:
        """At unit power without shaping. This is the format's own scale, on which all fits work."""
        return points(self.format)

    @cached_property
    def power(self) -> np.ndarray:
        """Of each point."""
        return abs(self.points).astype(float) ** 2

    @cached_property
    def spacing(self) -> float:
        """The least distance between two points."""
        distance = abs(self.points[:, None] - self.points)
        return float(distance[distance > 0].min())

    @cached_property
    def symmetry(self) -> int:
        """The number of ways in which it can be turned onto itself."""
        return carrier.symmetry(self.points.tobytes())

    @cached_property
    def is_flat(self) -> bool:
        """Whether it is wider than it is high, as BPSK is, so that it must not be taken for IQ imbalance."""
        return bool(abs(np.mean(self.points**2)) > FLAT_ELLIPTICITY)

    @cached_property
    def is_square(self) -> bool:
        """Whether it is a full square grid."""
        levels = np.unique(np.round([self.points.real, self.points.imag], 4))
        return len(levels) ** 2 == len(self.points)

    @cached_property
    def strongest_shaping(self) -> float:
        """The largest ν in P(a) ∝ exp(−ν·|a|²) that is looked for. It is 0 for one ring."""
        bits = reachable(self.format, LEAST_ENTROPY_SHARE * self.format.bits)
        return shaping_for(self.format, bits) if self.may_be_shaped else 0.0

    def priors(self, shaping: float | np.ndarray) -> np.ndarray:
        """The probability of each point, on a last axis."""
        weights = np.exp(-np.multiply.outer(shaping, self.power - self.power.min()))
        return weights / weights.sum(axis=-1, keepdims=True)

    def mean_power(self, shaping: float) -> float:
        """The signal's power on the format's own scale."""
        return float(self.priors(shaping) @ self.power)

    def entropy_bit(self, shaping: float) -> float:
        """Bits per symbol."""
        return entropy_bit(self.format, shaping) if shaping else self.format.bits


def _rings(*rings: tuple[int, float]) -> tuple[complex, ...]:
    """Rings of (points, radius), each turned by half a step."""
    return tuple(
        radius * point * complex(np.exp(1j * np.pi / count)) for count, radius in rings for point in psk_points(count)
    )


def _rectangle(columns: int, rows: int) -> tuple[complex, ...]:
    return tuple(complex(i, q) for i in range(1 - columns, columns, 2) for q in range(1 - rows, rows, 2))


def _lookalike(name: str, constellation: tuple[complex, ...]) -> Candidate:
    return Candidate(Format(name, constellation), supported=False, may_be_shaped=False)


# Constellations in use that could pass for a known format when noise blurs them.
LOOKALIKES = (
    _lookalike("16APSK", _rings((4, 1), (12, 2.7))),
    _lookalike("32APSK", _rings((4, 1), (12, 2.7), (16, 4.8))),
    _lookalike("36QAM (6 × 6)", qam_points(6)),
    _lookalike("16PSK", psk_points(16)),
    _lookalike("square 8QAM (3 × 3 without the centre)", tuple(point for point in _rectangle(3, 3) if point)),
    _lookalike("rectangular 8QAM (4 × 2)", _rectangle(4, 2)),
    _lookalike("rectangular 32QAM (8 × 4)", _rectangle(8, 4)),
    _lookalike("PAM4", _rectangle(4, 1)),
    _lookalike("PAM8", _rectangle(8, 1)),
)
# This one is costly, so it is fitted only to check a format with at least DENSE_POINTS.
DENSEST = Candidate(Format("1024QAM or denser", qam_points(32)), supported=False)
DENSE_POINTS = 256


@cache
def candidate_for(format: Format) -> Candidate:
    """The one candidate of a format, which keeps its tables."""
    return Candidate(format)


def known_candidates() -> list[Candidate]:
    """One for each format of `signals.formats`."""
    return [candidate_for(formats.named(name)) for name in formats.known()]


def lookalikes(known: list[Candidate]) -> list[Candidate]:
    """The lookalikes, but for any that has become a known format."""
    names = {candidate.name for candidate in known}
    return [lookalike for lookalike in LOOKALIKES if lookalike.name not in names]
