"""A toy feature: the spread of the amplitudes, and how strongly the phases repeat every third of a turn."""

import numpy as np

import osnrbench


def spread_and_symmetry(signal):
    return [np.log(abs(signal).std()), abs(np.mean(signal**3))]


FEATURE = osnrbench.Feature("spread", spread_and_symmetry, signal="noisy", flops=lambda length: 20 * length)
