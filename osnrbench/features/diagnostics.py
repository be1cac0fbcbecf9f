"""`diagnostics`: `descriptors`, with what the error shows of lasers, filters and neighbours. This feature is frozen.

Its values are `NOISES` estimates of the noise power, `RESIDUES` smaller powers, and then plain numbers.
"""

import numpy as np

from osnrbench.features import descriptors, error_terms
from osnrbench.features.feature import Counted, Feature

NOISES = descriptors.NOISES
RESIDUES = descriptors.RESIDUES + error_terms.COUNT
PHASE_BLOCK = 64  # symbols, about the phase tracker's memory
LEAST_WALK = 1e-8  # rad² per symbol; keeps the logarithm finite for lasers without phase noise
CARRIER_FLOPS = 28  # per symbol


def carrier_terms(received: np.ndarray, recovered: np.ndarray) -> list[float]:
    """The size of the frequency offset in radians per symbol, and ln of the walk of block phases in rad² a symbol."""
    carrier = received * recovered.conj()
    offset = float(np.angle(np.vdot(carrier[:-1], carrier[1:])))
    blocks = len(carrier) // PHASE_BLOCK
    within_block = np.exp(-1j * offset * np.arange(PHASE_BLOCK)).astype(np.complex64)
    phasors = carrier[: blocks * PHASE_BLOCK].reshape(blocks, PHASE_BLOCK) @ within_block
    steps = phasors[1:] * phasors[:-1].conj()
    steps_rad = np.angle(steps * steps.sum().conj())
    walk = float(steps_rad @ steps_rad) / (blocks * PHASE_BLOCK)
    return [abs(offset), np.log(walk + LEAST_WALK)]


def diagnostics(symbols: np.ndarray) -> Counted:
    """The values for complex64 symbols at unit power, shape (symbol,), with their FLOPs."""
    described = descriptors.describe(symbols)
    equalised = described.equalised
    terms = error_terms.error_terms(equalised.symbols, equalised.decisions.mean) * equalised.to_unit_power
    carrier = carrier_terms(symbols, equalised.symbols)
    values = np.concatenate([described.noises, described.residues, terms, carrier, *described.shape])
    return Counted(values, described.flops + len(symbols) * (error_terms.FLOPS_PER_SYMBOL + CARRIER_FLOPS))


FEATURE = Feature(
    "diagnostics",
    diagnostics,
    "symbols",
    meaning="estimates of the noise power, the parts of the error that are not white, and the constellation's shape",
    shortest=error_terms.SEGMENT,
    costly=True,
)
