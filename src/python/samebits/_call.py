"""Calls the library's ops. NumPy arrays among the arguments are borrowed while a `Batch` lasts."""

from types import TracebackType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._context import CONTEXT, Context
from ._library import c_type, ffi, function, lib, new
from ._storage import View, describe
from .errors import ArgumentError, Cause

ALL_AXES: int = lib.ALL_AXES
IGNORE_NOTHING: int = lib.IGNORE_NOTHING
_ABSENT_TENSOR = new("sb_tensor")[0]

# The kinds of argument below hold no C data, so a forked process can pickle them for its helper.


class Out(NamedTuple):
    """Marks an array that the op writes."""

    array: Any


class Tensors(NamedTuple):
    """Stands for a C array of tensors."""

    arrays: list[Any]


class Ref:
    """Stands for a pointer to the C struct `name` with these members, which may be arrays."""

    def __init__(self, name: str, *members: Any) -> None:
        self.name, self.members = name, members


class Address(int):
    """Stands for a pointer to host memory."""


NULL = Address(0)


class RandomSource(NamedTuple):
    """Stands for an sb_random."""

    seed: int
    stream: int
    offset: int


def random_source(seed: int, stream: int = 0, offset: int = 0) -> RandomSource:
    if not all(0 <= n < 2**64 for n in (seed, stream, offset)):
        raise ArgumentError("the seed, stream and offset must be from 0 to 2^64 - 1")
    return RandomSource(seed, stream, offset)


class Handle:
    """Owns an object that the library's `KIND_create` makes and `KIND_destroy` frees."""

    def __init__(self, kind: str, *arguments: Any, context: Context = CONTEXT) -> None:
        self._garbage, self._kind, self.slot = context.garbage, kind, new(f"{kind} *")
        with context.lock, Batch(context) as batch:
            batch.call(f"{kind}_create", self.slot, batch.handle, *arguments)

    def __del__(self) -> None:
        self._garbage.append((f"{self._kind}_destroy", (self.slot[0],)))


class Batch:
    """Runs several ops, and synchronises once at the end. Only then do NumPy outputs hold results.

    Use it as `with CONTEXT.lock, Batch() as batch`. Only a lock's own `with` is safe from Ctrl-C.
    """

    def __init__(self, context: Context = CONTEXT) -> None:
        self.context = context

    def __enter__(self) -> "Batch":
        self.handle = self.context.handle
        # Ctrl-C can have kept an earlier batch from ending.
        self._return_borrowed()
        self._outputs: list[NDArray[Any]] = []
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        status = self._return_borrowed()
        if kind is None:
            self.context.check(status)

    def _return_borrowed(self) -> int:
        borrowed = self.context.borrowed
        status: int = function("sb_return_borrowed")(self.handle) if borrowed else 0
        borrowed.clear()
        return status

    def _lend(self, owner: object, tensor: Any, address: int, writable: bool) -> int:
        """Points the described tensor at the owner's memory, and returns the library's status."""
        self.context.borrowed.append(owner)
        data = ffi.cast(c_type("void *"), address)
        status: int = function("sb_tensor_borrow")(self.handle, tensor, data, writable)
        return status

    def _overlaps_an_output(self, array: NDArray[Any]) -> bool:
        return any(np.may_share_memory(array, y) for y in self._outputs)

    def _borrow(self, array: NDArray[Any], writable: bool, is_copy: bool = False) -> Any:
        size = array.itemsize
        tensor = describe(array.dtype, array.shape, tuple([s // size for s in array.strides]))
        if writable:
            if not (array.flags.writeable and array.flags.aligned):
                raise ArgumentError("an array to write into is read-only, or not aligned")
            self._outputs.append(array)
        elif not array.flags.aligned:
            if self._overlaps_an_output(array):
                raise ArgumentError(
                    "an input that is not aligned overlaps an output", cause=Cause.OVERLAP
                )
            return self._borrow(array.copy(), False, is_copy=True)
        status = self._lend(array, tensor, array.__array_interface__["data"][0], writable)
        may_copy = status == lib.SB_ERROR_ARGUMENT and not (writable or is_copy)
        if may_copy and not self._overlaps_an_output(array):
            # The library refuses memory that lies partly inside that of another input.
            return self._borrow(array.copy(), False, is_copy=True)
        self.context.check(status)
        return tensor[0]

    def _convert(self, argument: Any) -> Any:
        # The usual arguments come first, as a small op takes less time than their conversion.
        if isinstance(argument, View):
            return argument.tensor[0]
        if type(argument) in (int, float):
            return argument
        if type(argument) is Out:
            return self._operand(argument.array, True)
        return self._operand(argument, False)

    def _operand(self, argument: Any, writable: bool) -> Any:
        if isinstance(argument, np.ndarray):
            return self._borrow(argument, writable)
        if isinstance(argument, View):
            return argument.tensor[0]
        if argument is None:
            return _ABSENT_TENSOR
        if type(argument) is Tensors:
            return ffi.new(c_type("sb_tensor[]"), list(map(self._convert, argument.arrays)))
        if type(argument) is Ref:
            return new(argument.name, list(map(self._convert, argument.members)))
        if type(argument) is Address:
            return ffi.cast(c_type("void *"), argument)
        return argument.slot[0] if isinstance(argument, Handle) else argument

    def call(self, name: str, *arguments: Any) -> None:
        """Calls a function that returns a status. None stands for an absent tensor."""
        try:
            status = function(name)(*map(self._convert, arguments))
        except OverflowError as error:
            raise ArgumentError(f"{name}: {error}") from None
        self.context.check(status)

    def run(self, name: str, *arguments: Any) -> None:
        """Calls an op, whose first argument is the context."""
        self.call(name, self.handle, *arguments)


def run(name: str, *arguments: Any) -> None:
    with CONTEXT.lock, Batch() as batch:
        batch.run(name, *arguments)


class Segments(Handle):
    """Holds the lengths of a ragged batch on the device."""

    def __init__(self, lengths: ArrayLike) -> None:
        host = np.ascontiguousarray(lengths, np.int32)
        self.count = len(host)
        super().__init__("sb_segments", Address(host.ctypes.data), self.count)
