"""Spells attention and its gradients out in ops that have all their derivatives.

The steps are the library's, as in docs/reference/numerics.md, so the result has its bits. All
weights [..., queries, keys] are in memory at once.
"""

import math
from collections.abc import Callable, Sequence
from ctypes import c_float

import torch
from torch import Tensor

from ...errors import ArgumentError, DTypeError


def for_each_head(x: Tensor, q: Tensor) -> Tensor:
    """Repeats each head of the keys or values for the heads of q that share it."""
    if x.shape[:-2] == q.shape[:-2]:
        return x
    if min(x.dim(), q.dim()) < 3 or not x.shape[-3] or q.shape[-3] % x.shape[-3]:
        raise ArgumentError(f"the heads of {list(x.shape)} must divide those of {list(q.shape)}")
    return x.repeat_interleave(q.shape[-3] // x.shape[-3], -3)


def _over_groups(gradient: Tensor, x: Tensor) -> Tensor:
    if gradient.shape == x.shape:
        return gradient
    return gradient.reshape(*x.shape[:-2], -1, *x.shape[-2:]).sum(-3)


def widened(x: Tensor) -> Tensor:
    return x if x.dtype is torch.float64 else x.float()


def as_under_autocast(x: Tensor) -> Tensor:
    is_narrowed = x.is_floating_point() and x.dtype is not torch.float64
    if x.device.type == "meta" or not (is_narrowed and torch.is_autocast_enabled(x.device.type)):
        return x
    return x.to(torch.get_autocast_dtype(x.device.type))


def _scale_of(q: Tensor, scale: float | None) -> float:
    if scale is not None:
        return scale
    root = math.sqrt(max(int(q.shape[-1]), 1))
    return 1 / (root if q.dtype is torch.float64 else c_float(root).value)


def softmax(scores: Tensor) -> Tensor:
    """Gives +0 to a query that sees no key."""
    sees_nothing = (scores == -math.inf).all(-1, True)
    return scores.masked_fill(sees_nothing, 0).softmax(-1).masked_fill(sees_nothing, 0)


def _weights(q: Tensor, k: Tensor, mask: Tensor | None, is_causal: bool, scale: float) -> Tensor:
    scores = (q @ k.mT) * scale
    if mask is not None:
        if mask.dtype is torch.bool:
            mask = torch.zeros_like(mask, dtype=scores.dtype).masked_fill(~mask, -math.inf)
        scores = scores + mask.to(scores.dtype).expand_as(scores)
    if is_causal:
        is_later = q.new_ones(scores.shape[-2:], dtype=torch.bool).triu(1)
        scores = scores.masked_fill(is_later, -math.inf)
    return softmax(scores)


def _check(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None) -> None:
    if min(q.dim(), k.dim(), v.dim()) < 2:
        raise ArgumentError("attention needs a query, a key and a value with at least 2 axes")
    if not (q.is_floating_point() and q.dtype == k.dtype == v.dtype):
        raise DTypeError(f"attention needs one float type, and has {q.dtype}, {k.dtype}, {v.dtype}")
    if mask is not None and not (mask.is_floating_point() or mask.dtype is torch.bool):
        raise DTypeError(f"the mask of attention must hold bools or floats, and has {mask.dtype}")


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
) -> Tensor:
    # Under torch.func, a call arrives here before autocast has seen it.
    q, k, v = map(as_under_autocast, (q, k, v))
    mask = mask if mask is None else as_under_autocast(mask)
    _check(q, k, v, mask)
    with torch._C._DisableAutocast():
        keys, values = (for_each_head(widened(x), q) for x in (k, v))
        weights = _weights(widened(q), keys, mask, is_causal, _scale_of(q, scale))
        if dropout_p:
            ones = torch.ones_like(weights, dtype=torch.float32)
            weights = weights * torch.native_dropout(ones, dropout_p, True)[0]
        return (weights @ values).to(q.dtype)


def gradients(
    dy: Tensor,
    inputs: tuple[Tensor, Tensor, Tensor, Tensor | None],
    seed: Tensor,
    dropout_p: float,
    are_needed: Sequence[bool],
    is_causal: bool,
    scale: float | None,
) -> list[Tensor | None]:
    """Returns the gradients of q, k, v and the mask, or None for those that are not needed."""
    q, k, v, mask = inputs
    with torch._C._DisableAutocast():
        keys, values = (for_each_head(widened(x), q) for x in (k, v))
        dy, queries, scale = widened(dy), widened(q), _scale_of(q, scale)
        kept = weights = _weights(queries, keys, mask, is_causal, scale)
        d_weights = dy @ values.mT
        if dropout_p:
            factors = torch.ops.samebits.attention_dropout_factors(
                seed, weights.shape, dropout_p, device=weights.device
            )
            kept, d_weights = weights * factors, d_weights * factors
        d_scores = weights * (d_weights - (weights * d_weights).sum(-1, True))
        formulas: tuple[Callable[[Tensor], Tensor], ...] = (
            lambda x: (d_scores @ keys) * scale,
            lambda x: _over_groups((d_scores.mT @ queries) * scale, x),
            lambda x: _over_groups(kept.mT @ dy, x),
            lambda x: d_scores.sum_to_size(x.shape),
        )
        return [
            formula(x).to(x.dtype) if is_needed and x is not None else None
            for formula, x, is_needed in zip(formulas, inputs, are_needed, strict=True)
        ]
