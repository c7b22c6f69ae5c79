"""Gradients that are the same formula under every version of PyTorch. Each takes the gradients of
an op's results, and then its arguments."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Gradients = Callable[..., list[Tensor | None]]


def _of_running_product(
    upstream: Sequence[Tensor], x: Tensor, dim: int, *, dtype: torch.dtype | None = None
) -> list[Tensor | None]:
    """Past the first zero of a line it vanishes, but its own derivatives do not."""
    (dy,), factors, is_zero = upstream, x.to(upstream[0].dtype), x == 0
    zeros, divisors = is_zero.cumsum(dim), factors.masked_fill(is_zero, 1)
    is_first_zero = is_zero & (zeros == 1)

    def later_terms(of: Tensor) -> Tensor:
        return (dy * of.cumprod(dim)).flip(dim).cumsum(dim).flip(dim)

    at_zero = torch.where(is_first_zero, later_terms(factors.masked_fill(is_first_zero, 1)), 0)
    dx = torch.where(zeros == 0, later_terms(factors) / divisors, at_zero)
    # For a further derivative, each zero in turn is taken out of the products as a factor.
    earlier_zeros: Tensor | int = 1
    for count in range(1, int(zeros.max()) + 1) if torch.is_grad_enabled() and x.numel() else ():
        is_this = is_zero & (zeros == count)
        this = torch.where(is_this, factors, 0).sum(dim, True)
        factors = factors.masked_fill(is_this, 1)
        share = later_terms(factors) / divisors * earlier_zeros * torch.where(is_this, 1, this)
        dx, earlier_zeros = torch.where(zeros == count, share, dx), earlier_zeros * this
    return [dx.to(x.dtype)]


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


OWN_GRADIENTS: dict[str, Gradients] = {
    "cholesky_solve": _of_cholesky_solve,
    "ldexp.Tensor": _of_ldexp,
    "cumprod": _of_running_product,
    "cumprod_": _of_running_product,
    "special_log_ndtr": _of_log_ndtr,
}
