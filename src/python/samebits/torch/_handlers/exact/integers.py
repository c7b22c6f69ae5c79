"""Handles integers in the ops whose other handlers take only floats. Sums and products wrap."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._calls import require
from ..._rows import LEFT_TO_PYTORCH

MOST_PRODUCTS = 1 << 22  # that a matrix multiplication holds at once, unless its result is larger
# Euclid's algorithm is slowest for Fibonacci's numbers, which grow by the golden ratio.
STEPS_A_BIT = 1 / math.log2((1 + math.sqrt(5)) / 2)


def _require_numbers(*operands: Tensor) -> None:
    types = {x.dtype for x in operands}
    require(len(types) == 1 and torch.bool not in types, f"one integer type is needed, not {types}")


def _product(a: Tensor, b: Tensor, rank: int) -> Tensor:
    """Multiplies a[..., m, k] by b[..., k, n], a few values of k at a time."""
    _require_numbers(a, b)
    fits = a.dim() == b.dim() == rank and (*a.shape[:-2], a.shape[-1]) == b.shape[:-1]
    require(fits, f"the shapes {list(a.shape)} and {list(b.shape)} cannot be multiplied")
    y = a.new_zeros(*a.shape[:-1], b.shape[-1])
    step = max(MOST_PRODUCTS // max(y.numel(), 1), 1)
    for start in range(0, a.shape[-1], step):
        terms = a[..., start : start + step, None] * b[..., None, start : start + step, :]
        y += terms.sum(-2, dtype=y.dtype)
    return y


def mm(x: Tensor, mat2: Tensor) -> Tensor:
    return _product(x, mat2, 2)


def bmm(x: Tensor, mat2: Tensor) -> Tensor:
    return _product(x, mat2, 3)


def mv(x: Tensor, vec: Tensor) -> Tensor:
    return mm(x, vec[..., None])[:, 0]


def dot(x: Tensor, other: Tensor) -> Tensor:
    return mv(x[None], other)[0]


def _added(x: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    """PyTorch converts the factors to the type of the integers."""
    _require_numbers(x, product)
    return product * int(alpha) + x.expand(product.shape) * int(beta)


def addmm(x: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _added(x, mm(mat1, mat2), beta, alpha)


def addmv(x: Tensor, mat: Tensor, vec: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    return _added(x, mv(mat, vec), beta, alpha)


def baddbmm(
    x: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    return _added(x, bmm(batch1, batch2), beta, alpha)


def addbmm(
    x: Tensor, batch1: Tensor, batch2: Tensor, *, beta: float = 1, alpha: float = 1
) -> Tensor:
    return _added(x, bmm(batch1, batch2).sum(0, dtype=batch1.dtype), beta, alpha)


def addr(x: Tensor, vec1: Tensor, vec2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    product = torch.outer(vec1, vec2)
    if x.dtype is product.dtype is torch.bool:
        beta, alpha = bool(beta), bool(alpha)
    elif not (isinstance(beta, int) and isinstance(alpha, int)):
        return LEFT_TO_PYTORCH
    return x.expand(product.shape) * beta + product * alpha


def addcmul(x: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: float = 1) -> Tensor:
    if not x.dtype is tensor1.dtype is tensor2.dtype is not torch.bool:
        return LEFT_TO_PYTORCH
    return x + tensor1 * tensor2 * int(value)


def unchanged(x: Tensor) -> Tensor:
    """Rounds integers to whole numbers."""
    _require_numbers(x)
    return x.clone()


def sign(x: Tensor) -> Tensor:
    return x.clone() if x.dtype is torch.bool else x.clamp(-x.dtype.is_signed, 1)


def relu(x: Tensor) -> Tensor:
    _require_numbers(x)
    return x.clamp(min=0)


def hardtanh(x: Tensor, min_val: float = -1, max_val: float = 1) -> Tensor:
    _require_numbers(x)
    require(x.dtype.is_signed or min(min_val, max_val) >= 0, "an unsigned type has no such limits")
    return x.clamp(int(min_val), int(max_val))


def threshold(x: Tensor, threshold: float, value: float) -> Tensor:
    _require_numbers(x)
    return x.masked_fill(x <= x.new_full((), threshold), value)


def _are_bools(*operands: object) -> bool:
    return all(isinstance(x, Tensor) and x.dtype is torch.bool for x in operands)


def clamp_min(x: Tensor, min: Tensor | float) -> Tensor:
    return x | min if _are_bools(x, min) else LEFT_TO_PYTORCH


def clamp_max(x: Tensor, max: Tensor | float) -> Tensor:
    return x & max if _are_bools(x, max) else LEFT_TO_PYTORCH


def _reduced_bools(
    write: Callable[..., Tensor],
    x: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    extreme = {"sum": "amax", "amax": "amax", "prod": "amin", "amin": "amin"}.get(reduce)
    if not (extreme and _are_bools(x, source)):
        return LEFT_TO_PYTORCH
    return write(x.byte(), dim, index, source.byte(), extreme, include_self=include_self).bool()


scatter_reduce = partial(_reduced_bools, torch.scatter_reduce)
index_reduce = partial(_reduced_bools, torch.index_reduce)


def _max_pool(axes: int, x: Tensor, *args: Any) -> tuple[Tensor, Tensor]:
    """Pools floats in the order of the integers: the numbers themselves, or else their ranks."""
    _require_numbers(x)
    ranks = x if x.itemsize < 8 else torch.searchsorted(x.flatten().sort().values, x)
    pool = getattr(torch.ops.aten, f"max_pool{axes}d_with_indices")
    _, indices = pool(ranks.to(torch.float32 if x.itemsize < 4 else torch.float64), *args)
    return x.flatten(-axes).gather(-1, indices.flatten(-axes)).view(indices.shape), indices


def _avg_pool(
    axes: int,
    x: Tensor,
    kernel_size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """Adds the two halves of each int64 as float64, which holds their sums exactly."""
    if x.dtype is not torch.int64:
        return LEFT_TO_PYTORCH
    pool = getattr(torch.ops.aten, f"avg_pool{axes}d")

    def pooled(terms: Tensor, divisor: int | None = 1) -> Tensor:
        options = kernel_size, stride, padding, ceil_mode, count_include_pad, divisor
        y: Tensor = pool(terms.double(), *options)
        return y

    sums = (pooled(x >> 32).long() << 32) + pooled(x & 0xFFFFFFFF).long()
    ones = x.new_ones(1, *x.shape[-axes:])
    # A window of padding alone has no divisor, and its sum is 0.
    divisors = (pooled(ones) / pooled(ones, divisor_override)).nan_to_num(1).round().long()
    return sums.div(divisors, rounding_mode="trunc")


max_pool2d, max_pool3d = partial(_max_pool, 2), partial(_max_pool, 3)
avg_pool2d, avg_pool3d = partial(_avg_pool, 2), partial(_avg_pool, 3)


def gcd(x: Tensor, other: Tensor) -> Tensor:
    """Takes as many steps as any two numbers of the type can need, so it does not wait."""
    dtype = torch.result_type(x, other)
    if dtype.is_floating_point or dtype is torch.bool:
        return LEFT_TO_PYTORCH
    a, b = x.to(dtype).abs(), other.to(dtype).abs()
    for _ in range(math.ceil(STEPS_A_BIT * torch.iinfo(dtype).bits) + 2):
        is_done = a == 0
        a, b = b.fmod(a.masked_fill(is_done, 1)), torch.where(is_done, b, a)
    return b


def lcm(x: Tensor, other: Tensor) -> Tensor:
    if (divisor := gcd(x, other)) is NotImplemented:
        return LEFT_TO_PYTORCH
    # As in C, a narrow type computes in int32.
    wide = torch.promote_types(divisor.dtype, torch.int32)
    a, b, c = (y.to(divisor.dtype).to(wide) for y in (x, other, divisor))
    return (a.div(c.masked_fill(c == 0, 1), rounding_mode="trunc") * b).abs().to(divisor.dtype)


def shift_left_(x: Tensor, other: Tensor | int) -> Tensor:
    return x.bitwise_left_shift_(other)


def shift_right_(x: Tensor, other: Tensor | int) -> Tensor:
    return x.bitwise_right_shift_(other)
