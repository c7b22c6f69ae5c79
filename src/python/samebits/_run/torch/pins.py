"""Keeps addresses out of a PyTorch program's results."""

import itertools
from collections.abc import Callable
from typing import Any

import torch

from ..._patching import patch, wrap

NUMBERS_PER_BLOCK = 2**32
_counter = itertools.count()


def number_parameters_anew() -> None:
    """Gives the next parameters the low bits that the first had, which decide their order in a set.
    So a block repeats, and no two parameters get the same number."""
    global _counter
    _counter = itertools.count((next(_counter) // NUMBERS_PER_BLOCK + 1) * NUMBERS_PER_BLOCK)


def pin_the_order_of_sets() -> None:
    """A set of parameters is ordered by their hashes, which are their addresses. Numbering them
    instead makes an optimiser's saved state repeat, and the sum by which gradients are clipped."""
    numbers: dict[int, int] = {}  # by id; a new parameter replaces the entry of a deleted one

    def create(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        parameter = original(*args, **kwargs)
        numbers[id(parameter)] = next(_counter)
        return parameter

    for kind in (torch.nn.Parameter, torch.nn.UninitializedParameter):
        wrap(kind, "__new__", create)
        patch(kind, __new__=staticmethod(kind.__new__))
        patch(kind, __hash__=lambda parameter: numbers.get(id(parameter), id(parameter)))
