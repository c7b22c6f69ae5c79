"""Handles the rarer activations, and the forward derivatives of GLU. The others are in C."""

import torch
from torch import Tensor

from .._calls import require


def threshold(x: Tensor, threshold: float, value: float) -> Tensor:
    return torch.where(x <= threshold, value, x)


def shrink_backward(dy: Tensor, x: Tensor, lambd: float) -> Tensor:
    return dy.masked_fill((x >= -lambd) & (x <= lambd), 0)


def hardshrink(x: Tensor, lambd: float = 0.5) -> Tensor:
    return shrink_backward(x, x, lambd)


def softshrink(x: Tensor, lambd: float = 0.5) -> Tensor:
    require(lambd >= 0, f"lambda is {lambd}, and must not be negative")
    return x - x.clamp(-lambd, lambd)


def glu_jvp(glu: Tensor, x: Tensor, dx: Tensor, dim: int) -> Tensor:
    """The result is values * sigmoid(gates), where those are the halves of x."""
    sigmoid = x.tensor_split(2, dim)[1].sigmoid()
    d_values, d_gates = dx.tensor_split(2, dim)
    return d_values * sigmoid + glu * (1 - sigmoid) * d_gates


def glu_backward_jvp(
    grad_x: Tensor, grad_glu: Tensor, x: Tensor, dgrad_glu: Tensor, dx: Tensor, dim: int
) -> Tensor:
    """The halves of grad_x are grad_glu * sigmoid, and that times values * (1 - sigmoid)."""
    (values, gates), (d_values, d_gates) = x.tensor_split(2, dim), dx.tensor_split(2, dim)
    sigmoid, of_values = gates.sigmoid(), grad_x.tensor_split(2, dim)[0]
    rest, d_sigmoid = 1 - sigmoid, sigmoid * (1 - sigmoid) * d_gates
    first = dgrad_glu * sigmoid + grad_glu * d_sigmoid
    second = first * values * rest + of_values * (d_values * rest - values * d_sigmoid)
    return torch.cat([first, second], dim)
