"""Outside models as estimators: Python functions and PyTorch modules."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from osnrbench.errors import OsnrbenchError, unknown
from osnrbench.evaluation.estimator import Batch, Cost, Estimates
from osnrbench.evaluation.predictions import format_names
from osnrbench.signals.formats import FORMATS

OUTPUTS = ("osnr_db", "format", "format_logits", "osnr_logits", "levels_db")


def _array(value: Any) -> np.ndarray:
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    return array[:, 0] if array.shape[1:] == (1,) else array


def estimates_of(output: Any, name: str) -> Estimates:
    """Read a model's output: OSNRs, a pair (OSNRs, format names or logits), or a mapping with keys of OUTPUTS."""
    if not isinstance(output, Mapping):
        output = dict(zip(OUTPUTS, output, strict=False)) if isinstance(output, tuple) else {"osnr_db": output}
    for key in output:
        if key not in OUTPUTS:
            raise unknown(f"output of {name}", key, OUTPUTS)
    given = {key: _array(value) for key, value in output.items() if value is not None}
    if "osnr_db" not in given or given["osnr_db"].dtype.kind not in "iuf":
        raise OsnrbenchError(f"{name} must return osnr_db, one number per example")
    format = given.get("format", given.get("format_logits"))
    if format is not None and format.dtype.kind in "iufb":
        if format.shape[1:] != (len(FORMATS),) or np.isnan(format).any():
            raise OsnrbenchError(
                f"{name} must give formats as names, or as six scores in the order {', '.join(FORMATS)}"
            )
        format = np.array(FORMATS)[format.argmax(1)]
    elif format is not None:
        format = format_names(format.astype(str), name)
    logits, levels = given.get("osnr_logits"), given.get("levels_db")
    if (None if logits is None else logits.shape[1:]) != (None if levels is None else levels.shape):
        raise OsnrbenchError(f"{name} must give osnr_logits and levels_db together, one level per column")
    return Estimates(given["osnr_db"].astype(float), format, logits, levels)


class FunctionEstimator:
    """Calls `function` with one float32 NumPy array per input. Its cost is unknown."""

    symbols: int | None = None

    def __init__(self, function: Callable[..., Any], inputs: Sequence[str]) -> None:
        self.function, self.inputs = function, tuple(inputs)
        self.name: str = getattr(function, "__name__", type(function).__name__)

    def predict(self, batch: Batch) -> Estimates:
        return estimates_of(self.function(*(batch[name] for name in self.inputs)), self.name)

    def cost(self, example: Batch) -> Cost | None:
        return None


class ModuleEstimator:
    """Runs a copy of a PyTorch module in evaluation mode, on the device that holds it."""

    symbols: int | None = None

    def __init__(self, module: Any, inputs: Sequence[str]) -> None:
        self.module, self.inputs, self.name = copy.deepcopy(module).eval(), tuple(inputs), type(module).__name__

    def predict(self, batch: Batch) -> Estimates:
        import torch

        device = next((parameter.device for parameter in self.module.parameters()), "cpu")
        with torch.no_grad():
            return estimates_of(self.module(*(torch.tensor(batch[k], device=device) for k in self.inputs)), self.name)

    def cost(self, example: Batch) -> Cost:
        import torch

        from osnrbench.evaluation.costs import torch_flops

        return torch_flops.count(copy.deepcopy(self.module).cpu(), *(torch.tensor(example[k]) for k in self.inputs))
