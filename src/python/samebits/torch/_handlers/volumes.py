"""Pooling with the library's ops for three axes, which also take the rarer windows of two."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._call import NULL, Out, Ref
from ..._library import c_type, ffi
from ...errors import ArgumentError
from .._calls import compute, new_tensor, run
from .._legacy import HANDLERS, formula, handles


def along_three(values: int | Sequence[int], axes: int, rest: int) -> tuple[int, ...]:
    """A single value stands for each of the axes. Those that are lacking come first."""
    given = [values] if isinstance(values, int) else list(values)
    if len(given) not in (1, axes):
        raise ArgumentError(f"{given} must have one number, or one for each of {axes} axes")
    return (*[rest] * (3 - axes), *given * (axes // len(given)))


class Windows(NamedTuple):
    """As sb_windows."""

    window: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int = 1
    divisor: int = 0
    exclude_padding: bool = False

    def options(self) -> Ref:
        return Ref("sb_windows", ffi.sizeof(c_type("sb_windows")), *self)

    def counts(self, sizes: Sequence[int], rounds_up: bool) -> list[int]:
        """A last window that is cut short must start before the padding."""
        counts = []
        for size, *axis in zip(sizes, *(values[-len(sizes) :] for values in self[:4]), strict=True):
            window, stride, padding, dilation = axis
            room = size + 2 * padding - dilation * (window - 1) - 1
            if stride < 1 or room + rounds_up * (stride - 1) < 0:
                raise ArgumentError(f"{self} do not fit into the sizes {list(sizes)}")
            whole = room // stride + 1
            counts.append(
                whole + (rounds_up and room % stride > 0 and whole * stride < size + padding)
            )
        return counts


def _windows(
    axes: int,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] | int = 0,
    dilation: Sequence[int] | int = 1,
) -> Windows:
    given = zip((size, stride or size, padding, dilation), (1, 1, 0, 1), strict=True)
    window, steps, margin, spacing = (along_three(values, axes, rest) for values, rest in given)
    return Windows(window, steps, margin, spacing)


def _volume(x: Tensor, axes: int) -> Tensor:
    if x.dim() - axes not in (1, 2):
        raise ArgumentError(f"the shape {list(x.shape)} must have channels and {axes} more axes")
    batched = x if x.dim() == axes + 2 else x[None]
    return batched if axes == 3 else batched[:, :, None]


def _pool(
    name: str, axes: int, x: Tensor, sizes: Sequence[int], windows: Windows | None = None
) -> Tensor | tuple[Tensor, ...]:
    outputs = [new_tensor(x, *x.shape[:-axes], *sizes)]
    if name == "sb_max_pool_3d":
        outputs.append(torch.empty_like(outputs[0], dtype=torch.int64))
    options = windows.options() if windows else NULL
    run(name, *(Out(_volume(y, axes)) for y in outputs), _volume(x, axes), options)
    return tuple(outputs) if outputs[1:] else outputs[0]


def max_pool(axes: int, x: Tensor, *options: Any) -> tuple[Tensor, ...]:
    windows = _windows(axes, *options[:4])
    return _pool(
        "sb_max_pool_3d", axes, x, windows.counts(x.shape[-axes:], any(options[4:])), windows
    )


def max_pool_backward(axes: int, dy: Tensor, x: Tensor, *options: Any) -> Tensor:
    """The last of the options has the places."""
    dx = new_tensor(x, *x.shape)
    compute("sb_max_pool_3d_backward", *(_volume(t, axes) for t in (dx, dy, options[-1])))
    return dx


def _average_windows(
    axes: int,
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] | int = 0,
    ceil: bool = False,
    count_padding: bool = True,
    divisor: int | None = None,
) -> tuple[Windows, bool]:
    if divisor == 0:
        raise ArgumentError("the divisor must not be zero")
    windows = _windows(axes, size, stride, padding)
    return windows._replace(divisor=divisor or 0, exclude_padding=not count_padding), ceil


def average_pool(axes: int, x: Tensor, *options: Any) -> Tensor:
    windows, rounds_up = _average_windows(axes, *options)
    return _pool("sb_average_pool_3d", axes, x, windows.counts(x.shape[-axes:], rounds_up), windows)


def average_pool_backward(axes: int, dy: Tensor, x: Tensor, *options: Any) -> Tensor:
    dx, windows = (
        new_tensor(x, *x.shape),
        _average_windows(axes, *options)[0].options() if options else NULL,
    )
    compute("sb_average_pool_3d_backward", _volume(dx, axes), _volume(dy, axes), windows)
    return dx


def _fractional_starts(shifts: Tensor, size: int, window: int, count: int) -> Tensor:
    starts = new_tensor(shifts, len(shifts), count, dtype=torch.int64)
    return compute("sb_fractional_starts", starts, shifts, size, window)


def _fractional_max_pool(
    x: Tensor, window: Sequence[int], sizes: Sequence[int], draws: Tensor
) -> tuple[Tensor, ...]:
    """The draws of two axes come in reverse."""
    axes, planes = len(window), x.flatten(-len(window)).flatten(0, -2)
    shifts = draws.flatten(0, -2)[: len(planes)].unbind(1)[:: 1 if axes == 3 else -1]
    places = torch.zeros(len(planes), 1, 1, dtype=torch.int64, device=x.device)
    for shift, size, taps, count in zip(shifts, x.shape[-axes:], window, sizes, strict=True):
        own = _fractional_starts(shift, size, taps, count)[..., None] + torch.arange(
            taps, device=x.device
        )
        places = (
            (places[:, :, None, :, None] * size + own[:, None, :, None, :]).flatten(3).flatten(1, 2)
        )
    windows = planes.gather(1, places.flatten(1)).view(places.shape)
    values, best = HANDLERS["max"](windows, -1, True)
    return tuple(y.view(*x.shape[:-axes], *sizes) for y in (values, places.gather(-1, best)))


@handles("max_unpool2d", "max_unpool3d")
@formula
def _unpool(x: Tensor, places: Tensor, sizes: Sequence[int], *unused: Any) -> Tensor:
    leading = x.shape[: -len(sizes)]
    y = x.new_zeros(*leading, math.prod(sizes))
    return y.scatter_(-1, places.flatten(len(leading)), x.flatten(len(leading))).view(
        *leading, *sizes
    )


HANDLERS.update(
    max_pool3d_with_indices=partial(max_pool, 3),
    max_pool3d_with_indices_backward=partial(max_pool_backward, 3),
    adaptive_max_pool3d=partial(_pool, "sb_max_pool_3d", 3),
    adaptive_max_pool3d_backward=partial(max_pool_backward, 3),
    avg_pool3d=partial(average_pool, 3),
    avg_pool3d_backward=partial(average_pool_backward, 3),
    _adaptive_avg_pool3d=partial(_pool, "sb_average_pool_3d", 3),
    _adaptive_avg_pool3d_backward=partial(average_pool_backward, 3),
    fractional_max_pool2d=_fractional_max_pool,
    fractional_max_pool3d=_fractional_max_pool,
    fractional_max_pool2d_backward=partial(max_pool_backward, 2),
    fractional_max_pool3d_backward=partial(max_pool_backward, 3),
)
