"""Handles the rarer functions of matrices. The factorisations have their handlers in C."""

from typing import Any

import torch
from torch import Tensor

from ..._call import Out
from ...errors import CLASS_OF_STATUS, ArgumentError, Error
from .._calls import compute, new_tensor, run

Results = tuple[Tensor, ...]


class _NotFactoredError(Error, torch.linalg.LinAlgError):  # type: ignore[misc]
    """Reports a failed factorisation to a caller who gave `check_errors`."""


_NOT_FACTORED = 100  # the status with which src/torch/handlers/linalg/elimination.c reports that
CLASS_OF_STATUS[_NOT_FACTORED] = _NotFactoredError


def _shorter(a: Tensor) -> int:
    if a.dim() < 2:
        raise ArgumentError(f"the shape {list(a.shape)} is not that of a matrix")
    return min(a.shape[-2:])


def _in_one_batch(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.expand(*batch, -1, -1), b.expand(*batch, -1, -1)


def lu(A: Tensor, *, pivot: bool = True) -> Results:
    factors, pivots, _ = torch.linalg.lu_factor_ex(A, pivot=pivot)
    return tuple(torch.lu_unpack(factors, pivots))


def _holds_vectors(a: Tensor, b: Tensor) -> bool:
    return b.dim() == 1 or b.shape == a.shape[:-1]


def _tolerance(a: Tensor, given: Tensor | float | None) -> Tensor:
    """The default is PyTorch's relative tolerance."""
    default = torch.finfo(a.dtype).eps * max(a.shape[-2:])
    return torch.as_tensor(
        default if given is None else given, dtype=torch.float64, device=a.device
    )


def pinv(
    x: Tensor, *, atol: Tensor | None = None, rtol: Tensor | None = None, hermitian: bool = False
) -> Tensor:
    if hermitian:
        x = torch.where(torch.ones_like(x, dtype=torch.bool).tril(), x, x.mT)
    relative, absolute = _tolerance(x, rtol), None if atol is None else _tolerance(x, atol)
    if rtol is None and absolute is not None:
        relative = torch.where(absolute > 0, 0, relative)
    return compute("sb_pseudo_inverse", new_tensor(x, *x.mT.shape), x, relative, absolute)


def matrix_rank_out(*args: Any, out: Tensor, **kwargs: Any) -> Tensor:
    """Under a dispatch mode, such as that of a trace, PyTorch's own leaves `out` unwritten."""
    ranks = torch.ops.aten.linalg_matrix_rank(*args, **kwargs)
    return out.resize_(ranks.shape).copy_(ranks)


def lstsq(
    x: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> Results:
    """Every driver gets the solution of least norm, and returns what it does on the cpu."""
    count, are_vectors, nothing = _shorter(x), _holds_vectors(x, b), new_tensor(x, 0)
    a, b = _in_one_batch(x, b[..., None] if are_vectors else b)
    (*batch, rows, columns), sides = a.shape, b.shape[-1]
    y, residuals = new_tensor(a, *batch, columns, sides), new_tensor(a, *batch, sides)
    ranks, s = new_tensor(a, *batch, dtype=torch.int64), new_tensor(a, *batch, count)
    relative = _tolerance(a, 0 if driver == "gels" else rcond)
    run("sb_least_squares", *map(Out, (y, residuals, ranks, s)), a, b, relative)
    has_residuals = driver not in (None, "gelsy") and rows > columns and (ranks == count).all()
    return (
        y[..., 0] if are_vectors else y,
        residuals if has_residuals else nothing,
        nothing.long() if driver == "gels" else ranks,
        s if driver in ("gelsd", "gelss") else new_tensor(a, 0),
    )


def polar(A: Tensor) -> Results:
    u, h = new_tensor(A, *A.shape), new_tensor(A, *A.shape[:-2], A.shape[-1], A.shape[-1])
    run("sb_polar_decomposition", Out(u), Out(h), A)
    return u, h


def matrix_sqrth(x: Tensor) -> Tensor:
    return compute("sb_symmetric_root", new_tensor(x, *x.shape), x)


def matrix_exp(x: Tensor) -> Tensor:
    return compute("sb_matrix_exponential", new_tensor(x, *x.shape), x)
