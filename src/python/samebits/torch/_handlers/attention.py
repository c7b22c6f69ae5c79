"""Leads scaled_dot_product_attention to the backend op of src/torch/handlers/attention.c, or to its
formula where that op has no derivative."""

from collections.abc import Callable
from types import SimpleNamespace

import torch
from torch import Tensor

from . import attention_formulas, key_positions
from .derivatives import has_tangent

SETTINGS = SimpleNamespace(padding_invariant=False)
_RANK = 4  # PyTorch's rules for the backend op expect [batch, heads, rows, columns].

Attend = Callable[[Tensor, Tensor, Tensor, Tensor | None, float, bool, float | None], Tensor]


def _with_heads(x: Tensor) -> Tensor:
    return x[(None,) * (_RANK - x.dim())]


def _forget_result(y: Tensor, stand_in: Tensor) -> None:
    """PyTorch saves the result for the backward pass, which does not read it. Without it the memory
    is freed sooner, and the result may be changed in place."""
    if type(y) is Tensor and not torch._C._autograd._top_saved_tensors_default_hooks(True):
        saved = y.grad_fn._raw_saved_output
        saved.register_hooks(lambda _: None, lambda _: stand_in)


def _by_backend_op(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
) -> Tensor:
    rank = q.dim()
    if 2 <= rank < _RANK and min(k.dim(), v.dim()) >= 2 and (mask is None or mask.dim() <= rank):
        # Autograd starts with the latest view, so a tensor in several roles sums from dq to d_mask.
        mask = mask if mask is None else _with_heads(mask)
        v, k, q = map(_with_heads, (v, k, q))
        y = _by_backend_op(q, k, v, mask, dropout_p, is_causal, scale)
        return y.squeeze(tuple(range(_RANK - rank)))
    if (mesh := getattr(q, "device_mesh", None)) is not None:
        # DTensor splits the batch or the heads of all operands alike.
        mask = mask if mask is None else mask.expand(*q.shape[:-1], k.shape[-2])
        if k.shape[-3] % mesh.size():
            k, v = (attention_formulas.for_each_head(x, q) for x in (k, v))
    if mask is not None and mask.dtype is torch.bool and torch.is_grad_enabled():
        # PyTorch lets a program change such a mask before the backward pass.
        mask = mask.clone() if q.requires_grad or k.requires_grad or v.requires_grad else mask
    y, empty, _, _ = torch._scaled_dot_product_efficient_attention(
        q, k, v, mask, False, dropout_p, is_causal, scale=scale
    )
    if y.requires_grad:
        _forget_result(y, empty)
    return y


def _by_either(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
) -> Tensor:
    is_spelt_out = q.dtype is torch.float64 or has_tangent(q, k, v, mask)
    attend = attention_formulas.attention if is_spelt_out else _by_backend_op
    return attend(q, k, v, mask, dropout_p, is_causal, scale)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    attend: Attend = _by_either,
) -> Tensor:
    q, k, v, mask = query, key, value, attn_mask
    of_q, of_k, of_v = q.shape[:-2], k.shape[:-2], v.shape[:-2]
    # The library groups heads by itself, where all other sizes agree.
    if not (of_k == of_v and (of_q[:-1] == of_k[:-1] if enable_gqa else of_q == of_k)):
        if enable_gqa:
            k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
        if not q.shape[:-2] == k.shape[:-2] == v.shape[:-2]:
            batch = torch.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
            q, k, v = (x.expand(*batch, -1, -1) for x in (q, k, v))
    if mask is not None and not is_causal:
        k, v, mask = key_positions.as_in_a_full_pass(k, v, mask, SETTINGS.padding_invariant)
    return attend(q, k, v, mask, dropout_p, is_causal, scale)
