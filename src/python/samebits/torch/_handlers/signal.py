"""Computes Fourier transforms and their windows."""

from collections.abc import Sequence
from typing import TypedDict, Unpack

import torch
from torch import Tensor

from ..._library import lib
from .._calls import compute, new_tensor
from .complex_numbers import from_parts, parts_of


class _FactoryOptions(TypedDict, total=False):
    dtype: torch.dtype | None
    layout: torch.layout | None
    device: torch.device | None
    pin_memory: bool | None


def _transformed(x: Tensor, axis: int, count: int, parts: int, inverse: bool, scale: int) -> Tensor:
    """PyTorch's normalisations are the values of sb_fft_scale."""
    shape = [*x.shape[:-1], parts]
    shape[axis] = count
    return compute("sb_fft", new_tensor(x, *shape), x, axis, inverse, scale)


def _along_axes(x: Tensor, axes: Sequence[int], inverse: bool, scale: int) -> Tensor:
    for axis in reversed(axes):
        x = _transformed(x, axis, x.shape[axis], 2, inverse, scale)
    return x


def fft_r2c(x: Tensor, dim: Sequence[int], normalization: int, onesided: bool) -> Tensor:
    count = x.shape[dim[-1]] // 2 + 1 if onesided else x.shape[dim[-1]]
    y = _transformed(x[..., None], dim[-1], count, 2, False, normalization)
    return from_parts(_along_axes(y, dim[:-1], False, normalization))


def fft_c2r(x: Tensor, dim: Sequence[int], normalization: int, last_dim_size: int) -> Tensor:
    half = parts_of(x).narrow(dim[-1], 0, last_dim_size // 2 + 1)
    y = _along_axes(half, dim[:-1], True, normalization)
    return _transformed(y, dim[-1], last_dim_size, 1, True, normalization)[..., 0]


def fft_c2c(x: Tensor, dim: Sequence[int], normalization: int, forward: bool) -> Tensor:
    if not dim:
        return x.clone()
    return from_parts(_along_axes(parts_of(x), dim, not forward, normalization))


def _window(
    shape: int, length: int, periodic: bool, alpha: float, beta: float, options: _FactoryOptions
) -> Tensor:
    return compute("sb_window", torch.empty(length, **options), shape, periodic, alpha, beta)


def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    **options: Unpack[_FactoryOptions],
) -> Tensor:
    return _window(lib.SB_WINDOW_COSINE, window_length, periodic, alpha, beta, options)


def hann_window(
    window_length: int, periodic: bool = True, **options: Unpack[_FactoryOptions]
) -> Tensor:
    return hamming_window(window_length, periodic, 0.5, 0.5, **options)


def blackman_window(
    window_length: int, periodic: bool = True, **options: Unpack[_FactoryOptions]
) -> Tensor:
    return _window(lib.SB_WINDOW_BLACKMAN, window_length, periodic, 0, 0, options)


def bartlett_window(
    window_length: int, periodic: bool = True, **options: Unpack[_FactoryOptions]
) -> Tensor:
    return _window(lib.SB_WINDOW_BARTLETT, window_length, periodic, 0, 0, options)


def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12, **options: Unpack[_FactoryOptions]
) -> Tensor:
    return _window(lib.SB_WINDOW_KAISER, window_length, periodic, 0, beta, options)
