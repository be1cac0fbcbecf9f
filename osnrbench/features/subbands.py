"""`subbands_N`: a coarse spectrum at each tuning of the low-bandwidth receiver.

One power per tuning cannot tell a neighbouring channel's edge from amplifier noise. The slope across the
receiver's band can: a neighbour rises towards one side, and the channel's own edge towards the other.
"""

import numpy as np
from scipy import fft

from osnrbench.features.feature import Feature, check_size

SILENCE = 1e-20  # keeps the logarithm of an empty band finite


def subband_levels_db(samples: np.ndarray, bands: int) -> np.ndarray:
    """The periodogram of each tuning in equal bands, from minus to plus half the sample rate.

    Levels are in dB against the mean level of the first tuning, so an unknown gain cancels.

    Args:
        samples: float32, (example, time, iq) or (example, tuning, time, iq).
        bands: How many bands each tuning is cut into.

    Returns:
        (example, tuning × band).
    """
    count = len(samples)
    length = samples.shape[-2]
    field = np.ascontiguousarray(samples).view(np.complex64).reshape(count, -1, length)
    periodogram = abs(fft.fftshift(fft.fft(field), axes=-1)) ** 2
    starts = np.arange(bands) * length // bands
    band_power = np.add.reduceat(periodogram, starts, axis=-1) / np.diff(starts, append=length)
    levels_db = 10 * np.log10(band_power + SILENCE)
    reference_db = levels_db[:, 0].mean(axis=1)
    return levels_db.reshape(count, -1) - reference_db[:, None]


def sized(bands: int) -> Feature:
    """The levels of this many bands at each tuning."""
    check_size("subbands", bands)
    return Feature(
        f"subbands_{bands}",
        lambda samples: subband_levels_db(samples, bands),
        "samples",
        batched=True,
        shortest=bands,
    )
