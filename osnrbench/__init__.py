"""An open benchmark for optical performance monitoring.

Datasets: `list_datasets`, `info`, `generate`, `load`, `TorchDataset`, `verify`, `plot`, `publish` and `download`.
Scores: `evaluate`, `compare` and `load_model`, with `Estimator`, `Estimates`, `Cost` and `Feature`.
Models: `list_baselines`, `train`, `cross_validate`, `compress` and `export`.
Your own captures: `predict`, `receive`, `import_captures` and `calibrate`.
The leaderboard: `submit`, `check_leaderboard`, `verify_leaderboard` and `build_leaderboard`.
The papers: `list_experiments` and `reproduce`.

Each name loads on first use, so that importing the package is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# For editors and type checkers, which do not run `__getattr__`. A test holds these equal to `_HOMES`.
if TYPE_CHECKING:
    from osnrbench.api.captures import calibrate, import_captures, predict, receive
    from osnrbench.api.comparing import compare
    from osnrbench.api.datasets import download, generate, info, list_datasets, load, plot, publish, verify
    from osnrbench.api.folds import cross_validate
    from osnrbench.api.models import load_model
    from osnrbench.api.pytorch import TorchDataset
    from osnrbench.api.scoring import evaluate
    from osnrbench.api.training import compress, export, list_baselines, train
    from osnrbench.errors import OsnrbenchError
    from osnrbench.evaluation.estimator import Cost, Estimates, Estimator
    from osnrbench.experiments.catalogue import list_experiments, reproduce
    from osnrbench.features.feature import Feature
    from osnrbench.leaderboard.site.building import build_leaderboard
    from osnrbench.leaderboard.standings import check_leaderboard
    from osnrbench.leaderboard.submissions import submit
    from osnrbench.leaderboard.verification import verify_leaderboard
    from osnrbench.signals.formats import FORMATS

__all__ = [
    "Cost",
    "Estimates",
    "Estimator",
    "FORMATS",
    "Feature",
    "OsnrbenchError",
    "TorchDataset",
    "build_leaderboard",
    "calibrate",
    "check_leaderboard",
    "compare",
    "compress",
    "cross_validate",
    "download",
    "evaluate",
    "export",
    "generate",
    "import_captures",
    "info",
    "list_baselines",
    "list_datasets",
    "list_experiments",
    "load",
    "load_model",
    "plot",
    "predict",
    "publish",
    "receive",
    "reproduce",
    "submit",
    "train",
    "verify",
    "verify_leaderboard",
]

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
    "experiments.catalogue": ("list_experiments", "reproduce"),
    "features.feature": ("Feature",),
    "leaderboard.site.building": ("build_leaderboard",),
    "leaderboard.standings": ("check_leaderboard",),
    "leaderboard.submissions": ("submit",),
    "leaderboard.verification": ("verify_leaderboard",),
    "signals.formats": ("FORMATS",),
}


def _load(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"osnrbench.{module}"), name)
    raise AttributeError(f"module 'osnrbench' has no attribute {name!r}")


if not TYPE_CHECKING:  # hidden, or a type checker would accept any misspelled name
    __getattr__ = _load


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
