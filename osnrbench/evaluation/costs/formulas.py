"""FLOPs of the operations that PyTorch modules and ONNX graphs share. `docs/metrics.md` lists them."""

import math
from collections.abc import Sequence

Counted = tuple[str, float]  # the kind of an operation, and its FLOPs
FREE: Counted = ("other", 0)  # for whatever only makes, moves or selects values

# Per element.
NORMALISATION = 2  # a scale and a shift, with stored statistics
NORM = 2  # a square and an add
VARIANCE = 4  # the mean's add, a difference, its square and an add
RMS_NORMALISATION = 4  # the norm, a division and a gain
LAYER_NORMALISATION = 7  # the variance, a division, a gain and a shift
SOFTMAX = 5  # the maximum, a difference, an exponential, a sum and a division
LOG_SUM_EXP = 4  # likewise, without the division
HISTOGRAM = 3  # a shift, a scale and an increment
DISTANCE = 3  # per coordinate: a difference, its square and an add
QUANTISATION = 1  # to or from integers

# Per hidden unit and step, by the number of gates: an LSTM, a GRU and a plain RNN.
_CELL_WORK = {4: 9, 3: 10, 1: 1}


def convolution(positions: int, weight_shape: Sequence[int]) -> int:
    """`positions` counts the outputs, or the inputs of a transposed convolution. A bias is the first add."""
    return 2 * positions * math.prod(weight_shape[1:])


def matrix_product(outputs: int, inner: int) -> int:
    """One multiply-add for each output and each index along the inner dimension."""
    return 2 * outputs * inner


def recurrent(gates: int, steps: int, inputs: int, hidden: int) -> int:
    """The gates' products with the input and the state, then the cell's element-wise work."""
    return steps * (2 * gates * hidden * (inputs + hidden) + _CELL_WORK[gates] * hidden)


def attention(queries: int, keys: int, key_width: int, value_width: int) -> int:
    """Scores, their scaling and softmax, and the weighted sum. `queries` counts every head's."""
    return queries * keys * (2 * key_width + 1 + SOFTMAX + 2 * value_width)


def fft(transforms: int, n: int, real: bool = False) -> float:
    """The radix-2 count of 5 n log₂ n, used for any n; half of it for real signals."""
    return transforms * (2.5 if real else 5) * n * math.log2(max(n, 1))


def search(values: int, among: int) -> float:
    """Comparisons to place each value among sorted ones: for a sort, a heap of the top k or a lookup."""
    return values * math.log2(max(among, 2))


def interpolation(outputs: int, dimensions: int, taps: int) -> int:
    """A multiply-add for each neighbour: `taps` is 2 along each dimension if linear, and 4 if cubic."""
    return 2 * outputs * taps**dimensions


def elimination(matrices: int, n: int, columns: int = 0) -> float:
    """Gaussian elimination of n × n matrices, 2n³/3, and 2n² to solve for each right-hand column."""
    return matrices * (2 * n**3 / 3 + 2 * n**2 * columns)
