"""Moves the keys of attention to the indices that they have in a full pass without padding.

A key that a mask hides adds nothing to a sum, but those before it decide how the others are
grouped, and so the last bits.
"""

from contextvars import ContextVar
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

_MATMUL_BLOCK = 256  # A matrix multiplication sums its terms in blocks of this many.


class Window(NamedTuple):
    """Says where the keys from a sliding cache lie in their sequences."""

    dropped: int  # the number of keys before them
    is_token: Tensor | None  # [batch, positions], false for padding


# Only a model's library can know this, and it sets it around a call of attention.
WINDOW: ContextVar[Window | None] = ContextVar("window", default=None)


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


def _after_hidden(k: Tensor, v: Tensor, mask: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Puts that many hidden keys first."""
    if not count:
        return k, v, mask
    mask = mask.expand(*mask.shape[:-1], k.shape[-2])
    mask = F.pad(mask, (count, 0), value=False if mask.dtype is torch.bool else -torch.inf)
    return F.pad(k, (0, 0, count, 0)), F.pad(v, (0, 0, count, 0)), mask


def as_in_a_full_pass(
    k: Tensor, v: Tensor, mask: Tensor, skips_padding: bool
) -> tuple[Tensor, Tensor, Tensor]:
    window = WINDOW.get()
    if window is None:
        return _rotated(k, v, mask, _leading_hidden(k, mask)) if skips_padding else (k, v, mask)
    # A shift by this many keys regroups neither a pairwise sum of them all nor a matmul's blocks.
    period = max(_MATMUL_BLOCK, 1 << (k.shape[-2] - 1).bit_length())
    if not skips_padding or window.is_token is None:
        return _after_hidden(k, v, mask, window.dropped % period)
    # Each sequence has its own shift, which is negative while padding remains among the keys.
    shifts = window.dropped - (window.is_token.to(k.device).cumsum(-1) == 0).sum(-1)
    shifts = torch.where(shifts < 0, shifts, shifts % period).view(-1, *[1] * (k.dim() - 1))
    room = min(window.dropped, period - 1)
    return _rotated(*_after_hidden(k, v, mask, room), room - shifts)
