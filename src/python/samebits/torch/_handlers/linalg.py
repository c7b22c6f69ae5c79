"""Factorisations and solves."""

from typing import Any

import torch
from torch import Tensor

from ..._call import Out
from ...errors import ArgumentError
from .._calls import compute, new_tensor, run
from .._legacy import HANDLERS, handles, replaces
from .._refusals import Unsupported


def _check_errors(failure: Tensor, name: str, a: Tensor) -> None:
    torch.ops.aten._linalg_check_errors(failure, name, is_matrix=a.dim() == 2)


def _shorter(a: Tensor) -> int:
    if a.dim() < 2:
        raise ArgumentError(f"the shape {list(a.shape)} is not that of a matrix")
    return int(min(a.shape[-2:]))


def _identity(a: Tensor, columns: int) -> Tensor:
    """With the batch and the rows of a."""
    ones = new_tensor(a, a.shape[-2], columns).fill_(0)
    ones.diagonal().fill_(1)
    return ones.expand(*a.shape[:-1], columns)


def _in_one_batch(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.expand(*batch, -1, -1), b.expand(*batch, -1, -1)


@handles("linalg_cholesky_ex")
def _cholesky(a: Tensor, *, upper: bool = False, check_errors: bool = False) -> tuple[Tensor, ...]:
    factor, failure = new_tensor(a, *a.shape), new_tensor(a, *a.shape[:-2], dtype=torch.int32)
    run("sb_cholesky", Out(factor.mT if upper else factor), Out(failure), a.mT if upper else a)
    if check_errors:
        _check_errors(failure, "linalg.cholesky_ex", a)
    return factor, failure


@handles("linalg_solve_triangular")
def _solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    if not left:
        return _solve_triangular(a.mT, b.mT, upper=not upper, unitriangular=unitriangular).mT
    a, b = _in_one_batch(a, b)
    return compute("sb_triangular_solve", new_tensor(b, *b.shape), a, b, upper, unitriangular)


@handles("triangular_solve")
def _old_solve_triangular(
    b: Tensor, a: Tensor, upper: bool = True, transpose: bool = False, unit: bool = False
) -> tuple[Tensor, ...]:
    x = _solve_triangular(a.mT if transpose else a, b, upper=upper != transpose, unitriangular=unit)
    return x, _in_one_batch(a, b)[0].clone()


@handles("cholesky_solve")
def _cholesky_solve(b: Tensor, factor: Tensor, upper: bool = False) -> Tensor:
    lower = factor.mT if upper else factor
    return _solve_triangular(lower.mT, _solve_triangular(lower, b, upper=False), upper=True)


HANDLERS["cholesky_inverse"] = lambda factor, upper=False: _cholesky_solve(
    _identity(factor, _shorter(factor)), factor, upper
)


@handles("linalg_lu_factor_ex")
def _factor_lu(a: Tensor, *, pivot: bool = True, check_errors: bool = False) -> tuple[Tensor, ...]:
    """PyTorch counts pivots from 1."""
    if not pivot:
        raise Unsupported("without pivoting")
    factors, failure = new_tensor(a, *a.shape), new_tensor(a, *a.shape[:-2], dtype=torch.int32)
    pivots = new_tensor(a, *failure.shape, _shorter(a), dtype=torch.int32)
    run("sb_lu", Out(factors), Out(pivots), Out(failure), a)
    if check_errors:
        _check_errors(failure, "torch.linalg.lu_factor_ex", a)
    return factors, pivots + 1, failure


HANDLERS["linalg_lu"] = lambda a, pivot=True: torch.lu_unpack(*_factor_lu(a, pivot=pivot)[:2])


@handles("linalg_lu_solve")
def _solve_lu(
    factors: Tensor, pivots: Tensor, b: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    if not left:
        return _solve_lu(factors, pivots, b.mT, adjoint=not adjoint).mT
    factors, b = _in_one_batch(factors, b)
    pivots = (pivots - 1).expand(factors.shape[:-1])
    return compute("sb_lu_solve", new_tensor(b, *b.shape), factors, pivots, b, adjoint)


def _holds_vectors(a: Tensor, b: Tensor) -> bool:
    return bool(b.dim() == 1 or b.shape == a.shape[:-1])


@handles("_linalg_solve_ex")
def _solve(
    a: Tensor, b: Tensor, *, left: bool = True, check_errors: bool = False
) -> tuple[Tensor, ...]:
    factors, pivots, failure = _factor_lu(a, check_errors=check_errors)
    if _holds_vectors(a, b):
        return _solve_lu(factors, pivots, b[..., None], left=left)[..., 0], factors, pivots, failure
    return _solve_lu(factors, pivots, b, left=left), factors, pivots, failure


@handles("linalg_inv_ex")
def _inverse(a: Tensor, *, check_errors: bool = False) -> tuple[Tensor, ...]:
    factors, pivots, failure = _factor_lu(a, check_errors=check_errors)
    return _solve_lu(factors, pivots, _identity(a, _shorter(a))), failure


def _factors_for_determinant(a: Tensor) -> tuple[Tensor, ...]:
    """PyTorch's gradient expects those of the transpose, if a is dense."""
    return _factor_lu(a.mT if a.is_contiguous() else a)[:2]


@handles("_linalg_det")
def _determinant(a: Tensor) -> tuple[Tensor, ...]:
    (factors, pivots), y = _factors_for_determinant(a), new_tensor(a, *a.shape[:-2])
    return compute("sb_determinant", y, None, None, factors, pivots - 1), factors, pivots


@handles("_linalg_slogdet")
def _log_determinant(a: Tensor) -> tuple[Tensor, ...]:
    factors, pivots = _factors_for_determinant(a)
    sign, logarithm = new_tensor(a, *a.shape[:-2]), new_tensor(a, *a.shape[:-2])
    run("sb_determinant", None, Out(sign), Out(logarithm), factors, pivots - 1)
    return sign, logarithm, factors, pivots


@handles("geqrf")
def _factor_qr(a: Tensor) -> tuple[Tensor, ...]:
    factors, tau = new_tensor(a, *a.shape), new_tensor(a, *a.shape[:-2], _shorter(a))
    run("sb_qr", Out(factors), Out(tau), a)
    return factors, tau


@handles("ormqr")
def _apply_q(
    factors: Tensor, tau: Tensor, x: Tensor, left: bool = True, transpose: bool = False
) -> Tensor:
    if not left:
        return _apply_q(factors, tau, x.mT, True, not transpose).mT
    return compute("sb_apply_q", new_tensor(x, *x.shape), factors, tau, x, transpose)


HANDLERS["linalg_householder_product"] = lambda a, tau: _apply_q(a, tau, _identity(a, a.shape[-1]))


@handles("linalg_qr")
def _qr(a: Tensor, mode: str = "reduced") -> tuple[Tensor, ...]:
    if mode not in ("reduced", "complete", "r"):
        raise ArgumentError(f"the mode is {mode!r}, and must be 'reduced', 'complete' or 'r'")
    (factors, tau), count = _factor_qr(a), a.shape[-2] if mode == "complete" else _shorter(a)
    q = new_tensor(a, 0) if mode == "r" else _apply_q(factors, tau, _identity(a, count))
    return q, factors[..., :count, :].triu()


@handles("_linalg_eigh")
def _symmetric_eigen(
    a: Tensor, triangle: str = "L", with_vectors: bool = True
) -> tuple[Tensor, ...]:
    values, vectors = (
        new_tensor(a, *a.shape[:-1]),
        new_tensor(a, *a.shape) if with_vectors else None,
    )
    run("sb_symmetric_eigen", Out(values), Out(vectors), a.mT if triangle.upper() == "U" else a)
    return values, new_tensor(a, 0) if vectors is None else vectors


@handles("_linalg_svd")
def _svd(
    a: Tensor, full: bool = False, with_vectors: bool = True, *, driver: str | None = None
) -> tuple[Tensor, ...]:
    count, (*batch, rows, columns) = _shorter(a), a.shape
    s = new_tensor(a, *batch, count)
    if not with_vectors:
        run("sb_svd", None, Out(s), None, a)
        return new_tensor(a, 0), s, new_tensor(a, 0)
    u, vt = (
        new_tensor(a, *batch, rows, rows if full else count),
        new_tensor(a, *batch, columns if full else count, columns),
    )
    run("sb_svd", Out(u), Out(s), Out(vt), a)
    return u, s, vt


def _tolerance(a: Tensor, given: Any) -> Tensor:
    """By default, PyTorch's relative one."""
    default = torch.finfo(a.dtype).eps * max(a.shape[-2:])
    return torch.as_tensor(
        default if given is None else given, dtype=torch.float64, device=a.device
    )


@handles("linalg_pinv")
def _pseudo_inverse(
    a: Tensor, *given: Any, atol: Any = None, rtol: Any = None, hermitian: bool = False
) -> Tensor:
    """An older form gives rtol and `hermitian` by position."""
    rtol, hermitian = given + (rtol, hermitian)[len(given) :]
    if hermitian:
        a = torch.where(torch.ones_like(a, dtype=torch.bool).tril(), a, a.mT)
    relative, absolute = _tolerance(a, rtol), None if atol is None else _tolerance(a, atol)
    if rtol is None and absolute is not None:
        relative = torch.where(absolute > 0, 0, relative)
    return compute("sb_pseudo_inverse", new_tensor(a, *a.mT.shape), a, relative, absolute)


def _rank(*args: Any, out: Tensor, **kwargs: Any) -> Tensor:
    """Under a dispatch mode, PyTorch's own leaves `out` unwritten."""
    ranks = torch.ops.aten.linalg_matrix_rank(*args, **kwargs)
    return out.resize_(ranks.shape).copy_(ranks)


for _form in ("out", "out_tol_tensor", "atol_rtol_float_out", "atol_rtol_tensor_out"):
    replaces(f"linalg_matrix_rank.{_form}")(_rank)


@handles("linalg_lstsq")
def _least_squares(
    a: Tensor, b: Tensor, rcond: float | None = None, *, driver: str | None = None
) -> tuple[Tensor, ...]:
    """Every driver gets the solution of least norm, and returns what it does on the cpu."""
    count, are_vectors, nothing = _shorter(a), _holds_vectors(a, b), new_tensor(a, 0)
    a, b = _in_one_batch(a, b[..., None] if are_vectors else b)
    (*batch, rows, columns), sides = a.shape, b.shape[-1]
    x, residuals = new_tensor(a, *batch, columns, sides), new_tensor(a, *batch, sides)
    ranks, s = new_tensor(a, *batch, dtype=torch.int64), new_tensor(a, *batch, count)
    relative = _tolerance(a, 0 if driver == "gels" else rcond)
    run("sb_least_squares", *map(Out, (x, residuals, ranks, s)), a, b, relative)
    has_residuals = driver not in (None, "gelsy") and rows > columns and (ranks == count).all()
    return (
        x[..., 0] if are_vectors else x,
        residuals if has_residuals else nothing,
        nothing.long() if driver == "gels" else ranks,
        s if driver in ("gelsd", "gelss") else new_tensor(a, 0),
    )


@handles("linalg_polar")
def _polar(a: Tensor) -> tuple[Tensor, ...]:
    u, h = new_tensor(a, *a.shape), new_tensor(a, *a.shape[:-2], a.shape[-1], a.shape[-1])
    run("sb_polar_decomposition", Out(u), Out(h), a)
    return u, h


HANDLERS["linalg_matrix_sqrth"] = lambda a: compute("sb_symmetric_root", new_tensor(a, *a.shape), a)
HANDLERS["linalg_matrix_exp"] = lambda a: compute(
    "sb_matrix_exponential", new_tensor(a, *a.shape), a
)
