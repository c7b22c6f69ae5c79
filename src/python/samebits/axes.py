"""Ops along axes. Several axes count as one, in row-major order."""

import math
from typing import Any

import numpy as np

from ._call import Out, run
from .array import Array, Operand, floats, matmul, output
from .errors import ArgumentError

Axes = int | tuple[int, ...] | None


def _checked_axes(x: Array, axis: Axes) -> list[int]:
    given = range(x.ndim) if axis is None else np.atleast_1d(axis).tolist()
    axes = sorted({d % x.ndim for d in given if -x.ndim <= d < x.ndim})
    if len(axes) != len(given):
        raise ArgumentError(f"the axis {axis} does not fit the shape {x.shape}")
    return axes


def _reduce(name: str, x: Operand, axis: Axes, keepdims: bool, *extra: Any) -> Array:
    x = floats(x)
    axes = _checked_axes(x, axis)
    kept = [d for d in range(x.ndim) if d not in axes]
    shape = tuple(x.shape[d] for d in kept)
    y = output(shape, x, dtype=np.int32 if name.startswith("sb_arg") else np.float32)
    if len(axes) == 1:
        run(name, Out(y), x, axes[0], *extra)
    else:
        merged = x.transpose(kept + axes).reshape((*shape, math.prod(x.shape[d] for d in axes)))
        run(name, Out(y), merged, -1, *extra)
    return y.reshape([1 if d in axes else n for d, n in enumerate(x.shape)]) if keepdims else y


def sum(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _reduce("sb_sum", x, axis, keepdims)


def mean(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _reduce("sb_mean", x, axis, keepdims)


def max(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _reduce("sb_max", x, axis, keepdims)


def min(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _reduce("sb_min", x, axis, keepdims)


def norm(x: Operand, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _reduce("sb_norm", x, axis, keepdims)


def argmax(x: Operand, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _reduce("sb_argmax", x, axis, keepdims)


def argmin(x: Operand, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _reduce("sb_argmin", x, axis, keepdims)


def var(x: Operand, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> Array:
    return _reduce("sb_variance", x, axis, keepdims, ddof)


def dot(a: Operand, b: Operand) -> Array:
    """Of two vectors, the pairwise sum of their products; of matrices, matmul."""
    a, b = floats(a), floats(b)
    if a.ndim > 2 or b.ndim > 2:
        raise ArgumentError("dot takes vectors and matrices; matmul takes batches of them")
    if a.ndim != 1 or b.ndim != 1:
        return matmul(a, b)
    y = output((), a, b)
    run("sb_dot", Out(y), a, b, 0)
    return y


def _along(name: str, x: Operand, axis: int) -> Array:
    x = floats(x)
    y = output(x.shape, x)
    run(name, Out(y), x, *_checked_axes(x, axis))
    return y


def softmax(x: Operand, axis: int = -1) -> Array:
    return _along("sb_softmax", x, axis)


def log_softmax(x: Operand, axis: int = -1) -> Array:
    return _along("sb_log_softmax", x, axis)


def cumsum(x: Operand, axis: int | None = None) -> Array:
    return _along("sb_cumulative_sum", floats(x).reshape(-1) if axis is None else x, axis or 0)


def top_k(x: Operand, k: int, axis: int = -1, *, largest: bool = True) -> tuple[Array, Array]:
    """The values and their places. Equal values keep their order."""
    x = floats(x)
    (axis,) = _checked_axes(x, axis)
    shape = (*x.shape[:axis], k, *x.shape[axis + 1 :])
    y, places = output(shape, x), output(shape, x, dtype=np.int32)
    run("sb_top_k", Out(y), Out(places), x, axis, not largest)
    return y, places


def _sorted(x: Operand, axis: int, descending: bool) -> tuple[Array, Array]:
    x = floats(x)
    return top_k(x, x.shape[_checked_axes(x, axis)[0]], axis, largest=descending)


def sort(x: Operand, axis: int = -1, *, descending: bool = False) -> Array:
    return _sorted(x, axis, descending)[0]


def argsort(x: Operand, axis: int = -1, *, descending: bool = False) -> Array:
    return _sorted(x, axis, descending)[1]
