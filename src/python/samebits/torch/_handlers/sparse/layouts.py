"""Takes sparse tensors apart into their entries, puts them together, and makes them dense."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._calls import compute, new_tensor, require
from ..._gate import sparse_indices
from ..._refusals import Unsupported


def is_dense(x: Tensor) -> bool:
    return x.layout is torch.strided


def is_plain_matrix(x: Tensor) -> bool:
    """Returns whether x has two sparse axes, and no batches, blocks or dense axes."""
    is_plain = x.layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)
    return is_plain and x.dim() == x.sparse_dim() == 2


def values_of(x: Tensor) -> Tensor:
    return x._values() if x.is_sparse else x.values()


def indices_of(x: Tensor) -> Tensor:
    """Returns each stored value's index along each sparse axis, as [axes, entries]. Compressed
    indices that leave an entry out give it an index that is out of range."""
    if x.is_sparse:
        return x._indices()
    if not is_plain_matrix(x):
        raise Unsupported("for compressed tensors with batches, blocks or dense axes")
    sparse_indices.line_counts(x)
    offsets, plain = sparse_indices.compressed_parts(x)
    indices = new_tensor(plain, 2, len(plain), dtype=torch.int64)
    compressed_axis = 0 if sparse_indices.compresses_rows(x) else 1
    compute("sb_expand_offsets", indices[compressed_axis], offsets)
    indices[1 - compressed_axis].copy_(plain)
    return indices


def subscript_of(x: Tensor) -> tuple[Tensor, ...]:
    """Returns what selects the entries of x from a dense tensor. A negative index would count from
    the end, so it becomes one that indexing reports, which needs no wait."""
    indices = indices_of(x)
    return tuple(indices.masked_fill(indices < 0, max(x.shape, default=0)))


def new_coo(shape: Sequence[int], indices: Tensor, values: Tensor, is_coalesced: bool) -> Tensor:
    y: Tensor = torch.ops.aten._sparse_coo_tensor_with_dims_and_tensors(
        len(indices),
        values.dim() - 1,
        shape,
        indices,
        values,
        dtype=values.dtype,
        layout=torch.sparse_coo,
        device=values.device,
        is_coalesced=is_coalesced,
    )
    return y


def new_compressed(
    shape: Sequence[int], offsets: Tensor, plain: Tensor, values: Tensor, layout: torch.layout
) -> Tensor:
    y: Tensor = torch.ops.aten.sparse_compressed_tensor.comp_plain_value_size(
        offsets, plain, values, shape, dtype=values.dtype, layout=layout, device=values.device
    )
    return y


def with_values(x: Tensor, values: Tensor) -> Tensor:
    """Returns a tensor with these values, and a copy of the indices of x."""
    if x.is_sparse:
        return new_coo(x.shape, x._indices().clone(), values, x.is_coalesced())
    offsets, plain = (part.clone() for part in sparse_indices.compressed_parts(x))
    return new_compressed(x.shape, offsets, plain, values.contiguous(), x.layout)


def as_coo(x: Tensor) -> Tensor:
    if x.is_sparse:
        return x
    return (
        new_coo(x.shape, indices_of(x), x.values(), False) if is_plain_matrix(x) else x.to_sparse()
    )


def in_layout_of(x: Tensor, coo: Tensor) -> Tensor:
    if x.is_sparse:
        return coo
    if not is_plain_matrix(x):
        raise Unsupported("for compressed tensors with batches, blocks or dense axes")
    return coo.to_sparse(layout=x.layout)


def flat_indices(indices: Tensor, shape: Sequence[int]) -> Tensor:
    """Returns each entry's row-major position. One out of range could pass for another's."""
    positions = indices.new_zeros(indices.shape[1])
    for index, size in zip(indices, shape, strict=False):
        sparse_indices.check_range(index, size)
        positions = positions * size + index
    return positions


def distinct_indices(indices: Tensor, shape: Sequence[int]) -> tuple[Tensor, Tensor]:
    """Returns the sorted indices without repeats, and the place of each entry among them."""
    distinct, owners = torch.unique(flat_indices(indices, shape), return_inverse=True)
    return indices.new_empty(len(indices), len(distinct)).index_copy_(1, owners, indices), owners


def coalesce(x: Tensor) -> Tensor:
    """Values with one index are added in the order in which they are stored."""
    (kept, owners), values = distinct_indices(x._indices(), x.shape), x._values()
    sums = values.new_zeros(kept.shape[1], *values.shape[1:]).index_add_(0, owners, values)
    return new_coo(x.shape, kept, sums, True)


def look_up(x: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the values of a sparse tensor at these indices, and whether it stores each."""
    x = coalesce(as_coo(x))
    require(len(indices) == x.sparse_dim(), "both tensors must have the same sparse axes")
    stored, wanted = flat_indices(x._indices(), x.shape), flat_indices(indices, x.shape)
    # One more entry, which is zero, stands for all that are not stored.
    positions = torch.searchsorted(stored, wanted)
    is_stored = torch.cat([stored, stored.new_full([1], -1)])[positions] == wanted
    values = torch.cat([x._values(), x._values().new_zeros(1, *x._values().shape[1:])])
    return values[positions.masked_fill(~is_stored, len(stored))], is_stored


def require_one_shape(x: Tensor, other: Tensor) -> None:
    message = f"the shapes {list(x.shape)} and {list(other.shape)} must be equal"
    require(x.shape == other.shape, message)


def accumulate(target: Tensor, x: Tensor) -> Tensor:
    """Adds the entries of x to a dense tensor, in the order in which they are stored."""
    x = as_coo(x)
    return target.index_put_(subscript_of(x), x._values().to(target.dtype), accumulate=True)


def to_dense(
    x: Tensor, dtype: torch.dtype | None = None, masked_grad: bool | None = None
) -> Tensor:
    require(dtype is None, "to_dense takes no dtype for a sparse tensor")
    return accumulate(torch.zeros(x.shape, dtype=x.dtype, device=x.device), x)


def sparse_mask(x: Tensor, mask: Tensor) -> Tensor:
    require(not is_dense(mask), "the mask must be sparse")
    require_one_shape(x, mask)
    if is_dense(x) or x.sparse_dim() != mask.sparse_dim():
        return with_values(mask, x.to_dense()[subscript_of(mask)])
    return with_values(mask, look_up(x, indices_of(mask))[0])


def sparse_mask_projection(x: Tensor, mask: Tensor, accumulate_matches: bool = False) -> Tensor:
    """Keeps the entries of x that the mask stores, each once or as often as the mask has it."""
    require_one_shape(x, mask)
    values, sparse_shape = x._values(), mask.shape[: mask.sparse_dim()]
    ones = new_coo(sparse_shape, mask._indices(), values.new_ones(mask._nnz()), False)
    counts = look_up(ones, x._indices())[0].view(len(values), *[1] * x.dense_dim())
    kept = torch.where(counts > 0, values, 0)
    return with_values(x, kept * counts if accumulate_matches else kept)
