"""Generates random samples. Element i takes word `offset + i` of the Philox stream. With
`on_device`, the result is a device array."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._call import Out, random_source, run
from .array import Array, DeviceArray, Operand, floats, output

Size = int | tuple[int, ...]


def _sample(name: str, shape: Size, dtype: DTypeLike, on_device: bool, *arguments: Any) -> Array:
    sizes = tuple(np.atleast_1d(shape).astype(np.int64).tolist())
    y = DeviceArray.empty(sizes, dtype) if on_device else np.empty(sizes, dtype)
    run(name, Out(y), *arguments)
    return y


def uniform(
    shape: Size,
    low: float = 0.0,
    high: float = 1.0,
    *,
    seed: int,
    stream: int = 0,
    offset: int = 0,
    on_device: bool = False,
) -> Array:
    """Returns float32 in [low, high). Element i takes word `offset + i` of the seed's stream."""
    source = random_source(seed, stream, offset)
    return _sample("sb_random_uniform", shape, np.float32, on_device, low, high, source)


def normal(
    shape: Size,
    mean: float = 0.0,
    std: float = 1.0,
    *,
    seed: int,
    stream: int = 0,
    offset: int = 0,
    on_device: bool = False,
) -> Array:
    """Returns float32 from a normal distribution. Each element takes one word of the stream."""
    source = random_source(seed, stream, offset)
    return _sample("sb_random_normal", shape, np.float32, on_device, mean, std, source)


def integers(
    shape: Size,
    low: int,
    high: int,
    *,
    seed: int,
    stream: int = 0,
    offset: int = 0,
    on_device: bool = False,
) -> Array:
    """Returns int32 in [low, high). Each element takes one word of the stream."""
    source = random_source(seed, stream, offset)
    return _sample("sb_random_integers", shape, np.int32, on_device, low, high, source)


def permutation(
    n: int, *, seed: int, stream: int = 0, offset: int = 0, on_device: bool = False
) -> Array:
    """Returns 0 to n - 1 in random order, as int32. It takes 2 n words of the stream."""
    source = random_source(seed, stream, offset)
    return _sample("sb_random_permutation", n, np.int32, on_device, source)


def dropout(x: Operand, p: float, *, seed: int, stream: int = 0, offset: int = 0) -> Array:
    """Sets each element to +0 with probability p, and scales the others by `1 / (1 - p)`."""
    x = floats(x)
    y = output(x.shape, x)
    run("sb_dropout", Out(y), x, p, random_source(seed, stream, offset))
    return y
