"""How well each of the paper's formats fits the amplitudes."""

import numpy as np

from osnrbench.dsp.rings import fit
from osnrbench.features.feature import Counted, Feature


def rings(symbols: np.ndarray) -> tuple[np.ndarray, float]:
    """For each unshaped format: log-likelihood below the best format's, SNR in dB and its standard error."""
    fits, flops = fit(symbols)
    fits[:, 0] -= fits[:, 0].max()
    return fits[:, :3], flops


FEATURE = Feature("rings", lambda symbols: Counted(*rings(symbols)), "symbols")
