"""Moves the values that layers exchange between the host and the device.

Inside a model every float32 array is a device array, which no layer changes in place. Integers,
such as ids and lengths, stay on the host.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from spacy.tokens import Doc
from thinc.api import Padded, Ragged

from .._call import Address, run
from .._types import host_array
from ..array import Array, DeviceArray

HostArray = NDArray[Any]


class Rows(DeviceArray):
    """Is a view of one text's rows in the array of its batch, so that joining the texts again does
    not take a launch for each."""

    def __init__(self, whole: DeviceArray, start: int, shape: tuple[int, ...]) -> None:
        self.whole, self.start, self.shape = whole, start, shape
        self.memory, self.dtype = whole.memory, whole.dtype

    @cached_property
    def tensor(self) -> Any:
        return self.whole[self.start : self.start + len(self)].tensor

    def __reduce__(self) -> tuple[Any, ...]:
        """A listener keeps its last inputs, and unmodified spaCy must be able to unpickle them."""
        return np.array, (self.numpy(),)


def split(whole: DeviceArray, starts: Iterable[int], lengths: Iterable[int]) -> list[Rows]:
    row = whole.shape[1:]
    return [Rows(whole, start, (n, *row)) for start, n in zip(starts, lengths, strict=False)]


def empty(*shape: int) -> DeviceArray:
    return DeviceArray.empty(shape)


def like(x: Any) -> DeviceArray:
    return DeviceArray.empty(x.shape)


def zeros(*shape: int) -> DeviceArray:
    y = DeviceArray.empty(shape)
    run("sb_fill", y, 0)
    return y


def upload(x: HostArray) -> DeviceArray:
    """Returns a copy on the device. Unlike an op that borrows x, it does not wait for the queue."""
    dense = np.ascontiguousarray(host_array(x))
    y = DeviceArray.empty(x.shape, dense.dtype)
    run("sb_write", y, Address(dense.ctypes.data), dense.nbytes)
    return y


def concatenate(arrays: Sequence[Array], axis: int = 0) -> DeviceArray:
    shape = list(arrays[0].shape)
    shape[axis] = sum(x.shape[axis] for x in arrays)
    y, start = DeviceArray.empty(tuple(shape), arrays[0].dtype), 0
    for x in arrays:
        part = y[(*[slice(None)] * axis, slice(start, start + x.shape[axis]))]
        if part.shape != x.shape:
            raise ValueError(f"cannot concatenate the shapes {arrays[0].shape} and {x.shape}")
        run("sb_copy", part, x)
        start += x.shape[axis]
    return y


def common_whole(items: Sequence[Any]) -> DeviceArray | None:
    """Returns the array of which all items are rows, if there is one."""
    whole = getattr(items[0], "whole", None) if items else None
    is_common = all(type(x) is Rows and x.whole is whole for x in items)
    return whole if is_common else None


def _is_host_float(x: object) -> bool:
    return isinstance(x, np.ndarray) and x.dtype == np.float32


def _mapped(move: Callable[[Any], Any], x: Any) -> Any:
    """Applies `move` to the parts of a container, which it copies only if a part has changed."""
    if isinstance(x, Ragged):
        data = move(x.data)
        return x if data is x.data else Ragged(_with_shape_of(x, data), x.lengths)
    if isinstance(x, Padded):
        return replace(x, data=move(x.data))
    if type(x) in (list, tuple):
        items = [item if type(item) is Doc else move(item) for item in x]
        return x if all(a is b for a, b in zip(items, x, strict=True)) else type(x)(items)
    return x


def _with_shape_of(x: Ragged, data: Any) -> Any:
    return data.reshape(len(data), *x.data_shape[1:])


def on_device(x: Any) -> Any:
    """Returns x with its float32 arrays on the device. A list of texts takes one transfer."""
    if _is_host_float(x):
        return upload(x)
    is_texts = type(x) is list and all(_is_host_float(item) and item.ndim for item in x)
    if is_texts and len({item.shape[1:] for item in x}) == 1:
        whole, lengths = upload(np.concatenate(x)), [len(item) for item in x]
        return split(whole, accumulate(lengths, initial=0), lengths)
    return _mapped(on_device, x)


def on_host(x: Any) -> Any:
    """Returns x with NumPy arrays for its device arrays. A list of texts takes one transfer."""
    if isinstance(x, DeviceArray):
        return x.numpy()
    if type(x) is list and (whole := common_whole(x)) is not None:
        host = whole.numpy()
        return [host[rows.start : rows.start + rows.shape[0]] for rows in x]
    return _mapped(on_host, x)
