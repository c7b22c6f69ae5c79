"""Converts tensors to the sparse layouts on the device. It waits for the number of entries, and for
the check of a sparse tensor's indices. Compressed tensors with batches, blocks or dense axes are
left to PyTorch's kernels."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._calls import TYPES, require
from ..._gate import sparse_indices
from ..._rows import LEFT_TO_PYTORCH
from .layouts import indices_of, is_dense, is_plain_matrix, new_compressed, new_coo, values_of


def _dense_to_coo(x: Tensor, sparse_dim: int) -> Tensor:
    is_stored = x.bool()[..., None].flatten(sparse_dim).any(-1)
    indices = is_stored.nonzero().T
    values = x[tuple(indices)] if sparse_dim else x[None][: indices.shape[1]].clone()
    return new_coo(x.shape, indices, values.contiguous(), True)


def _compressed(x: Tensor, layout: torch.layout) -> Tensor:
    """Takes a sparse matrix. Only one in COO has its repeated entries added."""
    x = x.coalesce() if x.is_sparse else x
    axis = 0 if layout is torch.sparse_csr else 1
    indices, values = indices_of(x), values_of(x)
    if axis or not x.is_sparse:
        order = (indices[axis] * x.shape[1 - axis] + indices[1 - axis]).sort(stable=True).indices
        indices, values = indices[:, order], values[order]
    dtype = torch.int64 if x.is_sparse else sparse_indices.compressed_parts(x)[0].dtype
    offsets = _offsets_of(indices[axis], x.shape[axis], dtype is torch.int32)
    return new_compressed(x.shape, offsets, indices[1 - axis].to(dtype, copy=True), values, layout)


def to_sparse(
    x: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: torch.layout | None = None,
    blocksize: Sequence[int] | None = None,
    dense_dim: int | None = None,
) -> Tensor:
    layout = layout or torch.sparse_coo
    if x.dtype not in TYPES or blocksize or layout is x.layout:
        return LEFT_TO_PYTORCH
    if is_dense(x) and layout is torch.sparse_coo:
        count = x.dim() - (dense_dim or 0) if sparse_dim is None else sparse_dim
        return _dense_to_coo(x, count) if min(x.dim(), 1) <= count <= x.dim() else LEFT_TO_PYTORCH
    is_matrix = x.dim() == 2 if is_dense(x) else is_plain_matrix(x) and dense_dim is None
    is_plain = layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)
    if not (is_matrix and is_plain) or dense_dim or sparse_dim is not None:
        return LEFT_TO_PYTORCH
    if is_dense(x):
        return _compressed(_dense_to_coo(x, 2), layout)
    sparse_indices.check(x)
    if layout is torch.sparse_coo:
        return new_coo(x.shape, indices_of(x), x.values(), x.layout is torch.sparse_csr)
    return _compressed(x, layout)


def to_sparse_csr(x: Tensor, dense_dim: int | None = None) -> Tensor:
    return to_sparse(x, layout=torch.sparse_csr, dense_dim=dense_dim)


def to_sparse_csc(x: Tensor, dense_dim: int | None = None) -> Tensor:
    return to_sparse(x, layout=torch.sparse_csc, dense_dim=dense_dim)


def _offsets_of(rows: Tensor, size: int, out_int32: bool) -> Tensor:
    every = torch.arange(size + 1, device=rows.device)
    return torch.searchsorted(rows.contiguous(), every, out_int32=out_int32)


def indices_from_coo_to_csr(x: Tensor, size: int, *, out_int32: bool = False) -> Tensor:
    require(x.dim() < 2 and not x.is_floating_point(), "the indices must be a vector of integers")
    rows = torch.atleast_1d(x)
    sparse_indices.check_range(rows, size)
    sparse_indices.check_sorted(rows)
    return _offsets_of(rows, size, out_int32)


def indices_from_csr_to_coo(
    crow_indices: Tensor, col_indices: Tensor, *, out_int32: bool = False, transpose: bool = False
) -> Tensor:
    """Returns the indices along each batch axis, and then the rows and the columns."""
    columns = torch.atleast_1d(col_indices)
    require(crow_indices.shape[:-1] == columns.shape[:-1], "the indices must have the same batches")
    sparse_indices.check_offsets(crow_indices, columns.shape[-1])
    ranges = [torch.arange(size, device=columns.device) for size in columns.shape]
    *batches, entries = torch.meshgrid(ranges, indexing="ij")
    rows = torch.searchsorted(crow_indices[..., 1:].contiguous(), entries.contiguous(), right=True)
    indices = torch.stack([*batches, *((columns, rows) if transpose else (rows, columns))])
    return indices.flatten(1).to(torch.int32 if out_int32 else torch.int64)
