"""FLOPs of the operations that PyTorch modules and ONNX graphs share. `docs/metrics.md` lists them."""

import math
from collections.abc import Sequence

NORMALISATION = 2  # per element, with stored statistics
LAYER_NORMALISATION = 7
SOFTMAX = 5


def convolution(positions: int, weight_shape: Sequence[int]) -> int:
    """`positions` counts the outputs, or the inputs of a transposed convolution. A bias is the first add."""
    return 2 * positions * math.prod(weight_shape[1:])


def matrix_product(outputs: int, inner: int) -> int:
    return 2 * outputs * inner


def recurrent(gates: int, steps: int, inputs: int, hidden: int) -> int:
    """The gates' products, then the element-wise work: 9 per unit for an LSTM, 10 for a GRU, else 1."""
    return steps * (2 * gates * hidden * (inputs + hidden) + {4: 9, 3: 10, 1: 1}[gates] * hidden)


def attention(queries: int, keys: int, key_width: int, value_width: int) -> int:
    """Scores, their scaling and softmax, and the weighted sum. `queries` counts every head's."""
    return queries * keys * (2 * key_width + 1 + SOFTMAX + 2 * value_width)


def fft(transforms: int, n: int, real: bool = False) -> float:
    return transforms * (2.5 if real else 5) * n * math.log2(max(n, 1))
