"""Handles the rarer element-wise ops and ranges. The others are in C."""

import torch
from torch import Tensor

from .._calls import as_floats, compute, elementwise, require_float


def allclose(
    x: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(torch.isclose(x, other, rtol, atol, equal_nan).all())


def _ignoring_nan(extreme: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return torch.where(a != a, b, torch.where(b != b, a, extreme))


def fmax(x: Tensor, other: Tensor) -> Tensor:
    return _ignoring_nan(torch.maximum(x, other), x, other)


def fmin(x: Tensor, other: Tensor) -> Tensor:
    return _ignoring_nan(torch.minimum(x, other), x, other)


def linspace(
    start: Tensor | float,
    end: Tensor | float,
    steps: int,
    *,
    dtype: torch.dtype | None = None,
    layout: torch.layout | None = None,
    device: torch.device | None = None,
    pin_memory: bool | None = None,
) -> Tensor:
    require_float(dtype)
    y = torch.empty(steps, dtype=dtype, layout=layout, device=device, pin_memory=pin_memory)
    return compute("sb_linspace", y, as_floats(start, y), as_floats(end, y))


def logspace(
    start: Tensor | float,
    end: Tensor | float,
    steps: int,
    base: float = 10,
    *,
    dtype: torch.dtype | None = None,
    layout: torch.layout | None = None,
    device: torch.device | None = None,
    pin_memory: bool | None = None,
) -> Tensor:
    """Computes in float64, and rounds once."""
    require_float(dtype)
    start, end = (x.double() if isinstance(x, Tensor) else x for x in (start, end))
    exponents = linspace(start, end, steps, dtype=torch.float64, layout=layout, device=device)
    return elementwise("sb_pow", base, exponents).to(dtype or torch.get_default_dtype())
