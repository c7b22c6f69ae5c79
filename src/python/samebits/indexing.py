"""Indexes with arrays, for every type. A negative index counts from the end, as in NumPy."""

import numpy as np

from ._call import Out, Tensors, run
from ._library import lib
from ._types import of_one_type
from .array import Array, DeviceArray, Operand, any_array, astype, common_shape, output
from .errors import ArgumentError, Cause, DTypeError

FROM_END, ADD = lib.SB_INDEX_FROM_END, lib.SB_INDEX_ADD


def _index_array(x: Operand) -> Array:
    array = any_array(x)
    if array.dtype in (np.int32, np.int64):
        return array
    if isinstance(array, np.ndarray) and array.size == 0:
        return array.astype(np.int64)
    if array.dtype.kind not in "iu":
        raise DTypeError(f"indices must be integers, and these are {array.dtype}")
    return astype(array, np.int64)


def _unaliased(x: Array, other: Array) -> Array:
    """Returns `other`, or a copy of it if writing to x might change it."""
    if isinstance(x, DeviceArray):
        shared = isinstance(other, DeviceArray) and other.memory is x.memory
    else:
        shared = isinstance(other, np.ndarray) and np.may_share_memory(x, other)
    return other.copy() if shared else other


def _values_for(x: Array, values: Operand) -> Array:
    if any_array(x) is not x:
        raise DTypeError("x must be a plain array, as it is changed in place")
    return _unaliased(x, of_one_type(x, values)[1])


def index(x: Operand, *indices: Operand) -> Array:
    """Returns `x[indices]`, with an index array for each of the first axes."""
    x, arrays = any_array(x), [_index_array(i) for i in indices]
    shape = common_shape(*[i.shape for i in arrays]) + x.shape[len(arrays) :]
    y = output(shape, x, *arrays, dtype=x.dtype)
    run("sb_index", Out(y), x, Tensors(arrays), len(arrays), FROM_END)
    return y


def index_put(
    x: Array, indices: tuple[Operand, ...], values: Operand, *, accumulate: bool = False
) -> None:
    """Sets `x[indices] = values`, where the last of equal indices wins. With `accumulate`, it adds
    as `numpy.add.at` does."""
    if not isinstance(indices, tuple):
        raise ArgumentError("the indices must be a tuple, with an index array for each axis")
    values = _values_for(x, values)
    arrays = [_unaliased(x, _index_array(i)) for i in indices]
    run("sb_index_put", Out(x), Tensors(arrays), len(arrays), values, FROM_END + ADD * accumulate)


def _indices_along(x: Array, indices: Operand, axis: int) -> Array:
    """Refuses indices that need broadcasting, on which NumPy and PyTorch disagree."""
    array = _index_array(indices)
    if array.ndim == x.ndim and -x.ndim <= axis < x.ndim:
        expected = list(x.shape)
        expected[axis] = array.shape[axis]
        if list(array.shape) != expected:
            raise ArgumentError(
                f"the indices have shape {array.shape}, and must have {expected}", cause=Cause.SHAPE
            )
    return array


def take_along_axis(x: Operand, indices: Operand, axis: int = -1) -> Array:
    """Gathers along an axis. The indices have the shape of x, except along that axis."""
    x = any_array(x)
    array = _indices_along(x, indices, axis)
    y = output(array.shape, x, array, dtype=x.dtype)
    run("sb_gather_along", Out(y), x, array, axis, FROM_END)
    return y


def put_along_axis(
    x: Array, indices: Operand, values: Operand, axis: int, *, accumulate: bool = False
) -> None:
    """Writes where take_along_axis reads, in the order of index_put."""
    values = _values_for(x, values)
    array = _unaliased(x, _indices_along(x, indices, axis))
    run("sb_scatter_along", Out(x), array, values, axis, FROM_END + ADD * accumulate)
