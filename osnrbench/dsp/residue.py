"""The parts of a decision error that are not noise, and that a fixed filter cannot remove.

Each function returns its least-squares fit to the error, and how many complex numbers it chose. A fit that
chance could explain is zero.
"""

import numpy as np
from scipy import fft

from osnrbench.dsp.deciding import mean_power
from osnrbench.signals.draws import phasor

# A fitted complex number removes one noise power by chance. It is kept if it removes this many.
PRICE = 4.0

IMAGE_REACH = 2  # symbols on each side, which covers a transmitter's skew
DRIFT_BLOCK = 128  # symbols over which the channel is taken to be still
TONE_BLOCK = 512  # symbols over which a spur is taken to be steady
FLOPS_PER_SYMBOL = 200  # about ten regressors, each correlated and then subtracted


def transmitter_image(error: np.ndarray, symbols: np.ndarray, reach: int = IMAGE_REACH) -> tuple[np.ndarray, int]:
    """The error that follows the modulator's leaking carrier, IQ imbalance and skew: b + Σ_j c_j·y*[k + j].

    Args:
        error: In the carrier's frame, where the constellation stands still.
        symbols: The white symbols y, in the same frame.
        reach: The largest |j|.

    Returns:
        The fit, and its number of coefficients.

    Example:
        >>> symbols = np.exp(2j * np.pi * np.random.default_rng(0).random(4000))
        >>> fit, count = transmitter_image(0.1 * symbols.conj(), symbols)
        >>> bool(np.allclose(fit, 0.1 * symbols.conj())), count
        (True, 1)
    """
    image = symbols.conj()
    wrapped = np.concatenate([image[len(image) - reach :], image, image[:reach]])
    regressors = [wrapped[first : first + len(image)] for first in range(2 * reach + 1)]
    regressors.append(np.ones_like(image))
    least = 2 * PRICE * mean_power(error) / len(error)
    fit = np.zeros_like(error)
    count = 0
    for regressor in regressors:
        power = mean_power(regressor)
        coefficient = complex(np.vdot(regressor, error)) / (power * len(error))
        if abs(coefficient) ** 2 * power > least:
            fit += coefficient * regressor
            count += 1
    return fit, count


def _between_blocks(values: np.ndarray, block: int, length: int) -> np.ndarray:
    """One complex value per block, joined by straight lines."""
    padded = np.concatenate([values[:1], values, values[-1:], values[-1:]]).astype(np.complex64)
    shares = (np.arange(block, dtype=np.float32) + 0.5) / block
    lines = padded[:-1, None] + np.diff(padded)[:, None] * shares
    return lines.ravel()[block // 2 : block // 2 + length]


def _block_means(error: np.ndarray, regressor: np.ndarray, block: int) -> np.ndarray:
    """The mean of error·regressor* over each whole block."""
    whole = len(error) // block * block
    return np.vecdot(regressor[:whole].reshape(-1, block), error[:whole].reshape(-1, block)) / block


def drift(error: np.ndarray, regressor: np.ndarray) -> tuple[np.ndarray, int]:
    """The error that follows a(t)·regressor for a smooth a(t), made of as many cosines as pay their PRICE.

    With the other polarisation as the regressor this tracks a turning polarisation. With the output's
    slope it tracks the clock, and with the output itself its power.

    Args:
        error: Of one output.
        regressor: As long as the error.

    Returns:
        The fit, and its number of cosines.

    Example:
        >>> ramp = np.linspace(-1, 1, 4096) + 0j
        >>> bool(np.std(drift(ramp, np.ones(4096))[0] - ramp) < 0.1 * np.std(ramp))
        True
    """
    if len(error) < 4 * DRIFT_BLOCK:
        return np.zeros_like(error), 0
    power = mean_power(regressor)
    cosines = fft.dct(_block_means(error, regressor, DRIFT_BLOCK) / power, norm="ortho")
    chance = mean_power(error) / (power * DRIFT_BLOCK)
    profit = np.cumsum(abs(cosines[: len(cosines) // 2]) ** 2 / chance - PRICE)
    if profit.max() <= PRICE:
        return np.zeros_like(error), 0
    count = int(profit.argmax()) + 1
    cosines[count:] = 0
    return _between_blocks(fft.idct(cosines, norm="ortho"), DRIFT_BLOCK, len(error)) * regressor, count


def tone(error: np.ndarray, frequency: float) -> tuple[np.ndarray, int]:
    """The error within a narrow band: what is left of a spur, and of the signal that was notched out with it.

    Args:
        error: Of one output.
        frequency: In turns per symbol.

    Returns:
        The fit, and its number of blocks.

    Example:
        >>> spur = np.exp(2j * np.pi * 0.1 * np.arange(2048))
        >>> bool(np.allclose(tone(spur, 0.1)[0], spur, atol=1e-4))
        True
    """
    if len(error) < TONE_BLOCK:
        return np.zeros_like(error), 0
    carrier = phasor(frequency * np.arange(len(error)))
    amplitudes = _block_means(error, carrier, TONE_BLOCK)
    by_chance = 1 + PRICE / np.sqrt(len(amplitudes))
    if mean_power(amplitudes) * TONE_BLOCK < by_chance * mean_power(error):
        return np.zeros_like(error), 0
    return _between_blocks(amplitudes, TONE_BLOCK, len(error)) * carrier, len(amplitudes)
