"""Gradients that are the same formula under every version of PyTorch. Each takes the gradients of
an op's results, and then its arguments."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor


def _of_running_product(
    upstream: Sequence[Tensor], x: Tensor, dim: int, *, dtype: torch.dtype | None = None
) -> list[Tensor | None]:
    """Past the first zero of a line it vanishes."""
    (dy,), factors = upstream, x.to(upstream[0].dtype)
    zeros = (x == 0).cumsum(dim)
    is_first_zero = (x == 0) & (zeros == 1)
    without_it = factors.masked_fill(is_first_zero, 1)

    def later_terms(of: Tensor) -> Tensor:
        return (dy * of.cumprod(dim)).flip(dim).cumsum(dim).flip(dim)

    at_zero = torch.where(is_first_zero, later_terms(without_it), 0)
    return [torch.where(zeros == 0, later_terms(factors) / factors, at_zero).to(x.dtype)]


def _of_log_ndtr(upstream: Sequence[Tensor], x: Tensor) -> list[Tensor | None]:
    return [upstream[0] * math.sqrt(2 / math.pi) / torch.special.erfcx(x * -math.sqrt(0.5))]


def _of_cholesky_solve(
    upstream: Sequence[Tensor], b: Tensor, factor: Tensor, upper: bool = False
) -> list[Tensor | None]:
    db, x = (y.cholesky_solve(factor, upper) for y in (upstream[0], b))
    of_matrix = -(db @ x.mT + x @ db.mT)
    return [db, (factor.triu() @ of_matrix).triu() if upper else (of_matrix @ factor.tril()).tril()]


def _of_ldexp(upstream: Sequence[Tensor], x: Tensor, exponent: Tensor) -> list[Tensor | None]:
    dx = upstream[0].ldexp(exponent)
    return [dx, dx * x * math.log(2) if exponent.is_floating_point() else None]


OWN_GRADIENTS: dict[str, Callable[..., list[Tensor | None]]] = {
    "cholesky_solve": _of_cholesky_solve,
    "ldexp.Tensor": _of_ldexp,
    "cumprod": _of_running_product,
    "cumprod_": _of_running_product,
    "special_log_ndtr": _of_log_ndtr,
}
