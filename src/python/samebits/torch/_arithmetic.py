"""Element-wise ops, reductions and products."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import samebits as sb

from .._call import Out, run
from ..array import elementwise
from ._dispatch import HANDLERS, Unsupported, fresh, handles, host, require_float32, tensor


def _plain(name: str) -> Callable[..., Any]:
    return lambda *operands: tensor(elementwise(name, *map(host, operands)))


for _name in "abs sqrt exp expm1 log erf sin cos tanh sigmoid relu silu maximum minimum".split():  # noqa: SIM905
    HANDLERS[_name] = _plain(f"sb_{_name}")
for _name in ("tanh_backward", "sigmoid_backward", "silu_backward"):
    HANDLERS[_name] = _plain(f"sb_{_name}")
HANDLERS.update(neg=_plain("sb_negate"), mul=_plain("sb_multiply"))


@handles("add")
def _add(a: Any, b: Any, alpha: float = 1) -> Any:
    return tensor(sb.fma(host(alpha), host(b), host(a)))


@handles("sub")
def _subtract(a: Any, b: Any, alpha: float = 1) -> Any:
    return _add(a, b, -alpha)


@handles("rsub")
def _subtract_from(a: Any, b: Any, alpha: float = 1) -> Any:
    return _add(b, a, -alpha)


@handles("div")
def _divide(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode:
        raise Unsupported("with a rounding mode")
    return tensor(sb.divide(host(a), host(b)))


@handles("reciprocal")
def _reciprocal(x: Any) -> Any:
    return _divide(1, x)


@handles("rsqrt")
def _inverse_root(x: Any) -> Any:
    return tensor(sb.divide(1, sb.sqrt(host(x))))


@handles("log1p")
def _log_of_one_plus(x: Any) -> Any:
    """log(1 + x), and what the rounding of that sum lost."""
    whole = sb.add(host(x), 1)
    lost = np.asarray(sb.divide(sb.subtract(host(x), sb.subtract(whole, 1)), whole))
    return tensor(sb.add(sb.log(whole), np.where(np.isfinite(lost), lost, np.float32(0))))


@handles("pow")
def _power(a: Any, b: Any) -> Any:
    if not torch.is_tensor(b) and b == 2:
        return tensor(sb.multiply(host(a), host(a)))
    return tensor(sb.power(host(a), host(b)))


@handles("lerp")
def _between(start: Any, end: Any, weight: Any) -> Any:
    return tensor(sb.fma(host(weight), sb.subtract(host(end), host(start)), host(start)))


@handles("addcmul")
def _add_product(x: Any, a: Any, b: Any, value: float = 1) -> Any:
    return tensor(sb.fma(sb.multiply(host(value), host(a)), host(b), host(x)))


@handles("addcdiv")
def _add_quotient(x: Any, a: Any, b: Any, value: float = 1) -> Any:
    return tensor(sb.fma(host(value), sb.divide(host(a), host(b)), host(x)))


@handles("clamp", "clamp_min")
def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    y = host(x) if min is None else sb.maximum(host(x), host(min))
    return tensor(y if max is None else sb.minimum(y, host(max)))


HANDLERS["clamp_max"] = lambda x, max: _clamp(x, None, max)
HANDLERS["hardtanh"] = lambda x, low=-1, high=1: _clamp(x, low, high)


@handles("threshold_backward")
def _threshold_backward(dy: Any, x: Any, threshold: float) -> Any:
    return dy.masked_fill(x <= threshold, 0)


def _exact_gelu(name: str) -> Callable[..., Any]:
    def handler(*operands: Any, approximate: str = "none") -> Any:
        if approximate != "none":
            raise Unsupported("with the tanh approximation")
        return _plain(name)(*operands)

    return handler


HANDLERS.update(gelu=_exact_gelu("sb_gelu"), gelu_backward=_exact_gelu("sb_gelu_backward"))


@handles("elu")
def _elu(x: Any, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Any:
    if (scale, input_scale) != (1, 1):
        raise Unsupported("with a scale")
    return tensor(sb.elu(host(x), alpha))


@handles("elu_backward")
def _elu_backward(
    dy: Any, alpha: float, scale: float, inner: float, is_result: bool, x: Any
) -> Any:
    if is_result:
        return torch.where(x > 0, dy, tensor(sb.multiply(host(dy), sb.add(host(x), host(alpha)))))
    return tensor(elementwise("sb_elu_backward", host(dy), host(x), scalars=(alpha,)))


@handles("log_sigmoid_forward")
def _log_sigmoid(x: Any) -> Any:
    pair = np.stack([host(x), np.zeros(x.shape, np.float32)], -1)
    return tensor(sb.log_softmax(pair)[..., 0].copy()), torch.empty(0)


@handles("log_sigmoid_backward")
def _log_sigmoid_backward(dy: Any, x: Any, buffer: Any) -> Any:
    return tensor(sb.multiply(host(dy), sb.sigmoid(sb.negative(host(x)))))


@handles("arange")
def _arange(*bounds: float, dtype: Any = None, **placement: Any) -> Any:
    require_float32(dtype)
    start, end, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    count = len(torch.arange(start, end, step, device="meta"))
    return _add(start, torch.arange(count, **placement), step)


def _axes(x: Any, dim: Any) -> Any:
    if dim is None or dim == [] or x.dim() == 0:
        return None
    return dim if isinstance(dim, int) else tuple(dim)


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    def handler(x: Any, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
        require_float32(dtype)
        return tensor(function(host(x), _axes(x, dim), keepdims=keepdim))

    return handler


for _name in ("sum", "mean", "argmax", "argmin"):
    HANDLERS[_name] = _reduction(getattr(sb, _name))
HANDLERS.update(amax=_reduction(sb.max), amin=_reduction(sb.min))


def _extreme(name: str) -> Callable[..., Any]:
    def handler(x: Any, dim: int | None = None, keepdim: bool = False) -> Any:
        values = HANDLERS[f"a{name}"](x, dim, keepdim)
        return values if dim is None else (values, HANDLERS[f"arg{name}"](x, dim, keepdim))

    return handler


HANDLERS.update(max=_extreme("max"), min=_extreme("min"))


@handles("var")
def _variance(x: Any, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    if correction is not None and correction != int(correction):
        raise Unsupported("with a fractional correction")
    ddof = 1 if correction is None else int(correction)
    return tensor(sb.var(host(x), _axes(x, dim), ddof=ddof, keepdims=keepdim))


HANDLERS["std"] = lambda *args, **kwargs: HANDLERS["sqrt"](_variance(*args, **kwargs))


@handles("linalg_vector_norm")
def _norm(x: Any, ord: float = 2, *args: Any, **kwargs: Any) -> Any:
    if ord == 2:
        return _reduction(sb.norm)(x, *args, **kwargs)
    if ord not in (1, float("inf")):
        raise Unsupported(f"of order {ord}")
    return HANDLERS["sum" if ord == 1 else "amax"](HANDLERS["abs"](x), *args, **kwargs)


@handles("cumsum")
def _cumulative_sum(x: Any, dim: int, *, dtype: Any = None) -> Any:
    require_float32(dtype)
    return tensor(sb.cumsum(np.atleast_1d(host(x)), dim).reshape(x.shape))


@handles("topk")
def _top_k(x: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return tuple(map(tensor, sb.top_k(host(x), k, dim, largest=largest)))


@handles("sort")
def _sort(x: Any, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Any:
    return _top_k(x, x.shape[dim], dim, descending)


def _softmax(name: str) -> Callable[..., Any]:
    def handler(*args: Any) -> Any:
        *operands, dim, _ = args
        y = fresh(*operands[0].shape)
        run(name, Out(np.atleast_1d(y)), *(np.atleast_1d(host(x)) for x in operands), dim)
        return tensor(y)

    return handler


for _name in ("softmax", "log_softmax"):
    HANDLERS[f"_{_name}"] = _softmax(f"sb_{_name}")
    HANDLERS[f"_{_name}_backward_data"] = _softmax(f"sb_{_name}_backward")


@handles("mm", "bmm", "mv", "dot")
def _product(a: Any, b: Any) -> Any:
    return tensor((sb.dot if a.dim() == 1 else sb.matmul)(host(a), host(b)))


@handles("addmm", "baddbmm", "addmv")
def _add_matrix_product(c: Any, a: Any, b: Any, *, beta: float = 1, alpha: float = 1) -> Any:
    if (alpha, beta, c.shape, b.dim()) == (1, 1, b.shape[1:], 2):
        return tensor(sb.linear(host(a), host(b).T, host(c)))
    return _add(_scaled(c, beta), _product(a, b), alpha)


def _scaled(c: Any, beta: float) -> Any:
    """With a factor of 0, PyTorch does not read c."""
    return HANDLERS["mul"](c, beta) if beta else 0
