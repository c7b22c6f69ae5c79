"""Convolution, pooling, normalisation and attention."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.autograd.function import once_differentiable

import samebits as sb

from .._call import Out, Ref, random_source, run
from ..array import indices as as_indices
from ..layers import pair, window_counts
from ._dispatch import Unsupported, fresh, handles, host, replaces, tensor, unseen
from ._random import next_seed


def _wanted(mask: Sequence[bool], *shapes: Sequence[int]) -> list[Any]:
    return [fresh(*shape) if flag else None for flag, shape in zip(mask, shapes, strict=True)]


def _written(name: str, outputs: list[Any], *arguments: Any) -> tuple[Any, ...]:
    run(name, *map(Out, outputs), *arguments)
    return tuple(map(tensor, outputs))


@handles("convolution")
def _convolution(x: Any, weight: Any, bias: Any, *options: Any) -> Any:
    stride, padding, dilation, transposed, _, groups = options
    if transposed or x.dim() > 4:
        raise Unsupported("transposed or in three dimensions")
    return tensor(
        sb.convolution(host(x), host(weight), host(bias), stride, padding, dilation, groups)
    )


@handles("convolution_backward")
def _convolution_backward(dy: Any, x: Any, weight: Any, bias_sizes: Any, *options: Any) -> Any:
    stride, padding, dilation, transposed, _, groups, mask = options
    if transposed:
        raise Unsupported("transposed")
    settings = Ref("sb_convolution_options", pair(stride), pair(padding), pair(dilation), groups)
    gradients = _wanted(mask, x.shape, weight.shape, weight.shape[:1])
    return _written("sb_convolution_backward", gradients, host(dy), host(x), host(weight), settings)


def _batched(x: Any) -> Any:
    return x if x is None or x.ndim == 4 else x[None]


class _Window:
    def __init__(
        self, size: Any, stride: Any = (), padding: Any = 0, *, exclude_padding: bool = False
    ) -> None:
        self.sizes = pair(size), pair(stride or size), pair(padding)
        self.options = Ref("sb_pool_options", *self.sizes, exclude_padding)

    def output_shape(self, x: Any) -> tuple[int, ...]:
        return *x.shape[:-2], *window_counts(x.shape[-2:], *self.sizes, 1)


def _max_window(
    size: Any, stride: Any = (), padding: Any = 0, dilation: Any = 1, ceil: bool = False
) -> _Window:
    if pair(dilation) != (1, 1) or ceil:
        raise Unsupported("with dilation or ceil_mode")
    return _Window(size, stride, padding)


def _average_window(
    size: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil: bool = False,
    count_padding: bool = True,
    divisor: Any = None,
) -> _Window:
    if ceil or divisor:
        raise Unsupported("with ceil_mode or divisor_override")
    return _Window(size, stride, padding, exclude_padding=not count_padding)


@handles("max_pool2d_with_indices")
def _max_pool(x: Any, *options: Any) -> Any:
    window = _max_window(*options)
    y = fresh(*window.output_shape(x))
    places = np.empty(y.shape, np.int32)
    run("sb_max_pool", Out(_batched(y)), Out(_batched(places)), _batched(host(x)), window.options)
    return tensor(y), tensor(places)


def _pool_into(name: str, shape: Sequence[int], *arguments: Any) -> Any:
    result = fresh(*shape)
    run(name, Out(_batched(result)), *map(_batched, arguments[:-1]), arguments[-1] or 0)
    return tensor(result)


@handles("max_pool2d_with_indices_backward")
def _max_pool_backward(dy: Any, x: Any, *options: Any) -> Any:
    window, places = _max_window(*options[:-1]), as_indices(options[-1].numpy())
    return _pool_into("sb_max_pool_backward", x.shape, host(dy), places, window.options)


@handles("avg_pool2d")
def _average_pool(x: Any, *options: Any) -> Any:
    window = _average_window(*options)
    return _pool_into("sb_average_pool", window.output_shape(x), host(x), window.options)


@handles("avg_pool2d_backward")
def _average_pool_backward(dy: Any, x: Any, *options: Any) -> Any:
    return _pool_into(
        "sb_average_pool_backward", x.shape, host(dy), _average_window(*options).options
    )


@handles("_adaptive_avg_pool2d")
def _adaptive_pool(x: Any, size: Sequence[int]) -> Any:
    return _pool_into("sb_average_pool", (*x.shape[:-2], *size), host(x), None)


@handles("_adaptive_avg_pool2d_backward")
def _adaptive_pool_backward(dy: Any, x: Any) -> Any:
    return _pool_into("sb_average_pool_backward", x.shape, host(dy), None)


@replaces("max_pool1d")
def _max_pool_1d(x: Any, *options: Any) -> Any:
    """PyTorch has a kernel of its own for this when no gradient is needed."""
    return torch.max_pool1d_with_indices(x, *options)[0]


class _Layer(torch.autograd.Function):
    """An op whose backward pass takes dy, its first `kept` inputs, and the same options."""

    @staticmethod
    def forward(ctx: Any, name: str, shape: Any, options: Any, kept: int, *inputs: Any) -> Any:
        ctx.name, ctx.options, ctx.kept = name, options, kept
        ctx.save_for_backward(*inputs)
        with unseen():
            return _written(name, [fresh(*shape)], *map(host, inputs), options)[0]

    @staticmethod
    @once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, dy: Any) -> Any:
        inputs = ctx.saved_tensors
        with unseen():
            gradients = _wanted(
                ctx.needs_input_grad[4:], *(() if x is None else x.shape for x in inputs)
            )
            arguments = host(dy), *map(host, inputs[: ctx.kept]), ctx.options
            return None, None, None, None, *_written(f"{ctx.name}_backward", gradients, *arguments)


@replaces("batch_norm")
def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *options: Any) -> Any:
    training, momentum, epsilon, _ = options
    with unseen():
        running = [Out(host(s)) if training else host(s) for s in (mean, variance)]
    settings = Ref("sb_batch_norm_options", *running, momentum, epsilon, not training)
    return _Layer.apply("sb_batch_norm", x.shape, settings, 2, x, weight, bias)


def _normalize(name: str, x: Any, shape: Sequence[int], epsilon: float, *factors: Any) -> Any:
    if list(x.shape[-len(shape) :]) != list(shape):
        raise sb.ArgumentError(f"x has shape {list(x.shape)}, and must end in {list(shape)}")
    rows = x.flatten(-len(shape))
    factors = tuple(f if f is None else f.flatten() for f in factors)
    return _Layer.apply(name, rows.shape, epsilon, 2, rows, *factors).view(x.shape)


@replaces("layer_norm")
def _layer_norm(
    x: Any, shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5, cudnn: bool = True
) -> Any:
    return _normalize("sb_layer_norm", x, shape, eps, weight, bias)


@replaces("rms_norm")
def _rms_norm(x: Any, shape: Any, weight: Any = None, eps: float | None = None) -> Any:
    return _normalize("sb_rms_norm", x, shape, 2**-23 if eps is None else eps, weight)


@replaces("scaled_dot_product_attention")
def _attention(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    dropout: float = 0,
    causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if mask is not None and mask.requires_grad:
        raise Unsupported("with a mask that needs a gradient")
    if enable_gqa:
        k, v = (x.repeat_interleave(q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    batch = torch.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2])
    q, k, v = (x.expand(*batch, -1, -1) for x in (q, k, v))
    with unseen():
        if mask is not None and mask.dtype == torch.bool:
            mask = torch.where(mask, 0.0, -torch.inf)
        source = random_source(next_seed() if dropout else 0)
        options = Ref(
            "sb_attention_options",
            host(mask),
            causal,
            scale is not None,
            scale or 0,
            dropout,
            source,
        )
    return _Layer.apply("sb_attention", (*q.shape[:-1], v.shape[-1]), options, 3, q, k, v)
