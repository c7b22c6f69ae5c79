"""Casts on the cpu. PyTorch leaves two kinds to the processor, and the library does those again: a
float that an integer type cannot hold, and a NaN that becomes a 16-bit float."""

import torch
from torch import Tensor

from ._tensors import TYPES, written


def _is_plain(x: Tensor) -> bool:
    is_dense = type(x) in (torch.Tensor, torch.nn.Parameter) and x.layout is torch.strided
    return bool(is_dense and x.is_cpu and x.dtype in TYPES and not x.is_nested and x.numel())


def _depends_on_processor(dtype: torch.dtype, x: Tensor) -> bool:
    if dtype.is_floating_point:
        return bool(dtype.itemsize == 2 and x.amax().isnan())
    limits, (lowest, highest) = torch.iinfo(dtype), x.aminmax()
    return not limits.min - 1 < lowest.item() <= highest.item() < limits.max + 1


def settled(y: Tensor, x: Tensor) -> Tensor:
    """Takes and returns y, into which PyTorch has just cast x."""
    if not (_is_plain(x) and x.is_floating_point() and _is_plain(y)):
        return y
    if y.dtype not in (x.dtype, torch.bool) and _depends_on_processor(y.dtype, x):
        # PyTorch goes to a 16-bit float by way of float32.
        written("sb_cast", y, (x.float() if y.is_floating_point() else x).expand(y.shape))
    return y
