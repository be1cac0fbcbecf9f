"""What the evaluator asks of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

Batch = Mapping[str, np.ndarray]  # float32 arrays by input name, examples along the first axis


@dataclass(frozen=True)
class Estimates:
    """A model's answers, one row per example."""

    osnr_db: np.ndarray
    format: np.ndarray | None = None  # names
    log_probabilities: np.ndarray | None = None  # of an OSNR classifier over `levels_db`, up to a constant
    levels_db: np.ndarray | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)  # further columns of a predictions file


@dataclass(frozen=True)
class Cost:
    """Per example, at 2 FLOPs per multiply-add."""

    operations: Mapping[str, float]
    parameters: int

    @property
    def flops(self) -> float:
        return sum(self.operations.values())


class Estimator(Protocol):
    name: str
    inputs: tuple[str, ...]
    symbols: int | None  # how many it was made for, if it has a preference

    def predict(self, batch: Batch) -> Estimates: ...

    def cost(self, example: Batch) -> Cost | None:
        """The cost of a batch of one, or None where it cannot be measured."""
