"""Convolution and pooling."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._call import NULL, Out, Ref
from ..._library import function
from ...errors import ArgumentError
from ...layers import pair, window_counts
from .._calls import compute, new_gradients, new_tensor, run
from .._gate.precision import in_float32
from .._legacy import HANDLERS, add, handles, replaces
from . import volumes


def _layer(x: Tensor, steps: Sequence[Any], groups: int) -> tuple[str, Ref]:
    """The library's op and its options. The steps are the stride, padding and dilation."""
    if x.dim() < 5:
        return "sb_convolution", Ref("sb_convolution_options", *map(pair, steps), groups)
    stride, padding, dilation = (volumes.along_three(values, 3, 0) for values in steps)
    return "sb_convolution_3d", volumes.Windows((), stride, padding, dilation, groups).options()


def _along_axes(x: Tensor, weight: Tensor, steps: Sequence[Any]) -> Iterator[tuple[int, ...]]:
    """The size, the window and each of the steps."""
    spread = (values * (x.dim() - 2) if len(values) == 1 else values for values in steps)
    return zip(x.shape[2:], weight.shape[2:], *spread, strict=False)


@handles("convolution")
def _convolution(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    *steps, transposed, extra, groups = options
    if transposed:
        return _transposed_convolution(x, weight, bias, steps, extra, groups)
    name, settings = _layer(x, steps, groups)
    sizes = (max(function("sb_window_count")(*axis), 0) for axis in _along_axes(x, weight, steps))
    return compute(name, new_tensor(x, len(x), len(weight), *sizes), x, weight, bias, settings)


def _with_room(x: Tensor, y: Tensor, weight: Tensor, steps: Sequence[Any]) -> Tensor:
    """x with zeros after it, as far as a plain convolution of y reaches. That is further only with
    an output_padding as large as the stride."""
    counts = [function("sb_window_count")(*axis) for axis in _along_axes(y, weight, steps)]
    lacking = [count - size for count, size in zip(counts, x.shape[2:], strict=True)]
    return (
        torch.constant_pad_nd(x, [n for more in lacking[::-1] for n in (0, more)])
        if any(lacking)
        else x
    )


@in_float32
def _transposed_convolution(
    x: Tensor, weight: Tensor, bias: Tensor | None, steps: Any, extra: Sequence[int], groups: int
) -> Tensor:
    """The gradient of a plain convolution's input, which that pass does not read."""
    axes = list(_along_axes(x, weight, (*steps, extra)))
    if any(more >= max(stride, dilation) for _, _, stride, _, dilation, more in axes):
        raise ArgumentError("the output_padding must be smaller than the stride or the dilation")
    sizes = [(n - 1) * s - 2 * p + d * (w - 1) + more + 1 for n, w, s, p, d, more in axes]
    y = new_tensor(x, len(x), weight.shape[1] * groups, *sizes)
    name, settings = _layer(x, steps, groups)
    operands = _with_room(x, y, weight, steps), new_tensor(x).expand_as(y), weight
    run(f"{name}_backward", Out(y), None, None, *operands, settings)
    return y if bias is None else add(y, bias.view(-1, *[1] * len(sizes)))


@handles("convolution_backward")
def _convolution_backward(
    dy: Tensor, x: Tensor, weight: Tensor, bias_sizes: Sequence[int], *options: Any
) -> tuple[Tensor | None, ...] | tuple[Tensor, ...]:
    *steps, transposed, _, groups, flags = options
    name, settings = _layer(x, steps, groups)
    padded = _with_room(x, dy, weight, steps) if transposed else x
    dx, d_weight = new_gradients(flags[:2], padded, weight)
    d_bias = new_tensor(dy, dy.shape[1]) if flags[2] else None
    if not transposed:
        run(f"{name}_backward", *map(Out, (dx, d_weight, d_bias)), dy, x, weight, settings)
        return dx, d_weight, d_bias
    if flags[0]:
        dx = compute(name, dx, dy, weight, None, settings)[tuple(map(slice, x.shape))]
    run(f"{name}_backward", None, Out(d_weight), None, padded, dy, weight, settings)
    return dx, d_weight, HANDLERS["sum"](dy, [0, *range(2, dy.dim())]) if flags[2] else None


class _Window:
    def __init__(
        self,
        size: Sequence[int],
        stride: Sequence[int],
        padding: Sequence[int] | int,
        exclude_padding: bool = False,
    ) -> None:
        self.sizes = pair(size), pair(stride or size), pair(padding)
        self.options = Ref("sb_pool_options", *self.sizes, exclude_padding)

    def output_size(self, x: Tensor) -> tuple[int, ...]:
        return window_counts(x.shape[-2:], *self.sizes, 1)


def _max_window(
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] | int = 0,
    dilation: Sequence[int] | int = 1,
    ceil: bool = False,
) -> _Window | None:
    """None for the rarer ones, which the ops for three axes take."""
    return None if pair(dilation) != (1, 1) or ceil else _Window(size, stride, padding)


def _average_window(
    size: Sequence[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] | int = 0,
    ceil: bool = False,
    count_padding: bool = True,
    divisor: int | None = None,
) -> _Window | None:
    return (
        None if ceil or divisor is not None else _Window(size, stride, padding, not count_padding)
    )


def _pool(
    name: str, outputs: Sequence[Tensor], inputs: Sequence[Tensor], window: _Window | None
) -> Tensor:
    """Without a window it is adaptive. Returns the first output."""
    batched = [x if x.dim() == 4 else x[None] for x in (*outputs, *inputs)]
    count = len(outputs)
    run(name, *map(Out, batched[:count]), *batched[count:], window.options if window else NULL)
    return outputs[0]


def _max_pool(x: Tensor, size: Sequence[int], window: _Window | None = None) -> tuple[Tensor, ...]:
    places = new_tensor(x, *x.shape[:-2], *size, dtype=torch.int32)
    return _pool("sb_max_pool", [new_tensor(x, *places.shape), places], [x], window), places.long()


def _max_pool_backward(
    dy: Tensor, x: Tensor, places: Tensor, window: _Window | None = None
) -> Tensor:
    return _pool("sb_max_pool_backward", [new_tensor(x, *x.shape)], [dy, places.int()], window)


def _average_pool(x: Tensor, size: Sequence[int], window: _Window | None = None) -> Tensor:
    return _pool("sb_average_pool", [new_tensor(x, *x.shape[:-2], *size)], [x], window)


def _average_pool_backward(dy: Tensor, x: Tensor, window: _Window | None = None) -> Tensor:
    return _pool("sb_average_pool_backward", [new_tensor(x, *x.shape)], [dy], window)


@handles("max_pool2d_with_indices")
def _max_pool_2d(x: Tensor, *options: Any) -> tuple[Tensor, ...]:
    window = _max_window(*options)
    return (
        _max_pool(x, window.output_size(x), window) if window else volumes.max_pool(2, x, *options)
    )


@handles("max_pool2d_with_indices_backward")
def _max_pool_2d_backward(dy: Tensor, x: Tensor, *options: Any) -> Tensor:
    window, places = _max_window(*options[:-1]), options[-1]
    return (
        _max_pool_backward(dy, x, places, window)
        if window
        else volumes.max_pool_backward(2, dy, x, places)
    )


@handles("avg_pool2d")
def _average_pool_2d(x: Tensor, *options: Any) -> Tensor:
    window = _average_window(*options)
    return (
        _average_pool(x, window.output_size(x), window)
        if window
        else volumes.average_pool(2, x, *options)
    )


@handles("avg_pool2d_backward")
def _average_pool_2d_backward(dy: Tensor, x: Tensor, *options: Any) -> Tensor:
    window = _average_window(*options)
    return (
        _average_pool_backward(dy, x, window)
        if window
        else volumes.average_pool_backward(2, dy, x, *options)
    )


HANDLERS.update(
    adaptive_max_pool2d=_max_pool,
    adaptive_max_pool2d_backward=_max_pool_backward,
    _adaptive_avg_pool2d=_average_pool,
    _adaptive_avg_pool2d_backward=_average_pool_backward,
)


@replaces("max_pool1d")
def _max_pool_1d(x: Tensor, *options: Any) -> Tensor:
    """PyTorch has a kernel of its own for this when no gradient is needed."""
    return torch.max_pool1d_with_indices(x, *options)[0]
