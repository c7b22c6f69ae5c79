"""Keeps weights, gradients and the optimiser's state on the device, behind Thinc's dictionaries.

Each array is in one place at a time, so no copy can be stale. Reading it from its dictionary moves
it to the host. The next op moves it back, unless the program still refers to the NumPy array: it
then stays there, and ops borrow it.
"""

import os
import sys
import weakref
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from thinc.api import Model

from .._call import Out, run
from .._context import CONTEXT
from .._patching import wrap
from ..array import Array, DeviceArray
from ._values import HostArray, like, on_host, upload, zeros

Layer = Model[Any, Any]
Key = tuple[int, str]


def _references(owner: object, name: str) -> int:
    return sys.getrefcount(getattr(owner, name))


# This is the count for an object to which only its owner refers. It depends on Python's version.
_ONLY_THE_OWNER = _references(np.zeros(2)[1:], "base")


def _is_private(owner: object, name: str) -> bool:
    """Returns whether nothing but its owner can read or change an attribute's value."""
    is_counted_once = _references(owner, name) == _ONLY_THE_OWNER
    return is_counted_once and not weakref.getweakrefcount(getattr(owner, name))


def _has_plain_memory(x: Any) -> bool:
    """Returns whether x is a dense float32 array with memory that no other object has."""
    if type(x) is not np.ndarray or x.dtype != np.float32 or not x.flags.carray:
        return False
    if x.base is None:
        return bool(x.flags.owndata)
    return _is_private(x, "base") and type(x.base) is np.ndarray and bool(x.base.flags.owndata)


class Resident:
    """Holds an array on the host or on the device. A backward pass keeps this and not the array,
    which may move before it runs."""

    def __init__(self, array: Any) -> None:
        # The garbage collector does not look into an array of objects. It would otherwise free the
        # device's memory before it has run all finalisers, which may still read the weights.
        self._box = np.empty(1, object)
        self._box[0] = array
        self.shape: tuple[int, ...] = array.shape
        _RESIDENTS.add(self)

    @property
    def _array(self) -> Any:
        """Is None for zeros, which take no memory until they are read."""
        return self._box[0]

    def operand(self) -> Array:
        """Returns the array for an op. To write to it, hold the context's lock from this call
        on."""
        with CONTEXT.lock:
            if isinstance(self._array, DeviceArray):
                return self._array
            if self._array is None:
                self._box[0] = zeros(*self.shape)
            elif _is_private(self, "_array") and _has_plain_memory(self._array):
                self._box[0] = upload(self._array)
            array: Array = self._array
            self.shape = array.shape
            return array

    def peek(self) -> Any:
        """Returns the values on the host without moving them, so they are only for reading."""
        array = self._array
        return np.zeros(self.shape, np.float32) if array is None else on_host(array)

    def move_to_host(self) -> Any:
        with CONTEXT.lock:
            self._box[0] = self.peek()
            return self._array

    def add(self, x: Array) -> None:
        with CONTEXT.lock:
            if self._array is None:
                total = like(self)
                # Unlike a copy, x * 1 + 0 gives +0 for -0, as adding to zeros does.
                run("sb_affine", total, x, 1, 0)
                self._box[0] = total
            else:
                array = self.operand()
                run("sb_add", Out(array), Out(array), x)

    def clear(self) -> None:
        with CONTEXT.lock:
            if isinstance(self._array, np.ndarray):
                self._array.fill(0)
            else:
                self._box[0] = None


_RESIDENTS: weakref.WeakSet[Resident] = weakref.WeakSet()


if TYPE_CHECKING:
    _Dictionary = dict[Key, Any]
else:

    class _Dictionary(MutableMapping, dict):
        """Is a dict whose methods, such as `items` and `pop`, all read through __getitem__."""

        __setitem__, __delitem__ = dict.__setitem__, dict.__delitem__
        __len__, __contains__ = dict.__len__, dict.__contains__


class Table(_Dictionary):
    """Is a dictionary that may hold residents, and hands out their NumPy arrays."""

    def __getitem__(self, key: Key) -> Any:
        value = dict.__getitem__(self, key)
        return value.move_to_host() if type(value) is Resident else value

    def __iter__(self) -> Iterator[Key]:
        """Python copies a dictionary without calling __getitem__, unless this is overridden."""
        return dict.__iter__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        return repr(dict(self))


def _table(owner: object, name: str) -> dict[Key, Any]:
    """Returns the dictionary `owner.name`, after making it a Table if nothing else refers to it."""
    if type(getattr(owner, name)) is dict and _is_private(owner, name):
        setattr(owner, name, Table(getattr(owner, name)))
    table: dict[Key, Any] = getattr(owner, name)
    return table


def resident(owner: object, name: str, key: Key) -> Resident:
    """Returns an entry of the dictionary `owner.name`."""
    with CONTEXT.lock:
        table = _table(owner, name)
        if type(table) is not Table:
            # The dictionary goes on referring to the array, which therefore stays on the host.
            return Resident(table[key])
        if type(dict.__getitem__(table, key)) is not Resident:
            table[key] = Resident(table[key])
        entry: Resident = dict.__getitem__(table, key)
        return entry


def peek(table: dict[Key, Any], key: Key) -> Any:
    """Returns an entry's values, or None, and leaves it where it is."""
    value = dict.get(table, key) if type(table) is Table else table.get(key)
    return value.peek() if type(value) is Resident else value


def parameter(model: Layer, name: str) -> Resident:
    server = model._params
    if server.proxy is not None or not server.has_param(model.id, name):
        return Resident(model.get_param(name))
    return resident(server, "_params", (model.id, name))


def gradient(model: Layer, name: str) -> Resident:
    return resident(model._params, "_grads", (model.id, name))


def peek_parameter(model: Layer, name: str) -> HostArray:
    server = model._params
    values: HostArray = peek(server._params, (model.id, name))
    return values if server.proxy is None else np.asarray(model.get_param(name))


def peek_gradient(model: Layer, name: str) -> HostArray:
    values: HostArray = peek(model._params._grads, (model.id, name))
    return values


def add_gradients(model: Layer, **gradients: DeviceArray) -> None:
    server = model._params
    for name, value in gradients.items():
        if server.proxy is not None or type(_table(server, "_grads")) is not Table:
            model.inc_grad(name, on_host(value))
        elif model.has_grad(name):
            gradient(model, name).add(value)
        else:
            first: Any = Resident(value.copy())
            model.set_grad(name, first)


@contextmanager
def _sharing_residents(nodes: list[Layer], params: dict[Key, Any]) -> Iterator[None]:
    replaced = []
    for node in nodes:
        for key in filter(params.__contains__, [(node.id, name) for name in node.param_names]):
            replaced.append((node, key[1], parameter(node, key[1])))
            node.set_param(key[1], dict.__getitem__(params, key))
    yield
    before: Any
    for node, name, before in replaced:
        node.set_param(name, before)


def _use_params(
    original: Callable[..., AbstractContextManager[None]], model: Layer, params: dict[Key, Any]
) -> AbstractContextManager[None]:
    """Lets a model use the optimiser's averages where they are."""
    nodes = list(model.walk())
    if type(params) is Table and all(map(_takes_residents, nodes)):
        return _sharing_residents(nodes, params)
    return original(model, params)


def _takes_residents(node: Layer) -> bool:
    server = node._params
    return not node.shims and server.proxy is None and type(_table(server, "_params")) is Table


def _move_all_to_host() -> None:
    """A forked process cannot use the device, but it may save the pipeline."""
    for entry in list(_RESIDENTS):
        entry.move_to_host()


def install() -> None:
    wrap(Model, "use_params", _use_params)
    os.register_at_fork(before=_move_all_to_host)
