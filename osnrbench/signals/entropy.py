"""The entropy of a format under Maxwell–Boltzmann shaping, and the shaping that gives an entropy.

A point a, of a format at unit uniform power, is sent with probability P(a) ∝ exp(−ν·|a|²). The entropy
−Σ P log₂ P falls as ν grows, from that of all points to that of the innermost ring. Nothing here needs NumPy,
so reading a recipe stays instant.
"""

import math
from collections import Counter
from functools import cache, lru_cache

from osnrbench.signals.formats import Format

# With less than this beyond its innermost ring, a format is no longer itself: 16QAM would be QPSK.
LEAST_OUTER_BITS = 0.5
RING_DECIMALS = 9  # points whose powers agree this far lie on one ring
TOLERANCE_BITS = 1e-9  # far below what the 16-bit table of probabilities resolves
MAX_STEPS = 200  # of the search, each of which halves or doubles an interval


@cache
def rings(format: Format) -> tuple[tuple[float, int], ...]:
    """Each ring's power, at unit uniform power, and its number of points, from the innermost outwards."""
    powers = [abs(point) ** 2 for point in format.points]
    mean = math.fsum(powers) / len(powers)
    return tuple(sorted(Counter(round(power / mean, RING_DECIMALS) for power in powers).items()))


def entropy_bit(format: Format, shaping: float) -> float:
    """The entropy per symbol and polarisation at ν = `shaping`: (ln Z + ν·E|a|²)/ln 2, with Z = Σ exp(−ν·|a|²)."""
    innermost = rings(format)[0][0]  # taken out of every exponent, so that Z cannot underflow
    partition = 0.0
    energy = 0.0
    for power, count in rings(format):
        weight = count * math.exp(-shaping * (power - innermost))
        partition += weight
        energy += weight * (power - innermost)
    return (math.log(partition) + shaping * energy / partition) / math.log(2)


def lowest_entropy_bit(format: Format) -> float:
    """The least entropy to which a format is shaped. One ring, as in PSK, cannot be shaped at all."""
    _, innermost_points = rings(format)[0]
    return min(math.log2(innermost_points) + LEAST_OUTER_BITS, format.bits)


def reachable(format: Format, bits: float) -> float:
    """The entropy nearest to `bits` that the format can have."""
    return min(max(bits, lowest_entropy_bit(format)), format.bits)


@lru_cache(maxsize=64)
def shaping_for(format: Format, bits: float) -> float:
    """The ν that gives the reachable entropy nearest to `bits`, by bisection."""
    target = reachable(format, bits)
    weaker = 0.0
    stronger = math.inf
    shaping = 0.0
    for _ in range(MAX_STEPS):
        excess = entropy_bit(format, shaping) - target
        if abs(excess) < TOLERANCE_BITS:
            break
        if excess > 0:
            weaker = shaping
        else:
            stronger = shaping
        shaping = 2 * weaker + 1 if math.isinf(stronger) else (weaker + stronger) / 2
    return shaping
