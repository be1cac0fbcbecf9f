"""What the evaluator asks of a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

Batch = Mapping[str, np.ndarray]  # float32 arrays by input name, examples along the first axis

# Labels beside OSNR and format that are scored where a dataset has them and a model gives them.
OTHER_LABELS = ("dispersion_ps_nm", "dgd_ps", "entropy_bit")
MAX_OSNR_DB = 1000  # an estimate beyond this is a fault of the model, and would swamp every mean


@dataclass(frozen=True)
class Estimates:
    """A model's answers for a batch, one row per example.

    Args:
        osnr_db: The OSNR in 12.5 GHz, in dB, of shape (example,).
        format: Each example's modulation format by name, such as "16QAM". None if the model names none.
        log_probabilities: For an OSNR classifier, (example, level), up to a constant in each row.
            They are summed when the windows of a capture are combined.
        levels_db: The OSNR that each column of `log_probabilities` stands for.
        extras: Further values by name, each (example,), which are saved with the predictions.
            `dispersion_ps_nm`, `dgd_ps` and `entropy_bit` are scored where the dataset has that label.
        format_scores: In place of `format`, one score for each class of the dataset, (example, class).
            The classes are `FORMATS`, followed by any other formats that the dataset has.

    Example:
        >>> import numpy as np
        >>> import osnrbench
        >>> osnrbench.Estimates(np.array([18.2, 25.0]), format=np.array(["QPSK", "16QAM"])).osnr_db
        array([18.2, 25. ])
    """

    osnr_db: np.ndarray
    format: np.ndarray | None = None
    log_probabilities: np.ndarray | None = None
    levels_db: np.ndarray | None = None
    extras: Mapping[str, np.ndarray] = field(default_factory=dict)
    format_scores: np.ndarray | None = None


@dataclass(frozen=True)
class Cost:
    """What a model needs to answer one example. A multiply-add is 2 FLOPs, whatever its precision.

    Args:
        operations: The FLOPs by kind of operation, such as "convolution" or "dense".
        parameters: How many learned numbers the model has.
        bytes: The size of its weights as they are stored. None if that is unknown.
        uncounted: The names of any operations that have no formula. With any, `flops` is None.

    Example:
        >>> import osnrbench
        >>> osnrbench.Cost({"dense": 256, "other": 4}, parameters=129, bytes=516).flops
        260
    """

    operations: Mapping[str, float]
    parameters: int
    bytes: int | None = None
    uncounted: tuple[str, ...] = ()

    @property
    def flops(self) -> float | None:
        """The FLOPs of all operations; None if some could not be counted."""
        return None if self.uncounted else sum(self.operations.values())

    def scaled(self, factor: float) -> "Cost":
        """The same model doing `factor` times the work."""
        operations = {kind: flops * factor for kind, flops in self.operations.items()}
        return Cost(operations, self.parameters, self.bytes, self.uncounted)


class Estimator(Protocol):
    """Any object with these attributes and methods can be scored. `load_model` makes one from a model.

    It may also have `formats`, the names of any formats of its own that it gives, and `provenance`,
    which says what it was trained on.

    Attributes:
        name: What the model is called in scores and messages.
        inputs: What it reads, by name or as a `Feature`, such as ("symbols", "hybrid_error_deg").
        symbols: How many symbols it was made for; None if it has no preference.

    Example:
        >>> import numpy as np
        >>> import osnrbench
        >>> class Constant:
        ...     name = "constant"
        ...     inputs = ("samples",)
        ...     symbols = None
        ...     def predict(self, batch):
        ...         return osnrbench.Estimates(np.full(len(batch["samples"]), 19.5))
        ...     def cost(self, example):
        ...         return osnrbench.Cost({}, parameters=1)
        >>> osnrbench.evaluate("sequences-guard", Constant(), split="val")["parameters"]
        1
    """

    name: str
    inputs: tuple[Any, ...]
    symbols: int | None

    def predict(self, batch: Batch) -> Estimates:
        """The answers for a batch: one float32 array for each of `inputs`, examples along the first axis."""

    def cost(self, example: Batch) -> Cost | None:
        """The cost of a batch of one, or None where it cannot be measured."""
