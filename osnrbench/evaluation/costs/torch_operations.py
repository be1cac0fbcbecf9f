"""The FLOPs of one PyTorch operation, from its arguments and its result as the dispatcher sees them."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from osnrbench.evaluation.costs import formulas
from osnrbench.evaluation.costs.formulas import FREE, Counted

Arguments = Sequence[Any]
NAMESPACES = ("aten", "quantized", "quantized_decomposed")  # an operation of any other is the user's own
COMPLEX_MULTIPLY_ADD = 4  # real ones
COMPLEX_PRODUCT = 6  # FLOPs
COMPLEX_SUM = 2


def _each(flops: float, names: str) -> dict[str, float]:
    return dict.fromkeys(names.split(), flops)


_MOVES = frozenset(
    """_assert_async _assert_scalar _assert_tensor_metadata _conj_physical _efficientzerotensor
    _empty_affine_quantized _linalg_check_errors _local_scalar_dense _pack_padded_sequence _to_copy _unsafe_index
    _unsafe_view arange bartlett_window bernoulli blackman_window block_diag cat channel_shuffle clone complex
    constant_pad_nd copy dense_to_mkldnn diag_embed diagonal_scatter embedding empty empty_like empty_permuted
    empty_strided eye fft_fftfreq fft_rfftfreq fill flip full full_like gather hamming_window hann_window im2col
    index index_copy index_fill index_select int_repr is_same_size kaiser_window lift_fresh linspace logspace
    masked_scatter masked_select max_unpool2d max_unpool3d native_channel_shuffle new_empty new_empty_strided
    new_full new_ones new_zeros normal ones ones_like pixel_shuffle pixel_unshuffle put q_scale q_zero_point
    qscheme rand rand_like randint randn randn_like randperm reflection_pad1d reflection_pad2d reflection_pad3d
    repeat repeat_interleave replication_pad1d replication_pad2d replication_pad3d resize roll rot90 scalar_tensor
    select_scatter set slice_scatter stack take to_dense to_mkldnn _to_dense tril tril_indices triu triu_indices
    uniform exponential promote_types result_type unsafe_split
    unsafe_split_with_sizes zero zeros zeros_like""".split()
)
_PER_INPUT = {  # FLOPs for each element of the first argument
    **_each(1, "sum nansum mean prod max min amax amin argmax argmin any all _is_all_true _is_any_true trace"),
    **_each(1, "cumsum cumprod cummax cummin _cummax_helper _cummin_helper count_nonzero nonzero equal bincount"),
    **_each(1, "_adaptive_avg_pool2d _adaptive_avg_pool3d adaptive_max_pool2d adaptive_max_pool3d col2im"),
    **_each(1, "fractional_max_pool2d fractional_max_pool3d unique_consecutive unfold_backward"),
    **_each(1, "hardswish hardsigmoid hardtanh hardshrink softshrink leaky_relu _prelu_kernel prelu glu elu celu"),
    **_each(1, "log_sigmoid_forward softplus gelu mish rrelu_with_noise threshold relu6 masked_fill"),
    **_each(2, "aminmax choose_qparams _choose_qparams_per_tensor"),
    **_each(formulas.NORM, "linalg_vector_norm norm embedding_renorm"),
    **_each(formulas.NORM + 1, "_weight_norm_interface renorm dist"),
    **_each(formulas.DISTANCE, "mse_loss huber_loss smooth_l1_loss"),
    **_each(formulas.VARIANCE, "var std var_mean std_mean"),
    **_each(formulas.HISTOGRAM, "histc histogram _histogramdd_from_bin_cts _histogramdd_from_bin_tensors"),
    **_each(2, "_histogramdd_bin_edges"),
    **_each(formulas.LOG_SUM_EXP, "logsumexp logcumsumexp _logcumsumexp"),
    **_each(formulas.SOFTMAX, "_softmax _log_softmax _safe_softmax _masked_softmax softmax"),
    **_each(formulas.NORMALISATION, "native_batch_norm _native_batch_norm_legit _batch_norm_no_update"),
    **_each(formulas.NORMALISATION, "_native_batch_norm_legit_no_training quantized_batch_norm"),
    **_each(formulas.NORMALISATION, "batch_norm batch_norm1d batch_norm2d batch_norm3d"),
    **_each(formulas.RMS_NORMALISATION, "_fused_rms_norm"),
    **_each(formulas.LAYER_NORMALISATION, "native_layer_norm native_group_norm layer_norm group_norm instance_norm"),
    **_each(formulas.QUANTISATION, "quantize_per_tensor quantize_per_channel quantize_per_tensor_dynamic"),
    **_each(formulas.QUANTISATION, "dequantize dequantize_per_tensor dequantize_per_channel"),
    **_each(2 * formulas.QUANTISATION, "fake_quantize_per_tensor_affine_cachemask _fused_moving_avg_obs_fq_helper"),
    **_each(2 * formulas.QUANTISATION, "fake_quantize_per_channel_affine_cachemask"),
    **_each(2 * formulas.QUANTISATION, "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams"),
}
_PER_OUTPUT = {  # those that PyTorch does not tag as pointwise
    **_each(1, "add add_scalar mul_scalar floor_divide isin isnan __and__ __or__ __xor__ __lshift__ __rshift__"),
    **_each(1, "mul sigmoid heaviside ldexp where"),
    **_each(2, "addr"),
    **_each(3, "linalg_cross"),
    **_each(4, "polar"),
    **_each(5, "affine_grid_generator"),
}
_LEFT_FACTOR = {  # of a matrix product: its place among the arguments
    **dict.fromkeys(["mm", "bmm", "mv", "dot", "vdot", "matmul", "_int_mm", "_weight_int8pack_mm"], 0),
    **dict.fromkeys(["linear", "linear_dynamic", "linear_dynamic_fp16", "mkldnn_linear"], 0),
    **dict.fromkeys(["addmm", "baddbmm", "addmv", "_addmm_activation"], 1),
}
_TAPS = {"nearest": 0, "linear": 2, "cubic": 4}


def flops(operation: Any, args: Arguments, result: Any) -> Counted | None:
    """The kind of an operation and its FLOPs; None if it has no formula."""
    if operation.namespace in ("profiler", "prim"):
        return FREE
    if operation.namespace not in NAMESPACES:
        return None
    name = operation.overloadpacket.__name__
    name = name if name.endswith("__") else name.removesuffix("_")  # in place or not, the work is the same
    if operation.is_view or torch.Tag.inplace_view in operation.tags or name in _MOVES or name.endswith("_copy"):
        return FREE
    if operation.namespace == "quantized":  # a fused activation is part of rescaling the result
        name = name.replace("_relu", "") if name != "leaky_relu" else name
    out = result[0] if isinstance(result, tuple | list) and result else result

    for family in _products, _convolutions, _sequences, _resampling, _ordering, _scattering, _linear_algebra:
        if counted := family(name, args, out):
            return counted
    if name in _PER_INPUT:
        return "other", _PER_INPUT[name] * args[0].numel()
    if torch.Tag.pointwise in operation.tags:
        if out.is_complex():
            return "other", out.numel() * (COMPLEX_PRODUCT if name in ("mul", "div") else COMPLEX_SUM)
        return "other", out.numel()
    if name in _PER_OUTPUT:
        return "other", _PER_OUTPUT[name] * out.numel()
    return None


def _real_multiply_adds(out: torch.Tensor) -> int:
    return COMPLEX_MULTIPLY_ADD if out.is_complex() else 1


def _products(name: str, args: Arguments, out: Any) -> Counted | None:
    if name in _LEFT_FACTOR:
        inner = args[_LEFT_FACTOR[name]].shape[-1]
        return "dense", formulas.matrix_product(out.numel(), inner) * _real_multiply_adds(out)
    if name == "addbmm":
        return "dense", formulas.matrix_product(out.numel(), args[1].shape[0] * args[1].shape[-1])
    if name == "_trilinear":  # nn.Bilinear: xᵀ W, then its product with y
        _, left, right = args[1].shape
        return "dense", formulas.matrix_product(out.numel(), left * right + right)
    if name in ("_cdist_forward", "_euclidean_dist", "_pdist_forward"):
        return "other", formulas.DISTANCE * out.numel() * args[0].shape[-1]
    return None


def _convolutions(name: str, args: Arguments, out: Any) -> Counted | None:
    if name in ("convolution", "_convolution"):
        is_transposed = args[6]
        weight = args[1]
    elif name == "mkldnn_convolution":
        is_transposed = False
        weight = args[1]
    elif name.startswith(("conv1d", "conv2d", "conv3d", "conv_transpose")) and isinstance(args[1], torch.ScriptObject):
        is_transposed = "transpose" in name
        weight, _ = args[1].unpack()  # type: ignore[attr-defined]
    else:
        return None
    positions = (args[0] if is_transposed else out).numel()
    return "convolution", formulas.convolution(positions, weight.shape) * _real_multiply_adds(out)


def _sequences(name: str, args: Arguments, out: Any) -> Counted | None:
    if name == "mkldnn_rnn_layer":
        return "recurrent", _recurrent_layer(args[0], args[1], args[2])
    if name in ("quantized_lstm", "quantized_gru"):
        cells = next(arg for arg in args if isinstance(arg, list) and isinstance(arg[0], torch.ScriptObject))
        layers = [_packed_weights(cell) for cell in cells]
        return "recurrent", sum(_recurrent_layer(args[0], *pair) for pair in layers)
    if name.startswith("quantized_") and name.endswith("_cell_dynamic"):
        return "recurrent", _recurrent_layer(args[0], _unpacked(args[2]), _unpacked(args[3]))
    if name.startswith("_scaled_dot_product"):
        query, key, value = args[:3]
        return "attention", formulas.attention(query[..., 0].numel(), key.shape[-2], key.shape[-1], value.shape[-1])
    if name in ("_fft_c2c", "_fft_r2c", "_fft_c2r"):
        signal = out if name == "_fft_c2r" else args[0]
        n = math.prod(signal.shape[axis] for axis in args[1])
        return "fft", formulas.fft(signal.numel() // n, n, real=name != "_fft_c2c")
    return None


def _unpacked(packed: Any) -> torch.Tensor:
    """The weight of a quantised linear layer, whose saved state is ((weight, bias), ...)."""
    (weight, _), *_ = packed.__getstate__()
    return weight


def _packed_weights(cell: Any) -> list[torch.Tensor]:
    """The input's and the state's weights of a quantised recurrent layer, which its saved state lists last."""
    (*_, linear_layers), *_ = cell.__getstate__()
    return list(map(_unpacked, linear_layers))


def _recurrent_layer(sequence: torch.Tensor, input_weight: torch.Tensor, state_weight: torch.Tensor) -> int:
    """One layer in one direction. The weights are (gates × hidden, inputs) and (gates × hidden, hidden)."""
    rows, inputs = input_weight.shape
    hidden = state_weight.shape[1]
    steps = sequence.numel() // sequence.shape[-1]
    return formulas.recurrent(rows // hidden, steps, inputs, hidden)


def _resampling(name: str, args: Arguments, out: Any) -> Counted | None:
    if name.removeprefix("quantized_").startswith(("max_pool", "avg_pool")):
        dimensions = int(name.partition("pool")[2][0])
        kernel = args[1] if len(args[1]) > 1 else args[1] * dimensions
        return "other", out.numel() * math.prod(kernel)
    if name.removeprefix("_").startswith("upsample_"):
        taps = next((taps for mode, taps in _TAPS.items() if mode in name), None)
        return None if taps is None else ("other", formulas.interpolation(out.numel(), out.ndim - 2, taps))
    if name in ("grid_sampler_2d", "grid_sampler_3d"):
        mode = ("linear", "nearest", "cubic")[args[2]]
        return "other", formulas.interpolation(out.numel(), out.ndim - 2, _TAPS[mode])
    return None


def _ordering(name: str, args: Arguments, out: Any) -> Counted | None:
    if name in ("sort", "median", "nanmedian", "kthvalue", "mode", "_unique2", "unique_dim"):
        if name == "sort":
            axis = args[1] if len(args) > 1 else -1
            length = args[0].shape[axis] if args[0].ndim else 1
        else:  # counted as a sort of the values that each result is chosen from
            length = args[0].numel() // (1 if "unique" in name else max(out.numel(), 1))
        return "other", formulas.search(args[0].numel(), length)
    if name == "topk":
        return "other", formulas.search(args[0].numel(), args[1])
    if name in ("searchsorted", "bucketize"):
        edges = args[0] if name == "searchsorted" else args[1]
        return "other", formulas.search(out.numel(), edges.shape[-1])
    return None


def _scattering(name: str, args: Arguments, out: Any) -> Counted | None:
    """Writing to chosen places is free, and adding to them is one FLOP for each value."""
    if name == "scatter":
        return FREE
    if name in ("scatter_add", "scatter_reduce"):
        return "other", args[2].numel()
    if name in ("index_add", "index_reduce"):
        return "other", args[3].numel()
    if name in ("index_put", "_index_put_impl"):
        accumulates = len(args) > 3 and args[3]
        return ("other", torch.ops.aten.index(args[0], args[1]).numel()) if accumulates else FREE
    if name in ("_embedding_bag", "_embedding_bag_forward_only"):
        return "other", args[1].numel() * args[0].shape[1]
    return None


def _linear_algebra(name: str, args: Arguments, out: Any) -> Counted | None:
    """Direct methods only: eigenvalues and singular values are iterated, and have no fixed count."""
    if name == "linalg_qr":  # by Householder reflections
        short, long = sorted(args[0].shape[-2:])
        return "dense", args[0].numel() * (2 * short - 2 * short**2 / (3 * long)) * _real_multiply_adds(args[0])
    if name == "cholesky_solve":  # two triangular solves
        return "dense", 2 * args[1].shape[-1] * out.numel() * _real_multiply_adds(out)
    solves = ("_linalg_solve_ex", "linalg_inv_ex")
    factors = ("_linalg_det", "_linalg_slogdet", "linalg_lu_factor_ex", "linalg_cholesky_ex")
    if name not in (*solves, *factors, "linalg_solve_triangular"):
        return None
    n = args[0].shape[-1]
    matrices = args[0].numel() // n**2
    if name == "linalg_solve_triangular":
        count: float = n * out.numel()
    elif name == "linalg_cholesky_ex":  # symmetry saves half
        count = formulas.elimination(matrices, n) / 2
    else:
        count = formulas.elimination(matrices, n, out.numel() // (matrices * n) if name in solves else 0)
    return "dense", count * _real_multiply_adds(args[0])
