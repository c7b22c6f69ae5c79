"""The rarer distributions, which are drawn in float64."""

import torch
from torch import Tensor

from ..._library import lib
from .._calls import new_tensor, require
from .._legacy import HANDLERS, handles, replaces
from .random import draw, sample


@handles("_standard_gamma")
def _gamma(shape: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """Above zero, as callers take its logarithm."""
    draws = sample(lib.SB_GAMMA, shape, shape, None, generator)
    return HANDLERS["clamp"](draws, torch.finfo(shape.dtype).tiny)


@handles("_sample_dirichlet")
def _dirichlet(shapes: Tensor, generator: torch.Generator | None = None) -> Tensor:
    shares = draw("sb_random_dirichlet", new_tensor(shapes, *shapes.shape), generator, shapes)
    limits = torch.finfo(shapes.dtype)
    return HANDLERS["clamp"](shares, limits.tiny, 1 - limits.eps / 2)


@handles("poisson")
def _poisson(rate: Tensor, generator: torch.Generator | None = None) -> Tensor:
    require(rate >= 0, "the rate of a Poisson distribution must not be negative")
    return sample(lib.SB_POISSON, rate, rate, None, generator)


@handles("binomial")
def _binomial(trials: Tensor, chance: Tensor, generator: torch.Generator | None = None) -> Tensor:
    return sample(
        lib.SB_BINOMIAL, torch.broadcast_tensors(trials, chance)[0], trials, chance, generator
    )


def _like(
    x: Tensor, distribution: int, a: float, b: float | None, generator: torch.Generator | None
) -> Tensor:
    """The parameters stay float64."""
    draws = sample(distribution, torch.empty_like(x, dtype=torch.float64), a, b, generator)
    return draws.to(x.dtype)


@handles("cauchy")
def _cauchy(
    x: Tensor, median: float = 0, sigma: float = 1, *, generator: torch.Generator | None = None
) -> Tensor:
    require(sigma > 0, "the scale of a Cauchy distribution must be above zero")
    return _like(x, lib.SB_CAUCHY, median, sigma, generator)


@handles("log_normal")
def _log_normal(
    x: Tensor, mean: float = 1, std: float = 2, *, generator: torch.Generator | None = None
) -> Tensor:
    require(std > 0, "the deviation of a log-normal distribution must be above zero")
    return _like(x, lib.SB_LOG_NORMAL, mean, std, generator)


@handles("geometric")
def _geometric(x: Tensor, p: float, *, generator: torch.Generator | None = None) -> Tensor:
    require(0 < p < 1, "the chance of a geometric distribution must be between 0 and 1")
    return _like(x, lib.SB_GEOMETRIC, p, None, generator)


@replaces("rrelu")
def _random_relu(
    x: Tensor,
    low: float = 1 / 8,
    high: float = 1 / 3,
    training: bool = False,
    generator: torch.Generator | None = None,
) -> Tensor:
    require(low <= high, f"cannot draw slopes from {low} to {high}")
    slopes = (
        torch.empty_like(x).uniform_(low, high, generator=generator)
        if training
        else (low + high) / 2
    )
    return torch.where(x > 0, x, x * slopes)


replaces("rrelu_")(lambda x, *options: x.copy_(_random_relu(x.clone(), *options)))
