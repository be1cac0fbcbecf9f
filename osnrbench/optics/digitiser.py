"""What follows a coherent receiver's photodiodes: its bandwidth, a free-running clock and gain control."""

from dataclasses import dataclass

import numpy as np

from osnrbench.optics import clock
from osnrbench.optics.monitor import bessel
from osnrbench.signals.bits import Bits
from osnrbench.signals.fourier import frequencies, power

SAMPLES_PER_SYMBOL = 2  # nominal
# The ADC's full scale in standard deviations. A Gaussian input then clips 52 dB below its power, well under
# the 41 dB at which eight bits round it.
HEADROOM = 4.0


@dataclass(frozen=True)
class Digitiser:
    """One receiver's four ADCs, which share a clock and a gain."""

    samples: int
    bandwidth_baud: float  # where its fourth-order Bessel low-pass is 3 dB down, in symbol rates
    clock_error_ppm: float  # how much faster than two samples per symbol it runs


def adc_step(adc_bits: int) -> float:
    """The value of one count when each polarisation has unit power, so that I and Q have a variance of ½."""
    return float(np.float32(HEADROOM * 0.5**0.5 / 2 ** (adc_bits - 1)))


def sample(electrical: np.ndarray, digitiser: Digitiser, bits: Bits) -> np.ndarray:
    """Filter an electrical signal, sample its middle at a random clock phase, and bring it to unit power.

    Args:
        electrical: The spectrum, (2, bins), at exactly two samples per symbol.
        digitiser: The receiver's settings.
        bits: The random stream that chooses the clock's phase.

    Returns:
        The ADCs' input, (2, samples). One gain serves all four, so imbalances between them remain.
    """
    bins = electrical.shape[1]
    f_baud = frequencies(bins, SAMPLES_PER_SYMBOL)
    filtered = electrical * bessel(f_baud, digitiser.bandwidth_baud).astype(np.complex64)

    step = 1 / (1 + digitiser.clock_error_ppm * 1e-6)
    clock_phase = SAMPLES_PER_SYMBOL * bits.random_raw() / 2.0**64
    start = (bins - step * digitiser.samples) / 2 + clock_phase
    sampled = clock.resample(filtered, step, start, digitiser.samples)

    mean_power = power(sampled) / sampled.size
    return sampled * np.float32(mean_power**-0.5)
