"""Features by name. Each maps one complex trace to an array and the FLOPs that it took."""

import importlib
import re
from collections.abc import Callable

import numpy as np

from osnrbench.errors import OsnrbenchError

Feature = Callable[[np.ndarray], tuple[np.ndarray, float]]
MAX_SIZE = 1024
SIZED = ("density", "radon", "histogram")
OF_SYMBOLS = {"moments": "histogram", "rings": "rings", "decisions": "decisions", "descriptors": "decisions"}


def sized(name: str) -> tuple[str, int] | None:
    """("radon", 32) for "radon_32"; None for a name without a size."""
    found = re.fullmatch(r"([a-z]+)_([1-9][0-9]{0,6})", name)
    return (found[1], int(found[2])) if found else None


def feature(name: str) -> Feature:
    if module := OF_SYMBOLS.get(name):
        return getattr(importlib.import_module(f"osnrbench.features.{module}"), name)
    kind, size = sized(name) or ("", 0)
    if not 2 <= size <= MAX_SIZE:
        raise OsnrbenchError(f"the size in {name} must be from 2 to {MAX_SIZE}")
    if kind == "histogram":
        from osnrbench.features.histogram import histogram

        return lambda symbols: histogram(symbols, size)
    from osnrbench.features import images

    flops = images.density_flops if kind == "density" else images.radon_flops
    return lambda symbols: (getattr(images.Constellation(symbols), kind)(size), flops(len(symbols), size))
