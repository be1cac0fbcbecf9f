"""What a MODEL argument names."""

import sys
from collections.abc import Sequence
from os import PathLike
from typing import Any

from osnrbench.data.inputs import InputLike, resolve
from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.adapters import FunctionEstimator, ModuleEstimator
from osnrbench.evaluation.estimator import Estimator
from osnrbench.evaluation.isolation import Limits
from osnrbench.evaluation.onnx_child import open_onnx
from osnrbench.files.places import expand
from osnrbench.training import models

Inputs = InputLike | Sequence[InputLike] | None


def is_onnx(model: Any) -> bool:
    """Whether a MODEL argument is the path of an ONNX file."""
    return isinstance(model, str | PathLike) and expand(model).suffix.lower() == ".onnx"


def is_estimator(model: Any) -> bool:
    """Whether an object has all that `Estimator` asks for."""
    return all(hasattr(model, part) for part in ("name", "inputs", "symbols", "predict", "cost"))


def load_model(
    model: Any,
    inputs: Inputs = None,
    *,
    module: Any = None,
    device: str | None = None,
    seconds_per_example: float = Limits.seconds_per_example,
    memory_gb: float = Limits.memory_gb,
) -> Estimator:
    """Open a model, so that it can be scored, compared or called on arrays.

    Args:
        model: A baseline's name, a folder from `train` or `compress`, an ONNX file, a function, a PyTorch module
            or an `Estimator`. A function or a module gets one float32 array per input, with examples along the
            first axis. It returns OSNRs in dB, a pair of OSNRs and formats, or a dictionary with `osnr_db` and
            any of `format`, `dispersion_ps_nm`, `dgd_ps` and `entropy_bit`.
        inputs: What the model reads, in the order of its arguments: names such as "radon_32" or
            "hybrid_error_deg", your own functions of one example's complex signal, or `Feature`s. By default
            they are the model's attribute `inputs`, or the names of an ONNX graph's inputs.
        module: For the folder of your own module, a new one like it. The saved weights then run in PyTorch,
            and not as their ONNX graph.
        device: Where a network runs, such as "cpu" or "cuda". By default that is the CPU, except that your own
            module stays where it is.
        seconds_per_example: An ONNX model runs in a child process, and is stopped when it falls 30 s behind
            this pace.
        memory_gb: It is also stopped when that process holds more memory than this.

    Returns:
        An `Estimator`, whose `predict` takes a dictionary of arrays by input name.

    Example:
        >>> import osnrbench
        >>> osnrbench.load_model("sa-resnet").inputs
        ('radon_32',)
    """
    limits = Limits(seconds_per_example=seconds_per_example, memory_gb=memory_gb)
    if isinstance(model, str | PathLike) and not is_onnx(model):
        return models.open_model(model, resolve(inputs), device or "cpu", module=module, limits=limits)
    if module is not None:
        raise OsnrbenchError("`module` applies only to a model folder")
    if is_onnx(model):
        return open_onnx(expand(model), resolve(inputs), device or "cpu", limits)
    if is_estimator(model):
        return model
    if not callable(model):
        raise OsnrbenchError(f"a {type(model).__name__} is not a model; pass a function, such as its predict method")
    if isinstance(model, type):
        raise OsnrbenchError(f"{model.__name__} is a class; pass an instance of it, as in {model.__name__}()")

    reads = resolve(inputs or getattr(model, "inputs", None))
    if not reads:
        raise OsnrbenchError(
            'say what the model reads, as in inputs="radon_32" or inputs=["symbols", "hybrid_error_deg"]'
        )
    is_module = "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)
    return ModuleEstimator(model, reads, device) if is_module else FunctionEstimator(model, reads)
