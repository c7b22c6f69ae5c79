"""Distances between the rows of matrices."""

import math

import torch
from torch import Tensor

from .._calls import compute, new_tensor
from .._legacy import handles


def _of_rows(name: str, columns: int, matrices: list[Tensor], *options: float) -> Tensor:
    """The last two matrices are a and b. All are brought to one batch, of one axis."""
    batch, rows = torch.broadcast_shapes(*(x.shape[:-2] for x in matrices)), matrices[-2].shape[-2]
    count = math.prod(batch)
    flat = (x.expand(*batch, -1, -1).reshape(count, *x.shape[-2:]) for x in matrices)
    y = compute(name, new_tensor(matrices[-1], count, rows, columns), *flat, *options)
    return y.view(*batch, rows, columns)


@handles("_cdist_forward")
def _distances(a: Tensor, b: Tensor, p: float, mode: int | None = None) -> Tensor:
    return _of_rows("sb_distances", b.shape[-2], [a, b], p)


@handles("_cdist_backward")
def _distances_backward(dy: Tensor, a: Tensor, b: Tensor, p: float, y: Tensor) -> Tensor:
    return _of_rows("sb_distances_backward", a.shape[-1], [dy, y, a, b], p)


@handles("_euclidean_dist")
def _distances_by_product(a: Tensor, b: Tensor) -> Tensor:
    return _of_rows("sb_distances_by_product", b.shape[-2], [a, b])


def _pairs(x: Tensor) -> tuple[Tensor, ...]:
    return tuple(torch.triu_indices(len(x), len(x), 1, device=x.device))


@handles("_pdist_forward")
def _own_distances(x: Tensor, p: float = 2) -> Tensor:
    return _distances(x, x, p)[_pairs(x)]


@handles("_pdist_backward")
def _own_distances_backward(dy: Tensor, x: Tensor, p: float, y: Tensor) -> Tensor:
    def symmetric(values: Tensor) -> Tensor:
        matrix = x.new_zeros(len(x), len(x))
        return matrix.index_put_(pairs, values).index_put_(pairs[::-1], values)

    pairs = _pairs(x)
    return _distances_backward(symmetric(dy), x, x, p, symmetric(y))
