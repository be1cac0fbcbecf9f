"""Turning a constellation that stands still into rings, for a model that was trained without carrier recovery."""

from dataclasses import replace

import numpy as np

from osnrbench.features.feature import Feature

TURNS_PER_SYMBOL = 10e6 / 28e9  # the frequency offset of `constellations` over its symbol rate


def as_rings(symbols: np.ndarray) -> np.ndarray:
    """Complex symbols, with time on the last axis, turned evenly through a whole number of turns."""
    length = symbols.shape[-1]
    turns = max(round(length * TURNS_PER_SYMBOL), 1)
    return symbols * np.exp(2j * np.pi * turns * np.arange(length) / length).astype(np.complex64)


def on_rings(feature: Feature) -> Feature:
    """The same feature, made from its symbols after `as_rings`."""

    def of_example(symbols: np.ndarray) -> object:
        return feature.function(as_rings(symbols))

    def of_batch(stored: np.ndarray) -> object:
        turned = as_rings(stored[..., 0] + 1j * stored[..., 1])
        return feature.function(np.stack([turned.real, turned.imag], axis=-1).astype(np.float32))

    return replace(feature, function=of_batch if feature.batched else of_example)
