"""Handles interpolation along one to three axes, with and without antialiasing.

`scales` stands for PyTorch's optional scale of each axis, such as `scales_h` and `scales_w`.
"""

import itertools
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from ..._call import Out, Ref
from ..._library import lib
from .._calls import compute, new_tensor, require, run

Sizes: TypeAlias = Sequence[int]
Scale: TypeAlias = float | None


class Mode(IntEnum):
    NEAREST = lib.SB_NEAREST
    NEAREST_EXACT = lib.SB_NEAREST_EXACT
    LINEAR = lib.SB_LINEAR
    CUBIC = lib.SB_CUBIC
    LANCZOS = lib.SB_CUBIC + 1  # which only sb_resize has


# Without antialiasing, a mode has this many taps along an axis.
TAPS = {Mode.NEAREST: 1, Mode.NEAREST_EXACT: 1, Mode.LINEAR: 2, Mode.CUBIC: 4}
_FILTERS = {
    Mode.LINEAR: lib.SB_FILTER_LINEAR,
    Mode.CUBIC: lib.SB_FILTER_CUBIC,
    Mode.LANCZOS: lib.SB_FILTER_LANCZOS,
}


class Resizing(NamedTuple):
    mode: Mode
    input_size: Sizes  # with the batch and the channels
    output_size: Sizes  # without them
    scales: Sequence[Scale]
    align_corners: bool = False
    antialias: bool = False

    def _step(self, inputs: int, outputs: int, scale: Scale) -> float:
        """Returns the distance between two outputs along an axis, in inputs."""
        if self.align_corners:
            return (inputs - 1) / (outputs - 1) if outputs > 1 else 0
        # In some modes PyTorch ignores the scale of an axis that keeps its size, or that doubles.
        is_nearest_2d = self.mode is Mode.NEAREST and len(self.output_size) == 2
        keeps = outputs == inputs and (self.antialias or self.mode is Mode.LINEAR or is_nearest_2d)
        if not scale or scale < 0 or keeps or (outputs == 2 * inputs and is_nearest_2d):
            return inputs / outputs
        return 1 / scale if self.mode in _FILTERS else inputs / (inputs * scale)

    def steps(self) -> list[float]:
        """Also checks the sizes."""
        shape, sizes = list(self.input_size), list(self.output_size)
        fits = len(shape) == 2 + len(sizes) and min(*shape[1:], *sizes) > 0
        require(fits, f"cannot resize {shape} to {sizes}")
        scales = itertools.chain(self.scales, itertools.repeat(None))
        return list(map(self._step, shape[2:], sizes, scales))

    def options(self, first_axis: int = 0) -> Ref:
        steps = self.steps()[first_axis:]
        return Ref("sb_interpolation", int(self.mode), self.align_corners, steps)

    def op(self, dtype: torch.dtype) -> tuple[str, Ref]:
        """Returns the library's op for images of that type, and its options."""
        if dtype is torch.float64 or self.mode is Mode.LANCZOS:
            flags = self.antialias, self.align_corners
            return "sb_resize", Ref("sb_resizing", _FILTERS[self.mode], *flags, self.steps())
        return "sb_antialias" if self.antialias else "sb_interpolate", self.options()

    def taps(self, beside: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Returns each axis's indices and weights, as [taps, ...] to broadcast to the output."""
        tables = []
        for axis, size in enumerate(self.output_size):
            options, inputs = self.options(axis), self.input_size[2 + axis]
            indices = new_tensor(beside, TAPS[self.mode], size, dtype=torch.int32)
            weights = new_tensor(beside, *indices.shape, dtype=torch.float32)
            run("sb_interpolation_taps", Out(indices), Out(weights), inputs, options)
            shape = *indices.shape, *[1] * (len(self.output_size) - 1 - axis)
            tables.append((indices.view(shape), weights.view(shape)))
        return tables


def _resize(x: Tensor, how: Resizing) -> Tensor:
    name, options = how.op(x.dtype)
    return compute(name, new_tensor(x, *x.shape[:2], *how.output_size, dtype=x.dtype), x, options)


def _nearest_indices(x: Tensor, how: Resizing) -> list[Tensor | None]:
    return [None, None, *(indices[0] for indices, _ in how.taps(x))]


def _forward(x: Tensor, how: Resizing) -> Tensor:
    if how.mode not in _FILTERS and x.dtype is not torch.float32:
        picked: Tensor = torch.ops.aten.index(x, _nearest_indices(x, how))
        return picked
    has_fixed_point = x.dtype is torch.uint8 and how.mode is Mode.CUBIC and not how.antialias
    if x.is_floating_point() or has_fixed_point:
        return _resize(x, how)
    y = _resize(x.float(), how)
    return (y.clamp(0, 255) if how.antialias else y).round().to(x.dtype)


def _backward(dy: Tensor, how: Resizing) -> Tensor:
    shape = [*how.input_size[:2], *how.output_size]
    require(list(dy.shape) == shape, f"the gradient must have the shape {shape}")
    if how.mode not in _FILTERS and dy.dtype is torch.float64:
        indices = _nearest_indices(dy, how)
        dx: Tensor = torch.ops.aten.index_put_(dy.new_zeros(how.input_size), indices, dy, True)
        return dx
    name, options = how.op(dy.dtype)
    return compute(f"{name}_backward", new_tensor(dy, *how.input_size), dy, options)


def upsample_nearest(x: Tensor, output_size: Sizes, *scales: Scale) -> Tensor:
    return _forward(x, Resizing(Mode.NEAREST, x.shape, output_size, scales))


def upsample_nearest_backward(
    dy: Tensor, output_size: Sizes, input_size: Sizes, *scales: Scale
) -> Tensor:
    return _backward(dy, Resizing(Mode.NEAREST, input_size, output_size, scales))


def upsample_nearest_exact(x: Tensor, output_size: Sizes, *scales: Scale) -> Tensor:
    return _forward(x, Resizing(Mode.NEAREST_EXACT, x.shape, output_size, scales))


def upsample_nearest_exact_backward(
    dy: Tensor, output_size: Sizes, input_size: Sizes, *scales: Scale
) -> Tensor:
    return _backward(dy, Resizing(Mode.NEAREST_EXACT, input_size, output_size, scales))


def upsample_linear(x: Tensor, output_size: Sizes, align_corners: bool, *scales: Scale) -> Tensor:
    how = Resizing(Mode.LINEAR, x.shape, output_size, scales, align_corners)
    return _forward(x, how)


def upsample_linear_backward(
    dy: Tensor, output_size: Sizes, input_size: Sizes, align_corners: bool, *scales: Scale
) -> Tensor:
    how = Resizing(Mode.LINEAR, input_size, output_size, scales, align_corners)
    return _backward(dy, how)


def upsample_bicubic(x: Tensor, output_size: Sizes, align_corners: bool, *scales: Scale) -> Tensor:
    how = Resizing(Mode.CUBIC, x.shape, output_size, scales, align_corners)
    return _forward(x, how)


def upsample_bicubic_backward(
    dy: Tensor, output_size: Sizes, input_size: Sizes, align_corners: bool, *scales: Scale
) -> Tensor:
    how = Resizing(Mode.CUBIC, input_size, output_size, scales, align_corners)
    return _backward(dy, how)


def upsample_bilinear_aa(
    x: Tensor, output_size: Sizes, align_corners: bool, *scales: Scale
) -> Tensor:
    how = Resizing(Mode.LINEAR, x.shape, output_size, scales, align_corners, antialias=True)
    return _forward(x, how)


def upsample_bilinear_aa_backward(
    dy: Tensor, output_size: Sizes, input_size: Sizes, align_corners: bool, *scales: Scale
) -> Tensor:
    how = Resizing(Mode.LINEAR, input_size, output_size, scales, align_corners, antialias=True)
    return _backward(dy, how)


def upsample_bicubic_aa(
    x: Tensor, output_size: Sizes, align_corners: bool, *scales: Scale
) -> Tensor:
    how = Resizing(Mode.CUBIC, x.shape, output_size, scales, align_corners, antialias=True)
    return _forward(x, how)


def upsample_bicubic_aa_backward(
    dy: Tensor, output_size: Sizes, input_size: Sizes, align_corners: bool, *scales: Scale
) -> Tensor:
    how = Resizing(Mode.CUBIC, input_size, output_size, scales, align_corners, antialias=True)
    return _backward(dy, how)


def upsample_lanczos_aa(
    x: Tensor, output_size: Sizes, align_corners: bool, *scales: Scale
) -> Tensor:
    how = Resizing(Mode.LANCZOS, x.shape, output_size, scales, align_corners, antialias=True)
    return _forward(x, how)


def upsample_lanczos_aa_backward(
    dy: Tensor, output_size: Sizes, input_size: Sizes, align_corners: bool, *scales: Scale
) -> Tensor:
    how = Resizing(Mode.LANCZOS, input_size, output_size, scales, align_corners, antialias=True)
    return _backward(dy, how)
