"""Counts a PyTorch module's FLOPs as it runs. An operation without a formula is named, never counted as zero."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from osnrbench.evaluation.costs import torch_operations
from osnrbench.evaluation.estimator import Cost


class _Counter(TorchDispatchMode):
    """Sees every operation after PyTorch has broken layers down into them."""

    def __init__(self) -> None:
        super().__init__()
        self.operations: dict[str, float] = defaultdict(float)
        self.uncounted: set[str] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise PyTorch imports its compiler, which takes a second."""
        return False

    def __torch_dispatch__(self, op: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if counted := torch_operations.flops(op, args, result):
            kind, flops = counted
            self.operations[kind] += flops
        else:
            self.uncounted.add(op.name().partition(".")[0].removeprefix("aten::"))
        return result


class _Exits(TorchFunctionMode):
    """Notes signals that leave PyTorch for NumPy or Python, where the work on them cannot be seen."""

    def __init__(self, uncounted: set[str]) -> None:
        super().__init__()
        self.uncounted = uncounted

    def __torch_function__(self, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        if name in ("numpy", "__array__", "__dlpack__"):
            self.uncounted.add("numpy")
        elif name == "tolist" and args[0].is_floating_point():  # lists of integers are sizes and lengths
            self.uncounted.add("tolist")
        return function(*args, **(kwargs or {}))


@contextmanager
def _unfused() -> Iterator[None]:
    """Keep attention layers and TorchScript from running as single kernels, whose parts cannot be seen."""
    was_fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.jit.optimized_execution(False):
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(was_fused)


def _tensors(value: Any) -> Iterator[torch.Tensor]:
    """The tensors in a value of a state dictionary, where quantised layers keep theirs packed."""
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, torch.ScriptObject) and value._has_method("__getstate__"):  # type: ignore[attr-defined]
        yield from _tensors(value.__getstate__())
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _tensors(item)


def _stored(module: torch.nn.Module) -> list[Any]:
    """All that is saved of a module. Freezing a TorchScript module turns that into constants of its graph."""
    values = list(module.state_dict(keep_vars=True).values())
    if isinstance(module, torch.jit.ScriptModule) and not values:
        values = list(module.code_with_constants[1].const_mapping.values())
    return values


def size(module: torch.nn.Module) -> tuple[int, int]:
    """A module's parameters, quantised ones included, and the bytes of those and of its saved buffers."""
    tensors = {id(tensor): tensor for tensor in _tensors(_stored(module))}  # shared weights count once
    buffers = {id(buffer) for buffer in module.buffers()}
    parameters = sum(
        tensor.numel()
        for key, tensor in tensors.items()
        # A quantised layer also saves its scale and zero point, as plain scalars.
        if isinstance(tensor, torch.nn.Parameter) or (key not in buffers and tensor.ndim)
    )
    return parameters, sum(tensor.numel() * tensor.element_size() for tensor in tensors.values())


def count(module: torch.nn.Module, *example: torch.Tensor) -> Cost:
    """The cost of `module(*example)` on the CPU. The module should be in evaluation mode."""
    counter = _Counter()
    with _unfused(), torch.no_grad(), _Exits(counter.uncounted), counter:
        module(*example)
    parameters, stored_bytes = size(module)
    return Cost(dict(counter.operations), parameters, stored_bytes, tuple(sorted(counter.uncounted)))
