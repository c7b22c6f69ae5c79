"""Gives PyTorch 2.11 to 2.15 the formulas of 2.16, whose bits are the released ones."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd.function import FunctionCtx

from .gradients import OWN_GRADIENTS

Bound: TypeAlias = Tensor | float | None

MEAN = 1  # as PyTorch numbers the reductions of a loss
OLDEST, NEWEST = (2, 11), (2, 16)
_libraries: list[torch.library.Library] = []  # whose registrations end with them

# Each of these takes the gradients of an op's results, and then its arguments.


def _of_clamp(
    upstream: Sequence[Tensor], x: Tensor, min: Bound = None, max: Bound = None
) -> list[Tensor | None]:
    """None at a bound that is a number, and half at one that is a tensor."""
    (dy,), low, high = upstream, min, max
    if not (torch.is_tensor(low) or torch.is_tensor(high)):
        inside = x > low if high is None else x < high if low is None else (x > low) & (x < high)  # type: ignore[operator]
        return [torch.where(inside, dy, 0)]

    def share(is_tied: Tensor, loses: Tensor) -> Tensor:
        return torch.where(is_tied, dy / 2, dy).masked_fill(loses, 0)

    if high is None:
        return [share(x == low, x < low), share(x == low, x > low)]  # type: ignore[operator]
    if low is None:
        return [share(x == high, x > high), None, share(x == high, x < high)]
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


def _of_combinations(upstream: Sequence[Tensor], x: Tensor, *options: Any) -> list[Tensor | None]:
    places = torch.combinations(torch.arange(len(x), device=x.device), *options)
    return [torch.zeros_like(x).index_put([places], upstream[0], accumulate=True)]


_GRADIENTS: dict[str, Callable[..., list[Tensor | None]]] = {
    f"{name}{in_place}{overload}": gradients
    for name, gradients in (
        ("clamp", _of_clamp),
        ("clamp_min", _of_clamp),
        ("clamp_max", _of_clamp_max),
    )
    for in_place in ("", "_")
    for overload in ("", ".Tensor")
} | {
    "binary_cross_entropy_with_logits": _of_logits,
    "aminmax": _of_extremes,
    "trace": _of_trace,
    "combinations": _of_combinations,
}


class _WithGradients(torch.autograd.Function):
    @staticmethod
    def forward(ctx: FunctionCtx, op: Callable[..., Any], gradients: Any, *args: Any) -> Tensor:
        ctx.set_materialize_grads(False)
        ctx.gradients, ctx.numbers = gradients, [None if torch.is_tensor(x) else x for x in args]
        ctx.save_for_backward(*(x if torch.is_tensor(x) else None for x in args))
        return op(*args)

    @staticmethod
    def backward(ctx: FunctionCtx, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        pairs = zip(ctx.saved_tensors, ctx.numbers, strict=True)
        args = [number if x is None else x for x, number in pairs]
        found = ctx.gradients(upstream, *args) if any(dy is not None for dy in upstream) else []
        return None, None, *found, *[None] * (len(args) - len(found))


def _run(name: str, stock: Any, keys: Any, *args: Any, **kwargs: Any) -> Tensor:
    tracked = torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in args)
    has_tangents = torch.autograd.forward_ad._current_level >= 0
    if has_tangents or (tracked and torch._C._are_functorch_transforms_active()):
        warnings.warn(
            f"under torch.func and forward-mode differentiation, the gradient of {name} is "
            "PyTorch's own, which differs between its versions",
            stacklevel=2,
        )
    elif tracked:
        stem, _, overload = name.partition(".")
        op = getattr(getattr(torch.ops.aten, stem.removesuffix("_")), overload or "default")
        both = partial(op, **kwargs), partial((_GRADIENTS | OWN_GRADIENTS)[name], **kwargs)
        if not stem.endswith("_"):
            return _WithGradients.apply(*both, *args)
        return _Overwrite.apply(args[0], _WithGradients.apply(*both, args[0].clone(), *args[1:]))
    return stock.call_boxed(keys, *args, **kwargs)


class _Overwrite(torch.autograd.Function):
    """As copy_, which would also add a gradient of +0, and so lose a -0."""

    @staticmethod
    def forward(ctx: FunctionCtx, x: Tensor, values: Tensor) -> Tensor:
        ctx.mark_dirty(x)
        return x.copy_(values)

    @staticmethod
    def backward(ctx: FunctionCtx, dy: Tensor) -> Any:
        return None, dy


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
    version = tuple(map(int, torch.__version__.split(".")[:2]))
    if not OLDEST <= version <= NEWEST:
        warnings.warn(
            f"PyTorch {torch.__version__} gives the same bits on every machine, but they can "
            "differ from those of the versions 2.11 to 2.16",
            stacklevel=3,
        )
    if version < OLDEST:
        return
    _libraries.append(library := torch.library.Library("aten", "IMPL"))
    for name in (*OWN_GRADIENTS, *(_GRADIENTS if version < NEWEST else ())):
        run = partial(_run, name, torch.library.get_kernel(f"aten::{name}", "AutogradCPU"))
        for key in ("AutogradCPU", "AutogradPrivateUse1"):
            library.impl(name, run, key, with_keyset=True)
    if version < NEWEST:
        torch.nn.init._no_grad_trunc_normal_ = _truncated_normal
