"""Ops along axes. Several axes count as one, in row-major order."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._call import Out
from .._calls import as_floats, compute, new_tensor, require_float, run
from .._legacy import HANDLERS, formula, handles


def _axes(x: Tensor, dim: Sequence[int] | int | None) -> list[int]:
    rank = max(x.dim(), 1)
    given = range(rank) if dim is None or dim == [] else [dim] if isinstance(dim, int) else dim
    axes = sorted({d % rank for d in given if -rank <= d < rank})
    if len(axes) != len(given):
        raise IndexError(f"the dimension {dim} does not fit the shape {list(x.shape)}")
    return axes


def _with_an_axis(x: Tensor) -> Tensor:
    return x if x.dim() else x[None]


def _reduce(
    name: str,
    x: Tensor,
    dim: Sequence[int] | int | None = None,
    keepdim: bool = False,
    *extra: Any,
    dtype: torch.dtype | None = None,
) -> Tensor:
    require_float(dtype)
    axes, sizes = _axes(x, dim), list(enumerate(x.shape))
    x, first, last = _with_an_axis(as_floats(x)), axes[0], axes[-1]
    if last - first >= len(axes):
        first, last = x.dim() - len(axes), x.dim() - 1
        x = x.movedim(axes, list(range(first, last + 1)))
    places = name.startswith("sb_arg")
    y = new_tensor(
        x, *(n for d, n in sizes if d not in axes), dtype=torch.int32 if places else x.dtype
    )
    run(name, Out(y), x.flatten(first, last), first, *extra)
    y = y.view([1 if d in axes else n for d, n in sizes]) if keepdim else y
    return y.long() if places else y


for _name in ("sum", "mean", "prod", "logsumexp", "argmax", "argmin"):
    HANDLERS[_name] = partial(_reduce, f"sb_{_name}")
HANDLERS.update(amax=partial(_reduce, "sb_max"), amin=partial(_reduce, "sb_min"))


def _extreme(
    name: str, x: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | tuple[Tensor, ...]:
    if isinstance(dim, torch.Tensor):
        return HANDLERS[f"{name}imum"](x, dim)
    values = _reduce(f"sb_{name}", x, dim, keepdim)
    return values if dim is None else (values, _reduce(f"sb_arg{name}", x, dim, keepdim))


HANDLERS.update(max=partial(_extreme, "max"), min=partial(_extreme, "min"))
HANDLERS["aminmax"] = lambda x, dim=None, keepdim=False: tuple(
    _reduce(name, x, dim, keepdim) for name in ("sb_min", "sb_max")
)


@handles("var")
def _variance(
    x: Tensor,
    dim: Sequence[int] | None = None,
    *,
    correction: float | None = None,
    keepdim: bool = False,
) -> Tensor:
    correction = 1 if correction is None else correction
    if correction >= 0 and correction == int(correction):
        return _reduce("sb_variance", x, dim, keepdim, int(correction))
    count = math.prod(_with_an_axis(x).shape[axis] for axis in _axes(x, dim))
    factor = count / (count - correction) if count > correction else math.inf
    return HANDLERS["mul"](_reduce("sb_variance", x, dim, keepdim, 0), factor)


@handles("std")
def _deviation(*args: Any, **kwargs: Any) -> Tensor:
    return HANDLERS["sqrt"](_variance(*args, **kwargs))


def _with_mean(
    spread: Callable[..., Any], x: Tensor, dim: Sequence[int] | None = None, **options: Any
) -> tuple[Tensor, ...]:
    return spread(x, dim, **options), _reduce("sb_mean", x, dim, options.get("keepdim", False))


HANDLERS.update(var_mean=partial(_with_mean, _variance), std_mean=partial(_with_mean, _deviation))


@handles("linalg_vector_norm", "norm")
def _norm(
    x: Tensor,
    ord: float = 2,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    require_float(dtype)
    if ord in (2, None):
        return _reduce("sb_norm", x, dim, keepdim)
    return _reduce("sb_p_norm", x, dim, keepdim, ord)


HANDLERS["dist"] = lambda a, b, p=2: _norm(HANDLERS["sub"](a, b), p)


@handles("nansum")
def _sum_of_numbers(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return _reduce("sb_sum", x.masked_fill(x.isnan(), 0), *args, **kwargs)


@handles("trace")
def _trace(x: Tensor) -> Tensor:
    if x.dim() != 2:
        raise ValueError(f"a trace needs a matrix, and the shape is {list(x.shape)}")
    return _reduce("sb_sum", x.diagonal())


def _along(name: str, *arguments: Any) -> Tensor:
    """Of the operands, and then the axis."""
    *operands, dim = arguments
    y = new_tensor(operands[0], *operands[0].shape)
    compute(name, _with_an_axis(y), *map(_with_an_axis, operands), dim)
    return y


def _scan(name: str, x: Tensor, dim: int, *, dtype: torch.dtype | None = None) -> Tensor:
    require_float(dtype)
    return _along(f"sb_cumulative_{name}", as_floats(x), dim)


HANDLERS.update(cumsum=partial(_scan, "sum"), cumprod=partial(_scan, "prod"))
HANDLERS["logcumsumexp"] = partial(_scan, "logsumexp")


@handles("renorm")
def _renorm(x: Tensor, p: float, dim: int, limit: float) -> Tensor:
    moved = x.movedim(dim, 0)
    rows = moved.flatten(1)
    y = compute("sb_limit_norms", new_tensor(x, *rows.shape), rows, 1, p, limit)
    return y.view(moved.shape).movedim(0, dim).contiguous()


def _softmax(name: str, *arguments: Any) -> Tensor:
    """The last argument is about float16."""
    return _along(name, *arguments[:-1])


for _name in ("softmax", "log_softmax"):
    HANDLERS[f"_{_name}"] = partial(_softmax, f"sb_{_name}")
    HANDLERS[f"_{_name}_backward_data"] = partial(_softmax, f"sb_{_name}_backward")


@handles("_safe_softmax")
@formula
def _softmax_or_zeros(x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Tensor:
    return x.softmax(dim, dtype).masked_fill((x == -math.inf).all(dim, True), 0)


@handles("topk")
def _top_k(
    x: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Tensor, ...]:
    (dim,) = _axes(x, dim)
    if not x.is_floating_point():
        length = _with_an_axis(x).shape[dim]
        if not 0 <= k <= length:
            raise ValueError(f"k is {k}, and the axis has {length} elements")
        both = [y.to(x.device) for y in x.cpu().sort(dim=dim, descending=largest, stable=True)]
        return tuple(y.narrow(dim, 0, k).clone() if y.dim() else y for y in both)
    shape = [k if d == dim else n for d, n in enumerate(x.shape)]
    y, places = new_tensor(x, *shape), new_tensor(x, *shape, dtype=torch.int32)
    outputs = Out(_with_an_axis(y)), Out(_with_an_axis(places))
    run("sb_top_k", *outputs, _with_an_axis(x), dim, not largest)
    return y, places.long()


@handles("sort")
def _sort(
    x: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False
) -> tuple[Tensor, ...]:
    return _top_k(x, _with_an_axis(x).shape[dim], dim, descending)
