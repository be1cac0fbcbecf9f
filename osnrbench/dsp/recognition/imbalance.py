"""Undoing IQ imbalance before the format is known.

Unequal gains of I and Q, or axes that are not at right angles, add an image: y = s + c·s*. For s with
E s² = 0, that makes the ellipticity m = E y² / E|y|² = 2c / (1 + |c|²), and y − c·y* restores s.
A receiver's image stands still. A transmitter's turns at twice the carrier's phase.
"""

from typing import NamedTuple

import numpy as np

from osnrbench.dsp import carrier
from osnrbench.dsp.loop import with_gaps
from osnrbench.dsp.reference import track_phase
from osnrbench.signals.draws import phasor

STILL_SIGMAS = 4  # standard errors from which a standing ellipticity is real
TURNING_SIGMAS = 6  # more for a turning one, which is the best of many frequencies
LEAST_TURNING = 0.08  # a smaller turning ellipticity leaves the carrier search unharmed, and is fitted later
LONE_LINE = 1.8  # by how much an image's line exceeds the next
LARGEST = 0.7  # 7.5 dB of imbalance; a flatter cloud is no round constellation
TRACKER_DECAY = 0.994  # about 300 symbols, over which the carrier's phase holds and the average is clear
PROBE_SYMBOLS = 8192  # in which a turning image is looked for


class Balanced(NamedTuple):
    """Symbols without their image."""

    symbols: np.ndarray  # at the same power as before
    ellipticity: float  # |m|, or 0 if none was found
    log_jacobian: float  # per symbol: turns a log-likelihood of these symbols into one of those given


def _turning_ellipticity(squares: np.ndarray, times: np.ndarray) -> tuple[float, np.ndarray]:
    """|m|, and its direction at each symbol."""
    spread = with_gaps(squares, times)
    line, _ = carrier.strongest_line(spread, 2**2 * carrier.PHASE_WALK)
    ramp = phasor(line * np.arange(len(spread)))
    direction = (ramp * track_phase(spread * ramp.conj(), TRACKER_DECAY))[times]
    return float(np.vdot(direction, squares).real / len(squares)), direction


def _has_turning_image(squares: np.ndarray, times: np.ndarray, deviation: float) -> bool:
    """Whether y², of this standard deviation, has one strong line. A short pattern has a comb of them."""
    strongest, direction = _turning_ellipticity(squares, times)
    if strongest < max(LEAST_TURNING, TURNING_SIGMAS * deviation / np.sqrt(2 * len(squares))):
        return False
    second, _ = _turning_ellipticity(squares - strongest * direction, times)
    return strongest > LONE_LINE * second


def _without_image(symbols: np.ndarray, ellipticity: float, direction: complex | np.ndarray) -> Balanced:
    size = min(ellipticity, LARGEST)
    root = float(np.sqrt(1 - size**2))
    image = size / (1 + root)
    gain = np.sqrt(1 + image**2) / (1 - image**2)
    restored = (symbols - image * direction * symbols.conj()) * float(gain)
    return Balanced(restored.astype(np.complex64, copy=False), ellipticity, -float(np.log(root)))


def _tame_squares(symbols: np.ndarray) -> np.ndarray:
    """y², without the spikes that would outweigh all else."""
    return np.where(abs(symbols) < 4, symbols**2, 0)


def balance(symbols: np.ndarray, times: np.ndarray) -> Balanced:
    """Remove a standing image and a turning one from complex64 symbols at unit power, at their `times`."""
    result = Balanced(symbols, 0.0, 0.0)
    squares = _tame_squares(symbols)
    deviation = float(np.sqrt(np.mean(abs(squares) ** 2)))

    standing = complex(squares.mean())
    if abs(standing) > STILL_SIGMAS * deviation / np.sqrt(len(squares)):
        result = _without_image(symbols, abs(standing), standing / abs(standing))
        squares = _tame_squares(result.symbols)
    if result.ellipticity > LARGEST:
        return result

    if _has_turning_image(squares[:PROBE_SYMBOLS], times[:PROBE_SYMBOLS], deviation):
        second = _without_image(result.symbols, *_turning_ellipticity(squares, times))
        ellipticity = max(result.ellipticity, second.ellipticity)
        result = Balanced(second.symbols, ellipticity, result.log_jacobian + second.log_jacobian)
    return result
