"""Moves the keys of attention to the indices that they have in a full pass without padding.

A key that a mask hides adds nothing to a sum, but those before it decide how the others are
grouped, and so the last bits.
"""

import torch
from torch import Tensor


def _leading_hidden(k: Tensor, mask: Tensor) -> Tensor:
    """Counts the keys before the first that any query of any head sees, as [..., 1, 1]."""
    shown = mask if mask.dtype is torch.bool else mask > torch.finfo(mask.dtype).min
    shown = shown[(None,) * (k.dim() - shown.dim())]
    shown = shown.expand(*[-1] * (k.dim() - 1), k.shape[-2]).any(-2, True)
    if k.dim() > 3:
        shown = shown.any(-3, True)
    return (shown.cumsum(-1) == 0).sum(-1, True)


def _rotated(k: Tensor, v: Tensor, mask: Tensor, first: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Moves the keys before the index first[..., 1, 1] to the end."""
    count = k.shape[-2]
    indices = torch.arange(count, device=k.device) + first
    indices = torch.where(indices < count, indices, indices - count)
    mask, of_mask = torch.broadcast_tensors(mask, indices)
    k, v = (x.gather(-2, indices.mT.expand_as(x)) for x in (k, v))
    return k, v, mask.gather(-1, of_mask)


def in_place_for_sums(
    k: Tensor, v: Tensor, mask: Tensor, skips_padding: bool
) -> tuple[Tensor, Tensor, Tensor]:
    return _rotated(k, v, mask, _leading_hidden(k, mask)) if skips_padding else (k, v, mask)
