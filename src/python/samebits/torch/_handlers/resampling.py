"""Handles the sampling of images at a grid of points, along two or three axes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._call import Out, Ref
from ..._library import lib
from .._calls import compute, new_gradients, new_tensor, require, run

_MODES = lib.SB_LINEAR, lib.SB_NEAREST, lib.SB_CUBIC  # as PyTorch numbers them


def _options(interpolation_mode: int, padding_mode: int, align_corners: bool) -> Ref:
    require(0 <= interpolation_mode < len(_MODES), f"there is no mode {interpolation_mode}")
    return Ref("sb_grid_sampling", _MODES[interpolation_mode], padding_mode, align_corners)


def grid_sampler(
    x: Tensor, grid: Tensor, interpolation_mode: int, padding_mode: int, align_corners: bool
) -> Tensor:
    y = new_tensor(x, *x.shape[:2], *grid.shape[1:-1])
    options = _options(interpolation_mode, padding_mode, align_corners)
    return compute("sb_grid_sample", y, x, grid, options)


def grid_sampler_backward(
    dy: Tensor,
    x: Tensor,
    grid: Tensor,
    interpolation_mode: int,
    padding_mode: int,
    align_corners: bool,
    output_mask: Sequence[bool],
) -> tuple[Tensor | None, Tensor | None]:
    dx, d_grid = new_gradients(output_mask, x, grid)
    options = _options(interpolation_mode, padding_mode, align_corners)
    run("sb_grid_sample_backward", Out(dx), Out(d_grid), dy, x, grid, options)
    return dx, d_grid


def affine_grid_generator(theta: Tensor, size: Sequence[int], align_corners: bool) -> Tensor:
    axes = [
        (2 * torch.arange(n, device=theta.device) + 1 - n).to(theta.dtype)
        / max(n - align_corners, 1)
        for n in size[2:]
    ]
    # Each point has its coordinates from the last axis, and then a 1.
    coordinates = torch.meshgrid(axes, indexing="ij")[::-1]
    points = torch.stack([*coordinates, torch.ones_like(coordinates[0])], -1).flatten(0, -2)
    return (points @ theta.mT).view(size[0], *size[2:], -1)
