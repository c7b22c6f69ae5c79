"""The rarer distributions, which are sampled in float64."""

import torch
from torch import Generator, Tensor

from ..._call import random_source
from ..._library import lib
from .._calls import as_floats, compute, new_tensor, require
from .._device import runtime
from .._seeds import next_seed


def _draw(name: str, like: Tensor, generator: Generator | None, *arguments: object) -> Tensor:
    """Runs a random op of the library, for a result with the shape and the type of `like`."""
    y = new_tensor(like, *like.shape)
    if generator is None and not y.is_cpu:
        generator = runtime.own_generator()
    return compute(name, y, *arguments, random_source(int(next_seed(generator))))


def _sample(
    distribution: int,
    like: Tensor,
    a: Tensor | float,
    b: Tensor | float | None,
    generator: Generator | None,
) -> Tensor:
    parameters = (x if x is None else as_floats(x, as_floats(like)) for x in (a, b))
    return _draw("sb_random_sample", like, generator, distribution, *parameters)


def _sample_with_numbers(
    distribution: int, like: Tensor, a: float, b: float | None, generator: Generator | None
) -> Tensor:
    """The parameters stay float64."""
    wide = torch.empty_like(like, dtype=torch.float64)
    return _sample(distribution, wide, a, b, generator).to(like.dtype)


def standard_gamma(x: Tensor, generator: Generator | None = None) -> Tensor:
    """A sample is above zero, as callers take its logarithm."""
    return _sample(lib.SB_GAMMA, x, x, None, generator).clamp(torch.finfo(x.dtype).tiny)


def sample_dirichlet(x: Tensor, generator: Generator | None = None) -> Tensor:
    limits = torch.finfo(x.dtype)
    return _draw("sb_random_dirichlet", x, generator, x).clamp(limits.tiny, 1 - limits.eps / 2)


def poisson(x: Tensor, generator: Generator | None = None) -> Tensor:
    require(x >= 0, "the rate of a Poisson distribution must not be negative")
    return _sample(lib.SB_POISSON, x, x, None, generator)


def binomial(count: Tensor, prob: Tensor, generator: Generator | None = None) -> Tensor:
    like = count.expand(torch.broadcast_shapes(count.shape, prob.shape))
    return _sample(lib.SB_BINOMIAL, like, count, prob, generator)


def cauchy(
    x: Tensor, median: float = 0, sigma: float = 1, *, generator: Generator | None = None
) -> Tensor:
    require(sigma > 0, "the scale of a Cauchy distribution must be above zero")
    return _sample_with_numbers(lib.SB_CAUCHY, x, median, sigma, generator)


def log_normal(
    x: Tensor, mean: float = 1, std: float = 2, *, generator: Generator | None = None
) -> Tensor:
    require(std > 0, "the standard deviation of a log-normal distribution must be above zero")
    return _sample_with_numbers(lib.SB_LOG_NORMAL, x, mean, std, generator)


def geometric(x: Tensor, p: float, *, generator: Generator | None = None) -> Tensor:
    require(0 < p < 1, "the chance of a geometric distribution must be between 0 and 1")
    return _sample_with_numbers(lib.SB_GEOMETRIC, x, p, None, generator)


def rrelu(
    x: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Generator | None = None,
) -> Tensor:
    require(lower <= upper, f"cannot draw slopes from {lower} to {upper}")
    if not training:
        return torch.where(x > 0, x, x * ((lower + upper) / 2))
    slopes = torch.empty_like(x).uniform_(lower, upper, generator=generator)
    return torch.where(x > 0, x, x * slopes)


def rrelu_(
    x: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Generator | None = None,
) -> Tensor:
    return x.copy_(rrelu(x.clone(), lower, upper, training, generator))
