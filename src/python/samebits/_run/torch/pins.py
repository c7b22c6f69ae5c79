"""Keeps stale memory and addresses out of a PyTorch program's results."""

import itertools
from collections.abc import Callable
from functools import cache
from typing import Any

import torch

from ..._patching import patch, wrap
from ...torch import _dispatch
from ...torch._tensors import TYPES

_ALLOCATIONS = "empty empty_like empty_permuted empty_strided new_empty new_empty_strided"


def _elements(x: Any, start: int = 0) -> Any:
    """Returns a flat view of the storage of x, from the element `start` on."""
    count = x.untyped_storage().nbytes() // x.element_size()
    return x.as_strided([max(count - start, 0)], [1], min(start, count))


def _is_plain(x: Any) -> bool:
    is_dense = x.layout is torch.strided and not (x.is_nested or x.is_quantized)
    return is_dense and not x.is_meta and not x._python_dispatch


def _zero(elements: Any) -> None:
    if elements.numel():
        (elements if elements.dtype in TYPES else elements.view(torch.uint8)).zero_()


def _zeroing(allocate: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        x = allocate(*args, **kwargs)
        if _is_plain(x) and "out" not in kwargs:
            _zero(_elements(x))
        return x

    return run


def _zeroing_the_growth(resize: Callable[..., Any]) -> Callable[..., Any]:
    def run(x: Any, *args: Any, **kwargs: Any) -> Any:
        if not _is_plain(x):
            return resize(x, *args, **kwargs)
        before = _elements(x).numel()
        result = resize(x, *args, **kwargs)
        _zero(_elements(x, before))
        return result

    return run


def zero_new_memory() -> None:
    """Zeroes the program's own allocations. samebits' handlers allocate below the dispatch mode."""
    original = _dispatch.route

    @cache
    def route(op: Any) -> Callable[..., Any]:
        name = op._schema.name.removeprefix("aten::")
        if name in _ALLOCATIONS.split():
            return _zeroing(original(op))
        return (
            _zeroing_the_growth(original(op)) if name in ("resize_", "resize_as_") else original(op)
        )

    _dispatch.route = route


def pin_the_order_of_sets() -> None:
    """A set of parameters is ordered by their hashes, which are their addresses. Numbering them
    instead makes an optimiser's saved state repeat, and the sum by which gradients are clipped."""
    numbers: dict[int, int] = {}  # by id; a new parameter replaces the entry of a deleted one
    counter = itertools.count()

    def create(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        parameter = original(*args, **kwargs)
        numbers[id(parameter)] = next(counter)
        return parameter

    for kind in (torch.nn.Parameter, torch.nn.UninitializedParameter):
        wrap(kind, "__new__", create)
        patch(kind, __new__=staticmethod(kind.__new__))
        patch(kind, __hash__=lambda parameter: numbers.get(id(parameter), id(parameter)))
