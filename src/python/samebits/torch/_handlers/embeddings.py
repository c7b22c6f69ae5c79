"""Embedding bags, and the limit on the norms of an embedding's rows."""

import torch
from torch import Tensor

SUM, MEAN, MAXIMUM = 0, 1, 2  # the modes of a bag


def embedding_renorm_(x: Tensor, indices: Tensor, max_norm: float, norm_type: float) -> Tensor:
    used = indices.flatten()
    return x.index_put_((used,), x[used].renorm(norm_type, 0, max_norm))


def _largest_in_bags(rows: Tensor, bags: Tensor, count: int) -> Tensor:
    """The first of equal values gets the gradient. An empty bag takes a row of zeros."""
    values, owners = rows.detach(), bags[:, None].expand_as(rows)
    tops = values.new_zeros(count, rows.shape[1]).scatter_reduce(
        0, owners, values, "amax", include_self=False
    )
    numbers = torch.arange(len(rows), device=rows.device)[:, None]
    candidates = torch.where(values < tops[bags], len(rows), numbers)
    firsts = torch.full_like(tops, len(rows), dtype=torch.int64).scatter_reduce(
        0, owners, candidates, "amin"
    )
    return torch.cat([rows, rows.new_zeros(1, rows.shape[1])]).gather(0, firsts)


def embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    per_sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_idx: int | None,
) -> tuple[Tensor, ...]:
    """Is made of differentiable ops, and so has the derivatives of every order."""
    count = len(offsets) - include_last_offset
    positions = torch.arange(len(indices), device=indices.device)
    bags = torch.searchsorted(offsets.long(), positions, right=True) - 1
    used = bags < count
    if padding_idx is not None:
        used &= indices != padding_idx % len(weight)
    # Leaving positions out waits for their number.
    kept = used.nonzero()[:, 0] if include_last_offset or padding_idx is not None else positions
    rows, bags = torch.embedding(weight, indices[kept], -1, scale_grad_by_freq, sparse), bags[kept]
    if per_sample_weights is not None:
        rows = rows * per_sample_weights[kept, None]
    if mode == MAXIMUM:
        y = _largest_in_bags(rows, bags, count)
    else:
        y = rows.new_zeros(count, rows.shape[1]).index_add(0, bags, rows)
    sizes = bags.new_zeros(count).index_add_(0, bags, torch.ones_like(bags))
    return y / sizes.clamp(min=1)[:, None] if mode == MEAN else y, bags, sizes, sizes.clone()


def exported_embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = SUM,
    sparse: bool = False,
    per_sample_weights: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Tensor, ...]:
    """In this form, a negative padding index means none."""
    options = scale_grad_by_freq, mode, sparse, per_sample_weights, include_last_offset
    return embedding_bag(
        weight, indices, offsets, *options, None if padding_idx < 0 else padding_idx
    )
