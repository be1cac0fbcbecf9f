"""The closed form that ties OSNR to the SNR after DSP."""

import numpy as np

from osnrbench.optics.settings import REFERENCE_GHZ


def hybrid_noise(hybrid_error_deg: np.ndarray | float) -> np.ndarray:
    """The relative power of the mirror image that a hybrid error adds and dispersion compensation scatters."""
    return np.tan(np.radians(hybrid_error_deg) / 2) ** 2


def closed_form_snr_db(
    osnr_db: np.ndarray | float, baud_gbd: np.ndarray | float, hybrid_error_deg: np.ndarray | float = 0.0
) -> np.ndarray:
    """1/SNR = (baud / 12.5 GHz)/OSNR + tan²(hybrid error / 2): a ceiling that other impairments lower."""
    return -10 * np.log10(baud_gbd / REFERENCE_GHZ / 10 ** (np.asarray(osnr_db) / 10) + hybrid_noise(hybrid_error_deg))
