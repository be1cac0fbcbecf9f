"""`rings`: how well each of the paper's formats fits the amplitudes."""

import numpy as np

from osnrbench.dsp.rings import fit, fit_flops
from osnrbench.features.feature import Feature
from osnrbench.signals.formats import FORMATS


def rings(symbols: np.ndarray) -> np.ndarray:
    """For each unshaped format: log-likelihood below the best format's, SNR in dB and its standard error."""
    fits = fit(symbols)
    below_best = fits.log_likelihood - fits.log_likelihood.max()
    return np.stack([below_best, fits.snr_db, fits.snr_error_db], axis=1)


FEATURE = Feature(
    "rings",
    rings,
    "symbols",
    flops=fit_flops,
    axes=(("ring_format", len(FORMATS)), ("ring_fit", 3)),
    meaning="for each format: log-likelihood below the best, SNR in dB, and its standard error",
)
