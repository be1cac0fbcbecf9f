"""Outside models as estimators: Python functions and PyTorch modules."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from osnrbench.data.inputs import name_of
from osnrbench.evaluation import batches
from osnrbench.evaluation.estimator import Batch, Cost, Estimates
from osnrbench.evaluation.outputs import estimates_of
from osnrbench.features.feature import Feature


def declared_formats(model: Any) -> tuple[str, ...] | None:
    """The order of a model's format scores, if it has an attribute `formats` that lists names."""
    formats = getattr(model, "formats", None)
    if isinstance(formats, list | tuple) and all(isinstance(name, str) for name in formats):
        return tuple(formats) or None
    return None


class FunctionEstimator:
    """Calls `function` with one float32 NumPy array per input. Its cost is unknown."""

    symbols: int | None = None

    def __init__(self, function: Callable[..., Any], inputs: Sequence[str | Feature]) -> None:
        self.function = function
        self.inputs = tuple(inputs)
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.formats = declared_formats(function)

    def predict(self, batch: Batch) -> Estimates:
        arrays = [batch[name_of(input)] for input in self.inputs]
        return estimates_of(self.function(*arrays), self.name, self.formats)

    def cost(self, example: Batch) -> Cost | None:
        return None


@contextlib.contextmanager
def _evaluation_mode(module: Any) -> Iterator[None]:
    """Turn off dropout and the like for a while. Many modules cannot be copied, so this one is put back."""
    modes = {part: part.training for part in module.modules() if hasattr(part, "training")}
    if not any(modes.values()):
        yield
        return
    with contextlib.suppress(NotImplementedError):  # from torch.export, whose mode is fixed
        module.eval()
    try:
        yield
    finally:
        with contextlib.suppress(NotImplementedError):
            module.train(modes.get(module, False))
        for part, was_training in modes.items():
            part.training = was_training


def _fixed_batch_size(module: Any) -> int | None:
    """The batch size that `torch.export` built into a module, unless it was told to leave it free."""
    import torch

    if not isinstance(module, torch.fx.GraphModule):
        return None
    shapes = [getattr(node.meta.get("val"), "shape", ()) for node in module.graph.find_nodes(op="placeholder")]
    return next((shape[0] for shape in shapes if shape and isinstance(shape[0], int)), None)


class ModuleEstimator:
    """Runs a PyTorch module in evaluation mode, on the device that holds it; or a copy, on another `device`."""

    symbols: int | None = None

    def __init__(self, module: Any, inputs: Sequence[str | Feature], device: str | None = None) -> None:
        import torch

        from osnrbench.evaluation.devices import torch_device

        module = getattr(module, "_orig_mod", module)  # torch.compile hides operations, and is slow for each new size
        self._original = module
        self.name: str = getattr(module, "original_name", type(module).__name__)
        self.inputs = tuple(inputs)
        self.formats = declared_formats(module)
        tensors = [*module.parameters(), *module.buffers()]
        self._home = tensors[0].device if tensors else torch.device("cpu")
        self._device = self._home if device is None else torch_device(device)
        self.module = module if self._device == self._home else copy.deepcopy(module).to(self._device)
        self._batch_size = _fixed_batch_size(module)

        # Inputs are float32, unless the module refuses that and has weights of another precision.
        real_types = [tensor.real.dtype for tensor in tensors if tensor.is_floating_point() or tensor.is_complex()]
        self._dtypes = list(dict.fromkeys([torch.float32, *real_types]))

    def _tensors(self, batch: Batch, dtype: Any, device: Any) -> list[Any]:
        import torch

        return [torch.tensor(batch[name_of(input)], dtype=dtype, device=device) for input in self.inputs]

    def _predict(self, batch: Batch) -> Estimates:
        failures = []
        for dtype in self._dtypes:
            try:
                output = self.module(*self._tensors(batch, dtype, self._device))
            except (RuntimeError, ValueError) as failure:
                failures.append(failure)
            else:
                self._dtypes = [dtype]
                return estimates_of(output, self.name, self.formats)
        raise failures[-1]

    def predict(self, batch: Batch) -> Estimates:
        import torch

        with _evaluation_mode(self.module), torch.no_grad():
            if self._batch_size:
                return batches.predict_in_fixed_size(self._predict, batch, self._batch_size)
            return self._predict(batch)

    def cost(self, example: Batch) -> Cost:
        from osnrbench.evaluation.costs import torch_flops

        if len(self._dtypes) > 1:
            self.predict(example)  # which settles the precision
        module = self._original if self._home.type == "cpu" else copy.deepcopy(self._original).cpu()
        size = self._batch_size or batches.size(example)
        with _evaluation_mode(module):
            cost = torch_flops.count(module, *self._tensors(batches.padded(example, size), self._dtypes[0], "cpu"))
        return cost.scaled(batches.size(example) / size)
