"""Sparse tensors, as far as the gradients of embeddings and their optimisers need them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._legacy import OF_SPARSE, formula
from .._refusals import Unsupported


def _with_values(like: Tensor, indices: Tensor, values: Tensor, is_coalesced: bool) -> Tensor:
    return torch.ops.aten._sparse_coo_tensor_with_dims_and_tensors(
        len(indices),
        values.dim() - 1,
        like.shape,
        indices,
        values,
        dtype=values.dtype,
        layout=torch.sparse_coo,
        device=values.device,
        is_coalesced=is_coalesced,
    )


def _coalesce(x: Tensor) -> Tensor:
    """Values with one index are added in the order in which they are stored."""
    indices, values = x._indices(), x._values()
    keys = indices.new_zeros(len(values))
    for index, size in zip(indices, x.shape, strict=False):
        keys = keys * size + index
    distinct, owners = keys.unique(return_inverse=True)
    sums = values.new_zeros(len(distinct), *values.shape[1:]).index_add_(0, owners, values)
    places = indices.new_empty(len(indices), len(distinct)).index_copy_(1, owners, indices)
    return _with_values(x, places, sums, True)


def _add_(a: Tensor, b: Any, alpha: float = 1) -> Tensor:
    if not (torch.is_tensor(b) and b.is_sparse and a.shape == b.shape):
        raise Unsupported("unless its second operand is sparse, and has the shape of the first")
    values = b._values() if alpha == 1 else b._values() * alpha
    if not a.is_sparse:
        return a.index_put_(tuple(b._indices()), values.to(a.dtype), accumulate=True)
    indices = torch.cat([a._indices(), b._indices()], 1)
    return _with_values(a, indices, torch.cat([a._values(), values]), False)


def _on_values(function: Callable[..., Any], is_linear: bool, x: Tensor, *others: Any) -> Any:
    if not x.is_sparse or any(torch.is_tensor(other) and other.dim() for other in others):
        raise Unsupported("for a sparse tensor and one with axes")
    x = x if is_linear or x.is_coalesced() else _coalesce(x)
    return _with_values(x, x._indices(), function(x._values(), *others), x.is_coalesced())


def _to_dense(x: Tensor, *unused: Any) -> Any:
    return _add_(torch.zeros(x.shape, dtype=x.dtype, device=x.device), x)


def _masked(x: Tensor, mask: Tensor) -> Tensor:
    x, indices = _to_dense(x) if x.is_sparse else x, mask._indices()
    return _with_values(mask, indices, x[tuple(indices)], mask.is_coalesced())


_ALL: dict[str, Callable[..., Any]] = {
    "_coalesce": _coalesce,
    "_to_dense": _to_dense,
    "sparse_mask": _masked,
    "add_": _add_,
    "add": lambda a, b, alpha=1: _add_(a if a.is_sparse else a.clone(), b, alpha),
    **{name: partial(_on_values, getattr(torch, name), True) for name in ("mul", "div", "neg")},
    **{name: partial(_on_values, getattr(torch, name), False) for name in ("pow", "sqrt")},
}
OF_SPARSE.update({name: formula(handler) for name, handler in _ALL.items()})
