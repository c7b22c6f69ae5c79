"""Handles the rarer products of matrices and vectors."""

import torch
from torch import Tensor

from ...errors import ArgumentError
from .._calls import as_floats, compute, new_tensor


def addbmm(
    x: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """Computes one product, whose sums run along the batch and the inner axis."""
    if batch1.dim() != 3 or batch2.dim() != 3 or batch1.shape[::2] != batch2.shape[:2]:
        raise ArgumentError(
            f"{list(batch1.shape)} and {list(batch2.shape)} must be batches that fit each other"
        )
    a, b = batch1.transpose(0, 1).flatten(1), batch2.flatten(0, 1)
    return compute("sb_add_matmul", new_tensor(a, len(a), b.shape[1]), x, a, b, alpha, beta)


def addr(x: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    c, a, b = (as_floats(operand, x, vec1, vec2) for operand in (x, vec1, vec2))
    y = new_tensor(a, a.numel(), b.numel())
    return compute("sb_add_outer_product", y, c, a, b, alpha, beta)


def bilinear(input1: Tensor, input2: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    of_second = torch.nn.functional.linear(input2, weight.flatten(0, 1))
    y = (torch.unflatten(of_second, -1, weight.shape[:2]) * input1.unsqueeze(-2)).sum(-1)
    return y if bias is None else y + bias


def linalg_cross(x: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    if x.dim() != other.dim() or not x.shape[dim] == other.shape[dim] == 3:
        raise ArgumentError(
            f"{list(x.shape)} and {list(other.shape)} must have 3 elements along {dim}"
        )
    return x.roll(-1, dim) * other.roll(1, dim) - x.roll(1, dim) * other.roll(-1, dim)
