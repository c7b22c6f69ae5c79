"""Gives the norms their forward derivatives, and the derivatives of their gradients.

PyTorch's formulas will not do. Those of layer and batch norm take the statistics for constants, so
any further derivative is wrong. Those of group and RMS norm change a gradient's bits under
create_graph. Several differ between versions. Here the values always come from the handlers.
"""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._gate.registration import for_further_derivatives
from .._handlers.derivatives import has_tangent, with_values

Results = tuple[Tensor | None, ...]
aten = torch.ops.aten


class _Layout(NamedTuple):
    """Says how a norm sees its input, and the weight and bias that broadcast to it."""

    shape: Sequence[int]
    axes: Sequence[int]  # those that are normalised
    parameter_shape: Sequence[int]
    is_centred: bool = True


def _by_row(x: Tensor, normalized_shape: Sequence[int], is_centred: bool = True) -> _Layout:
    return _Layout(x.shape, range(-len(normalized_shape), 0), normalized_shape, is_centred)


def _by_channel(x: Tensor) -> _Layout:
    return _Layout([*x.shape[:2], prod(x.shape[2:])], [0, 2], [x.shape[1], 1])


def _by_group(batch: int, channels: int, plane: int, groups: int) -> _Layout:
    return _Layout(
        [batch, groups, channels // groups, plane], [2, 3], [groups, channels // groups, 1]
    )


def _count(layout: _Layout) -> int:
    return prod(layout.shape[axis] for axis in layout.axes)


def _mean(layout: _Layout, x: Tensor) -> Tensor:
    """The second derivative of torch.mean rounds otherwise in older versions."""
    return x.sum(list(layout.axes), keepdim=True) / _count(layout)


def _standardized(layout: _Layout, x: Tensor, saved_rstd: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the normalised x, its mean, and 1 / sqrt(variance + eps), all as functions of x."""
    x = x.reshape(layout.shape).to(torch.promote_types(x.dtype, torch.float32))
    mean = _mean(layout, x)
    centred = x - mean if layout.is_centred else x
    variance = _mean(layout, centred * centred)
    # Backward ops get no eps, so the saved statistic gives the value of variance + eps.
    saved = saved_rstd.detach().reshape(variance.shape)
    rstd = ((saved * saved).reciprocal() + (variance - variance.detach())).rsqrt()
    return centred * rstd, mean, rstd


def _affine(
    layout: _Layout, z: Tensor, weight: Tensor | None, bias: Tensor | None = None
) -> Tensor:
    y = z if weight is None else z * weight.reshape(layout.parameter_shape)
    return y if bias is None else y + bias.reshape(layout.parameter_shape)


def _gradients(
    layout: _Layout, dy: Tensor, x: Tensor, weight: Tensor | None, saved_rstd: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    z, _, rstd = _standardized(layout, x, saved_rstd)
    dy = dy.reshape(layout.shape).to(z.dtype)
    dz = _affine(layout, dy, weight)
    centred = dz - _mean(layout, dz) if layout.is_centred else dz
    dx = rstd * (centred - z * _mean(layout, dz * z))
    return dx, (dy * z).sum_to_size(layout.parameter_shape), dy.sum_to_size(layout.parameter_shape)


def _values(op: Callable[..., Any], *args: object) -> Any:
    """Runs the op's handler, since nothing is left to differentiate."""
    return op(*(x.detach() if isinstance(x, Tensor) else x for x in args))


# ---- Backward ops ----


def _layer_norm_backward(*args: Any) -> Results:
    dy, x, normalized_shape, _, rstd, weight, *_ = args
    values = _values(aten.native_layer_norm_backward.default, *args)
    formulas = _gradients(_by_row(x, normalized_shape), dy, x, weight, rstd)
    return tuple(map(with_values, formulas, values))


def _rms_norm_backward(*args: Any) -> Results:
    dy, x, normalized_shape, rstd, weight, _ = args
    values = _values(aten._fused_rms_norm_backward.default, *args)
    formulas = _gradients(_by_row(x, normalized_shape, is_centred=False), dy, x, weight, rstd)
    return tuple(map(with_values, formulas, values))


def _group_norm_backward(*args: Any) -> Results:
    dy, x, _, rstd, weight, *sizes, _ = args
    values = _values(aten.native_group_norm_backward.default, *args)
    return tuple(map(with_values, _gradients(_by_group(*sizes), dy, x, weight, rstd), values))


def _frozen(x: Tensor, mean: Tensor, variance: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    """Returns x, normalised by the running statistics, and the factor that does so."""
    dtype = torch.promote_types(x.dtype, torch.float32)
    rstd = (variance.to(dtype) + eps).rsqrt()[:, None]
    return (x.reshape(_by_channel(x).shape).to(dtype) - mean[:, None]) * rstd, rstd


def _batch_norm_backward(*args: Any) -> Results:
    dy, x, weight, running_mean, running_var, _, saved_rstd, train, eps, _ = args
    values = _values(aten.native_batch_norm_backward.default, *args)
    if train:
        formulas = _gradients(_by_channel(x), dy, x, weight, saved_rstd)
    else:
        z, rstd = _frozen(x, running_mean, running_var, eps)
        dy = dy.reshape(z.shape).to(z.dtype)
        formulas = _affine(_by_channel(x), dy * rstd, weight), (dy * z).sum([0, 2]), dy.sum([0, 2])
    return tuple(map(with_values, formulas, values))


# ---- Forward ops ----


def _layer_norm(*args: Any) -> Results:
    x, normalized_shape, weight, bias, _ = args
    y, mean, rstd = _values(aten.native_layer_norm.default, *args)
    layout = _by_row(x, normalized_shape)
    z, _, _ = _standardized(layout, x, rstd)
    return with_values(_affine(layout, z, weight, bias), y), mean, rstd


def _batch_norm(*args: Any) -> Results:
    x, weight, bias, running_mean, running_var, training, _, eps = args
    y, mean, rstd = _values(aten.native_batch_norm.default, *args)
    layout = _by_channel(x)
    z, *_ = (
        _standardized(layout, x, rstd) if training else _frozen(x, running_mean, running_var, eps)
    )
    return with_values(_affine(layout, z, weight, bias), y), mean, rstd


# ---- Group and RMS norm, whose nodes in PyTorch skip the backward op under create_graph ----


def _through_statistics(
    layout: _Layout, x: Tensor, saved_rstd: Tensor, d_mean: Tensor | None, d_rstd: Tensor | None
) -> Tensor:
    """Returns what the gradients of the statistics add to that of x."""
    z, _, rstd = _standardized(layout, x, saved_rstd)
    total = torch.zeros_like(z)
    if d_mean is not None:
        total = total + d_mean.reshape(rstd.shape)
    if d_rstd is not None:
        total = total - d_rstd.reshape(rstd.shape) * rstd * rstd * z
    return (total / _count(layout)).reshape(x.shape)


class _GroupNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, *others: Any) -> Results:
        _, *ctx.sizes, _ = others
        y, mean, rstd = aten.native_group_norm.default(x, weight, *others)
        ctx.save_for_backward(x, mean, rstd, weight)
        ctx.set_materialize_grads(False)
        return y, mean, rstd

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> Results:
        (dy, d_mean, d_rstd), (x, mean, rstd, weight) = upstream, ctx.saved_tensors
        dx = d_weight = d_bias = None
        if dy is not None:
            dx, d_weight, d_bias = aten.native_group_norm_backward.default(
                dy, x, mean, rstd, weight, *ctx.sizes, ctx.needs_input_grad[:3]
            )
        if d_mean is not None or d_rstd is not None:
            more = _through_statistics(_by_group(*ctx.sizes), x, rstd, d_mean, d_rstd)
            dx = more if dx is None else dx + more
        return dx, d_weight, d_bias, *[None] * 5


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, shape: list[int], weight: Tensor | None, eps: float | None
    ) -> Results:
        y, rstd = torch._fused_rms_norm(x, shape, weight, eps)
        ctx.shape = shape
        ctx.save_for_backward(x, rstd, weight)
        ctx.set_materialize_grads(False)
        return y, rstd

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> Results:
        (dy, d_rstd), (x, rstd, weight) = upstream, ctx.saved_tensors
        dx = d_weight = None
        if dy is not None:
            dx, d_weight = aten._fused_rms_norm_backward.default(
                dy, x, ctx.shape, rstd, weight, ctx.needs_input_grad[::2]
            )
        if d_rstd is not None:
            layout = _by_row(x, ctx.shape, is_centred=False)
            more = _through_statistics(layout, x, rstd, None, d_rstd)
            dx = more if dx is None else dx + more
        return dx, None, d_weight, None


def _needs_formula(args: Sequence[object]) -> bool:
    return torch._C._are_functorch_transforms_active() or has_tangent(*args)


def _group_norm(*args: Any) -> Any:
    if not _needs_formula(args):
        return _GroupNorm.apply(*args)
    x, weight, bias, *sizes, _ = args
    values = _values(aten.native_group_norm.default, *args)
    layout = _by_group(*sizes)
    z, mean, rstd = _standardized(layout, x, values[2])
    return tuple(map(with_values, (_affine(layout, z, weight, bias), mean, rstd), values))


def _rms_norm(*args: Any) -> Any:
    if not _needs_formula(args):
        return _RmsNorm.apply(*args)
    x, normalized_shape, weight, _ = args
    values = _values(aten._fused_rms_norm.default, *args)
    layout = _by_row(x, normalized_shape, is_centred=False)
    z, _, rstd = _standardized(layout, x, values[1])
    return tuple(map(with_values, (_affine(layout, z, weight), rstd), values))


def install() -> None:
    for_further_derivatives("native_layer_norm", _layer_norm, also_if_tracked=False)
    for_further_derivatives("native_batch_norm", _batch_norm, also_if_tracked=False)
    for_further_derivatives("native_group_norm", _group_norm)
    for_further_derivatives("_fused_rms_norm", _rms_norm)
    for_further_derivatives("native_layer_norm_backward", _layer_norm_backward)
    for_further_derivatives("native_batch_norm_backward", _batch_norm_backward)
    for_further_derivatives("native_group_norm_backward", _group_norm_backward)
    for_further_derivatives("_fused_rms_norm_backward", _rms_norm_backward)
