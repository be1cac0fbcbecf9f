"""A state of polarisation that turns during a capture, as when a cable moves."""

import numpy as np

from osnrbench.signals.bits import Bits
from osnrbench.signals.draws import phasor, rotation
from osnrbench.signals.fourier import spectrum_of, waveform_of


def turn(spectrum: np.ndarray, rate_ghz: float, speed_krad_s: float, bits: Bits) -> np.ndarray:
    """Turn the Poincaré sphere steadily about a random axis.

    The Jones matrix is Rᴴ·diag(e^(jΩt/2), e^(−jΩt/2))·R, with R a random rotation. It is unitary at every
    instant, so it changes neither the signal's power nor that of unpolarised noise.

    Args:
        spectrum: (2, samples), of a waveform sampled at `rate_ghz`.
        rate_ghz: The sample rate.
        speed_krad_s: Ω, the angular speed on the Poincaré sphere.
        bits: The random stream that chooses the axis.

    Returns:
        The turned spectrum, (2, samples).
    """
    seconds = np.arange(spectrum.shape[1]) / (rate_ghz * 1e9)
    half_angle = phasor(seconds * (speed_krad_s * 1e3 / (4 * np.pi)))
    to_axis = rotation(bits)
    field = to_axis @ waveform_of(spectrum)
    field[0] *= half_angle
    field[1] *= half_angle.conj()
    return spectrum_of(to_axis.conj().T @ field)
