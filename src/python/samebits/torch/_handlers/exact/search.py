"""Handles the ops that search in sorted values, and those that find runs of equal ones."""

import torch
from torch import Tensor

from ..._calls import compute, require
from ..._rows import LEFT_TO_PYTORCH
from .floats import signbit

Unique = tuple[Tensor, Tensor, Tensor]  # the values, the inverse and the counts


def _in_one_type(a: Tensor | float, b: Tensor | float) -> tuple[Tensor, Tensor]:
    """One of the two is a tensor. A number that their type cannot hold wraps, as in PyTorch."""
    dtype, device = torch.result_type(a, b), next(x.device for x in (a, b) if torch.is_tensor(x))

    def converted(x: Tensor | float) -> Tensor:
        if not isinstance(x, Tensor):
            widest = torch.float64 if isinstance(x, float) else torch.int64
            x = torch.full((), x, dtype=widest, device=device)
        return x.to(dtype)

    return converted(a), converted(b)


def searchsorted(
    sorted_sequence: Tensor,
    x: Tensor | float,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    require(side in (None, "right") or (side == "left" and not right), f"the side is {side!r}")
    rows, x = _in_one_type(sorted_sequence, x)
    batch = rows.shape[:-1]
    message = f"the shape {list(x.shape)} cannot be searched in {list(rows.shape)}"
    require(rows.dim() == 1 or (rows.dim() > 1 and x.shape[:-1] == batch), message)
    if sorter is not None:
        require(sorter.shape == rows.shape, "the sorter must have the shape of the sequence")
        rows = rows.gather(-1, sorter)
    values = x.reshape(batch.numel(), x.shape[-1] if batch else x.numel())
    y = rows.new_empty(values.shape, dtype=torch.int32 if out_int32 else torch.int64)
    rows = rows.reshape(len(values), rows.shape[-1])
    return compute("sb_search_sorted", y, rows, values, right or side == "right").view(x.shape)


def bucketize(
    x: Tensor | float, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    require(boundaries.dim() == 1, f"the boundaries have the shape {list(boundaries.shape)}")
    return searchsorted(boundaries, x, out_int32=out_int32, right=right)


def isin(
    elements: Tensor | float,
    test_elements: Tensor | float,
    *,
    assume_unique: bool = False,
    invert: bool = False,
) -> Tensor:
    """Takes what the handler in C leaves, above all many candidates."""
    x, candidates = _in_one_type(elements, test_elements)
    if not candidates.numel():
        return x.new_full(x.shape, invert, dtype=torch.bool)
    ordered = candidates.flatten().sort().values
    # The search would pass a NaN. As infinity it is found after any real one, and equals nothing.
    keys = ordered.masked_fill(ordered != ordered, torch.inf) if x.is_floating_point() else ordered
    nearest = ordered.take(searchsorted(keys, x).clamp(max=len(ordered) - 1))
    return nearest != x if invert else nearest == x


def _starts_of_runs(lines: Tensor) -> Tensor:
    """Returns whether each element differs from the one before it along the first axis."""
    first = torch.ones_like(lines[:1], dtype=torch.bool)
    return torch.cat([first, lines[1:] != lines[:-1]])


def _runs(items: Tensor) -> Unique:
    """Finds the runs of equal items along the first axis. It waits for their number."""
    differs = _starts_of_runs(items)
    is_first = differs.flatten(1).any(1) if items.dim() > 1 else differs
    starts = is_first.nonzero()[:, 0]
    ends = torch.cat([starts, starts.new_full([1], len(items))])[1:]
    return items[starts], is_first.cumsum(0) - 1, ends - starts


def _items_along(x: Tensor, dim: int) -> Tensor:
    items = x.movedim(dim, 0)
    require(x.dim() > 0 and 0 not in items.shape[1:], f"{list(x.shape)} has no items along {dim}")
    return items


def unique_consecutive(
    x: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Unique:
    if dim is not None:
        values, inverse, counts = _runs(_items_along(x, dim))
        return values.movedim(0, dim), inverse, counts
    values, inverse, counts = _runs(x.flatten())
    return values, inverse.view(x.shape), counts


def _lexical_order(rows: Tensor) -> Tensor:
    """Returns the indices that sort the rows. The elements of each column are replaced by their
    ranks, and neighbouring columns of those merge into one, until one is left."""
    while True:
        ordered, order = rows.sort(dim=0, stable=True)
        if rows.shape[1] == 1:
            return order[:, 0]
        ranks = torch.empty_like(order).scatter_(0, order, _starts_of_runs(ordered).cumsum(0) - 1)
        ranks = torch.constant_pad_nd(ranks, (0, ranks.shape[1] % 2))
        rows = ranks[:, ::2] * len(ranks) + ranks[:, 1::2]


def unique_dim(
    x: Tensor,
    dim: int,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
) -> Unique:
    # With a NaN or a -0, the result shows the steps of PyTorch's own sort.
    if x.is_floating_point() and ((x != x) | (signbit(x) & (x == 0))).any():
        return LEFT_TO_PYTORCH
    items = _items_along(x, dim)
    order = _lexical_order(items[..., None].flatten(1))
    values, runs, counts = _runs(items[order])
    return values.movedim(0, dim), torch.empty_like(runs).scatter_(0, order, runs), counts
