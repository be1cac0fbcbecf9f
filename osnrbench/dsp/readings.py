"""What a converged equaliser shows of the line: it is the line's inverse, so its delays are the line's, negated."""

import numpy as np

from osnrbench.dsp.clock import edge_delay_ns
from osnrbench.dsp.filters import response

# In symbol rates: the band in which no alias of a roll-off up to 0.3 takes part.
_FREQUENCIES = np.linspace(-0.35, 0.35, 29)


def residual_dispersion_ps_nm(weights: np.ndarray, baud_gbd: float) -> float:
    """The dispersion that the equaliser undid, from the parabola through the phase of its determinant.

    Args:
        weights: Shape (outputs, inputs, taps). With fewer outputs than inputs, the phase is that of the first.
        baud_gbd: The symbol rate.

    Returns:
        What to add to the dispersion that was removed before it.

    Example:
        >>> from osnrbench.dsp.filters import TAP_TIMES
        >>> abs(round(residual_dispersion_ps_nm((TAP_TIMES == 1)[None, None], 32)))
        0
    """
    matrices = response(weights, _FREQUENCIES)
    if matrices.shape[1] == matrices.shape[2]:
        determinant = np.linalg.det(matrices)
        steps = np.angle(determinant[1:] * determinant[:-1].conj()) / len(weights)
    else:
        steps = np.angle((matrices[1:, 0] * matrices[:-1, 0].conj()).sum(axis=1))
    turns = np.concatenate([[0], np.cumsum(steps)]) / (2 * np.pi)
    # The fibre's phase is −τ·f²/2 turns, for a delay of τ symbols between the band edges.
    delay_symbols = 2 * np.polyfit(_FREQUENCIES, turns, 2)[0]
    return float(delay_symbols / baud_gbd / edge_delay_ns(1, baud_gbd))


def differential_delay_ps(weights: np.ndarray, baud_gbd: float) -> float:
    """The differential group delay, by the eigenvalues of W(f + Δ)·W(f)⁻¹, averaged over the band.

    It includes any skew between X and Y in the transmitter and the receiver.

    Args:
        weights: Shape (2, 2, taps).
        baud_gbd: The symbol rate.

    Returns:
        The delay between the principal states.

    Example:
        >>> from osnrbench.dsp.filters import TAP_TIMES
        >>> weights = np.array([[TAP_TIMES == 0, 0 * TAP_TIMES], [0 * TAP_TIMES, TAP_TIMES == 0.5]])
        >>> round(differential_delay_ps(weights, 50), 3)
        10.0
    """
    stride = 7  # a wide step averages out the taps' noise, and still follows a delay of nearly three symbols
    matrices = response(weights, _FREQUENCIES)
    first, second = np.linalg.eigvals(matrices[stride:] @ np.linalg.pinv(matrices[:-stride])).T
    step = _FREQUENCIES[stride] - _FREQUENCIES[0]
    delay_symbols = abs(np.angle(first * second.conj())).mean() / (2 * np.pi * step)
    return float(1e3 * delay_symbols / baud_gbd)
