"""The base of the layers whose backward pass is one op of the library. Autograd cannot see into
that op, so every other derivative must raise. It would otherwise be taken for zero."""

from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from ...errors import NotCoveredError
from .._refusals import users_line

Gradients = tuple[Tensor | None, ...]


def _refuse(what: str) -> NoReturn:
    raise NotCoveredError(
        f"samebits does not cover {what} through normalisation, attention, LSTM or GRU layers."
        f"{users_line()} Write the layer out in simpler ops, which have all their derivatives."
    )


def has_tangent(x: Tensor | None) -> bool:
    """Whether forward-mode differentiation follows x."""
    forward_ad = torch.autograd.forward_ad
    is_possible = forward_ad._current_level >= 0 and x is not None
    return is_possible and forward_ad.unpack_dual(x).tangent is not None


class FirstOrder(torch.autograd.Function):
    """A subclass decorates its `backward` with `last_derivative`."""

    @classmethod
    def apply(cls, *args: Any) -> Any:
        if torch._C._are_functorch_transforms_active():
            _refuse("torch.func")
        return super().apply(*args)

    @staticmethod
    def jvp(ctx: FunctionCtx, *tangents: Tensor | None) -> NoReturn:
        _refuse("forward-mode derivatives")


class _Last(FirstOrder):
    """Ties gradients to all the tensors that they depend on. Autograd then reaches this node
    whenever it differentiates them, with respect to anything."""

    @staticmethod
    def forward(ctx: FunctionCtx, gradients: Gradients, *sources: Tensor | None) -> Gradients:
        return gradients

    @staticmethod
    def backward(ctx: FunctionCtx, *upstream: Tensor | None) -> NoReturn:
        _refuse("second derivatives")


def last_derivative(backward: Callable[..., Gradients]) -> Callable[..., Gradients]:
    """`backward` takes the context, the saved tensors and then the upstream gradients. All of the
    layer's inputs must be saved."""

    @wraps(backward)
    def run(ctx: FunctionCtx, *upstream: Tensor | None) -> Gradients:
        # Under activation checkpointing, these can be read only once.
        inputs = ctx.saved_tensors
        if not all(dy is None or torch._C._has_storage(dy) for dy in upstream):
            _refuse("batched gradients")
        if any(map(has_tangent, upstream)):
            _refuse("forward-mode derivatives")
        with torch.no_grad():
            gradients = backward(ctx, inputs, *upstream)
        return _Last.apply(gradients, *inputs, *upstream) if torch.is_grad_enabled() else gradients

    return run
