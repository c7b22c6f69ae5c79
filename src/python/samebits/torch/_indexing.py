"""Writes to places that may repeat. Sums go in source order, and else the last one wins."""

from typing import Any

import torch

from .._call import IGNORE_NOTHING
from ._dispatch import handles, replaces
from ._elementwise import multiply
from ._tensors import Unsupported, floats, fresh, narrowed, written

# Modes of an embedding bag.
MEAN, MAXIMUM = 1, 2


def _positions(x: Any) -> Any:
    return torch.arange(x.numel()).view(x.shape)


def _dense_copy(x: Any) -> Any:
    return x.clone(memory_format=torch.contiguous_format)


def _put(x: Any, positions: Any, values: Any, accumulate: bool) -> Any:
    result, values = _dense_copy(x), torch.as_tensor(values, dtype=x.dtype)
    terms = values.expand((1,) * (values.dim() - positions.dim()) + positions.shape).reshape(-1)
    positions = positions.reshape(-1)
    if accumulate:
        written("sb_scatter_add", result.view(-1), narrowed(positions), terms, IGNORE_NOTHING)
        return result
    # PyTorch's threads would race for a place that repeats. Its maximum of integers is exact.
    order = torch.arange(len(positions))
    last = order.new_empty(x.numel()).scatter_reduce_(
        0, positions, order, "amax", include_self=False
    )
    result.view(-1)[positions] = terms[last[positions]]
    return result


@handles("index_put", "_index_put_impl", "_unsafe_index_put")
def _index_put(
    x: Any, indices: Any, values: Any, accumulate: bool = False, unsafe: bool = False
) -> Any:
    return _put(x, torch.ops.aten.index(_positions(x), indices), values, accumulate)


@handles("index_copy")
def _index_copy(x: Any, dim: int, index: Any, source: Any) -> Any:
    return _put(x, _positions(x).index_select(dim, index), source, False)


@handles("index_add")
def _index_add(x: Any, dim: int, index: Any, source: Any, *, alpha: float = 1) -> Any:
    result, source = _dense_copy(x), floats(source) if alpha == 1 else multiply(source, alpha)
    table, rows = (torch.atleast_1d(t).movedim(dim, 0) for t in (result, source))
    written("sb_scatter_add", table, narrowed(index.reshape(-1)), rows, IGNORE_NOTHING)
    return result


@handles("scatter")
def _scatter(x: Any, dim: int, index: Any, source: Any, *, reduce: str | None = None) -> Any:
    if reduce not in (None, "add"):
        raise Unsupported(f"with reduce={reduce}")
    if torch.is_tensor(source):
        source = source[tuple(slice(n) for n in index.shape)]
    return _put(x, _positions(x).gather(dim, index), source, reduce == "add")


@handles("scatter_add")
def _scatter_add(x: Any, dim: int, index: Any, source: Any) -> Any:
    return _scatter(x, dim, index, source, reduce="add")


@handles("unfold_backward")
def _unfold_backward(dy: Any, shape: Any, *window: int) -> Any:
    zeros = dy.new_zeros(shape)
    return _put(zeros, _positions(zeros).unfold(*window), dy, True)


@handles("embedding_dense_backward")
def _embedding_backward(dy: Any, indices: Any, rows: int, padding: int, by_frequency: bool) -> Any:
    if by_frequency:
        raise Unsupported("with scale_grad_by_freq")
    d_table = fresh(rows, dy.shape[-1])
    return written("sb_embedding_backward", d_table, dy, narrowed(indices), padding)


@replaces("embedding_bag.padding_idx")
def _embedding_bag(table: Any, indices: Any, offsets: Any, *options: Any) -> Any:
    by_frequency, mode, sparse, factors, offsets_have_end, padding = options
    if by_frequency or sparse or mode == MAXIMUM:
        raise Unsupported("with scale_grad_by_freq, sparse gradients or the mode 'max'")
    count = len(offsets) - offsets_have_end
    bags = torch.searchsorted(offsets.long(), torch.arange(len(indices)), right=True) - 1
    used = bags < count
    if padding is not None:
        used &= indices != padding % len(table)
    rows, bags = torch.embedding(table, indices[used]), bags[used]
    rows = rows if factors is None else rows * factors[used, None]
    sums = rows.new_zeros(count, rows.shape[1]).index_add(0, bags, rows)
    sizes = bags.bincount(minlength=count)
    return sums / sizes.clamp(min=1)[:, None] if mode == MEAN else sums, bags, sizes, sizes.clone()
