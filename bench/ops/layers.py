"""The cases of ops that have a backward pass, which each side runs after the forward one."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

import samebits as sb
from samebits._call import Ref

from .case import Case, Shape, Work, on_both, op, operands, random_indices

Function = Callable[..., Tensor]


def copies(*arrays: sb.DeviceArray) -> list[sb.DeviceArray]:
    return [array.copy() for array in arrays]


def both_passes(forward: Work, backward: Work, baseline: Function, theirs: list[Tensor]) -> Case:
    """`theirs` are the baseline's inputs, and then the gradient of its output."""
    *inputs, dy = theirs

    def with_gradients() -> list[Tensor]:
        y = baseline(*(x.requires_grad_() for x in inputs))
        return [y.detach(), *torch.autograd.grad(y, inputs, dy)]

    return Case(lambda: forward() + backward(), with_gradients, tolerance=1e-3)


def layer(name: str, shapes: list[Shape], baseline: Function, *options: object) -> Case:
    """`shapes` are those of the three inputs, and then of the output."""
    (*inputs, dy), theirs = operands(*shapes)
    y, *gradients = copies(dy, *inputs)
    # The third input is a bias, which no backward pass reads, except in attention.
    read = inputs if name == "attention" else inputs[:2]
    backward = op(f"sb_{name}_backward", *gradients, dy, *read, *options, outputs=3)
    return both_passes(op(f"sb_{name}", y, *inputs, *options), backward, baseline, theirs)


def convolution(shape: Shape, filters: int, window: int, stride: int = 1, groups: int = 1) -> Case:
    batch, channels, *sizes = shape
    padding, weight = window // 2, (filters, channels // groups, *[window] * len(sizes))
    output = (batch, filters, *((size + 2 * padding - window) // stride + 1 for size in sizes))
    options = Ref("sb_convolution_options", (stride, stride), (padding, padding), (1, 1), groups)
    convolve = F.conv2d if len(sizes) == 2 else F.conv1d
    baseline = partial(convolve, stride=stride, padding=padding, groups=groups)
    return layer("convolution", [shape, weight, (filters,), output], baseline, options)


def attention(shape: Shape, causal: bool = False) -> Case:
    options = Ref("sb_attention_options", None, causal)
    baseline = partial(F.scaled_dot_product_attention, is_causal=causal)
    return layer("attention", [shape] * 4, baseline, options)


def linear(rows: int, inputs: int, outputs: int) -> Case:
    shapes: list[Shape] = [(rows, inputs), (outputs, inputs), (outputs,), (rows, outputs)]
    return layer("linear", shapes, F.linear)


def batch_norm(shape: Shape) -> Case:
    shapes = [shape, shape[1:2], shape[1:2], shape]
    options = Ref("sb_batch_norm_options", None, None, 0.1, 1e-5)
    return layer(
        "batch_norm",
        shapes,
        lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True),
        options,
    )


def layer_norm(shape: Shape) -> Case:
    shapes = [shape, shape[-1:], shape[-1:], shape]
    return layer("layer_norm", shapes, lambda x, w, b: F.layer_norm(x, shape[-1:], w, b), 1e-5)


def softmax(shape: Shape, axis: int, name: str = "softmax") -> Case:
    (x, dy), theirs = operands(shape, shape)
    y, dx = copies(x, x)
    backward = op(f"sb_{name}_backward", dx, dy, y, axis)
    baseline = partial(getattr(F, name), dim=axis)
    return both_passes(op(f"sb_{name}", y, x, axis), backward, baseline, theirs)


def cross_entropy(rows: int, classes: int) -> Case:
    (x, d_loss), theirs = operands((rows, classes), ())
    loss, dx = copies(d_loss, x)
    (labels, t_labels), plain = random_indices(classes, rows), Ref("sb_cross_entropy_options")
    return both_passes(
        op("sb_cross_entropy", loss, x, labels, plain),
        op("sb_cross_entropy_backward", dx, d_loss, x, labels, plain),
        partial(F.cross_entropy, target=t_labels),
        theirs,
    )


def embedding(words: int, width: int, count: int) -> Case:
    (table, dy), theirs = operands((words, width), (count, width))
    y, d_table = copies(dy, table)
    indices, t_indices = random_indices(words, count)
    return both_passes(
        op("sb_embedding", y, table, indices),
        op("sb_embedding_backward", d_table, dy, indices, -1),
        partial(F.embedding, t_indices),
        theirs,
    )


def cumulative_sum(shape: Shape, axis: int) -> Case:
    (x, dy), theirs = operands(shape, shape)
    y, dx = copies(x, x)
    backward = op("sb_cumulative_sum_backward", dx, dy, axis)
    baseline = partial(torch.cumsum, dim=axis)
    return both_passes(op("sb_cumulative_sum", y, x, axis), backward, baseline, theirs)


def top_k(rows: int, length: int, k: int) -> Case:
    """Where k is the length, this is a sort. No two values of a row are equal."""
    (dy,), (t_dy,) = operands((rows, k))
    ramps = np.tile(np.arange(length, dtype=np.float32), (rows, 1))
    x, tx = on_both(np.random.default_rng(0).permuted(ramps, axis=1))
    y, indices = dy.copy(), sb.DeviceArray.empty(dy.shape, np.int32)
    return both_passes(
        op("sb_top_k", y, indices, x, -1, k == length),
        op("sb_sort_backward", x.copy(), dy, indices, -1),
        lambda x: (x.sort() if k == length else x.topk(k)).values,
        [tx, t_dy],
    )


def pooling(kind: str, shape: Shape, window: int, stride: int, padding: int = 0) -> Case:
    """`kind` is max or average."""
    counts = [(size + 2 * padding - window) // stride + 1 for size in shape[2:]]
    (x, dy), theirs = operands(shape, (*shape[:2], *counts))
    y, dx = copies(dy, x)
    indices = [sb.DeviceArray.empty(y.shape, np.int32)] if kind == "max" else []
    options = Ref("sb_pool_options", (window, window), (stride, stride), (padding, padding))
    baseline = F.max_pool2d if kind == "max" else F.avg_pool2d
    return both_passes(
        op(f"sb_{kind}_pool", y, *indices, x, options),
        op(f"sb_{kind}_pool_backward", dx, dy, *indices, options),
        partial(baseline, kernel_size=window, stride=stride, padding=padding),
        theirs,
    )
