"""Factorises matrices, and solves linear systems."""

from typing import Any

import torch
from torch import Tensor

from ..._call import Out
from ...errors import ArgumentError
from .._calls import compute, new_tensor, run
from .._refusals import Unsupported

Results = tuple[Tensor, ...]


def _check_errors(failure: Tensor, name: str, a: Tensor) -> None:
    torch.ops.aten._linalg_check_errors(failure, name, is_matrix=a.dim() == 2)


def _shorter(a: Tensor) -> int:
    if a.dim() < 2:
        raise ArgumentError(f"the shape {list(a.shape)} is not that of a matrix")
    return min(a.shape[-2:])


def _identity(a: Tensor, columns: int) -> Tensor:
    """Returns identity matrices with the batch and the rows of a."""
    ones = new_tensor(a, a.shape[-2], columns).fill_(0)
    ones.diagonal().fill_(1)
    return ones.expand(*a.shape[:-1], columns)


def _in_one_batch(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.expand(*batch, -1, -1), b.expand(*batch, -1, -1)


def cholesky_ex(x: Tensor, *, upper: bool = False, check_errors: bool = False) -> Results:
    factor, failure = new_tensor(x, *x.shape), new_tensor(x, *x.shape[:-2], dtype=torch.int32)
    run("sb_cholesky", Out(factor.mT if upper else factor), Out(failure), x.mT if upper else x)
    if check_errors:
        _check_errors(failure, "linalg.cholesky_ex", x)
    return factor, failure


def solve_triangular(
    x: Tensor, B: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    if not left:
        return solve_triangular(x.mT, B.mT, upper=not upper, unitriangular=unitriangular).mT
    a, b = _in_one_batch(x, B)
    return compute("sb_triangular_solve", new_tensor(b, *b.shape), a, b, upper, unitriangular)


def triangular_solve(
    x: Tensor, A: Tensor, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Results:
    a = A.mT if transpose else A
    y = solve_triangular(a, x, upper=upper != transpose, unitriangular=unitriangular)
    return y, _in_one_batch(A, x)[0].clone()


def cholesky_solve(x: Tensor, input2: Tensor, upper: bool = False) -> Tensor:
    lower = input2.mT if upper else input2
    return solve_triangular(lower.mT, solve_triangular(lower, x, upper=False), upper=True)


def cholesky_inverse(x: Tensor, upper: bool = False) -> Tensor:
    return cholesky_solve(_identity(x, _shorter(x)), x, upper)


def lu_factor_ex(A: Tensor, *, pivot: bool = True, check_errors: bool = False) -> Results:
    """PyTorch counts pivots from 1."""
    if not pivot:
        raise Unsupported("without pivoting")
    factors, failure = new_tensor(A, *A.shape), new_tensor(A, *A.shape[:-2], dtype=torch.int32)
    pivots = new_tensor(A, *failure.shape, _shorter(A), dtype=torch.int32)
    run("sb_lu", Out(factors), Out(pivots), Out(failure), A)
    if check_errors:
        _check_errors(failure, "torch.linalg.lu_factor_ex", A)
    return factors, pivots + 1, failure


def lu(A: Tensor, *, pivot: bool = True) -> Results:
    factors, pivots, _ = lu_factor_ex(A, pivot=pivot)
    return tuple(torch.lu_unpack(factors, pivots))


def lu_solve(
    LU: Tensor, pivots: Tensor, B: Tensor, *, left: bool = True, adjoint: bool = False
) -> Tensor:
    if not left:
        return lu_solve(LU, pivots, B.mT, adjoint=not adjoint).mT
    factors, b = _in_one_batch(LU, B)
    pivots = (pivots - 1).expand(factors.shape[:-1])
    return compute("sb_lu_solve", new_tensor(b, *b.shape), factors, pivots, b, adjoint)


def _holds_vectors(a: Tensor, b: Tensor) -> bool:
    return b.dim() == 1 or b.shape == a.shape[:-1]


def solve_ex(A: Tensor, B: Tensor, *, left: bool = True, check_errors: bool = False) -> Results:
    factors, pivots, failure = lu_factor_ex(A, check_errors=check_errors)
    if _holds_vectors(A, B):
        return lu_solve(factors, pivots, B[..., None], left=left)[..., 0], factors, pivots, failure
    return lu_solve(factors, pivots, B, left=left), factors, pivots, failure


def inv_ex(A: Tensor, *, check_errors: bool = False) -> Results:
    factors, pivots, failure = lu_factor_ex(A, check_errors=check_errors)
    return lu_solve(factors, pivots, _identity(A, _shorter(A))), failure


def _factors_for_determinant(a: Tensor) -> Results:
    """PyTorch's gradient expects those of the transpose, if a is dense."""
    return lu_factor_ex(a.mT if a.is_contiguous() else a)[:2]


def det(A: Tensor) -> Results:
    (factors, pivots), y = _factors_for_determinant(A), new_tensor(A, *A.shape[:-2])
    return compute("sb_determinant", y, None, None, factors, pivots - 1), factors, pivots


def slogdet(A: Tensor) -> Results:
    factors, pivots = _factors_for_determinant(A)
    sign, logarithm = new_tensor(A, *A.shape[:-2]), new_tensor(A, *A.shape[:-2])
    run("sb_determinant", None, Out(sign), Out(logarithm), factors, pivots - 1)
    return sign, logarithm, factors, pivots


def geqrf(x: Tensor) -> Results:
    factors, tau = new_tensor(x, *x.shape), new_tensor(x, *x.shape[:-2], _shorter(x))
    run("sb_qr", Out(factors), Out(tau), x)
    return factors, tau


def ormqr(
    x: Tensor, input2: Tensor, input3: Tensor, left: bool = True, transpose: bool = False
) -> Tensor:
    """Multiplies input3 by the Q that the factors x and the scales input2 of geqrf describe."""
    if not left:
        return ormqr(x, input2, input3.mT, True, not transpose).mT
    return compute("sb_apply_q", new_tensor(input3, *input3.shape), x, input2, input3, transpose)


def householder_product(x: Tensor, tau: Tensor) -> Tensor:
    return ormqr(x, tau, _identity(x, x.shape[-1]))


def qr(A: Tensor, mode: str = "reduced") -> Results:
    if mode not in ("reduced", "complete", "r"):
        raise ArgumentError(f"the mode is {mode!r}, and must be 'reduced', 'complete' or 'r'")
    (factors, tau), count = geqrf(A), A.shape[-2] if mode == "complete" else _shorter(A)
    q = new_tensor(A, 0) if mode == "r" else ormqr(factors, tau, _identity(A, count))
    return q, factors[..., :count, :].triu()


def eigh(A: Tensor, UPLO: str = "L", compute_v: bool = True) -> Results:
    values = new_tensor(A, *A.shape[:-1])
    vectors = new_tensor(A, *A.shape) if compute_v else None
    run("sb_symmetric_eigen", Out(values), Out(vectors), A.mT if UPLO.upper() == "U" else A)
    return values, new_tensor(A, 0) if vectors is None else vectors


def svd(
    A: Tensor, full_matrices: bool = False, compute_uv: bool = True, *, driver: str | None = None
) -> Results:
    count, (*batch, rows, columns) = _shorter(A), A.shape
    s = new_tensor(A, *batch, count)
    if not compute_uv:
        run("sb_svd", None, Out(s), None, A)
        return new_tensor(A, 0), s, new_tensor(A, 0)
    u = new_tensor(A, *batch, rows, rows if full_matrices else count)
    vt = new_tensor(A, *batch, columns if full_matrices else count, columns)
    run("sb_svd", Out(u), Out(s), Out(vt), A)
    return u, s, vt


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
