"""grid_sample, and antialiased resizing."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._call import Out, Ref
from .._calls import as_floats, compute, new_gradients, new_tensor, run
from .._legacy import HANDLERS, formula, handles
from .resizing import CUBIC, LINEAR, NEAREST, resizing


def _sampling(mode: int, outside: int, aligns_corners: bool) -> Ref:
    return Ref("sb_grid_sampling", (LINEAR, NEAREST, CUBIC)[mode], outside, aligns_corners)


@handles("grid_sampler_2d", "grid_sampler_3d")
def _grid_sample(x: Tensor, grid: Tensor, *options: Any) -> Tensor:
    y = new_tensor(x, *x.shape[:2], *grid.shape[1:-1])
    return compute("sb_grid_sample", y, x, grid, _sampling(*options))


@handles("grid_sampler_2d_backward", "grid_sampler_3d_backward")
def _grid_sample_backward(dy: Tensor, x: Tensor, grid: Tensor, *options: Any) -> tuple[Tensor, ...]:
    gradients = new_gradients(options[-1], x, grid)
    run("sb_grid_sample_backward", *map(Out, gradients), dy, x, grid, _sampling(*options[:-1]))
    return tuple(gradients)


@handles("affine_grid_generator")
@formula
def _affine_grid(theta: Tensor, shape: Sequence[int], aligns_corners: bool) -> Tensor:
    return (_even_points(theta, shape, aligns_corners) @ theta.mT).view(shape[0], *shape[2:], -1)


def _even_points(like: Tensor, shape: Sequence[int], aligns_corners: bool) -> Tensor:
    """Each has its coordinates from the last axis, and then a 1."""
    axes = [
        (2 * torch.arange(n, device=like.device) + 1 - n).to(like.dtype)
        / max(n - aligns_corners, 1)
        for n in shape[2:]
    ]
    coordinates = torch.meshgrid(axes, indexing="ij")[::-1]
    return torch.stack([*coordinates, torch.ones_like(coordinates[0])], -1).flatten(0, -2)


def _antialias(mode: int, x: Tensor, sizes: Sequence[int], corners: bool, *scales: Any) -> Tensor:
    how = resizing(mode, x.shape, sizes, corners, scales, antialias=True).options()
    inputs = as_floats(x)
    y = compute("sb_antialias", new_tensor(inputs, *x.shape[:2], *sizes), inputs, how)
    return y if x.is_floating_point() else HANDLERS["clamp"](y, 0, 255).round().to(x.dtype)


def _antialias_backward(
    mode: int, dy: Tensor, sizes: Sequence[int], shape: Sequence[int], corners: bool, *scales: Any
) -> Tensor:
    how = resizing(mode, shape, sizes, corners, scales, antialias=True).options()
    return compute("sb_antialias_backward", new_tensor(dy, *shape), dy, how)


for _name, _mode in {"bilinear": LINEAR, "bicubic": CUBIC}.items():
    HANDLERS[f"_upsample_{_name}2d_aa"] = partial(_antialias, _mode)
    HANDLERS[f"_upsample_{_name}2d_aa_backward"] = partial(_antialias_backward, _mode)
