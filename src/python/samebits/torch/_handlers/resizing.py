"""Interpolation, and the gradient of padding by reflection or repetition."""

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import FunctionCtx

from ..._call import Out, Ref
from ..._library import lib
from ...errors import ArgumentError
from .._calls import compute, new_tensor, run
from .._gate.precision import in_float32
from .._legacy import HANDLERS, replaces, unseen
from .first_order import has_tangent

NEAREST, NEAREST_EXACT = lib.SB_NEAREST, lib.SB_NEAREST_EXACT
LINEAR, CUBIC = lib.SB_LINEAR, lib.SB_CUBIC
# Each mode has this many taps along an axis.
TAPS = {NEAREST: 1, NEAREST_EXACT: 1, LINEAR: 2, CUBIC: 4}


def _padding(repeats_edge: bool, amounts: Sequence[int]) -> Ref:
    """PyTorch gives two amounts for each axis, from the last."""
    return Ref("sb_padding", repeats_edge, tuple(amounts[-2::-2]))


def _batched(x: Tensor, amounts: Sequence[int]) -> Tensor:
    return x[None] if x.dim() == len(amounts) // 2 + 1 else x


def pad(repeats_edge: bool, x: Tensor, amounts: Sequence[int]) -> Tensor:
    sizes = list(x.shape)
    for axis, amount in enumerate(amounts):
        sizes[-1 - axis // 2] += amount
    y = new_tensor(x, *sizes, dtype=x.dtype)
    compute("sb_pad", _batched(y, amounts), _batched(x, amounts), _padding(repeats_edge, amounts))
    return y


def _pad_backward(repeats_edge: bool, dy: Tensor, x: Tensor, amounts: Sequence[int]) -> Tensor:
    dx, padding = new_tensor(dy, *x.shape), _padding(repeats_edge, amounts)
    compute("sb_pad_backward", _batched(dx, amounts), _batched(dy, amounts), padding)
    return dx


class _Resizing(NamedTuple):
    mode: int
    aligns_corners: bool
    steps: list[float]
    sizes: Sequence[int]  # of the output's last axes

    def options(self, first_axis: int = 0) -> Ref:
        steps = tuple(self.steps[first_axis:])
        return Ref("sb_interpolation", self.mode, self.aligns_corners, steps)


def resizing(
    mode: int,
    shape: Sequence[int],
    sizes: Sequence[int],
    corners: bool,
    scales: Sequence[Any],
    antialias: bool = False,
) -> _Resizing:
    if len(shape) != 2 + len(sizes) or min(*shape[1:], *sizes) < 1:
        raise ArgumentError(f"cannot resize {list(shape)} to {list(sizes)}")

    def step(inputs: int, outputs: int, scale: float | None) -> float:
        if corners:
            return (inputs - 1) / (outputs - 1) if outputs > 1 else 0
        # In some modes PyTorch ignores the scale of an axis that keeps its size, or that doubles.
        is_nearest_2d = mode == NEAREST and len(sizes) == 2
        keeps = outputs == inputs and (antialias or mode == LINEAR or is_nearest_2d)
        if not scale or scale < 0 or keeps or (outputs == 2 * inputs and is_nearest_2d):
            return inputs / outputs
        return 1 / scale if mode >= LINEAR else inputs / (inputs * scale)

    steps = [step(*axis) for axis in itertools.zip_longest(shape[2:], sizes, scales)]
    return _Resizing(mode, corners, steps, sizes)


def _interpolate(x: Tensor, how: _Resizing) -> Tensor:
    y = new_tensor(x, *x.shape[:2], *how.sizes, dtype=x.dtype)
    return compute("sb_interpolate", y, x, how.options())


def _taps(x: Tensor, how: _Resizing) -> list[tuple[Any, Any]]:
    """The places and weights of each axis, as [taps, ...] to broadcast against the output."""
    tables = []
    with unseen(), torch._C._DisableFuncTorch():
        for axis, size in enumerate(how.sizes):
            places = new_tensor(x, TAPS[how.mode], size, dtype=torch.int32)
            weights, inputs = new_tensor(x, *places.shape, dtype=torch.float32), x.shape[2 + axis]
            run("sb_interpolation_taps", Out(places), Out(weights), inputs, how.options(axis))
            shape = *places.shape, *[1] * (len(how.sizes) - 1 - axis)
            tables.append((places.view(shape), weights.view(shape)))
    return tables


def _op_by_op(copies: Sequence[Tensor], how: _Resizing) -> Tensor:
    """The same bits, from ops that PyTorch can transform and differentiate further. There is a copy
    of x for each combination of taps."""
    places, weights = zip(*_taps(copies[0], how), strict=True)
    combinations = zip(copies, itertools.product(*places), strict=True)
    values = [torch.ops.aten.index(x, [None, None, *at]) for x, at in combinations]
    taps = TAPS[how.mode]

    def blend(x: Sequence[Tensor], weight: Tensor) -> Tensor:
        if how.mode == LINEAR:
            return x[0] + (x[1] - x[0]) * weight[1]
        result = x[0] if taps == 1 else x[0] * weight[0]
        for tap in range(1, taps):
            result = result + x[tap] * weight[tap]
        return result

    for weight in reversed(weights):
        values = [blend(values[i : i + taps], weight) for i in range(0, len(values), taps)]
    return values[0]


class _Blend(torch.autograd.Function):
    """Takes x once for each combination of taps, from the last. Autograd then adds their shares to
    any other gradient of x one by one, which is the released order."""

    @staticmethod
    def forward(ctx: FunctionCtx, how: _Resizing, *copies: Tensor) -> Tensor:
        ctx.how, ctx.shape = how, (len(copies), *copies[0].shape)
        with unseen():
            return _interpolate(copies[0], how)

    @staticmethod
    def backward(ctx: FunctionCtx, dy: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled() or not torch._C._has_storage(dy) or has_tangent(dy):
            with torch.enable_grad():
                copies = torch.zeros(ctx.shape, device=dy.device, requires_grad=True).unbind()
                y = _op_by_op(copies, ctx.how)
            shares = torch.autograd.grad(y, copies, dy, create_graph=torch.is_grad_enabled())
        else:
            with unseen():
                apart = new_tensor(dy, *ctx.shape)
                shares = compute("sb_interpolate_backward", apart, dy, ctx.how.options()).unbind()
        return None, *reversed(shares)


def _blend(mode: int, x: Tensor, sizes: Sequence[int], corners: bool, *scales: Any) -> Tensor:
    if mode == CUBIC and x.dtype is torch.uint8:
        with unseen():
            return _interpolate(x, resizing(mode, x.shape, sizes, corners, scales))
    if not x.is_floating_point():
        return _blend(mode, x.float(), sizes, corners, *scales).round().to(x.dtype)
    how, copies = resizing(mode, x.shape, sizes, corners, scales), [x] * TAPS[mode] ** len(sizes)
    has_tangents = torch.autograd.forward_ad._current_level >= 0
    if has_tangents or torch._C._are_functorch_transforms_active():
        return _op_by_op(copies, how)
    return _Blend.apply(how, *copies)


def _nearest(mode: int, x: Tensor, sizes: Sequence[int], *scales: Any) -> Tensor:
    how = resizing(mode, x.shape, sizes, False, scales)
    return _interpolate(x, how) if x.dtype is torch.float32 else _op_by_op([x], how)


def _nearest_backward(
    mode: int, dy: Tensor, sizes: Sequence[int], shape: Sequence[int], *scales: Any
) -> Tensor:
    how = resizing(mode, shape, sizes, False, scales)
    return compute("sb_interpolate_backward", new_tensor(dy, *shape), dy, how.options())


for _axes in ("1d", "2d", "3d"):
    for _name, _repeats in {"reflection": False, "replication": True}.items():
        HANDLERS[f"{_name}_pad{_axes}_backward"] = partial(_pad_backward, _repeats)
    for _name, _mode in {
        "upsample_nearest": NEAREST,
        "_upsample_nearest_exact": NEAREST_EXACT,
    }.items():
        HANDLERS[f"{_name}{_axes}"] = partial(_nearest, _mode)
        HANDLERS[f"{_name}{_axes}_backward"] = partial(_nearest_backward, _mode)
for _name in ("linear1d", "bilinear2d", "trilinear3d", "bicubic2d"):
    replaces(f"upsample_{_name}")(
        in_float32(partial(_blend, CUBIC if "cubic" in _name else LINEAR))
    )
