"""Handles the rarer reductions, most of which rearrange their operand for a common one."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...errors import ArgumentError
from .._calls import compute, new_tensor


def dist(x: Tensor, other: Tensor, p: float = 2) -> Tensor:
    norm: Tensor = torch.linalg.vector_norm(x - other, p)
    return norm


def nansum(
    x: Tensor,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    return x.masked_fill(x.isnan(), 0).sum(list(dim or ()), keepdim, dtype=dtype)


def trace(x: Tensor) -> Tensor:
    if x.dim() != 2:
        raise ArgumentError(f"a trace needs a matrix, and the shape is {list(x.shape)}")
    return x.diagonal().sum()


def renorm(x: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    moved = x.movedim(dim, 0)
    rows = moved.flatten(1)
    y = compute("sb_limit_norms", new_tensor(x, *rows.shape), rows, 1, p, maxnorm)
    return y.view(moved.shape).movedim(0, dim).contiguous()
