"""The gradient of an embedding, and embedding bags."""

from typing import Any

import torch
from torch import Tensor

from .._calls import compute, new_tensor
from .._legacy import formula, handles, replaces

# Modes of a bag.
MEAN, MAXIMUM = 1, 2


@handles("embedding_dense_backward")
@formula
def _embedding_backward(
    dy: Tensor, indices: Tensor, rows: int, padding: int, by_frequency: bool
) -> Tensor:
    if by_frequency:
        dy = dy / indices.flatten().bincount(minlength=rows)[indices].unsqueeze(-1)
    return compute(
        "sb_embedding_backward", new_tensor(dy, rows, dy.shape[-1]), dy, indices, padding
    )


@handles("embedding_renorm_")
@formula
def _limit_norms(table: Tensor, indices: Tensor, limit: float, p: float) -> Tensor:
    return table.index_put_((indices.flatten(),), table[indices.flatten()].renorm(p, 0, limit))


def _largest_in_bags(rows: Tensor, bags: Tensor, count: int) -> Tensor:
    """The first of equal values gets the gradient. An empty bag takes a row of zeros."""
    values, owners = rows.detach(), bags[:, None].expand_as(rows)
    tops = values.new_zeros(count, rows.shape[1]).scatter_reduce(
        0, owners, values, "amax", include_self=False
    )
    numbers = torch.arange(len(rows), device=rows.device)[:, None]
    candidates = torch.where(values < tops[bags], len(rows), numbers)
    places = torch.full_like(tops, len(rows), dtype=torch.int64).scatter_reduce(
        0, owners, candidates, "amin"
    )
    return torch.cat([rows, rows.new_zeros(1, rows.shape[1])]).gather(0, places)


@replaces("embedding_bag.padding_idx")
def _embedding_bag(
    table: Tensor, indices: Tensor, offsets: Tensor, *options: Any
) -> tuple[Tensor, ...]:
    by_frequency, mode, sparse, factors, offsets_have_end, padding = options
    count = len(offsets) - offsets_have_end
    places = torch.arange(len(indices), device=indices.device)
    bags = torch.searchsorted(offsets.long(), places, right=True) - 1
    used = bags < count
    if padding is not None:
        used &= indices != padding % len(table)
    rows, bags = torch.embedding(table, indices[used], -1, by_frequency, sparse), bags[used]
    rows = rows if factors is None else rows * factors[used, None]
    if mode == MAXIMUM:
        y = _largest_in_bags(rows, bags, count)
    else:
        y = rows.new_zeros(count, rows.shape[1]).index_add(0, bags, rows)
    sizes = bags.bincount(minlength=count)
    return y / sizes.clamp(min=1)[:, None] if mode == MEAN else y, bags, sizes, sizes.clone()


@replaces("_embedding_bag")
def _exported_bag(
    table: Tensor, indices: Tensor, offsets: Tensor, *given: Any
) -> tuple[Tensor, ...]:
    defaults = False, 0, False, None, False, -1
    *options, padding = given + defaults[len(given) :]
    return _embedding_bag(table, indices, offsets, *options, None if padding < 0 else padding)
