"""Writes traces for `samebits diff`."""

import os
from typing import Any, TypeVar

import numpy as np

from ._call import Batch
from ._context import CONTEXT
from ._library import ffi, lib, new
from ._nested import leaves
from ._placement import PLACEMENT
from ._storage import TYPE_CODES
from .array import Array, DeviceArray
from .errors import DTypeError

Self = TypeVar("Self")


def _in_usual_width(x: Array) -> Array:
    """Narrows integers to int32 where all fit, so that their width makes no difference."""
    if x.dtype == np.int32:
        return x
    host = np.asarray(x)
    narrow = host.astype(np.int32)
    return narrow if np.array_equal(narrow, host) else host


def text_of(name: str, value: object) -> str:
    """Returns the text of a plain value. That of any other object could contain its address."""
    if not isinstance(value, str | bytes | int | float | complex | None):
        raise DTypeError(f"{name} is a {type(value).__name__}, which samebits cannot record")
    return ascii(value)


def _as_operand(name: str, x: Any) -> Array:
    """Returns x as an array for the library. A type that the library lacks becomes bytes."""
    array = x if isinstance(x, DeviceArray) else np.asarray(x)
    if array.dtype.kind in "OT":
        texts = [text_of(name, item) for item in np.asarray(array).astype(object).flat]
        array = np.array(texts, bytes)
    if not array.dtype.isnative:
        array = np.asarray(array).astype(array.dtype.newbyteorder("="))
    if array.dtype.kind in "iu":
        array = _in_usual_width(array)
    if array.dtype not in TYPE_CODES:
        return np.frombuffer(np.asarray(array).tobytes(), np.uint8)
    return array


class Trace:
    """Writes a trace, within a `with` statement. With `ops`, it also records every op's outputs."""

    def __init__(self, path: str | os.PathLike[str], *, ops: bool = False) -> None:
        opened, level = new("sb_trace *"), lib.SB_TRACE_OPS if ops else lib.SB_TRACE_STEPS
        with CONTEXT.lock, Batch() as batch:
            batch.call("sb_trace_open", opened, batch.handle, os.fsencode(path), level)
        self._handle, self._has_ops = opened[0], ops
        if ops:
            PLACEMENT.count_op_traces(1)

    def _call(self, name: str, *arguments: Any) -> None:
        with CONTEXT.lock, Batch() as batch:
            batch.call(name, self._handle, *arguments)

    def _as_array(self, x: Any) -> Any:
        """Lets a subclass convert further kinds of arrays."""
        return x

    def _is_one_array(self, items: Any) -> bool:
        """A list of numbers, or of like arrays, is recorded as their stack."""
        kinds = set()
        for item in self._as_array(items):
            if isinstance(item, list | tuple) and not self._is_one_array(item):
                return False
            if not isinstance(
                item, list | tuple | int | float | np.ndarray | np.generic | DeviceArray
            ):
                return False
            array = np.asarray(item)
            kinds.add((array.shape, array.dtype.kind.replace("u", "i")))
        return len(kinds) <= 1 and all(kind in "bif" for _, kind in kinds)

    def _record(self, function: str, name: str, x: Any) -> None:
        for path, leaf in leaves(x, name, self._is_one_array):
            self._call(function, path.encode(), _as_operand(path, self._as_array(leaf)))

    def setting(self, name: str, value: object) -> None:
        """Records an option of the run, as text."""
        self._call("sb_trace_setting", name.encode(), str(value).encode())

    def step(self, number: int) -> None:
        """Starts a step, to which the later records belong."""
        self._call("sb_trace_step", number)

    def input(self, name: str, x: object) -> None:
        """Records the run's data: arrays, numbers and texts, also in lists and dictionaries."""
        self._record("sb_trace_input", name, x)

    def tensor(self, name: str, x: object) -> None:
        """Records something that the run computed."""
        self._record("sb_trace_tensor", name, x)

    def close(self) -> None:
        """Marks the file as complete."""
        handle, self._handle = self._handle, ffi.NULL
        if handle and self._has_ops:
            PLACEMENT.count_op_traces(-1)
        with CONTEXT.lock, Batch() as batch:
            batch.call("sb_trace_close", handle)

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
