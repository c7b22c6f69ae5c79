"""Products of matrices and vectors."""

import torch
from torch import Tensor

from .._calls import as_floats, compute, new_tensor
from .._legacy import formula, handles, replaces


@handles("dot", "vdot")
def _dot(a: Tensor, b: Tensor) -> Tensor:
    return compute("sb_dot", new_tensor(a), a, b, 0)


@handles("mm", "bmm", "mv")
def _product(a: Tensor, b: Tensor) -> Tensor:
    if b.dim() == 1:
        return _product(a, b[:, None]).view(-1)
    return compute("sb_matmul", new_tensor(a, *a.shape[:-1], b.shape[-1]), a, b)


@handles("addmm", "baddbmm", "addmv")
def _add_product(c: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    if (alpha, beta, c.shape, b.dim()) == (1, 1, b.shape[1:], 2) and a.dtype is not torch.float64:
        return compute("sb_linear", new_tensor(a, len(a), len(c)), a, b.t(), c)
    return _add_scaled_product(c, a, b, beta, alpha)


def _add_scaled_product(c: Tensor, a: Tensor, b: Tensor, beta: float, alpha: float) -> Tensor:
    if b.dim() == 1:
        return _add_scaled_product(c[..., None], a, b[:, None], beta, alpha).view(-1)
    return compute("sb_add_matmul", new_tensor(a, *a.shape[:-1], b.shape[-1]), c, a, b, alpha, beta)


@handles("addbmm")
def _add_products(c: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """As one product, along the batch and the inner axis."""
    if a.dim() != 3 or a.shape[::2] != b.shape[:2]:
        raise ValueError(f"{list(a.shape)} and {list(b.shape)} must be batches that fit each other")
    return _add_scaled_product(c, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta, alpha)


@replaces("bilinear")
def _bilinear(a: Tensor, b: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    of_b = torch.nn.functional.linear(b, weight.flatten(0, 1)).unflatten(-1, weight.shape[:2])
    y = (of_b * a.unsqueeze(-2)).sum(-1)
    return y if bias is None else y + bias


@handles("linalg_cross")
@formula
def _cross(a: Tensor, b: Tensor, *, dim: int = -1) -> Tensor:
    if a.dim() != b.dim() or not a.shape[dim] == b.shape[dim] == 3:
        raise ValueError(f"{list(a.shape)} and {list(b.shape)} must have 3 elements along {dim}")
    return a.roll(-1, dim) * b.roll(1, dim) - a.roll(1, dim) * b.roll(-1, dim)


@handles("addr")
def _add_outer_product(
    c: Tensor, a: Tensor, b: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    c, a, b = (as_floats(x, c, a, b) for x in (c, a, b))
    return compute(
        "sb_add_outer_product", new_tensor(a, a.numel(), b.numel()), c, a, b, alpha, beta
    )
