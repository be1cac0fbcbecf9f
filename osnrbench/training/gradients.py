"""Back-propagation that is right for convolutions of any width.

On a CPU with AVX2 and no AVX-512, oneDNN's weight gradient of a strided 1×1 convolution in channels-last order is
wrong below 8 input channels, and writes outside its buffers (PyTorch 2.13 and 2.14). Pruning makes such layers, and a
user's module may have them. So for those nodes of the autograd graph alone, PyTorch's own kernel is used.
"""

from collections.abc import Iterator
from typing import Any

import torch

NARROW_CHANNELS = 16  # one vector of AVX-512; the fault shows below one vector of AVX2, and this leaves a margin


def _nodes(loss: torch.Tensor) -> Iterator[Any]:
    """Every node of the autograd graph behind `loss`."""
    seen = {None, loss.grad_fn}
    waiting: list[Any] = [loss.grad_fn] if loss.grad_fn else []
    while waiting:
        node = waiting.pop()
        yield node
        for earlier, _ in node.next_functions:
            if earlier not in seen:
                seen.add(earlier)
                waiting.append(earlier)


def _is_narrow_pointwise(node: Any) -> bool:
    if node.name() != "ConvolutionBackward0":
        return False
    outputs, inputs, *kernel = node._saved_weight.shape
    is_strided = max(node._saved_stride) > 1 or any(node._saved_padding)
    return max(kernel) == 1 and is_strided and min(inputs, outputs) < NARROW_CHANNELS


def backward(loss: torch.Tensor) -> None:
    """`loss.backward()`, with oneDNN kept away from the convolutions that it gets wrong."""
    usual = torch.backends.mkldnn.enabled

    def turn_off(*_: Any) -> None:
        torch.backends.mkldnn.enabled = False  # type: ignore[assignment]

    def turn_back(*_: Any) -> None:
        torch.backends.mkldnn.enabled = usual

    for node in filter(_is_narrow_pointwise, _nodes(loss)):
        node.register_prehook(turn_off)
        node.register_hook(turn_back)
    try:
        loss.backward()
    finally:
        turn_back()
