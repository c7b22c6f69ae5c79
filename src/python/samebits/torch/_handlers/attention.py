"""Attention, each pass of which is one op of the library."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from ..._call import Out, Ref, random_source
from .._calls import compute, new_gradients, new_tensor, run
from .._legacy import replaces, unseen
from .first_order import FirstOrder, Gradients, last_derivative
from .random import generator_for, next_seed

SETTINGS = SimpleNamespace(padding_invariant=False)


class _Attention(FirstOrder):
    """The mask is an input, so that autograd refuses one that has changed since."""

    @staticmethod
    def forward(
        ctx: FunctionCtx, settings: Any, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None
    ) -> Tensor:
        ctx.settings = settings
        ctx.save_for_backward(q, k, v, mask)
        options = Ref("sb_attention_options", mask, *settings)
        with unseen():
            return compute(
                "sb_attention", new_tensor(q, *q.shape[:-1], v.shape[-1]), q, k, v, options
            )

    @staticmethod
    @last_derivative
    def backward(ctx: FunctionCtx, inputs: Sequence[Tensor], dy: Tensor) -> Gradients:
        *operands, mask = inputs
        options = Ref("sb_attention_options", mask, *ctx.settings)
        with unseen():
            gradients = new_gradients(ctx.needs_input_grad[1:], *operands, mask)
            run("sb_masked_attention_backward", *map(Out, gradients), dy, *operands, options)
        return None, *gradients


def _padding_last(k: Tensor, v: Tensor, mask: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Moves the keys before the first that any query sees to the end, where they add nothing. The
    others then have the places in the sums that they would have without padding."""
    count, shown = (
        k.shape[-2],
        mask if mask.dtype is torch.bool else mask > torch.finfo(mask.dtype).min,
    )
    shown = (
        shown[(None,) * (k.dim() - shown.dim())].expand(*[-1] * (k.dim() - 1), count).any(-2, True)
    )
    if k.dim() > 3:  # over the heads
        shown = shown.any(-3, True)
    places = torch.arange(count, device=k.device) + (shown.cumsum(-1) == 0).sum(-1, True)
    places = torch.where(places < count, places, places - count)
    mask, of_mask = torch.broadcast_tensors(mask, places)
    return *(x.gather(-2, places.mT.expand_as(x)) for x in (k, v)), mask.gather(-1, of_mask)


@replaces("scaled_dot_product_attention")
def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0,
    causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    # The library groups heads by itself, where all other sizes agree.
    in_groups = enable_gqa and k.shape[:-2] == v.shape[:-2] and q.shape[:-3] == k.shape[:-3]
    if enable_gqa and not in_groups:
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    if not in_groups and not q.shape[:-2] == k.shape[:-2] == v.shape[:-2]:
        batch = torch.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
        q, k, v = (x.expand(*batch, -1, -1) for x in (q, k, v))
    if SETTINGS.padding_invariant and mask is not None and not causal:
        k, v, mask = _padding_last(k, v, mask)
    with unseen():
        if mask is not None and mask.dtype == torch.bool:
            mask = torch.where(mask, 0.0, -torch.inf).float()
        source = random_source(next_seed(generator_for(q)) if dropout else 0)
    return _Attention.apply((causal, scale is not None, scale or 0, dropout, source), q, k, v, mask)
