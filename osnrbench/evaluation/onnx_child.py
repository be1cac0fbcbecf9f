"""An ONNX file as an estimator in a child process. This process never loads the file, or ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

from osnrbench.data.inputs import name_of
from osnrbench.evaluation.estimator import Estimator
from osnrbench.evaluation.isolation import Isolated, Limits
from osnrbench.features.feature import Feature


def _open_here(path: Path, inputs: Sequence[str], device: str) -> Estimator:
    from osnrbench.evaluation.onnx_model import OnnxEstimator

    return OnnxEstimator(path, inputs, device)


def open_onnx(
    path: Path, inputs: Sequence[str | Feature] = (), device: str = "cpu", limits: Limits | None = None
) -> Isolated:
    """A user's own features are computed in this process, so the child needs only their names."""
    model = Isolated(_open_here, path.absolute(), list(map(name_of, inputs)), device, limits=limits)
    model.inputs = tuple(inputs) or model.inputs
    return model
