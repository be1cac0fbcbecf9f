"""An open benchmark for optical performance monitoring.

The public names load on first use, so that importing the package is instant.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "api.datasets": ("download", "generate", "info", "load", "plot", "publish", "verify"),
    "api.models": ("export", "load_model"),
    "api.monitoring": ("predict",),
    "api.pytorch": ("TorchDataset",),
    "api.scoring": ("evaluate",),
    "api.training": ("compress", "train"),
    "errors": ("OsnrbenchError",),
    "experiments.folds": ("cross_validate",),
    "signals.formats": ("FORMATS",),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"osnrbench.{module}"), name)
    raise AttributeError(f"module 'osnrbench' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
