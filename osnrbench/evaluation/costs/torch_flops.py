"""Counts a PyTorch module's FLOPs as it runs. An operation without a formula is an error, never zero."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from osnrbench.errors import OsnrbenchError
from osnrbench.evaluation.costs import formulas
from osnrbench.evaluation.estimator import Cost

_MOVES = frozenset(
    """_to_copy _unsafe_view _local_scalar_dense arange cat clone complex constant_pad_nd copy embedding
    empty empty_like empty_strided fill flip full full_like gather index index_select lift_fresh
    lift_fresh_copy new_empty new_full new_ones new_zeros ones ones_like reflection_pad1d
    reflection_pad2d repeat replication_pad1d replication_pad2d roll scalar_tensor stack unsafe_split
    zero zeros zeros_like""".split()
)
_PER_INPUT = {
    **dict.fromkeys(["sum", "mean", "prod", "max", "min", "amax", "amin", "argmax", "argmin", "cumsum"], 1),
    **dict.fromkeys(["any", "all", "_adaptive_avg_pool2d", "adaptive_max_pool2d"], 1),
    **dict.fromkeys(["hardswish", "hardsigmoid", "hardtanh", "leaky_relu", "_prelu_kernel", "glu", "elu"], 1),
    **dict.fromkeys(["log_sigmoid_forward", "softplus", "gelu", "mish"], 1),
    **dict.fromkeys(["native_batch_norm", "_native_batch_norm_legit_no_training"], formulas.NORMALISATION),
    **dict.fromkeys(["native_layer_norm", "native_group_norm"], formulas.LAYER_NORMALISATION),
    **dict.fromkeys(["_softmax", "_log_softmax", "_safe_softmax"], formulas.SOFTMAX),
    "linalg_vector_norm": 2,
    "var": 4,
    "std": 4,
}


def _formula(op: Any, args: tuple[Any, ...], out: torch.Tensor) -> tuple[str, float]:
    name = op.overloadpacket.__name__.removesuffix("_")
    if op.is_view or torch.Tag.inplace_view in op.tags or name in _MOVES:
        return "other", 0
    if name == "convolution":
        return "convolution", formulas.convolution((args[0] if args[6] else out).numel(), args[1].shape)
    if name in ("mm", "bmm", "mv", "dot", "addmm", "baddbmm", "addmv"):
        left = args[1] if "add" in name else args[0]
        return "dense", formulas.matrix_product(out.numel(), left.shape[-1]) * (4 if out.is_complex() else 1)
    if name == "mkldnn_rnn_layer":
        inputs, hidden = args[1].shape[1], args[2].shape[1]
        return "recurrent", formulas.recurrent(args[1].shape[0] // hidden, args[0].numel() // inputs, inputs, hidden)
    if name.startswith("_scaled_dot_product"):
        query, key, value = args[:3]
        return "attention", formulas.attention(query[..., 0].numel(), key.shape[-2], key.shape[-1], value.shape[-1])
    if name in ("_fft_c2c", "_fft_r2c", "_fft_c2r"):
        whole = out if name == "_fft_c2r" else args[0]
        n = math.prod(whole.shape[axis] for axis in args[1])
        return "fft", formulas.fft(whole.numel() // n, n, real=name != "_fft_c2c")
    if name in ("max_pool2d_with_indices", "avg_pool2d"):
        return "other", out.numel() * args[1][0] * args[1][-1]
    if name in _PER_INPUT:
        return "other", _PER_INPUT[name] * args[0].numel()
    if torch.Tag.pointwise in op.tags:
        return "other", out.numel() * ((6 if name in ("mul", "div") else 2) if out.is_complex() else 1)
    raise OsnrbenchError(
        f"the FLOPs of the PyTorch operation {name} have no formula; pass the model as a plain function"
    )


class _Counter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.operations: dict[str, float] = defaultdict(float)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise PyTorch imports its compiler, which takes a second."""
        return False

    def __torch_dispatch__(self, op: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        group, flops = _formula(op, args, result[0] if isinstance(result, tuple | list) else result)
        self.operations[group] += flops
        return result


def count(module: torch.nn.Module, *example: torch.Tensor) -> Cost:
    """The cost of `module(*example)` on the CPU. The module should be in evaluation mode."""
    fused = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with torch.no_grad(), _Counter() as counter:
            module(*example)
    finally:
        torch.backends.mha.set_fastpath_enabled(fused)
    return Cost(dict(counter.operations), sum(parameter.numel() for parameter in module.parameters()))
