"""Cutting a trace into examples, for a dataset or for a model."""

import numpy as np

USUAL_SYMBOLS = 16_000  # what the released models read


def cut(symbols: np.ndarray, length: int) -> np.ndarray:
    """As many whole examples as fit, from the middle and each at unit power, as [example, symbol]."""
    count = len(symbols) // length
    start = (len(symbols) - count * length) // 2
    examples = symbols[start : start + count * length].reshape(count, length)
    power = np.mean(abs(examples) ** 2, axis=1, keepdims=True)
    return (examples / np.sqrt(np.maximum(power, np.finfo(np.float32).tiny))).astype(np.complex64)
