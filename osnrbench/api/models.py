"""What a MODEL argument names."""

import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.adapters import FunctionEstimator, ModuleEstimator
from osnrbench.evaluation.estimator import Estimator
from osnrbench.training import models


def load_model(model: Any, inputs: str | Sequence[str] | None = None) -> Estimator:
    """An estimator from a baseline's name, a model folder, an ONNX file, a function or a PyTorch module.

    A function or a module needs `inputs`, the names of its arguments in order, or an attribute of that name.
    """
    inputs = inputs or getattr(model, "inputs", ())
    names = (inputs,) if isinstance(inputs, str) else tuple(inputs)
    if isinstance(model, str | PathLike):
        if Path(model).suffix.lower() == ".onnx":
            from osnrbench.evaluation.onnx_model import OnnxEstimator

            return OnnxEstimator(Path(model).expanduser(), names)
        if names:
            raise OsnrbenchError(f"{model} declares its own inputs, so none can be given")
        return models.estimator(*models.read(model if isinstance(model, str) else Path(model)))
    if all(hasattr(model, part) for part in ("name", "inputs", "symbols", "predict", "cost")):
        return model
    if not callable(model):
        raise OsnrbenchError(f"a {type(model).__name__} is not a model; pass a function, such as its predict method")
    if not names:
        raise OsnrbenchError(
            'say what the model reads, as in inputs="radon_32" or inputs=["symbols", "hybrid_error_deg"]'
        )
    is_module = "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)
    return ModuleEstimator(model, names) if is_module else FunctionEstimator(model, names)
