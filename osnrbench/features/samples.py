"""`samples`: a window of the low-bandwidth receiver as it is stored. `samples_N`: its start."""

import numpy as np

from osnrbench.features.feature import Feature

FEATURE = Feature("samples", lambda stored: stored, "samples", flops=0, batched=True)


def sized(length: int) -> Feature:
    """The first `length` samples, as (time, iq); of several tunings, those of the last."""

    def first_samples(stored: np.ndarray) -> np.ndarray:
        last_tuning = stored[:, -1] if stored.ndim == 4 else stored
        return last_tuning[:, :length]

    return Feature(f"samples_{length}", first_samples, "samples", flops=0, batched=True, shortest=length)
