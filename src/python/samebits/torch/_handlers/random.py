"""Random floats. Each op takes one integer from PyTorch's generator as its Philox seed, so seeding,
saving and forking that generator all work as usual."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._call import random_source
from ..._library import lib
from .._calls import as_floats, compute, elementwise, new_tensor, require, require_float
from .._device import NAME, is_on_device, runtime
from .._gate.precision import converted
from .._legacy import HANDLERS, handles, multiply, replaces, unseen
from .._refusals import Unsupported, UnsupportedType


def next_seed(generator: torch.Generator | None = None) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


def generator_for(y: Tensor, given: torch.Generator | None = None) -> torch.Generator | None:
    """The generator of a draw into y. None stands for PyTorch's default one."""
    return runtime.own_generator() if given is None and not y.is_cpu else given


def draw(name: str, y: Tensor, generator: torch.Generator | None, *arguments: Any) -> Tensor:
    return compute(name, y, *arguments, random_source(next_seed(generator_for(y, generator))))


def sample(
    distribution: int,
    like: Tensor,
    a: Tensor | float,
    b: Tensor | float | None,
    generator: torch.Generator | None,
) -> Tensor:
    """In float64, for a result with the shape and the type of `like`."""
    y = new_tensor(like, *like.shape)
    parameters = (x if x is None else as_floats(x, y) for x in (a, b))
    return draw("sb_random_sample", y, generator, distribution, *parameters)


def _in_float32_like(x: Tensor) -> Tensor:
    return new_tensor(x, *x.shape, dtype=torch.float32)


@handles("uniform")
def _uniform(
    x: Tensor, low: float = 0, high: float = 1, *, generator: torch.Generator | None = None
) -> Tensor:
    require(0 <= high - low < 2**128, f"cannot draw uniformly from {low} to {high}")
    if not x.is_floating_point():
        raise UnsupportedType(x.dtype)
    if x.dtype is torch.float64:
        return sample(lib.SB_UNIFORM, x, low, high, generator)
    y = draw("sb_random_uniform", _in_float32_like(x), generator, low, high).to(x.dtype)
    # What rounds up to the end of the range goes to its start.
    return y if x.dtype is torch.float32 else y.masked_fill(y == high, low)


@handles("normal")
def _normal(
    *args: Any,
    generator: torch.Generator | None = None,
    dtype: torch.dtype | None = None,
    device: torch.device | None = None,
    **placement: Any,
) -> Tensor:
    """Of a mean, a deviation and maybe a size."""
    require_float(dtype)
    if len(args) == 3 and isinstance(args[2], list):
        shape, (mean, deviation) = args[2], args[:2]
    else:
        shape = torch.broadcast_shapes(*(x.shape for x in args if torch.is_tensor(x)))
        mean, deviation = (*args, 1)[:2]
    require(deviation >= 0, "the deviation of a normal distribution must not be negative")
    device = device or next((x.device for x in args if is_on_device(x)), "cpu")
    y = torch.empty(shape, dtype=dtype or as_floats(0, *args).dtype, device=device)
    if y.dtype is torch.float64:
        return sample(lib.SB_NORMAL, y, mean, deviation, generator)
    return elementwise("sb_fma", draw("sb_random_normal", y, generator, 0, 1), deviation, mean)


@handles("normal_")
def _fill_normal(
    x: Tensor, mean: float = 0, std: float = 1, *, generator: torch.Generator | None = None
) -> Tensor:
    return _normal(mean, std, list(x.shape), generator=generator, dtype=x.dtype, device=x.device)


def _factory(
    fill: Callable[..., Any],
    like: Tensor | Sequence[int],
    *,
    generator: torch.Generator | None = None,
    memory_format: Any = None,
    **placement: Any,
) -> Tensor:
    x = (torch.empty_like if torch.is_tensor(like) else torch.empty)(like, **placement)
    require_float(x.dtype)
    if x.device.type not in ("cpu", "meta", NAME):
        raise Unsupported(f"on {x.device}")
    return x if x.is_meta else fill(x, generator=generator)


HANDLERS["rand"] = HANDLERS["rand_like"] = partial(_factory, _uniform)
HANDLERS["randn"] = HANDLERS["randn_like"] = partial(_factory, _fill_normal)


@handles("bernoulli")
def _bernoulli(
    x: Tensor, p: Tensor | float | None = None, *, generator: torch.Generator | None = None
) -> Tensor:
    p = x if p is None else p
    require((p >= 0) & (p <= 1), "a probability must be from 0 to 1")
    return (_uniform(_in_float32_like(x), generator=generator) < p).to(x.dtype)


@handles("bernoulli_")
def _fill_bernoulli(
    x: Tensor, p: Tensor | float = 0.5, *, generator: torch.Generator | None = None
) -> Tensor:
    return _bernoulli(x, p, generator=generator)


@handles("exponential")
def _exponential(x: Tensor, rate: float = 1, *, generator: torch.Generator | None = None) -> Tensor:
    """Above zero and finite, as callers take its logarithm or divide by it."""
    require(rate > 0, "the rate of an exponential distribution must be above zero")
    if not x.is_floating_point():
        raise UnsupportedType(x.dtype)
    if x.dtype is torch.float64:
        return sample(lib.SB_EXPONENTIAL, x, rate, None, generator)
    return draw("sb_random_exponential", _in_float32_like(x), generator, rate)


@handles("multinomial")
def _multinomial(
    weights: Tensor, count: int, replace: bool = False, *, generator: torch.Generator | None = None
) -> Tensor:
    """WeightedRandomSampler's weights are float64, and are rounded."""
    weights = weights.float()
    possible, are_sound = (weights > 0).sum(-1), (weights >= 0) & (weights < torch.inf)
    if not are_sound.all() or (possible < (replace or count)).any():
        raise ValueError("the weights must be finite and not negative, and enough above zero")
    places = new_tensor(weights, *weights.shape[:-1], count, dtype=torch.int64)
    if not replace:
        return draw("sb_random_choice", places, generator, weights)
    ends = new_tensor(weights, *weights.shape, dtype=torch.int64)
    compute("sb_cumulative_weights", ends, weights)
    return torch.searchsorted(
        ends, places.random_(generator=generator) % ends[..., -1:], right=True
    )


def _dropout_mask(x: Tensor, p: float) -> Tensor:
    with unseen():
        ones = new_tensor(x, dtype=torch.float32).fill_(1).expand(x.shape)
        return draw("sb_dropout", _in_float32_like(x), None, ones, p)


def _dropout(apply: Callable[..., Any], x: Tensor, p: float, training: bool) -> Tensor:
    require(0 <= p <= 1, "a probability must be from 0 to 1")
    return apply(x, _dropout_mask(x, p)) if training and p > 0 else x


replaces("dropout")(partial(_dropout, lambda x, mask: converted(x * mask, as_floats(x).dtype)))
replaces("dropout_")(partial(_dropout, torch.Tensor.mul_))


@handles("native_dropout")
def _dropout_and_mask(x: Tensor, p: float, training: bool | None) -> tuple[Tensor, ...]:
    mask = torch.ones_like(x) if training is False else _dropout_mask(x, p).to(x.dtype)
    return multiply(x, mask), mask != 0


HANDLERS["native_dropout_backward"] = lambda dy, mask, scale: multiply(
    dy, multiply(as_floats(mask, dy), scale)
)
