"""Gives a job steps whose bits do not depend on its number of ranks."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain, pairwise
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from .._call import Handle, Out
from .._context import CONTEXT
from .._library import function
from .._patching import patch
from ..errors import ArgumentError
from ._background import deliver_of_group
from ._calls import TensorBatch, context_of
from ._handlers.collectives import exchanged, gathered, place_of_sums, sliced
from ._seeds import next_seed, seeded_with

Part = TypeVar("Part")


class _PartialSum(Handle):
    """Is the library's pairwise sum of rows like that one, from the term number `first` on."""

    def __init__(self, like: Tensor, first: int) -> None:
        with CONTEXT.lock:
            self._like, self._context = like, context_of(like)
        super().__init__("sb_partial_sum", len(like), first, context=self._context)

    def _call(self, name: str, *arguments: object) -> None:
        with CONTEXT.lock, TensorBatch(self._context) as batch:
            batch.call(name, *arguments)

    def add(self, row: Tensor, terms: int = 1) -> None:
        self._call("sb_partial_sum_add", self, row, terms)

    def pieces(self, count: int) -> Tensor:
        rows = self._like.new_empty(count, len(self._like))
        for index, row in enumerate(rows):
            with CONTEXT.lock:
                piece = function("sb_partial_sum_piece")(self.slot[0], index)
                self._call("sb_copy", self._context.handle, Out(row), piece.sum)
        return rows

    def total(self) -> Tensor:
        y = torch.empty_like(self._like)
        self._call("sb_partial_sum_total", self, Out(y))
        return y


def _piece_sizes(parts: range) -> list[int]:
    """Returns the sizes of the fewest aligned powers of two that cover the parts."""
    if not parts:
        return []
    size = 1
    while parts.start % (2 * size) == 0 and 2 * size <= len(parts):
        size *= 2
    return [size, *_piece_sizes(parts[size:])]


def _total_over_ranks(own: _PartialSum, shares: list[range], like: Tensor) -> Tensor:
    """Each rank finishes the tree for one slice of the elements."""
    group, sizes = dist.group.WORLD, [_piece_sizes(share) for share in shares]
    assert group is not None
    deliver_of_group(group)
    rows, place = own.pieces(len(sizes[dist.get_rank()])).cpu(), place_of_sums(like)
    received = exchanged(sliced(rows, len(shares)), list(map(len, sizes)), group).to(place)
    of_slice = _PartialSum(received[0], 0)
    for row, terms in zip(received, chain(*sizes), strict=True):
        of_slice.add(row, terms)
    return gathered(of_slice.total(), group).view(-1)[: len(like)].to(like.device)


def _taken_gradients(parameters: Sequence[Tensor]) -> Tensor:
    """Clears the gradients, and returns them in one row of at least float32. The row ends with a
    mark for each parameter, which says whether it had a gradient."""
    gradients = [torch.zeros_like(p) if p.grad is None else p.grad.to_dense() for p in parameters]
    marks = torch.tensor([p.grad is not None for p in parameters], dtype=torch.float32)
    for parameter in parameters:
        parameter.grad = None
    return torch.cat([*(g.flatten() for g in gradients), marks.to(parameters[0].device)])


def micro_batches(model: torch.nn.Module, parts: Sequence[Part]) -> Iterator[Part]:
    """Yields this rank's share of a step's parts, for a forward and a backward pass each.

    Every rank must give the same parts. When the loop ends, each gradient is the mean of the
    parts' gradients. Neither its bits nor the parts' random numbers depend on the number of ranks.
    Buffers, such as the statistics of batch norm, are those that the first part left.
    """
    if not parts:
        raise ArgumentError("a step needs at least one part")
    ranks, rank = (dist.get_world_size(), dist.get_rank()) if dist.is_initialized() else (1, 0)
    shares = [
        range(*ends) for ends in pairwise(-(-r * len(parts) // ranks) for r in range(ranks + 1))
    ]
    parameters, buffers = [p for p in model.parameters() if p.requires_grad], list(model.buffers())
    if any(hasattr(p, "device_mesh") for p in parameters):
        raise ArgumentError("micro_batches needs the whole model on each rank, and this is sharded")
    like, before, seed = _taken_gradients(parameters), [b.clone() for b in buffers], next_seed()
    if ranks > 1:
        dist.broadcast(seed, 0)
    own, after = _PartialSum(like, shares[rank].start), before
    for number in shares[rank]:
        # Ranks make different numbers of passes, so DistributedDataParallel must not send buffers.
        patch(model, require_forward_param_sync=False)
        no_sync = getattr(model, "no_sync", nullcontext)
        with seeded_with(int(seed) + number), no_sync():
            yield parts[number]
        own.add(_taken_gradients(parameters))
        after = [b.clone() for b in buffers] if number == 0 else after
        for buffer, value in zip(buffers, before, strict=True):
            buffer.copy_(value)
    mean = (_total_over_ranks(own, shares, like) if ranks > 1 else own.total()) / len(parts)
    *gradients, marks = mean.split([*(p.numel() for p in parameters), len(parameters)])
    for parameter, gradient, mark in zip(parameters, gradients, marks.tolist(), strict=True):
        parameter.grad = gradient.view_as(parameter).to(parameter.dtype) if mark else None
    for buffer, value in zip(buffers, after, strict=True):
        buffer.copy_(value)
        if ranks > 1:
            dist.broadcast(buffer, 0)
