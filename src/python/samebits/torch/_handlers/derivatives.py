"""Helps an op of the library to take its further derivatives from a formula in other ops."""

import torch
from torch import Tensor
from torch.autograd import forward_ad


def has_tangent(*arguments: object) -> bool:
    """Returns whether forward-mode differentiation follows any of these."""
    if forward_ad._current_level < 0:
        return False
    tensors = (x for x in arguments if isinstance(x, Tensor))
    return any(forward_ad.unpack_dual(x).tangent is not None for x in tensors)


def is_tracked(*arguments: object) -> bool:
    """Returns whether autograd records an op on these."""
    return torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in arguments)


def with_values(formula: Tensor | None, values: Tensor | None) -> Tensor | None:
    """Returns a tensor with the derivatives of the first, and the bits of the second."""
    if formula is None or values is None:
        return None
    y = formula.reshape(values.shape).to(values.dtype).clone(memory_format=torch.contiguous_format)
    y.detach().copy_(values)
    return y
