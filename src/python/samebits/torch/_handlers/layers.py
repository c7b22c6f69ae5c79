"""Normalisation and attention, each pass of which is one op of the library."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from ..._call import Out, Ref
from ...errors import ArgumentError
from .._calls import compute, new_gradients, new_tensor, run
from .._gate.precision import in_float32
from .._legacy import replaces, unseen
from .first_order import FirstOrder, Gradients, last_derivative


class _Layer(FirstOrder):
    """An op whose backward pass takes dy, its first `kept` inputs, and the same options."""

    @staticmethod
    def forward(
        ctx: FunctionCtx,
        name: str,
        shape: Sequence[int],
        options: Any,
        kept: int,
        *inputs: Tensor | None,
    ) -> Tensor:
        ctx.name, ctx.options, ctx.kept = name, options, kept
        ctx.save_for_backward(*inputs)
        with unseen():
            return compute(name, new_tensor(inputs[0], *shape), *inputs, *options)

    @staticmethod
    @last_derivative
    def backward(ctx: FunctionCtx, inputs: Sequence[Tensor], dy: Tensor) -> Gradients:
        with unseen():
            gradients = new_gradients(ctx.needs_input_grad[4:], *inputs)
            run(f"{ctx.name}_backward", *map(Out, gradients), dy, *inputs[: ctx.kept], *ctx.options)
        return None, None, None, None, *gradients


@replaces("batch_norm")
def _batch_norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor | None,
    variance: Tensor | None,
    *options: Any,
) -> Tensor:
    training, momentum, epsilon, _ = options
    running = [Out(s) if training else s for s in (mean, variance)]
    settings = Ref("sb_batch_norm_options", *running, momentum, epsilon, not training)
    return _Layer.apply("sb_batch_norm", x.shape, [settings], 2, x, weight, bias)


def _normalize(
    name: str, x: Tensor, shape: Sequence[int], epsilon: float, *factors: Tensor | None
) -> Tensor:
    if list(x.shape[-len(shape) :]) != list(shape):
        raise ArgumentError(f"x has shape {list(x.shape)}, and must end in {list(shape)}")
    if len(shape) == 1:
        return _Layer.apply(name, x.shape, [epsilon], 2, x, *factors)
    rows = x.flatten(-len(shape))
    factors = tuple(f if f is None else f.flatten() for f in factors)
    return _Layer.apply(name, rows.shape, [epsilon], 2, rows, *factors).view(x.shape)


@replaces("layer_norm")
def _layer_norm(
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Tensor:
    return _normalize("sb_layer_norm", x, shape, eps, weight, bias)


@replaces("rms_norm")
def _rms_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    return _normalize("sb_rms_norm", x, shape, 2**-23 if eps is None else eps, weight)


@replaces("group_norm")
@in_float32
def _group_norm(
    x: Tensor,
    groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn: bool = True,
) -> Tensor:
    return _Layer.apply("sb_group_norm", x.shape, [groups, eps], 2, x, weight, bias)


@replaces("_weight_norm")
def _weight_norm(direction: Tensor, length: Tensor, dim: int = 0) -> Tensor:
    return direction * (length / torch.norm_except_dim(direction, 2, dim))
