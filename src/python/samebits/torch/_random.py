"""Random floats. Each op takes one integer from PyTorch's generator as its Philox seed, so seeding,
saving and forking that generator all work as usual."""

from collections.abc import Callable
from typing import Any

import torch

import samebits as sb

from ._dispatch import HANDLERS, Unsupported, handles, host, require_float32, tensor


def next_seed(generator: Any = None) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


@handles("uniform")
def _uniform(x: Any, low: float = 0, high: float = 1, *, generator: Any = None) -> Any:
    return tensor(sb.uniform(tuple(x.shape), low, high, seed=next_seed(generator)))


@handles("normal")
def _normal(*args: Any, generator: Any = None, dtype: Any = None, **placement: Any) -> Any:
    """Of a mean, a deviation and maybe a size."""
    require_float32(dtype)
    if len(args) == 3 and isinstance(args[2], list):
        shape, (mean, deviation) = tuple(args[2]), args[:2]
    else:
        shape = torch.broadcast_shapes(*(x.shape for x in args if torch.is_tensor(x)))
        mean, deviation = (*args, 1)[:2]
    z = sb.normal(tuple(shape), seed=next_seed(generator))
    return tensor(sb.fma(z, host(deviation), host(mean)))


@handles("normal_")
def _fill_normal(x: Any, mean: float = 0, std: float = 1, *, generator: Any = None) -> Any:
    return _normal(mean, std, list(x.shape), generator=generator)


def _factory(fill: Callable[..., Any]) -> Callable[..., Any]:
    def handler(
        like: Any, *, generator: Any = None, memory_format: Any = None, **placement: Any
    ) -> Any:
        x = (
            torch.empty_like(like, **placement)
            if torch.is_tensor(like)
            else torch.empty(like, **placement)
        )
        require_float32(x.dtype)
        if x.device.type not in ("cpu", "meta"):
            raise Unsupported(f"on {x.device}")
        return x if x.is_meta else fill(x, generator=generator)

    return handler


HANDLERS["rand"] = HANDLERS["rand_like"] = _factory(_uniform)
HANDLERS["randn"] = HANDLERS["randn_like"] = _factory(_fill_normal)


@handles("bernoulli")
def _bernoulli(x: Any, p: Any = None, *, generator: Any = None) -> Any:
    return (_uniform(x, generator=generator) < (x if p is None else p)).to(x.dtype)


@handles("bernoulli_")
def _fill_bernoulli(x: Any, p: Any = 0.5, *, generator: Any = None) -> Any:
    return _bernoulli(x, p, generator=generator)
