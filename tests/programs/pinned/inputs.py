"""Inputs and digests, made with integer operations only, so that no CPU can change them."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

NAN, INFINITY, SIGN = 0x7FC00000, 0x7F800000, 0x80000000


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    from_words: Callable
    has_gradient: bool = False

    def array(self, seed):
        stream = hashlib.shake_128(seed.encode()).digest(4 * math.prod(self.shape))
        return self.from_words(np.frombuffer(stream, "<u4")).reshape(self.shape).copy()


def real(*shape, exponents=(-5, 2), signed=True):
    """Every bit of the fraction is random. Both ends of the range of exponents occur."""
    lowest, highest = exponents

    def from_words(words):
        exponent = (words >> 23 & 0xFF) % (highest - lowest + 1) + (127 + lowest)
        sign_and_fraction = words & np.uint32(0x7FFFFF | SIGN * signed)
        return (sign_and_fraction | exponent << 23).view(np.float32)

    return Input(shape, from_words, has_gradient=True)


def wide(*shape):
    """From about 1e-6 to 64, which reaches the tails of the activations."""
    return real(*shape, exponents=(-20, 5))


def small(*shape):
    """For weights, which must not saturate what follows them."""
    return real(*shape, exponents=(-6, -2))


def positive(*shape):
    return real(*shape, signed=False)


def probabilities(*shape):
    return real(*shape, exponents=(-6, -1), signed=False)


def tied(*shape):
    """Whole numbers from -3 to 3: many are equal, and some lie where a function has a corner."""
    return Input(shape, lambda words: ((words % 7).astype(np.int32) - 3).astype(np.float32), True)


def edges():
    """Zero, a subnormal, the smallest normal, 1, 100, 2^100 and infinity, of each sign; and NaN."""
    sizes = [0, 0x00012345, 0x00800000, 0x3F800000, 0x42C80000, 0x71800000, INFINITY]
    bits = np.array([*sizes, *(size | SIGN for size in sizes), NAN], np.uint32)
    return Input(bits.shape, lambda words: bits.view(np.float32))


def integers(limit, *shape):
    return Input(shape, lambda words: (words % limit).astype(np.int64))


def flags(*shape):
    """Three in four are true."""
    return Input(shape, lambda words: words % 4 != 0)


def constant(value):
    return replace(value, has_gradient=False)


def digest(arrays):
    """Of types, shapes and bits. All NaNs count as one, as PyTorch's own moves may alter them."""
    result = hashlib.sha256()
    for array in arrays:
        result.update(f"{array.dtype} {list(array.shape)}\0".encode())
        if array.dtype == np.float32:
            array = np.where(np.isnan(array), np.uint32(NAN), array.view(np.uint32))
        result.update(array.tobytes())
    return result.hexdigest()[:16]
