"""Spells flex_attention out in ordinary ops.

Without a compiler, PyTorch's own version gives no gradient to a tensor that score_mod captures,
overlooks which blocks a mask lists, and has no backward pass on the cpu.
"""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._imports import when_imported
from ..._patching import patch
from .._handlers.attention_formulas import as_under_autocast, for_each_head, softmax, widened

_MODULE = "torch.nn.attention.flex_attention"


def _for_each_score(function: Callable[..., Tensor], scores: Tensor, *operands: Tensor) -> Tensor:
    """Calls function(*operands, batch, head, query, key) on single elements and their indices."""
    # This import is slow. Its mode lets a tensor without axes be an index under vmap.
    from torch._dynamo._trace_wrapped_higher_order_op import TransformGetItemToIndex

    for axis in reversed(range(4)):
        mapped = (0 if other == axis else None for other in range(4))
        function = torch.vmap(function, (*[0] * len(operands), *mapped))
    indices = (torch.arange(size, device=scores.device) for size in scores.shape)
    with TransformGetItemToIndex():
        return function(*operands, *indices)


def _in_blocks(scores: Tensor, counts: Tensor, blocks: Tensor, sizes: tuple[int, int]) -> Tensor:
    """Marks the scores in the first counts[..., row] of the blocks[..., row, :] of keys."""
    rows, columns = (
        torch.arange(length, device=scores.device) // size
        for length, size in zip(scores.shape[-2:], sizes, strict=True)
    )
    is_listed = torch.arange(blocks.shape[-1], device=scores.device) < counts[..., None]
    # The entries that are not listed go to a spare column.
    spare = max(blocks.shape[-1], -(-scores.shape[-1] // sizes[1]))
    marks = is_listed.new_zeros(*blocks.shape[:-1], spare + 1)
    marks = marks.scatter(-1, blocks.long().masked_fill(~is_listed, spare), True)
    return marks.index_select(-2, rows).index_select(-1, columns)


def _flex_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    score_mod: Callable[..., Tensor],
    block_mask: tuple[Any, ...],
    scale: float,
    kernel_options: object,
) -> tuple[Tensor, Tensor, Tensor]:
    """Also returns each query's logarithm of its sum, and its largest score, both in base 2."""
    q, k, v = map(as_under_autocast, (query, key, value))
    counts, blocks, full_counts, full_blocks = block_mask[2:6]
    sizes, mask_mod = block_mask[-3:-1], block_mask[-1]
    with torch._C._DisableAutocast():
        k, v = (for_each_head(widened(x).expand(q.shape[0], -1, -1, -1), q) for x in (k, v))
        scores = (widened(q) @ k.mT) * scale
        shown = _for_each_score(mask_mod, scores) & _in_blocks(scores, counts, blocks, sizes)
        if full_counts is not None:
            shown = shown | _in_blocks(scores, full_counts, full_blocks, sizes)
        scores = _for_each_score(score_mod, scores, scores).to(scores.dtype)
        scores = scores.masked_fill(~shown, -math.inf)
        y = (softmax(scores) @ v).to(q.dtype)
        return y, scores.logsumexp(-1) / math.log(2), scores.detach().amax(-1) / math.log(2)


def _unless_exporting(stock: Callable[..., object], *args: Any) -> object:
    """An exported program keeps PyTorch's own op, which other runtimes know."""
    return stock(*args) if torch.compiler.is_exporting() else _flex_attention(*args)


def _replace() -> None:
    stock = sys.modules[_MODULE].flex_attention_hop
    patch(sys.modules[_MODULE], flex_attention_hop=partial(_unless_exporting, stock))
    patch(sys.modules[_MODULE], _validate_device=lambda query, key, value: None)
    # This setting leaves the compiler out, and with it the warning that it is not used.
    patch(sys.modules[_MODULE], _FLEX_ATTENTION_DISABLE_COMPILE_DEBUG=True)


def install() -> None:
    when_imported(_MODULE, _replace)
