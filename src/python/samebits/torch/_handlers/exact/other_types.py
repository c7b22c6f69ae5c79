"""Moves complex numbers as their two parts, and other types that the library lacks as integers."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from ..._calls import TYPES
from ..._rows import LEFT_TO_PYTORCH, Handler
from ..copies import as_integers


def _common_type(name: str, values: list[Any]) -> torch.dtype:
    if name == "where":
        return torch.result_type(*values)
    types = [x.dtype for x in values if isinstance(x, Tensor)]
    return types[0] if name == "masked_fill" else reduce(torch.promote_types, types)


def _as_tensor(x: Tensor | complex, dtype: torch.dtype) -> Tensor:
    return x.to(dtype) if isinstance(x, Tensor) else torch.tensor(x, dtype=dtype, device="cpu")


def _move(name: str, positions: tuple[int, ...], *args: Any, **kwargs: Any) -> Tensor:
    dtype = _common_type(name, tree_leaves([args[i] for i in positions]))
    if dtype in TYPES:
        return LEFT_TO_PYTORCH

    def moved(part_of: Callable[[Tensor], Tensor]) -> Tensor:
        def part(x: Tensor | complex) -> Tensor:
            return part_of(_as_tensor(x, dtype))

        parts = [tree_map(part, x) if i in positions else x for i, x in enumerate(args)]
        y: Tensor = getattr(torch.ops.aten, name)(*parts, **kwargs)
        return y

    if not dtype.is_complex:
        return moved(as_integers).view(dtype)
    return torch.view_as_complex(torch.stack([moved(torch.real), moved(torch.imag)], -1))


def moving(name: str, *positions: int) -> Handler:
    """Returns the handler of an op that only moves the elements of its arguments at those
    positions, or else of its first."""
    return partial(_move, name, positions or (0,))


def eq(x: Tensor, other: Tensor | complex) -> Tensor:
    dtype = torch.result_type(x, other)
    a, b = _as_tensor(x, dtype), _as_tensor(other, dtype)
    return (a.real == b.real) & (a.imag == b.imag)


def ne(x: Tensor, other: Tensor | complex) -> Tensor:
    return ~eq(x, other)
