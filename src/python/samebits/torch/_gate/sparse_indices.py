"""Checks sparse tensors before PyTorch's kernels, which trust their indices, or ours follow them.

Each check waits for a tensor that lies on the device.
"""

import torch
from torch import Tensor

from ...errors import BadIndexError
from .._calls import require


def _require_indices(holds: Tensor, message: str) -> None:
    if not holds.all():
        raise BadIndexError(message)


def check_range(indices: Tensor, size: int) -> None:
    message = f"an index of a sparse tensor is out of range for an axis of {size}"
    _require_indices((indices >= 0) & (indices < size), message)


def check_sorted(indices: Tensor) -> None:
    _require_indices(indices[..., 1:] >= indices[..., :-1], "the sparse indices must be sorted")


def check_offsets(offsets: Tensor, count: int) -> None:
    """Checks compressed indices [..., lines + 1], which divide `count` entries."""
    require(offsets.dim() > 0 and offsets.shape[-1] > 0, "there are no compressed indices")
    message = f"the compressed indices must start at 0, and end at the {count} entries"
    _require_indices((offsets[..., 0] == 0) & (offsets[..., -1] == count), message)
    check_sorted(offsets)


def compresses_rows(x: Tensor) -> bool:
    return x.layout in (torch.sparse_csr, torch.sparse_bsr)


def compressed_parts(x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the compressed indices and the plain ones."""
    if compresses_rows(x):
        return x.crow_indices(), x.col_indices()
    return x.ccol_indices(), x.row_indices()


def line_counts(x: Tensor) -> tuple[int, int]:
    """Returns the lengths of the compressed axis and the plain one, counted in blocks if x has
    any. The shapes of its parts must fit them."""
    (offsets, plain), values = compressed_parts(x), x.values()
    batch_rank, is_blocked = offsets.dim() - 1, x.layout in (torch.sparse_bsr, torch.sparse_bsc)
    message = f"the parts of a sparse tensor do not fit its shape {list(x.shape)}"
    require(0 <= batch_rank <= x.dim() - 2 and plain.dim() == offsets.dim(), message)
    block = values.shape[batch_rank + 1 :][:2] if is_blocked else (1, 1)
    require(len(block) == 2 and min(block) > 0, message)
    batch, dense = x.shape[:batch_rank], x.shape[batch_rank + 2 :]
    rows, columns = (n // size for n, size in zip(x.shape[batch_rank:], block, strict=False))
    lines, length = (rows, columns) if compresses_rows(x) else (columns, rows)
    fits = offsets.shape == (*batch, lines + 1) and plain.shape[:-1] == batch
    require(
        fits and values.shape == (*plain.shape, *(block if is_blocked else ()), *dense), message
    )
    return lines, length


def check(x: Tensor) -> None:
    """Within a row, the indices may have any order, and may repeat."""
    if not x.is_sparse:
        (offsets, plain), (_, length) = compressed_parts(x), line_counts(x)
        check_offsets(offsets, plain.shape[-1])
        check_range(plain, length)
        return
    for indices, size in zip(x._indices(), x.shape, strict=False):
        check_range(indices, size)
    if x.is_coalesced():
        check_sorted(x._indices()[:1])
