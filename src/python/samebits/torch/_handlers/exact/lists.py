"""Handles the ops that copy the pieces of a tensor, with a few launches for all of them."""

from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch._ops import OpOverload

from ..._calls import require


def copy_pieces(op: "OpOverload[..., Any]", x: torch.Tensor, *args: Any, **kwargs: Any) -> object:
    """The op is the copying form of one that returns views, as unbind_copy is of unbind."""
    if x.is_cpu:
        return op.redispatch(DispatchKeySet(DispatchKey.CPU), x, *args, **kwargs)
    out = kwargs.pop("out", None)
    pieces = getattr(torch.ops.aten, op._opname.removesuffix("_copy"))(x, *args, **kwargs)
    targets = [x.new_empty(piece.shape) for piece in pieces] if out is None else out
    require(
        len(targets) == len(pieces), f"there are {len(pieces)} pieces, and {len(targets)} outputs"
    )
    for y, piece in zip(targets, pieces, strict=True):
        require(y.dtype is x.dtype and not y.is_cpu, "an output has another type or device")
        if y.shape != piece.shape:
            y.resize_(piece.shape)
    if pieces:
        torch._foreach_copy_(targets, pieces)
    return targets if out is None else None
