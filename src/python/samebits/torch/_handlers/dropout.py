"""Dropout, as a product with random float32 factors.

The derivatives of every order then use the very factors of the forward pass. Those of
native_dropout would not: PyTorch works out their 1 / (1 - p) anew, in float64.
"""

import torch
from torch import Tensor

from .._calls import as_floats, require
from .._gate.many_axes import MOST_AXES
from .._gate.precision import converted

_library = torch.library.Library("samebits", "FRAGMENT")
_library.define(
    "dropout_factors(int[] size, float p, *, Device device) -> Tensor",
    tags=(torch.Tag.nondeterministic_seeded,),
)


def _factors(x: Tensor, p: float) -> Tensor:
    """Both ways give the same bits. The first is quicker, but tracers, transforms and subclasses
    of Tensor only know PyTorch's own ops."""
    is_watched = torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active()
    if type(x) is Tensor and x.dim() <= MOST_AXES and not is_watched:
        factors: Tensor = torch.ops.samebits.dropout_factors.default(x.shape, p, device=x.device)
        return factors
    ones = torch.ones_like(x, dtype=torch.float32, memory_format=torch.contiguous_format)
    return torch.native_dropout(ones, p, True)[0]


def _drops(p: float, train: bool) -> bool:
    require(0 <= p <= 1, "a probability must be from 0 to 1")
    return train and p > 0


def dropout(x: Tensor, p: float, train: bool) -> Tensor:
    if not _drops(p, train):
        return x
    y = x * _factors(x, p)
    return y if y.dtype is x.dtype else converted(y, as_floats(x).dtype)


def dropout_(x: Tensor, p: float, train: bool) -> Tensor:
    return x.mul_(_factors(x, p)) if _drops(p, train) else x
