"""An open benchmark for optical performance monitoring.

The public names load on first use, so that importing the package is instant.
"""

import importlib
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "api.captures": ("calibrate", "import_captures", "predict", "receive"),
    "api.comparing": ("compare",),
    "api.datasets": ("download", "generate", "info", "list_datasets", "load", "plot", "publish", "verify"),
    "api.folds": ("cross_validate",),
    "api.models": ("load_model",),
    "api.pytorch": ("TorchDataset",),
    "api.scoring": ("evaluate",),
    "api.training": ("compress", "export", "list_baselines", "train"),
    "errors": ("OsnrbenchError",),
    "evaluation.estimator": ("Cost", "Estimates", "Estimator"),
    "experiments.catalogue": ("reproduce",),
    "features.feature": ("Feature",),
    "leaderboard.submissions": ("submit",),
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
