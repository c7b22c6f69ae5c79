"""Handles the rarer kinds of pooling. The usual ones are in src/torch/handlers/pooling.c."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .._calls import compute, new_tensor, require


def _fractional_windows(shifts: Tensor, size: int, window: int, count: int) -> Tensor:
    """Returns the inputs that the windows read along one axis, as [planes, count, window]."""
    starts = new_tensor(shifts, len(shifts), count, dtype=torch.int64)
    compute("sb_fractional_starts", starts, shifts, size, window)
    return starts[..., None] + torch.arange(window, device=shifts.device)


def fractional_max_pool(
    x: Tensor, kernel_size: Sequence[int], output_size: Sequence[int], random_samples: Tensor
) -> tuple[Tensor, Tensor]:
    axes = len(kernel_size)
    require(x.dim() - axes in (1, 2), f"the input must have channels and {axes} more axes")
    planes = x.flatten(-axes).flatten(0, -2)
    # For two axes, PyTorch takes the random samples from the last axis.
    shifts = random_samples.flatten(0, -2)[: len(planes)].unbind(1)[:: 1 if axes == 3 else -1]
    indices = torch.zeros(len(planes), 1, 1, dtype=torch.int64, device=x.device)  # of each tap
    for shift, size, window, count in zip(
        shifts, x.shape[-axes:], kernel_size, output_size, strict=True
    ):
        inputs = _fractional_windows(shift, size, window, count)
        indices = indices[:, :, None, :, None] * size + inputs[:, None, :, None, :]
        indices = indices.flatten(3).flatten(1, 2)
    values, best = planes.gather(1, indices.flatten(1)).view(indices.shape).max(-1, True)
    shape = *x.shape[:-axes], *output_size
    return values.view(shape), indices.gather(-1, best).view(shape)


def max_unpool(
    x: Tensor,
    indices: Tensor,
    output_size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (),
) -> Tensor:
    axes = len(output_size)
    require(x.dim() - axes in (1, 2), f"the input must have channels and {axes} more axes")
    require(indices.shape == x.shape, "the indices must have the shape of the input")
    leading = x.shape[:-axes]
    y = x.new_zeros(*leading, math.prod(output_size))
    y.scatter_(-1, indices.flatten(len(leading)), x.flatten(len(leading)))
    return y.view(*leading, *output_size)
