"""Reduces, scans and sorts along axes. Several axes count as one, in row-major order."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._call import Out, run
from ._types import is_number
from .array import Array, Operand, any_array, floats, matmul, output, result_shape
from .errors import ArgumentError, Cause

Axes = int | tuple[int, ...] | None


def _checked_axes(x: Array, axis: Axes) -> list[int]:
    given = range(x.ndim) if axis is None else np.atleast_1d(axis).tolist()
    axes = sorted({d % x.ndim for d in given if -x.ndim <= d < x.ndim})
    if len(axes) != len(given):
        raise ArgumentError(f"the axis {axis} does not fit the shape {x.shape}", cause=Cause.AXIS)
    return axes


def _typed(x: Operand) -> Array:
    return floats(x) if is_number(x) else any_array(x)


def _summable(x: Operand) -> tuple[Array, DTypeLike | None]:
    """Returns x and the type of its sum. Integers and bools add up in int64, as in NumPy."""
    x = _typed(x)
    return (x, np.int64) if x.dtype.kind in "biu" else (floats(x), None)


def _reduce(
    name: str, x: Array, dtype: DTypeLike | None, axis: Axes, keepdims: bool, *extra: Any
) -> Array:
    axes = _checked_axes(x, axis)
    if len(axes) == 1:
        merged, along = x, axes[0]
    else:
        kept = [d for d in range(x.ndim) if d not in axes]
        shape = (*[x.shape[d] for d in kept], math.prod(x.shape[d] for d in axes))
        merged, along = x.transpose(kept + axes).reshape(shape), -1
    y = output(result_shape("sb_reduction_shape", merged, along), x, dtype=dtype)
    run(name, Out(y), merged, along, *extra)
    return y.reshape([1 if d in axes else n for d, n in enumerate(x.shape)]) if keepdims else y


def sum(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the pairwise sum. Integers and bools add up in int64."""
    return _reduce("sb_sum", *_summable(x), axis, keepdims)


def prod(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the product. Integers and bools multiply in int64."""
    return _reduce("sb_prod", *_summable(x), axis, keepdims)


def any(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns whether any element is not zero."""
    return _reduce("sb_any", any_array(x), np.bool_, axis, keepdims)


def all(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns whether no element is zero."""
    return _reduce("sb_all", any_array(x), np.bool_, axis, keepdims)


def mean(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the pairwise sum, divided by the count."""
    return _reduce("sb_mean", floats(x), None, axis, keepdims)


def max(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the maximum. NaN propagates, and -0 is below +0."""
    x = _typed(x)
    return _reduce("sb_max", x, x.dtype, axis, keepdims)


def min(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the minimum. NaN propagates, and -0 is below +0."""
    x = _typed(x)
    return _reduce("sb_min", x, x.dtype, axis, keepdims)


def norm(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Returns the square root of the sum of the squares."""
    return _reduce("sb_norm", floats(x), None, axis, keepdims)


def argmax(x: Operand, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Returns the first index of the maximum, as int32."""
    return _reduce("sb_argmax", _typed(x), np.int32, axis, keepdims)


def argmin(x: Operand, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """Returns the first index of the minimum, as int32."""
    return _reduce("sb_argmin", _typed(x), np.int32, axis, keepdims)


def var(x: Operand, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    """Returns the variance, whose divisor is the count less `ddof`."""
    return _reduce("sb_variance", floats(x), None, axis, keepdims, ddof)


def dot(a: Operand, b: Operand) -> Array:
    """Returns the pairwise sum of two vectors' products. For matrices, it is `matmul`."""
    a, b = floats(a), floats(b)
    if a.ndim > 2 or b.ndim > 2:
        raise ArgumentError(
            "dot takes vectors and matrices; matmul takes batches of them", cause=Cause.SHAPE
        )
    if a.ndim != 1 or b.ndim != 1:
        return matmul(a, b)
    y = output((), a, b)
    run("sb_dot", Out(y), a, b, 0)
    return y


def _along(name: str, x: Array, dtype: DTypeLike | None, axis: int | None) -> Array:
    """Runs an op whose result has the shape of x. Without an axis, it flattens x first."""
    x = x.reshape(-1) if axis is None else x
    y = output(x.shape, x, dtype=dtype)
    run(name, Out(y), x, *_checked_axes(x, axis))
    return y


def softmax(x: Operand, axis: int = -1) -> Array:
    """Returns `exp(x)`, scaled so that it sums to 1 along the axis."""
    return _along("sb_softmax", floats(x), None, axis)


def log_softmax(x: Operand, axis: int = -1) -> Array:
    """Returns the logarithm of `softmax`, without its underflow."""
    return _along("sb_log_softmax", floats(x), None, axis)


def cumsum(x: Operand, axis: int | None = None) -> Array:
    """Returns the pairwise sum of each prefix. Without an axis, it flattens x first."""
    return _along("sb_cumulative_sum", *_summable(x), axis)


def cumprod(x: Operand, axis: int | None = None) -> Array:
    """Returns the product of each prefix. Without an axis, it flattens x first."""
    return _along("sb_cumulative_prod", *_summable(x), axis)


def top_k(x: Operand, k: int, axis: int = -1, *, largest: bool = True) -> tuple[Array, Array]:
    """Returns the k largest or smallest values, and their indices. Equal values keep their
    order."""
    x = _typed(x)
    (axis,) = _checked_axes(x, axis)
    shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
    y, indices = output(shape, x, dtype=x.dtype), output(shape, x, dtype=np.int32)
    run("sb_top_k", Out(y), Out(indices), x, axis, not largest)
    return y, indices


def _sorted(x: Operand, axis: int, descending: bool) -> tuple[Array, Array]:
    x = _typed(x)
    return top_k(x, x.shape[_checked_axes(x, axis)[0]], axis, largest=descending)


def sort(x: Operand, axis: int = -1, *, descending: bool = False) -> Array:
    """Sorts stably, with -0 below +0 and NaN above everything."""
    return _sorted(x, axis, descending)[0]


def argsort(x: Operand, axis: int = -1, *, descending: bool = False) -> Array:
    """Returns the indices from which `sort` takes its elements, as int32."""
    return _sorted(x, axis, descending)[1]
