"""Reduces the segments of an axis. samebits/sparse.h gives the orders."""

import math

import torch
from torch import Tensor

from ...._call import NULL
from ...._library import lib
from ....errors import ArgumentError
from ..._calls import compute, new_tensor, require

_REDUCTIONS = {
    "sum": lib.SB_SEGMENT_SUM,
    "mean": lib.SB_SEGMENT_MEAN,
    "prod": lib.SB_SEGMENT_PROD,
    "max": lib.SB_SEGMENT_MAX,
    "amax": lib.SB_SEGMENT_MAX,
    "min": lib.SB_SEGMENT_MIN,
    "amin": lib.SB_SEGMENT_MIN,
}


def _offsets_of(data: Tensor, lengths: Tensor | None, offsets: Tensor | None, axis: int) -> Tensor:
    """Returns [..., segments + 1], whose last axis is the one that is reduced."""
    given = lengths if offsets is None else offsets
    if given is None:
        raise ArgumentError("segment_reduce needs lengths or offsets")
    require(given.dtype in (torch.int32, torch.int64), "lengths and offsets are int32 or int64")
    is_last = 0 < given.dim() <= data.dim() and axis + data.dim() * (axis < 0) == given.dim() - 1
    require(
        is_last and given.shape[:-1] == data.shape[: given.dim() - 1],
        f"segments {list(given.shape)} do not fit the axis {axis} of {list(data.shape)}",
    )
    if offsets is None:
        return torch.constant_pad_nd(given.cumsum(-1), [1, 0])
    require(offsets.shape[-1] > 0, "offsets is empty")
    return offsets


def _with_three_axes(x: Tensor, axis: int) -> Tensor:
    return x.reshape(math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :]))


def _options(offsets: Tensor, reduce: str, initial: float | None) -> list[object]:
    """Returns the last three arguments of the library's ops."""
    require(reduce in _REDUCTIONS, f"cannot reduce by {reduce!r}")
    start = NULL if initial is None else (float(initial),)
    return [_with_three_axes(offsets, offsets.dim() - 1).squeeze(2), _REDUCTIONS[reduce], start]


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    """With `unsafe`, the lengths may leave rows over, and the op does not wait to add them up."""
    require(indices is None, "segment_reduce takes lengths or offsets, and no indices")
    bounds = _offsets_of(data, lengths, offsets, axis)
    axis = bounds.dim() - 1
    if offsets is None and not unsafe:
        require(bounds[..., -1] == data.shape[axis], "the lengths must add up to that of the axis")
    y = new_tensor(data, *data.shape[:axis], bounds.shape[-1] - 1, *data.shape[axis + 1 :])
    operands = (_with_three_axes(x, axis) for x in (y, data))
    compute("sb_segment_reduce", *operands, *_options(bounds, reduce, initial))
    return y


def segment_reduce_backward(
    dy: Tensor,
    output: Tensor,
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    initial: float | None = None,
) -> Tensor:
    bounds, dx = _offsets_of(data, lengths, offsets, axis), new_tensor(data, *data.shape)
    operands = (_with_three_axes(x, bounds.dim() - 1) for x in (dx, dy, output, data))
    compute("sb_segment_reduce_backward", *operands, *_options(bounds, reduce, initial))
    return dx
