"""Handles the ops that rearrange elements, or make patterns of indices."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._calls import compute, require
from ..._rows import LEFT_TO_PYTORCH


def roll(x: Tensor, shifts: Sequence[int], dims: Sequence[int] = ()) -> Tensor:
    require(len(shifts) == (len(dims) or 1), "roll needs one shift for each axis")
    if not dims:
        return roll(x.flatten(), shifts, [0]).view(x.shape)
    if not x.numel():
        return x.clone()
    for shift, dim in zip(shifts, dims, strict=True):
        x = torch.cat(x.tensor_split([-shift % x.size(dim)], dim)[::-1], dim)
    return x


def channel_shuffle(x: Tensor, groups: int) -> Tensor:
    message = f"the shape {list(x.shape)} has no pixels, or no {groups} equal groups of channels"
    require(x.dim() > 2 and groups > 0 and x.shape[1] % groups == 0, message)
    y, size = torch.empty_like(x), x.shape[1] // groups
    grouped = torch.unflatten(x, 1, (groups, size))
    torch.unflatten(y, 1, (size, groups)).copy_(grouped.transpose(1, 2))
    return y


def im2col(
    x: Tensor,
    kernel_size: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    stride: Sequence[int],
) -> Tensor:
    if x.dim() not in (3, 4) or min(*kernel_size, *dilation, *x.shape[-3:]) < 1 or min(padding) < 0:
        return LEFT_TO_PYTORCH
    down, across = padding
    windows = torch.constant_pad_nd(x, (across, across, down, down)) if down or across else x
    for size, spacing, step in zip(kernel_size, dilation, stride, strict=True):
        windows = windows.unfold(-2, spacing * (size - 1) + 1, step)[..., ::spacing]
    columns = windows.movedim((-2, -1), (-4, -3)).clone(memory_format=torch.contiguous_format)
    return columns.flatten(-2).flatten(-4, -2)


def take(x: Tensor, index: Tensor) -> Tensor:
    require(index.dtype is torch.int64, f"the indices are {index.dtype}, and must be int64")
    return x.flatten()[index.flatten()].view(index.shape)


def index_select(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """Takes the tensor without axes, which the handler in C leaves."""
    if x.dim() or index.numel() != 1:
        return LEFT_TO_PYTORCH
    return x[None].index_select(dim, index).view(())


def index_fill_(x: Tensor, dim: int, index: Tensor, value: Tensor | float) -> Tensor:
    require(index.dtype is torch.int64 and index.dim() < 2, "the indices must be a vector of int64")
    lines = torch.atleast_1d(x).movedim(dim, 0)
    lines.index_put_((index.flatten(),), x.new_empty(()).fill_(value))
    return x


def _nonzero_positions(x: Tensor, count: int) -> Tensor:
    """Returns the row-major positions of the first nonzero elements. If there are too few, the rest
    are the number of elements."""
    ordinals = torch.arange(count, device=x.device)
    return torch.searchsorted(x.bool().flatten().cumsum(0), ordinals, right=True)


def nonzero_static(x: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    y = torch.full((size, x.dim()), fill_value, device=x.device)
    if not x.numel():
        return y
    rest = _nonzero_positions(x, size)
    is_missing = rest == x.numel()
    for axis in reversed(range(x.dim())):
        y[:, axis], rest = rest % x.shape[axis], rest // x.shape[axis]
    return y.masked_fill_(is_missing[:, None], fill_value)


def masked_scatter_(x: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """A source that is too short gives a bad index, which the next wait reports."""
    require(mask.dtype is torch.bool, f"the mask is {mask.dtype}, and must be bool")
    require(x.dtype is source.dtype, f"the source is {source.dtype}, and must be {x.dtype}")
    mask = mask.expand(x.shape)
    # The first value stands in where the mask is false.
    values = torch.cat([source.new_zeros(1), source.flatten()])
    return torch.where(mask, values[mask.flatten().cumsum(0)].view(x.shape), x)


def masked_scatter_backward(dy: Tensor, mask: Tensor, sizes: Sequence[int]) -> Tensor:
    dy, mask = dy.expand(shape := torch.broadcast_shapes(dy.shape, mask.shape)), mask.expand(shape)
    positions = _nonzero_positions(mask, torch.Size(sizes).numel())
    return torch.cat([dy.flatten(), dy.new_zeros(1)])[positions].view(sizes)


def repeat_interleave(repeats: Tensor, *, output_size: int | None = None) -> Tensor:
    """A negative count gives a bad offset, which the next wait reports."""
    if repeats.dim() != 1 or repeats.dtype not in (torch.int32, torch.int64):
        return LEFT_TO_PYTORCH
    if not len(repeats):
        return torch.empty_like(repeats)
    offsets = torch.constant_pad_nd(repeats.cumsum(0), (1, 0))
    if output_size is None:
        output_size = int(offsets[-1])
    else:
        # This last offset falls if the counts add up to less than the size.
        offsets = torch.cat([offsets[:-1], offsets.new_full([1], output_size), offsets[-1:]])
    return compute("sb_expand_offsets", repeats.new_empty(output_size), offsets)


def eye(n: int, m: int | None = None, **options: Any) -> Tensor:
    y = torch.zeros(n, n if m is None else m, **options)
    y.diagonal().fill_(1)
    return y


def _triangle_indices(
    row: int, col: int, offset: int, is_lower: bool, options: dict[str, Any]
) -> Tensor:
    """Returns the indices left of the diagonal at that offset, or those from it on."""
    require(min(row, col) >= 0, f"a matrix cannot have {row} rows and {col} columns")
    left_count = sum(min(max(i + offset, 0), col) for i in range(row))
    count = left_count if is_lower else row * col - left_count
    borders = torch.arange(offset, offset + row, device=options["device"]).clamp(0, col)
    lengths, ends = (borders, borders) if is_lower else (col - borders, col)
    rows = repeat_interleave(lengths, output_size=count)
    columns = torch.arange(count, device=rows.device) + (ends - lengths.cumsum(0))[rows]
    return torch.stack([rows, columns]).to(options.get("dtype") or torch.int64)


def tril_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    return _triangle_indices(row, col, offset + 1, True, options)


def triu_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    return _triangle_indices(row, col, offset, False, options)


def _permutation(pivots: Tensor, size: int) -> Tensor:
    """Returns what the swaps of pivots[..., steps], which count from 1, make of 0 to size - 1. Each
    swap is a permutation, and neighbours are composed until one is left."""
    identity = torch.arange(size, dtype=pivots.dtype, device=pivots.device)
    count = 1 << max(pivots.shape[-1] - 1, 0).bit_length()
    steps = torch.arange(count, dtype=pivots.dtype, device=pivots.device).clamp(max=size - 1)
    own = steps.expand(*pivots.shape[:-1], count)
    other = torch.cat([pivots - 1, own[..., pivots.shape[-1] :]], -1)[..., None]
    own = own[..., None]
    swaps = torch.where(identity == own, other, torch.where(identity == other, own, identity))
    while swaps.shape[-2] > 1:
        swaps = swaps[..., ::2, :].gather(-1, swaps[..., 1::2, :])
    return swaps.long()


def lu_unpack(
    x: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    require(x.dim() >= 2, f"the factors have the shape {list(x.shape)}")
    *batch, rows, columns = x.shape
    steps = min(rows, columns)
    permutation, lower, upper = (x.new_empty(0) for _ in range(3))
    if unpack_data:
        lower, upper = x[..., :steps].tril(), x[..., :steps, :].triu()
        lower.diagonal(0, -2, -1).fill_(1)
    if unpack_pivots:
        fits = LU_pivots.dtype is torch.int32 and LU_pivots.shape == (*batch, steps)
        require(fits, f"the pivots must be int32 of the shape {[*batch, steps]}")
        permutation = x.new_zeros(*batch, rows, rows)
        if permutation.numel():
            permutation.scatter_(-2, _permutation(LU_pivots, rows), 1)
    return permutation, lower, upper
