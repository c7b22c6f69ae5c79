"""Runs the forward passes of layers."""

from collections.abc import Sequence

import numpy as np

from ._call import IGNORE_NOTHING, NULL, Out, Ref, run
from ._library import decoded, function, new
from .array import Array, DeviceArray, Operand, floats, output, result_shape
from .array import indices as as_indices
from .errors import ArgumentError, DTypeError

Pair = int | Sequence[int]


def _optional(x: Operand | None) -> Array | None:
    return None if x is None else floats(x)


def take(table: Operand, indices: Operand) -> Array:
    """Returns `table[indices]`, for indices that are not negative."""
    table, indices = floats(table), as_indices(indices)
    rows = output(result_shape("sb_gather_shape", table, indices), table, indices)
    run("sb_gather", Out(rows), table, indices, IGNORE_NOTHING)
    return rows


def scatter_add(
    table: Array, indices: Operand, rows: Operand, *, ignore: int | None = None
) -> None:
    """Adds rows to the table in the order of `numpy.add.at`. A negative index must be `ignore`."""
    if floats(table) is not table:
        raise DTypeError("the table must be a plain float32 array, as it is changed in place")
    indices, rows = as_indices(indices), floats(rows)
    if isinstance(rows, np.ndarray):
        shared = isinstance(table, np.ndarray) and np.may_share_memory(table, rows)
        rows = rows.copy() if shared else rows
    run("sb_scatter_add", Out(table), indices, rows, IGNORE_NOTHING if ignore is None else ignore)


def linear(x: Operand, weight: Operand, bias: Operand | None = None) -> Array:
    """Returns `x @ weight.T + bias`, for a weight [outputs, inputs]."""
    x, weight = floats(x), floats(weight)
    y = output(result_shape("sb_linear_shape", x, weight), x, weight, bias)
    run("sb_linear", Out(y), x, weight, _optional(bias))
    return y


def layer_norm(
    x: Operand, weight: Operand | None = None, bias: Operand | None = None, eps: float = 1e-5
) -> Array:
    """Gives the last axis a mean of 0 and a variance of 1, and then scales and shifts it."""
    x = floats(x)
    y = output(x.shape, x, weight, bias)
    run("sb_layer_norm", Out(y), x, _optional(weight), _optional(bias), eps)
    return y


def rms_norm(x: Operand, weight: Operand | None = None, eps: float = 1e-5) -> Array:
    """Divides by the root of the mean square along the last axis, and then scales."""
    x = floats(x)
    y = output(x.shape, x, weight)
    run("sb_rms_norm", Out(y), x, _optional(weight), eps)
    return y


def attention(
    q: Operand,
    k: Operand,
    v: Operand,
    mask: Operand | None = None,
    *,
    causal: bool = False,
    scale: float | None = None,
) -> Array:
    """Returns `softmax(scale * q @ k.T + mask) @ v`. The default scale is `1 / sqrt(width)`."""
    q, k, v = floats(q), floats(k), floats(v)
    y = output(result_shape("sb_attention_shape", q, v), q, k, v, mask)
    settings = bool(causal), scale is not None, scale or 0
    options = Ref("sb_attention_options", _optional(mask), *settings)
    run("sb_attention", Out(y), q, k, v, options)
    return y


def pair(value: Pair) -> tuple[int, int]:
    values = [value] if isinstance(value, int) else list(value)
    if not 1 <= len(values) <= 2 or not all(0 <= n < 2**31 for n in values):
        raise ArgumentError(f"{value} must be one or two sizes")
    return values[0], values[-1]


def window_counts(sizes: Sequence[int], windows: Sequence[int], *options: Pair) -> tuple[int, ...]:
    """Returns the output's size along each axis. The options are stride, padding and dilation."""
    return tuple(map(function("sb_window_count"), sizes, windows, *map(pair, options)))


def convolution(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Array:
    """Convolves as PyTorch's `conv1d` or `conv2d` does, by the rank of x."""
    x, weight = floats(x), floats(weight)
    steps = pair(stride), pair(padding), pair(dilation)
    shape = result_shape("sb_convolution_shape", x, weight, new("sb_convolution_options", steps))
    y = output(shape, x, weight, bias)
    options = Ref("sb_convolution_options", *steps, groups)
    run("sb_convolution", Out(y), x, weight, _optional(bias), options)
    return y


def cross_entropy(logits: Operand, labels: Operand) -> Array:
    """Returns the mean loss of logits [rows, classes] with labels [rows]."""
    loss = output((), logits, labels)
    run("sb_cross_entropy", Out(loss), floats(logits), as_indices(labels), NULL)
    return loss


def digest(x: Operand) -> str:
    """Returns 128 bits in hexadecimal, which depend on every element's bits and index."""
    result = new("sb_digest")
    run("sb_tensor_digest", result, x if isinstance(x, DeviceArray) else np.asarray(x))
    return decoded(result.hex)
