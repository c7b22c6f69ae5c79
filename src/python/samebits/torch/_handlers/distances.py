"""Computes distances between the rows of matrices."""

import math

import torch
from torch import Tensor

from .._calls import compute, new_tensor


def _of_rows(name: str, columns: int, matrices: list[Tensor], *options: float) -> Tensor:
    """The last two matrices are x1 and x2. All are brought to one batch, of one axis."""
    batch, rows = torch.broadcast_shapes(*(x.shape[:-2] for x in matrices)), matrices[-2].shape[-2]
    count = math.prod(batch)
    flat = (x.expand(*batch, -1, -1).reshape(count, *x.shape[-2:]) for x in matrices)
    y = compute(name, new_tensor(matrices[-1], count, rows, columns), *flat, *options)
    return y.view(*batch, rows, columns)


def cdist_forward(x1: Tensor, x2: Tensor, p: float, compute_mode: int | None = None) -> Tensor:
    return _of_rows("sb_distances", x2.shape[-2], [x1, x2], p)


def cdist_backward(dy: Tensor, x1: Tensor, x2: Tensor, p: float, cdist: Tensor) -> Tensor:
    return _of_rows("sb_distances_backward", x1.shape[-1], [dy, cdist, x1, x2], p)


def euclidean_dist(x1: Tensor, x2: Tensor) -> Tensor:
    return _of_rows("sb_distances_by_product", x2.shape[-2], [x1, x2])


def _pairs(x: Tensor) -> tuple[Tensor, ...]:
    return tuple(torch.triu_indices(len(x), len(x), 1, device=x.device))


def pdist_forward(x: Tensor, p: float = 2) -> Tensor:
    return cdist_forward(x, x, p)[_pairs(x)]


def pdist_backward(dy: Tensor, x: Tensor, p: float, pdist: Tensor) -> Tensor:
    def symmetric(values: Tensor) -> Tensor:
        matrix = x.new_zeros(len(x), len(x))
        return matrix.index_put_(pairs, values).index_put_(pairs[::-1], values)

    pairs = _pairs(x)
    return cdist_backward(symmetric(dy), x, x, p, symmetric(pdist))
