"""Handles padding by reflection or replication, along one to three axes.

PyTorch's `padding` has two amounts for each axis, from the last.
"""

from collections.abc import Sequence

from torch import Tensor

from ..._call import Ref
from .._calls import compute, new_tensor, require


def _run(name: str, y: Tensor, x: Tensor, padding: Sequence[int], replicates: bool) -> Tensor:
    batched = (y[None], x[None]) if x.dim() == len(padding) // 2 + 1 else (y, x)
    compute(name, *batched, Ref("sb_padding", replicates, tuple(padding[-2::-2])))
    return y


def _padded_shape(x: Tensor, padding: Sequence[int]) -> list[int]:
    require(
        len(padding) in (2, 4, 6) and x.dim() - len(padding) // 2 in (1, 2),
        f"the padding {list(padding)} does not fit the shape {list(x.shape)}",
    )
    shape = list(x.shape)
    for i, amount in enumerate(padding):
        shape[-1 - i // 2] += amount
    return shape


def _pad(x: Tensor, padding: Sequence[int], replicates: bool) -> Tensor:
    y = new_tensor(x, *_padded_shape(x, padding), dtype=x.dtype)
    return _run("sb_pad", y, x, padding, replicates)


def _pad_backward(dy: Tensor, x: Tensor, padding: Sequence[int], replicates: bool) -> Tensor:
    shape = _padded_shape(x, padding)
    require(list(dy.shape) == shape, f"the gradient must have the shape {shape}")
    return _run("sb_pad_backward", new_tensor(dy, *x.shape), dy, padding, replicates)


def reflection_pad(x: Tensor, padding: Sequence[int]) -> Tensor:
    return _pad(x, padding, replicates=False)


def replication_pad(x: Tensor, padding: Sequence[int]) -> Tensor:
    return _pad(x, padding, replicates=True)


def reflection_pad_backward(dy: Tensor, x: Tensor, padding: Sequence[int]) -> Tensor:
    return _pad_backward(dy, x, padding, replicates=False)


def replication_pad_backward(dy: Tensor, x: Tensor, padding: Sequence[int]) -> Tensor:
    return _pad_backward(dy, x, padding, replicates=True)
