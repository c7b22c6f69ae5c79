"""Multiplies sparse matrices. docs/reference/numerics.md gives the orders.

The library checks each index as it follows it, so a product with a dense operand need not wait for
the device to do that.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._calls import compute, new_tensor, require
from ..._refusals import Unsupported
from .layouts import (
    distinct_indices,
    flat_indices,
    indices_of,
    is_dense,
    is_plain_matrix,
    new_coo,
    values_of,
    with_values,
)

_EXTREMES = {"amax": "max", "max": "max", "amin": "min", "min": "min"}


def _require_product(a: Tensor, b: Tensor, *others: Tensor) -> None:
    shapes = f"{list(a.shape)} and {list(b.shape)}"
    fits = a.dim() == b.dim() == 2 and a.shape[1] == b.shape[0]
    require(fits, f"the shapes {shapes} are not those of matrices that can be multiplied")
    types = {x.dtype for x in (a, b, *others)}
    require(len(types) == 1, f"a product needs one type, and has {' and '.join(map(str, types))}")
    if a.is_complex():
        raise Unsupported("for complex numbers")


def _working_type(x: Tensor) -> torch.dtype:
    return torch.promote_types(x.dtype, torch.float32)


def _multiply(y: Tensor, a: Tensor, x: Tensor, transposes: bool) -> Tensor:
    """Computes y = a x, or the same with the transpose of the sparse matrix a."""
    rows, columns = indices_of(a)
    has_sorted_rows = a.layout is torch.sparse_csr or (a.is_sparse and a.is_coalesced())
    if transposes:
        rows, columns, has_sorted_rows = columns, rows, a.layout is torch.sparse_csc
    if not has_sorted_rows:
        return compute("sb_coo_matmul", y, rows, columns, values_of(a), x)
    # Compressing the rows also reports any entry that the offsets of a CSR matrix leave out.
    offsets = compute("sb_compress_indices", new_tensor(y, len(y) + 1, dtype=torch.int32), rows)
    return compute("sb_csr_matmul", y, offsets, columns, values_of(a), x)


def _product(a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor:
    if is_dense(a) == is_dense(b) or not is_plain_matrix(b if is_dense(a) else a):
        raise Unsupported("for sparse tensors, but for a COO, CSR or CSC matrix and a dense one")
    y = new_tensor(a, a.shape[0], b.shape[1], dtype=dtype)
    if is_dense(b):
        return _multiply(y, a, b, transposes=False)
    _multiply(y.t(), b, a.t(), transposes=True)
    return y


def _scaled_sum(x: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    """Rounds as the dense addmm does. If beta is zero, x is not read."""
    if beta == 0:
        return (product if alpha == 1 else product * alpha).to(x.dtype)
    summand = x.to(product.dtype).expand_as(product)
    return torch.add(summand if beta == 1 else summand * beta, product, alpha=alpha).to(x.dtype)


def _as_column(vec: Tensor) -> Tensor:
    if not is_dense(vec):
        raise Unsupported("for a sparse vector")
    require(vec.dim() == 1, f"the shape {list(vec.shape)} is not that of a vector")
    return vec.unsqueeze(1)


def _sorted_entries(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the rows, columns and values in row-major order. Repeats keep their own order."""
    indices = indices_of(x)
    order = flat_indices(indices, x.shape).argsort(stable=True)
    return indices[0, order], indices[1, order], values_of(x)[order]


def _meeting_entries(columns: Tensor, sorted_rows: Tensor) -> tuple[Tensor, Tensor]:
    """Returns every pair (i, j) with columns[i] == sorted_rows[j], ordered by i and then by j."""
    starts = torch.searchsorted(sorted_rows, columns)
    ends = torch.searchsorted(sorted_rows, columns, right=True)
    lengths = ends - starts
    i = torch.repeat_interleave(lengths)
    return i, torch.arange(len(i), device=i.device) + (ends - lengths.cumsum(0))[i]


def sparse_sparse_matmul(x: Tensor, other: Tensor) -> Tensor:
    """The result stores each element that has a term, even if its terms add up to zero."""
    _require_product(x, other)
    if not (is_plain_matrix(x) and is_plain_matrix(other) and x.is_floating_point()):
        raise Unsupported("unless both operands are COO, CSR or CSC matrices of floats")
    a_rows, a_columns, a_values = _sorted_entries(x)
    b_rows, b_columns, b_values = _sorted_entries(other)
    i, j = _meeting_entries(a_columns, b_rows)
    shape = x.shape[0], other.shape[1]
    indices, owners = distinct_indices(torch.stack([a_rows[i], b_columns[j]]), shape)
    # Each element of the result is one row of a sparse matrix times the column of b's values.
    values = new_tensor(x, indices.shape[1], 1, dtype=x.dtype)
    compute("sb_coo_matmul", values, owners, j, a_values[i], b_values.unsqueeze(1))
    y = new_coo(shape, indices, values.squeeze(1), True)
    return y if x.is_sparse else y.to_sparse_csr()


def mm(x: Tensor, mat2: Tensor) -> Tensor:
    if not (is_dense(x) or is_dense(mat2)):
        return sparse_sparse_matmul(x, mat2)
    _require_product(x, mat2)
    return _product(x, mat2, x.dtype)


def mv(x: Tensor, vec: Tensor) -> Tensor:
    return mm(x, _as_column(vec)).squeeze(1)


def addmm(x: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    if not is_dense(x):
        raise Unsupported("for a sparse summand")
    _require_product(mat1, mat2, x)
    return _scaled_sum(x, _product(mat1, mat2, _working_type(x)), beta, alpha)


def sparse_addmm(
    x: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    """Autocast does not convert for torch.sparse.mm, so operands of two types are promoted."""
    dtype = torch.promote_types(mat1.dtype, mat2.dtype)
    return torch.addmm(x.to(dtype), mat1.to(dtype), mat2.to(dtype), beta=beta, alpha=alpha)


def addmv(x: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return addmm(x.unsqueeze(-1), mat, _as_column(vec), beta=beta, alpha=alpha).squeeze(1)


def _sampled(pattern: Tensor, a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor:
    """Returns the elements of the dense product a b that the pattern stores."""
    rows, columns = indices_of(pattern)
    return compute("sb_sampled_matmul", new_tensor(a, len(rows), dtype=dtype), rows, columns, a, b)


def sparse_sampled_addmm(
    x: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    require(x.layout is torch.sparse_csr, "the pattern must be a CSR tensor")
    require(is_dense(mat1) and is_dense(mat2), "both factors must be dense")
    if max(x.dim(), mat1.dim(), mat2.dim()) > 2:
        raise Unsupported("for batches")
    _require_product(mat1, mat2, x)
    require(x.shape == (len(mat1), mat2.shape[1]), "the pattern must have the product's shape")
    product = _sampled(x, mat1, mat2, _working_type(x))
    return with_values(x, _scaled_sum(x.values(), product, beta, alpha))


def _row_lengths(x: Tensor) -> Tensor:
    return x.crow_indices().diff().unsqueeze(1)


def _entry_numbers(rows: Tensor) -> Tensor:
    return torch.arange(len(rows), device=rows.device).unsqueeze(1)


def _extremes(x: Tensor, other: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
    """Returns each row's extreme term, and the number of the first entry that gives it. A row
    without entries gets zero, and the number after the last."""
    rows, columns = indices_of(x)
    terms = x.values().to(_working_type(x)).unsqueeze(1) * other.index_select(0, columns)
    y = torch.segment_reduce(terms, reduce, offsets=x.crow_indices())
    is_extreme = (terms == y.index_select(0, rows)) | terms.isnan()
    candidates = torch.where(is_extreme, _entry_numbers(rows), len(rows))
    chosen = torch.full_like(y, len(rows), dtype=torch.int64)
    chosen.scatter_reduce_(0, rows.unsqueeze(1).expand_as(terms), candidates, "amin")
    return y.masked_fill(_row_lengths(x) == 0, 0).to(x.dtype), chosen.to(x.col_indices().dtype)


def sparse_mm_reduce(x: Tensor, other: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
    require(x.layout is torch.sparse_csr and is_dense(other), "reduce needs CSR times dense")
    _require_product(x, other)
    if reduce in _EXTREMES:
        return _extremes(x, other, _EXTREMES[reduce])
    require(reduce in ("sum", "mean"), f"cannot reduce by {reduce!r}")
    y = _product(x, other, _working_type(x))
    y = y / _row_lengths(x).clamp(min=1) if reduce == "mean" else y
    return y.to(x.dtype), x.col_indices().new_empty(0)


def _extremes_backward(
    x: Tensor, dy: Tensor, weight: Tensor, chosen: Tensor
) -> tuple[Tensor, Tensor]:
    rows, columns = indices_of(x)
    is_chosen = chosen.index_select(0, rows) == _entry_numbers(rows)
    d_terms = dy.index_select(0, rows)
    d_values = torch.where(is_chosen, d_terms * weight.index_select(0, columns), 0).sum(1)
    d_rows = torch.where(is_chosen, d_terms * x.values().unsqueeze(1), 0)
    d_weight = d_rows.new_zeros(weight.shape).index_add_(0, columns, d_rows)
    return with_values(x, d_values.to(x.dtype)), d_weight.to(x.dtype)


def sparse_mm_reduce_backward(
    x: Tensor, dy: Tensor, weight: Tensor, reduce: str, arg_out: Tensor, output_mask: Sequence[bool]
) -> tuple[Tensor | None, Tensor | None]:
    dy = dy.to(_working_type(x))
    if reduce in _EXTREMES:
        return _extremes_backward(x, dy, weight, arg_out)
    dy = dy / _row_lengths(x).clamp(min=1) if reduce == "mean" else dy
    needs_dx, needs_d_weight = output_mask
    return (
        with_values(x, _sampled(x, dy, weight.t(), x.dtype)) if needs_dx else None,
        _multiply(new_tensor(weight, *weight.shape), x, dy, True) if needs_d_weight else None,
    )
