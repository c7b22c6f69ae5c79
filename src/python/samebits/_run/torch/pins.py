"""Keeps addresses out of a PyTorch program's results."""

import itertools
from collections.abc import Callable
from typing import Any

import torch

from ..._patching import patch, wrap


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
