"""Element-wise ops."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any, TypeGuard

import torch
from torch import Tensor

from ...errors import ArgumentError
from .._calls import as_floats, compute, computes_in_float64, elementwise, require_float
from .._legacy import HANDLERS, formula, handles

_SAME_NAME = """abs sqrt exp expm1 log log2 log10 log1p rsqrt erf sin cos tanh sigmoid relu silu
    maximum minimum lerp tanh_backward sigmoid_backward silu_backward"""
HANDLERS.update({name: partial(elementwise, f"sb_{name}") for name in _SAME_NAME.split()})
HANDLERS["neg"] = partial(elementwise, "sb_negate")

fma = partial(elementwise, "sb_fma")


def _is_number(x: object) -> TypeGuard[float]:
    return isinstance(x, int | float)


def _affine(x: Tensor, factor: float, shift: float, over: Tensor | None = None) -> Tensor:
    if computes_in_float64(x):
        return fma(x, factor, shift, over=over)
    return elementwise("sb_affine", x, scalars=(factor, shift), over=over)


@handles("add")
def add(
    a: Tensor | float, b: Tensor | float, alpha: float = 1, over: Tensor | None = None
) -> Tensor:
    if alpha != 1:
        return fma(b, alpha, a, over=over)
    return _affine(a, 1, b, over) if _is_number(b) else elementwise("sb_add", a, b, over=over)


@handles("mul")
def multiply(a: Tensor, b: Tensor | float, over: Tensor | None = None) -> Tensor:
    if _is_number(b):
        return _affine(a, b, -0.0, over)
    return elementwise("sb_multiply", a, b, over=over)


@handles("div")
def _divide(
    a: Tensor | float,
    b: Tensor | float,
    rounding_mode: str | None = None,
    over: Tensor | None = None,
) -> Tensor:
    if rounding_mode not in (None, "floor", "trunc"):
        raise ArgumentError(
            f"the rounding mode is {rounding_mode!r}, and must be 'floor' or 'trunc'"
        )
    y = elementwise("sb_floor_divide" if rounding_mode == "floor" else "sb_divide", a, b, over=over)
    return y.trunc() if rounding_mode == "trunc" else y


def _add_scaled(
    name: str, *operands: Tensor, value: float = 1, over: Tensor | None = None
) -> Tensor:
    if not computes_in_float64(*operands):
        return elementwise(name, *operands, scalars=(value,), over=over)
    x, a, b = operands
    return (
        fma(multiply(a, value), b, x) if name == "sb_add_product" else fma(_divide(a, b), value, x)
    )


@handles("pow")
def _power(a: Tensor | float, b: Tensor | float) -> Tensor:
    return multiply(a, a) if _is_number(b) and b == 2 else elementwise("sb_pow", a, b)


HANDLERS["sub"] = lambda a, b, alpha=1, over=None: add(a, b, -alpha, over)
HANDLERS["rsub"] = lambda a, b, alpha=1: add(b, a, -alpha)
HANDLERS["addcmul"] = partial(_add_scaled, "sb_add_product")
HANDLERS["addcdiv"] = partial(_add_scaled, "sb_add_quotient")
HANDLERS["reciprocal"] = lambda x: _divide(1, x)
HANDLERS["exp2"] = lambda x: _power(2, x)
HANDLERS["allclose"] = formula(lambda *args: bool(torch.isclose(*args).all()))


@handles("round")
def _round(x: Tensor, decimals: int = 0) -> Tensor:
    if not decimals:
        return x.cpu().round().to(x.device)
    there, back = (multiply, _divide) if decimals > 0 else (_divide, multiply)
    return back(_round(there(x, 10 ** abs(decimals))), 10 ** abs(decimals))


HANDLERS["sgn"] = torch.sign


@handles("clamp", "clamp_min")
def _clamp(
    x: Tensor, min: Tensor | float | None = None, max: Tensor | float | None = None
) -> Tensor:
    if _is_number(min) and _is_number(max) and not computes_in_float64(x):
        return elementwise("sb_clamp", x, scalars=(min, max))
    y = x if min is None else elementwise("sb_maximum", x, min)
    return y if max is None else elementwise("sb_minimum", y, max)


HANDLERS["clamp_max"] = lambda x, max: _clamp(x, None, max)


@handles("hardtanh")
def _hardtanh(x: Tensor, low: float = -1, high: float = 1, over: Tensor | None = None) -> Tensor:
    return elementwise("sb_clamp", x, scalars=(low, high), over=over)


def _in_place(handler: Callable[..., Any], x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return handler(x, *args, **kwargs, over=x)


# The in-place forms that optimisers and networks use most need no copy.
_OFTEN_IN_PLACE = "add sub mul div addcmul addcdiv lerp relu silu hardtanh"
HANDLERS.update(
    {f"{name}_": partial(_in_place, HANDLERS[name]) for name in _OFTEN_IN_PLACE.split()}
)


@handles("threshold_backward")
def _threshold_backward(dy: Tensor, x: Tensor, threshold: float) -> Tensor:
    if threshold == 0:
        return elementwise("sb_relu_backward", dy, x)
    return dy.masked_fill(x <= threshold, 0)


def _gelu(suffix: str, *operands: Tensor, approximate: str = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise ArgumentError(f"approximate is {approximate!r}, and must be 'none' or 'tanh'")
    return elementwise(f"sb_gelu{'_tanh' * (approximate == 'tanh')}{suffix}", *operands)


HANDLERS.update(gelu=partial(_gelu, ""), gelu_backward=partial(_gelu, "_backward"))


@handles("elu")
def _elu(x: Tensor, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Tensor:
    if input_scale != 1:
        return elementwise("sb_scaled_elu", x, scalars=(alpha, scale, input_scale))
    y = elementwise("sb_elu", x, scalars=(alpha,))
    return y if scale == 1 else multiply(y, scale)


@handles("elu_backward")
def _elu_backward(
    dy: Tensor, alpha: float, scale: float, input_scale: float, is_result: bool, x: Tensor
) -> Tensor:
    if is_result or input_scale != 1:
        y = x if is_result else _elu(x, alpha, scale, input_scale)
        numbers = alpha * scale, scale, input_scale
        return elementwise("sb_scaled_elu_backward", dy, y, x, scalars=numbers)
    dx = elementwise("sb_elu_backward", dy, x, scalars=(alpha,))
    return dx if scale == 1 else multiply(dx, scale)


HANDLERS["log_sigmoid_forward"] = lambda x: (elementwise("sb_log_sigmoid", x), x.new_empty(0))
HANDLERS["log_sigmoid_backward"] = lambda dy, x, buffer: elementwise(
    "sb_log_sigmoid_backward", dy, x
)


@handles("arange")
def _arange(*bounds: float, dtype: torch.dtype | None = None, **placement: Any) -> Tensor:
    """Each element is computed in float64 and rounded once. Rounding the step first would move a
    whole number such as 15 * (1000 / 30) to the float below it."""
    require_float(dtype)
    start, end, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    count = len(torch.arange(start, end, step, device="meta"))
    dtype, numbers = dtype or torch.get_default_dtype(), torch.arange(count, **placement)
    # Float32 is enough if it holds all the operands, and a GPU is slow in float64.
    fits = count <= 2**24 and all(ctypes.c_float(x).value == x for x in (start, step))
    return _affine(numbers.to(dtype if fits else torch.float64), step, start).to(dtype)


@handles("linspace")
def _linspace(
    start: Tensor | float,
    end: Tensor | float,
    count: int,
    *,
    dtype: torch.dtype | None = None,
    **placement: Any,
) -> Tensor:
    require_float(dtype)
    y = torch.empty(count, dtype=dtype, **placement)
    return y if y.is_meta else compute("sb_linspace", y, as_floats(start, y), as_floats(end, y))


@handles("logspace")
def _logspace(
    start: Tensor | float,
    end: Tensor | float,
    count: int,
    base: float = 10,
    *,
    dtype: torch.dtype | None = None,
    **placement: Any,
) -> Tensor:
    require_float(dtype)
    start, end = (x if isinstance(x, int | float) else x.double() for x in (start, end))
    powers = elementwise(
        "sb_pow", base, _linspace(start, end, count, dtype=torch.float64, **placement)
    )
    return powers.to(dtype or torch.get_default_dtype())
