"""Finding one of our architectures by its name, which is that of its module under `baselines/`.

A module of `baselines/networks` has `NETWORK`, a subclass of `Architecture`. A module of `baselines/classical` has
`calibrate(card, training)` and `Model(card, weights)`. They are found when asked for, so there is no list to edit.
"""

import importlib
import pkgutil
from types import ModuleType
from typing import TYPE_CHECKING

from osnrbench.errors import unknown

if TYPE_CHECKING:
    from osnrbench.training.interface import Architecture

CLASSICAL = "osnrbench.baselines.classical"
NETWORKS = "osnrbench.baselines.networks"


def _modules(package: str) -> list[str]:
    return [module.name for module in pkgutil.iter_modules(importlib.import_module(package).__path__)]


def _found(package: str, name: str, declaration: str) -> ModuleType | None:
    """The module of this name, unless there is none or it only serves the others."""
    if name not in _modules(package):
        return None
    module = importlib.import_module(f"{package}.{name}")
    return module if declaration in vars(module) else None


def classical(name: str) -> ModuleType | None:
    """The module of a classical estimator; None for any other name. This loads no PyTorch."""
    return _found(CLASSICAL, name, "Model")


def network(name: str) -> "type[Architecture]":
    """The class of one of our networks."""
    if module := _found(NETWORKS, name, "NETWORK"):
        return module.NETWORK
    known = [other for other in _modules(NETWORKS) if _found(NETWORKS, other, "NETWORK")]
    known += [other for other in _modules(CLASSICAL) if classical(other)]
    raise unknown("architecture", name, [*known, "package.module:Class"])
