"""`subbands_N`: a coarse spectrum at each tuning of the low-bandwidth receiver.

One power per tuning cannot tell a neighbouring channel's edge from amplifier noise. The slope across the
receiver's band can: a neighbour rises towards one side, and the channel's own edge towards the other.
"""

import numpy as np
from scipy import fft

from osnrbench.features.feature import Counted, Feature, check_size

SILENCE = 1e-20  # keeps the logarithm of an empty band finite
FLOPS_PER_BIN = 4  # its power, and the sum over its band
FLOPS_PER_BAND = 5  # the mean, the level in dB and the reference


def subband_levels_db(samples: np.ndarray, bands: int) -> Counted:
    """The periodogram of each tuning in equal bands, from minus to plus half the sample rate.

    Levels are in dB against the mean level of the first tuning, so an unknown gain cancels.

    Args:
        samples: Complex, (time,) or (tuning, time).
        bands: How many bands each tuning is cut into.

    Returns:
        The levels, (tuning × band,), and their FLOPs.
    """
    field = np.atleast_2d(samples)
    tunings, length = field.shape
    periodogram = abs(fft.fftshift(fft.fft(field), axes=-1)) ** 2
    starts = np.arange(bands) * length // bands
    band_power = np.add.reduceat(periodogram, starts, axis=-1) / np.diff(starts, append=length)
    levels_db = 10 * np.log10(band_power + SILENCE)

    flops = tunings * (5 * length * np.log2(length) + FLOPS_PER_BIN * length + FLOPS_PER_BAND * bands)
    return Counted(levels_db.ravel() - levels_db[0].mean(), flops)


def sized(bands: int) -> Feature:
    """The levels of this many bands at each tuning."""
    check_size("subbands", bands)
    return Feature(
        f"subbands_{bands}",
        lambda samples: subband_levels_db(samples, bands),
        "samples",
        meaning="the level of each sub-band at each tuning, in dB against the first tuning's mean",
        shortest=bands,
    )
