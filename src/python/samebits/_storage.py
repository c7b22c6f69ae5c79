"""Allocates memory on the device, and describes strided views of it to the library."""

from functools import lru_cache
from typing import Any

import numpy as np

from ._context import CONTEXT
from ._library import c_type, ffi, function, lib
from .errors import ArgumentError, Cause, DTypeError

Shape = tuple[int, ...]
# NumPy has no bfloat16, so PyTorch's tensors are described with this.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
TYPE_CODES: dict[np.dtype[Any], int] = {
    np.dtype(name): getattr(lib, f"SB_{name.upper()}")
    for name in (
        "float16",
        "float32",
        "float64",
        "bool",
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
    )
} | {BFLOAT16: lib.SB_BFLOAT16}
MAX_RANK: int = lib.MAX_RANK
_TENSOR_POINTER = c_type("sb_tensor *")


@lru_cache(maxsize=4096)
def _template(dtype: np.dtype[Any], shape: Shape, strides: Shape) -> Any:
    if dtype not in TYPE_CODES:
        raise DTypeError(f"samebits has no type {dtype}; convert the array with its astype")
    if len(shape) > MAX_RANK:
        raise ArgumentError(
            f"the shape {shape} has more than {MAX_RANK} dimensions", cause=Cause.SHAPE
        )
    if any(abs(size) >= 2**63 for size in shape):
        raise ArgumentError(f"the shape {shape} does not fit 64 bits", cause=Cause.SHAPE)
    members = {"dtype": TYPE_CODES[dtype], "rank": len(shape), "shape": shape, "strides": strides}
    return ffi.new(_TENSOR_POINTER, members)[0]


def describe(dtype: np.dtype[Any], shape: Shape, strides: Shape) -> Any:
    """Returns a pointer to a new sb_tensor without memory. The strides count elements."""
    # Copying a struct is several times faster than filling one in.
    return ffi.new(_TENSOR_POINTER, _template(dtype, shape, strides))


class Allocation:
    """Owns a dense tensor from the context's pool."""

    def __init__(self, dtype: np.dtype[Any], shape: Shape) -> None:
        self._release: tuple[str, tuple[Any, ...]] | None = None
        self.tensor = tensor = describe(dtype, shape, ())
        with CONTEXT.lock:
            handle, create = CONTEXT.handle, function("sb_tensor_create")
            CONTEXT.check(create(handle, tensor, tensor.dtype, len(shape), shape))
        self._garbage, self._release = CONTEXT.garbage, ("sb_tensor_release", (handle, tensor))

    def __del__(self) -> None:
        if self._release:
            self._garbage.append(self._release)


class View:
    """Holds what a call needs of a device array. `tensor` points to its sb_tensor."""

    def __init__(self, memory: Allocation, dtype: np.dtype[Any], tensor: Any = None) -> None:
        self.memory, self.dtype = memory, dtype
        self.tensor = memory.tensor if tensor is None else tensor
        self.shape: Shape = tuple(self.tensor.shape[0 : self.tensor.rank])
