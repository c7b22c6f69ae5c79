"""Replaces functions that PyTorch has in C by objects that are equal to them.

A subclass's `__torch_function__` looks the function that it is given up in a table, as those of
lazy parameters and of torchvision's images do. It is given the original of a function and the
replacement of a method, while the table has whichever was current when it was made.
"""

from collections.abc import Callable
from functools import partial, update_wrapper
from types import MethodType
from typing import Any

from torch import Tensor

from ..._patching import patch


class Function(partial[Any]):
    """Calls `around(original, ...)`. Like the original, it does not bind when a class holds it."""

    __wrapped__: Callable[..., Any]
    __qualname__: str

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self

    def __reduce__(self) -> str:
        return self.__qualname__

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


class Method(Function):
    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Any]:
        return self if instance is None else MethodType(self, instance)


def stand_in(owner: Any, name: str, around: Callable[..., Any]) -> None:
    """Makes a call of `owner.name(...)` one of `around(original, ...)`, for a module or Tensor."""
    original = getattr(owner, name)
    replacement = (Method if owner is Tensor else Function)(around, original)
    update_wrapper(replacement, original)
    # Pickle finds it by these.
    if owner is Tensor:
        patch(replacement, __module__="torch", __qualname__=f"Tensor.{name}")
    else:
        patch(replacement, __module__=owner.__name__, __qualname__=name)
    patch(owner, **{name: replacement})
