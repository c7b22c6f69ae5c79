"""Handles the ops that test or take apart a float, by comparisons and on its bits."""

import math

import torch
from torch import Tensor

from ..._calls import require, require_float
from ..._rows import LEFT_TO_PYTORCH
from ..copies import as_integers


def signbit(x: Tensor) -> Tensor:
    return (as_integers(x) if x.is_floating_point() else x) < 0


def isposinf(x: Tensor) -> Tensor:
    return x == math.inf


def isneginf(x: Tensor) -> Tensor:
    return x == -math.inf


def count_nonzero(x: Tensor, dim: list[int] | int | None = None) -> Tensor:
    return x.bool().sum(dim)


def heaviside(x: Tensor, values: Tensor) -> Tensor:
    require(x.dtype is values.dtype, f"heaviside needs one type, and has {x.dtype}, {values.dtype}")
    return torch.where(x == 0, values, x > 0)


def nan_to_num(
    x: Tensor, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    if not x.is_floating_point():
        return x.clone()
    largest = torch.finfo(x.dtype).max
    y = torch.where(x == x, x, 0.0 if nan is None else _rounded(nan, x.dtype))
    for infinity, given in ((math.inf, posinf), (-math.inf, neginf)):
        value = math.copysign(largest, infinity) if given is None else _rounded(given, x.dtype)
        y.masked_fill_(x == infinity, value)
    return y


def _rounded(number: float, dtype: torch.dtype) -> float:
    """A number that is too large becomes an infinity, which a fill would refuse."""
    return torch.scalar_tensor(number, dtype=torch.float64, device="cpu").to(dtype).item()


def nextafter(x: Tensor, other: Tensor) -> Tensor:
    dtype = torch.result_type(x, other)
    if not dtype.is_floating_point:
        return LEFT_TO_PYTORCH
    x, other = x.to(dtype), other.to(dtype)
    # A zero first takes the sign of the side to which it moves.
    bits = as_integers(torch.where(x == 0, x.copysign(other), x))
    grows = (x == 0) | ((x < other) == (x > 0))
    moved = torch.where(grows, bits + 1, bits - 1).view(dtype)
    return torch.where(x != x, x, torch.where((x == other) | (other != other), other, moved))


def frexp(x: Tensor) -> tuple[Tensor, Tensor]:
    require_float(x.dtype)
    limits = torch.finfo(x.dtype)
    fraction_bits = 1 - math.frexp(limits.eps)[1]
    field_mask = (1 << limits.bits - 1 - fraction_bits) - 1
    field_of_half = field_mask // 2 - 1
    is_subnormal = x.abs() < limits.smallest_normal
    bits = as_integers(torch.where(is_subnormal, x * 2.0**fraction_bits, x))
    field = bits >> fraction_bits & field_mask
    is_special = (field == 0) | (field == field_mask)
    excess = (field - field_of_half).masked_fill(is_special, 0)
    mantissa = (bits - (excess << fraction_bits)).view(x.dtype)
    return mantissa, torch.where(is_subnormal & ~is_special, excess - fraction_bits, excess).int()
