"""Keeps the released bits of linear and cubic interpolation.

Their gradient has a share for each combination of taps. Where the input has another use too,
autograd must add the shares to that use's gradient one by one, and PyTorch's formula would add
their sum. Each share has a node of its own in the graph, so that only one is in memory at a time.

Also, under torch.use_deterministic_algorithms, F.interpolate would run Python formulas of its own
for tensors on the device, and not for those on the cpu.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey
from torch._decomp import decompositions
from torch.utils._python_dispatch import _disable_current_modes

from ..._patching import patch
from .._calls import compute, new_tensor
from .._gate.registration import around_autograd, overload
from .._handlers.resizing import TAPS, Mode, Resizing, Scale, Sizes

_LINEAR_OPS = "upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d"
_MODES = dict.fromkeys(_LINEAR_OPS, Mode.LINEAR) | {"upsample_bicubic2d": Mode.CUBIC}


def _blend_taps(values: Sequence[Tensor], weights: Tensor, mode: Mode) -> Tensor:
    if mode is Mode.LINEAR:
        return values[0] + (values[1] - values[0]) * weights[1]
    result = values[0] * weights[0]
    for tap in range(1, len(values)):
        result = result + values[tap] * weights[tap]
    return result


def _op_by_op(copies: Sequence[Tensor], how: Resizing) -> Tensor:
    """Gives the bits of sb_interpolate by ops that PyTorch can trace and differentiate further.
    There is a copy of the input for each combination of taps."""
    with torch._C._DisableFuncTorch(), _disable_current_modes():
        indices, weights = zip(*how.taps(copies[0]), strict=True)
    combinations = zip(copies, itertools.product(*indices), strict=True)
    values: list[Tensor] = [torch.ops.aten.index(x, [None, None, *at]) for x, at in combinations]
    taps = TAPS[how.mode]
    for of_axis in reversed(weights):
        starts = range(0, len(values), taps)
        values = [_blend_taps(values[i : i + taps], of_axis, how.mode) for i in starts]
    return values[0]


def _combinations(how: Resizing) -> int:
    count: int = TAPS[how.mode] ** len(how.output_size)
    return count


def _is_transformed() -> bool:
    has_tangents = torch.autograd.forward_ad._current_level >= 0
    return has_tangents or torch._C._are_functorch_transforms_active()


def _is_subclass(x: Tensor) -> bool:
    return torch._C._dispatch_keys(x).has(DispatchKey.Python)


class _Share(torch.autograd.Function):
    """Returns a stand-in for the output, through which one combination of taps gets dy."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, how: Resizing, combination: int, stand_in: Tensor) -> Tensor:
        ctx.how, ctx.combination = how, combination
        ctx.set_materialize_grads(False)
        return stand_in

    @staticmethod
    def backward(ctx: Any, dy: Tensor | None) -> tuple[Tensor | None, ...]:
        if dy is None:
            return None, None, None, None
        share = new_tensor(dy, *ctx.how.input_size)
        compute("sb_interpolate_backward_share", share, dy, ctx.combination, ctx.how.options())
        # Autograd adds in place only to a tensor whose storage Python has never seen.
        is_first = ctx.combination == _combinations(ctx.how) - 1
        return share.clone() if is_first else share, None, None, None


class _Interpolation(torch.autograd.Function):
    """Takes the input once for each combination of taps, from the last, and then the output of
    each _Share. The gradient goes to the former only if it must be computed op by op. A 16-bit
    input has no _Share, since its float32 copy has no other use."""

    @staticmethod
    def forward(
        ctx: Any, op: Callable[..., Tensor], how: Resizing, dtype: torch.dtype, *inputs: Tensor
    ) -> Tensor:
        ctx.how, ctx.count = how, _combinations(how)
        return op(inputs[0], how.output_size, how.align_corners, *how.scales).to(dtype)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        options, unused = [None] * 3, [None] * ctx.count
        has_shares = dy.dtype is torch.float32
        is_traced = _is_subclass(dy) or torch._C._len_torch_dispatch_stack() > 0
        is_batched = not torch._C._has_storage(dy)
        if not (torch.is_grad_enabled() or is_traced or is_batched or _is_transformed()):
            if has_shares:
                return *options, *unused, *[dy] * ctx.count
            dx = new_tensor(dy, *ctx.how.input_size, dtype=torch.float32)
            return (
                *options,
                compute("sb_interpolate_backward", dx, dy, ctx.how.options()),
                *unused[1:],
            )
        dy = dy.float()
        with torch.enable_grad():
            shape = ctx.count, *ctx.how.input_size
            zeros = torch.zeros(shape, dtype=dy.dtype, device=dy.device, requires_grad=True)
            copies = zeros.unbind()
            y = _op_by_op(copies, ctx.how)
        shares = torch.autograd.grad(y, copies, dy, create_graph=torch.is_grad_enabled())
        return *options, *reversed(shares), *(unused if has_shares else ())


def _share_nodes(copies: Sequence[Tensor], how: Resizing) -> list[Tensor]:
    """Autograd runs the newest node first, so it adds the shares from the last."""
    with _disable_current_modes():
        stand_in = new_tensor(copies[0]).expand(*how.input_size[:2], *how.output_size)
        return [_Share.apply(x, how, i, stand_in) for i, x in enumerate(copies)]


def _with_shares(
    name: str,
    original: Callable[..., Tensor],
    x: Tensor,
    output_size: Sizes,
    align_corners: bool,
    *scales: Scale,
) -> Tensor:
    is_differentiated = _is_transformed() or (x.requires_grad and torch.is_grad_enabled())
    has_shares = x.is_floating_point() and x.dtype is not torch.float64 and not _is_subclass(x)
    if not (is_differentiated and has_shares):
        return original(x, output_size, align_corners, *scales)
    how = Resizing(_MODES[name], x.shape, output_size, scales, align_corners)
    copies = [x.float()] * _combinations(how)
    if _is_transformed():
        return _op_by_op(copies, how).to(x.dtype)
    op = overload(f"aten::{name}")
    shares = _share_nodes(copies, how) if x.dtype is torch.float32 else []
    y: Tensor = _Interpolation.apply(op, how, x.dtype, *copies, *shares)
    return y


def _linear(x: Tensor, *options: object) -> Tensor:
    y: Tensor = overload(f"aten::{_LINEAR_OPS[x.dim() - 3]}", "vec")(x, *options)
    return y


def install() -> None:
    for name in _MODES:
        around_autograd(name, partial(_with_shares, name))
    # F.interpolate finds its formulas by these names. PyTorch's own tables keep the originals.
    cubic = overload("aten::upsample_bicubic2d", "vec")
    patch(decompositions, _upsample_linear_vec=_linear, upsample_bicubic2d_vec=cubic)
