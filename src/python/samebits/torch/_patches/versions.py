"""Gives PyTorch 2.11 to 2.15 the formulas of 2.16, whose bits are the released ones."""

import math
import warnings
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._patching import patch
from ..._versions import NEWEST_TORCH, OLDEST_TORCH, series_of, warning_about_torch
from .._gate.precision import tensors_in
from .._gate.registration import around_autograd, overload
from .._rows import Handler
from .gradients import OWN_GRADIENTS, Gradients

Bound: TypeAlias = Tensor | float | None

MEAN = 1  # as PyTorch numbers the reductions of a loss

# Each of these takes the gradients of an op's results, and then its arguments.


def _of_clamp(
    upstream: Sequence[Tensor], x: Tensor, min: Bound = None, max: Bound = None
) -> list[Tensor | None]:
    """None at a bound that is a number, and half at one that is a tensor."""
    (dy,), low, high = upstream, min, max
    if not (torch.is_tensor(low) or torch.is_tensor(high)):
        tests = [test(end) for test, end in ((x.gt, low), (x.lt, high)) if end is not None]
        return [torch.where(reduce(torch.logical_and, tests), dy, 0)]

    def share(is_tied: Tensor, loses: Tensor) -> Tensor:
        return torch.where(is_tied, dy / 2, dy).masked_fill(loses, 0)

    if high is None:
        assert low is not None
        return [share(x == low, x < low), share(x == low, x > low)]
    if low is None:
        return [share(x == high, x > high), None, share(x == high, x < high)]
    assert isinstance(low, Tensor)
    apart, meet = low < high, low == high
    return [
        share(apart & ((x == low) | (x == high)), (x < low) | (x > high)),
        share(x == low, ~(apart & (x <= low) | meet & (x < low))),
        share(apart & (x == high), ~((high < low) | apart & (x >= high) | meet & (x > high))),
    ]


def _of_clamp_max(upstream: Sequence[Tensor], x: Tensor, max: Bound) -> list[Tensor | None]:
    return _of_clamp(upstream, x, None, max)[::2]


def _of_logits(
    upstream: Sequence[Tensor],
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    positive: Tensor | None = None,
    how: int = MEAN,
) -> list[Tensor | None]:
    def scaled(slope: Tensor) -> Tensor:
        gradient = slope * upstream[0] if weight is None else slope * upstream[0] * weight
        return gradient / x.numel() if how == MEAN else gradient

    missed = (-x).sigmoid() * target
    dx = scaled(x.sigmoid() * (1 - target) - (missed if positive is None else missed * positive))
    if not target.requires_grad:
        return [dx]
    return [dx, scaled(-x if positive is None else F.logsigmoid(-x) - F.logsigmoid(x) * positive)]


def _of_extremes(
    upstream: Sequence[Tensor], x: Tensor, *, dim: int | None = None, keepdim: bool = False
) -> list[Tensor | None]:
    def share(dy: Tensor, extreme: Tensor) -> Tensor:
        is_extreme = (x == extreme) | (x.isnan() & extreme.isnan())
        return dy.reshape(extreme.shape) / is_extreme.sum(dim, True) * is_extreme

    pairs = zip(upstream, x.detach().aminmax(dim=dim, keepdim=True), strict=True)
    return [reduce(torch.add, (share(dy, extreme) for dy, extreme in pairs if dy is not None))]


def _of_trace(upstream: Sequence[Tensor], x: Tensor) -> list[Tensor | None]:
    return [torch.zeros_like(x).diagonal_scatter(upstream[0].expand(min(x.shape)))]


def _of_combinations(
    upstream: Sequence[Tensor], x: Tensor, r: int = 2, with_replacement: bool = False
) -> list[Tensor | None]:
    indices = torch.combinations(torch.arange(len(x), device=x.device), r, with_replacement)
    return [torch.zeros_like(x).index_put((indices,), upstream[0], accumulate=True)]


_GRADIENTS: dict[str, Gradients] = {
    f"{name}{in_place}{form}": gradients
    for name, gradients in (
        ("clamp", _of_clamp),
        ("clamp_min", _of_clamp),
        ("clamp_max", _of_clamp_max),
    )
    for in_place in ("", "_")
    for form in ("", ".Tensor")
} | {
    "binary_cross_entropy_with_logits": _of_logits,
    "aminmax": _of_extremes,
    "trace": _of_trace,
    "combinations": _of_combinations,
}


class _WithGradients(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, op: Handler, gradients: Gradients, *args: object) -> object:
        ctx.set_materialize_grads(False)
        ctx.gradients, ctx.numbers = gradients, [None if torch.is_tensor(x) else x for x in args]
        ctx.save_for_backward(*(x if torch.is_tensor(x) else None for x in args))
        return op(*args)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor | None) -> tuple[Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.numbers, strict=True)
        args = [number if x is None else x for x, number in pairs]
        found = ctx.gradients(upstream, *args) if any(dy is not None for dy in upstream) else []
        return None, None, *found, *[None] * (len(args) - len(found))


class _Overwrite(torch.autograd.Function):
    """Works as copy_, which would also add a gradient of +0, and so lose a -0."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, values: Tensor) -> Tensor:
        ctx.mark_dirty(x)
        return x.copy_(values)

    @staticmethod
    def backward(ctx: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        return None, *upstream


def _run(name: str, original: Handler, x: Tensor, *args: object, **kwargs: object) -> object:
    is_tracked = torch.is_grad_enabled() and any(t.requires_grad for t in tensors_in((x, *args)))
    has_tangents = torch.autograd.forward_ad._current_level >= 0
    if has_tangents or (is_tracked and torch._C._are_functorch_transforms_active()):
        warnings.warn(
            f"under torch.func and forward-mode differentiation, the gradient of {name} is "
            "PyTorch's own, which differs between its versions",
            stacklevel=3,
        )
    elif is_tracked:
        stem, _, form = name.partition(".")
        op = partial(overload(f"aten::{stem.removesuffix('_')}", form), **kwargs)
        gradients = partial((_GRADIENTS | OWN_GRADIENTS)[name], **kwargs)
        if not stem.endswith("_"):
            return _WithGradients.apply(op, gradients, x, *args)
        return _Overwrite.apply(x, _WithGradients.apply(op, gradients, x.clone(), *args))
    return original(x, *args, **kwargs)


def _truncated_normal(
    x: Tensor, mean: float, std: float, a: float, b: float, generator: torch.Generator | None = None
) -> Tensor:
    """By rejection: of normal draws if the interval holds enough of them, and else of uniform."""

    def normal() -> tuple[Tensor, Tensor]:
        draws = torch.empty_like(x).normal_(mean, std, generator=generator)
        return draws, (draws < a) | (draws > b)

    def uniform() -> tuple[Tensor, Tensor]:
        draws, chances = (
            torch.empty_like(x).uniform_(*r, generator=generator) for r in ((a, b), (0, 1))
        )
        peak = -0.5 * ((max(a, min(mean, b)) - mean) / std) ** 2
        return draws, chances.log() > ((draws - mean) / std) ** 2 * -0.5 - peak

    if x.is_meta:
        return x
    below_a, below_b = ((1 + math.erf((end - mean) / std / math.sqrt(2))) / 2 for end in (a, b))
    draw = normal if below_b - below_a > 0.3 else uniform
    with torch.no_grad():
        values, rejected = draw()
        while rejected.any():
            draws, rejected_again = draw()
            values, rejected = torch.where(rejected, draws, values), rejected & rejected_again
        return x.copy_(values)


def install() -> None:
    if warning := warning_about_torch(torch.__version__):
        warnings.warn(warning, stacklevel=3)
    version = series_of(torch.__version__)
    if version < OLDEST_TORCH:
        return
    for name in (*OWN_GRADIENTS, *(_GRADIENTS if version < NEWEST_TORCH else ())):
        around_autograd(name, partial(_run, name))
    if version < NEWEST_TORCH:
        patch(torch.nn.init, _no_grad_trunc_normal_=_truncated_normal)
