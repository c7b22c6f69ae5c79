"""Adds, scales and sums sparse tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._calls import require
from ..._refusals import Unsupported
from .layouts import (
    accumulate,
    as_coo,
    coalesce,
    in_layout_of,
    is_dense,
    look_up,
    new_coo,
    require_one_shape,
    subscript_of,
    values_of,
    with_values,
)


def _scaled_term(x: Tensor, other: Tensor | float, alpha: float) -> Tensor:
    if not isinstance(other, Tensor) or is_dense(other) or x.shape != other.shape:
        raise Unsupported("unless its second operand is sparse, and has the shape of the first")
    return other if alpha == 1 else with_values(other, values_of(other) * alpha)


def add(x: Tensor, other: Tensor | float, *, alpha: float = 1) -> Tensor:
    """The sum of two COO tensors has the entries of both, and so is not coalesced."""
    if not (is_dense(x) or x.is_sparse) and isinstance(other, Tensor) and is_dense(other):
        return torch.add(x.to_dense(), other, alpha=alpha)
    term = _scaled_term(x, other, alpha)
    if is_dense(x):
        return accumulate(x.to(torch.promote_types(x.dtype, term.dtype), copy=True), term)
    a, b = as_coo(x), as_coo(term)
    require(a.sparse_dim() == b.sparse_dim(), "both tensors must have the same sparse axes")
    indices, values = torch.cat([a._indices(), b._indices()], 1), [a._values(), b._values()]
    return in_layout_of(x, new_coo(x.shape, indices, torch.cat(values), False))


def add_(x: Tensor, other: Tensor | float, *, alpha: float = 1) -> Tensor:
    if not is_dense(x):
        y = add(x, other, alpha=alpha)
        # A compressed tensor takes a copy only of one with as many entries.
        return y if x.is_sparse or is_dense(y) else x.resize_as_sparse_(y).copy_(y)
    term = _scaled_term(x, other, alpha)
    require(torch.can_cast(term.dtype, x.dtype), f"{term.dtype} cannot be added to {x.dtype}")
    return accumulate(x, term)


def sub(x: Tensor, other: Tensor | float, *, alpha: float = 1) -> Tensor:
    return add(x, other, alpha=-alpha)


def sub_(x: Tensor, other: Tensor | float, *, alpha: float = 1) -> Tensor:
    return add_(x, other, alpha=-alpha)


def _product_of_common_entries(x: Tensor, other: Tensor) -> Tensor:
    require_one_shape(x, other)
    a = coalesce(as_coo(x))
    factors, is_common = look_up(other, a._indices())
    values = (a._values() * factors)[is_common]
    return in_layout_of(x, new_coo(x.shape, a._indices()[:, is_common], values, True))


def mul(x: Tensor | float, other: Tensor | float) -> Tensor:
    if not isinstance(x, Tensor) or is_dense(x):
        x, other = other, x
    if not isinstance(x, Tensor) or is_dense(x):
        raise Unsupported("for dense operands and a sparse result")
    if isinstance(other, Tensor) and not is_dense(other):
        return _product_of_common_entries(x, other)
    if isinstance(other, Tensor) and other.dim():
        if torch.broadcast_shapes(x.shape, other.shape) != x.shape:
            raise Unsupported("where the sparse tensor would broadcast")
        other = other.expand(x.shape)[subscript_of(x)]
    return with_values(x, values_of(x) * other)


def _without_repeats(x: Tensor | float) -> Tensor:
    """Returns a tensor to whose values a function may be applied that is not linear."""
    if not isinstance(x, Tensor) or is_dense(x):
        raise Unsupported("unless its first operand is sparse")
    return coalesce(x) if x.is_sparse and not x.is_coalesced() else x


def _require_number(other: Tensor | float) -> None:
    if isinstance(other, Tensor) and (other.dim() or not is_dense(other)):
        raise Unsupported("for sparse tensors, unless its second operand is a number")


def div(x: Tensor, other: Tensor | float, *, rounding_mode: str | None = None) -> Tensor:
    _require_number(other)
    x = _without_repeats(x) if rounding_mode or is_dense(x) else x
    return with_values(x, torch.div(values_of(x), other, rounding_mode=rounding_mode))


def neg(x: Tensor) -> Tensor:
    return with_values(x, values_of(x).neg())


def pow(x: Tensor, exponent: Tensor | float) -> Tensor:
    _require_number(exponent)
    require(exponent != 0, "a sparse tensor to the power of 0 would be dense")
    x = _without_repeats(x)
    return with_values(x, values_of(x).pow(exponent))


def sqrt(x: Tensor) -> Tensor:
    x = _without_repeats(x)
    return with_values(x, values_of(x).sqrt())


def _summed_axes(x: Tensor, dim: Sequence[int]) -> set[int]:
    axes = {axis % x.dim() for axis in dim if -x.dim() <= axis < x.dim()}
    require(len(axes) == len(dim), f"{list(dim)} must be distinct axes of {list(x.shape)}")
    return axes


def sparse_sum(x: Tensor, dim: Sequence[int]) -> Tensor:
    """Sums along the dense axes first."""
    x, summed = as_coo(x), _summed_axes(x, dim)
    dense_axes = [axis - x.sparse_dim() + 1 for axis in sorted(summed) if axis >= x.sparse_dim()]
    values = x._values().sum(dense_axes) if dense_axes else x._values()
    kept = [axis for axis in range(x.sparse_dim()) if axis not in summed]
    if not kept:
        return values.sum(0)
    shape = [size for axis, size in enumerate(x.shape) if axis not in summed]
    return coalesce(new_coo(shape, x._indices()[kept], values, False))


def sum(
    x: Tensor,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """The result is dense if no sparse axis is left, but for a compressed tensor with `keepdim`."""
    if not dim and not keepdim:
        return values_of(x).sum(dtype=dtype)
    axes = dim or range(x.dim())
    y = sparse_sum(x.to(dtype or x.dtype), axes)
    for axis in sorted(axis % x.dim() for axis in axes) if keepdim else ():
        y = y.unsqueeze(axis)
    return in_layout_of(x, y) if keepdim else y


def sparse_sum_backward(dy: Tensor, x: Tensor, dim: Sequence[int]) -> Tensor:
    summed = _summed_axes(x, dim)
    kept = [axis for axis in range(x.sparse_dim()) if axis not in summed]
    if not kept:
        values = dy.to_dense().unsqueeze(0)
    elif is_dense(dy):
        subscript = subscript_of(x)
        values = dy[tuple(subscript[axis] for axis in kept)]
    else:
        values = look_up(dy, x._indices()[kept])[0]
    for axis in sorted(summed - set(range(x.sparse_dim()))):
        values = values.unsqueeze(axis - x.sparse_dim() + 1)
    return with_values(x, values.expand_as(x._values()).contiguous())
