"""The ops that stay PyTorch's on the cpu, for tensors on the device: those that move, compare or
convert values, and integer arithmetic. One that returns NotImplemented runs on the host."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...errors import ArgumentError
from .._calls import TYPES, broadcast_result, compute, new_tensor
from .._legacy import KERNELS


def as_type(dtype: torch.dtype, x: Tensor | float) -> Tensor:
    """A number that the type cannot hold wraps, as in PyTorch."""
    if isinstance(x, int | float | complex):
        widest = torch.float64 if isinstance(x, float) else torch.int64
        x = torch.scalar_tensor(x, dtype=widest, device="cpu")
    return x.to(dtype)


def _mapped(name: str, result_type: torch.dtype | None, *operands: Any) -> Tensor:
    common = torch.result_type(*operands) if len(operands) == 2 else operands[0].dtype
    if common not in TYPES:
        return NotImplemented
    inputs = [as_type(common, x) for x in operands]
    return compute(name, broadcast_result(inputs, result_type or common), *inputs)


_TESTS = {"eq": "equal", "ne": "not_equal", "lt": "less", "le": "less_equal", "gt": "greater"}
_TESTS |= {"ge": "greater_equal"} | {f"logical_{n}": f"logical_{n}" for n in ("and", "or", "not")}
_INTEGER_OPS = {"mul": "multiply", "neg": "negate", "abs": "abs"}
_INTEGER_OPS |= {f"bitwise_{n}": f"bitwise_{n}" for n in ("and", "or", "xor", "not")}
KERNELS |= {name: partial(_mapped, f"sb_{op}", torch.bool) for name, op in _TESTS.items()}
KERNELS |= {name: partial(_mapped, f"sb_{op}", None) for name, op in _INTEGER_OPS.items()}


def _sum_of_two(name: str, a: Tensor, b: Tensor | float, alpha: int = 1) -> Tensor:
    return _mapped(name, None, a, b) if alpha == 1 else NotImplemented


KERNELS.update(add=partial(_sum_of_two, "sb_add"), sub=partial(_sum_of_two, "sb_subtract"))


def _where(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    common = torch.result_type(a, b)
    inputs = condition.bool(), as_type(common, a), as_type(common, b)
    return compute("sb_where", broadcast_result(inputs, common), *inputs)


def _copysign(a: Tensor, b: Tensor | float) -> Tensor:
    # A conversion would lose the sign of a NaN, and integers are promoted.
    keeps_sign = b.dtype is a.dtype if isinstance(b, Tensor) else not math.isnan(b)
    if not (keeps_sign and a.is_floating_point()):
        return NotImplemented
    return _mapped("sb_copysign", None, a, b)


def _number_for(x: Tensor, value: Tensor | float) -> Tensor:
    """On the cpu, which refuses one that the type cannot hold."""
    if not isinstance(value, int | float | complex):
        if value.dim():
            raise ArgumentError(f"the value has shape {list(value.shape)}, and must have no axes")
        return value.to(x.dtype)
    return torch.scalar_tensor(value, dtype=x.dtype, device="cpu")


def _masked_fill(x: Tensor, mask: Tensor, value: float) -> Tensor:
    inputs = mask, _number_for(x, value), x
    y = new_tensor(x, *torch.broadcast_tensors(*inputs)[0].shape, dtype=x.dtype)
    return compute("sb_where", y, *inputs)


def _triangle(keeps: Callable[..., Any], x: Tensor, diagonal: int = 0) -> Tensor:
    rows, columns = (torch.arange(n, device=x.device) for n in x.shape[-2:])
    return _masked_fill(x, ~keeps(columns - rows[:, None], diagonal), 0)


def _as_one_vector(parts: Sequence[Tensor]) -> Tensor | None:
    """A view of them all, if they are vectors that follow each other in memory."""
    first = parts[0]
    end = first.data_ptr()
    for x in parts:
        if x.stride() != (1,) or x.dtype is not first.dtype or x.data_ptr() != end or not len(x):
            return None
        end += x.nbytes
    return first.as_strided([sum(map(len, parts))], [1])


def _cat(parts: Sequence[Tensor], dim: int = 0) -> Tensor:
    # The norms of a list of gradients lie like this, and take one copy.
    if dim in (0, -1) and (whole := _as_one_vector(parts)) is not None:
        return whole.clone()
    # PyTorch's own function gives the shape, type and layout, or the error.
    described = [
        torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta") for x in parts
    ]
    y = torch.empty_like(torch.cat(described, dim), device=parts[0].device)
    start = 0
    for part in parts:
        if part.numel():
            y.narrow(dim, start, part.shape[dim]).copy_(part)
            start += part.shape[dim]
    return y


def arange(*bounds: Any, out: Tensor) -> Tensor:
    start, end, step = (0, bounds[0], 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if not all(type(n) is int for n in (start, end, step)) or (end - start) * step <= 0:
        return NotImplemented
    count = len(range(start, end, step))
    if out.numel() not in (0, count) or out.dim() != 1:
        return NotImplemented
    return compute("sb_arange", out.resize_(count), start, step)


def _isin(x: Any, candidates: Any, *, assume_unique: bool = False, invert: bool = False) -> Any:
    if not (torch.is_tensor(x) and torch.is_tensor(candidates) and 0 < candidates.numel() <= 64):
        return NotImplemented
    found = (x.unsqueeze(-1) == candidates.reshape(-1)).any(-1)
    return ~found if invert else found


KERNELS.update(
    copysign=_copysign,
    isin=_isin,
    isnan=lambda x: x != x,
    where=_where,
    masked_fill=_masked_fill,
    tril=partial(_triangle, torch.le),
    triu=partial(_triangle, torch.ge),
    cat=_cat,
)
