"""The cases of single ops, at the shapes that models commonly have."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F

import samebits as sb
from samebits._call import ALL_AXES, IGNORE_NOTHING, Ref, random_source

from . import layers
from .case import Case, Named, on_both, op, operand
from .layers import convolution


def reduction(name: str, axis: int | None = None) -> Case:
    (x, tx), (y, ty) = operand(8192, 8192), operand(*(() if axis is None else (8192,)))
    if name == "dot":
        b, tb = operand(8192, 8192, seed=1)
        dot = op("sb_dot", y, x, b, ALL_AXES)
        return Case(dot, lambda: [tx.view(-1) @ tb.view(-1)], tolerance=0.02)
    baseline = torch.sum if name == "sum" else torch.linalg.vector_norm
    ours = op(f"sb_{name}", y, x, ALL_AXES if axis is None else axis)
    return Case(ours, lambda: [baseline(tx, dim=axis, out=ty)], tolerance=0.02)


def scatter(kind: str) -> Case:
    (rows, t_rows), (table, t_table) = operand(200_000, 96), operand(5000, 96)
    weights = np.arange(1, 5001) ** {"uniform": 0.0, "Zipf": -1.0, "equal": -200.0}[kind]
    host = np.random.default_rng(0).choice(5000, 200_000, p=weights / weights.sum())
    indices, t_indices = on_both(host)
    ours = op("sb_scatter_add", table, indices, rows, IGNORE_NOTHING)
    return Case(ours, lambda: [t_table.index_add_(0, t_indices, t_rows)])


def elementwise(name: str) -> Case:
    (x, tx), (y, ty) = operand(4096, 1024), operand(4096, 1024)
    axis = [-1] if name == "softmax" else []
    baseline = partial(getattr(torch, name), tx, *axis, out=ty)
    return Case(op(f"sb_{name}", y, x, *axis), lambda: [baseline()])


def layer_norm() -> Case:
    (x, tx), (y, _), (w, tw) = operand(4096, 1024), operand(4096, 1024), operand(1024)
    ours = op("sb_layer_norm", y, x, w, w, 1e-5)
    return Case(ours, lambda: [F.layer_norm(tx, (1024,), tw, tw)])


def adam() -> Case:
    (w, tw), (g, tw.grad) = operand(1 << 22), operand(1 << 22, seed=1)
    moments = [sb.to_device(np.zeros(w.shape, np.float32)) for _ in range(2)]
    optimizer = torch.optim.Adam([tw], fused=True)
    ours = op("sb_adam", w, *moments, g, Ref("sb_adam_settings", 1e-3, 0.9, 0.999, 1e-8), 1)
    return Case(ours, lambda: [optimizer.step() or tw])


def random_samples(name: str) -> Case:
    y, ty = operand(1 << 22)
    ours = op(f"sb_random_{name}", y, 0, 1, random_source(1))
    return Case(ours, lambda: [getattr(ty, f"{name}_")(0, 1)], tolerance=0.01)


def cases() -> Iterator[Named]:
    for name in ("sum", "dot", "norm"):
        yield f"{name} 2^26", partial(reduction, name)
    yield "row sums 8192x8192", partial(reduction, "sum", 1)
    yield "column sums 8192x8192", partial(reduction, "sum", 0)
    for kind in ("uniform", "Zipf", "equal"):
        yield f"scatter-add {kind}", partial(scatter, kind)
    for name in ("exp", "tanh", "sigmoid", "softmax"):
        yield f"{name} 4096x1024", partial(elementwise, name)
    yield "layer norm 4096x1024", layer_norm
    yield "Adam 2^22", adam
    for name in ("uniform", "normal"):
        yield f"random {name} 2^22", partial(random_samples, name)
    yield "conv2d 32x64x28x28 to 64", partial(convolution, (32, 64, 28, 28), 64, 3)
    yield "conv2d 64x16x14x14 to 32", partial(convolution, (64, 16, 14, 14), 32, 3)
    yield "attention 8x8x256x64", partial(layers.attention, (8, 8, 256, 64))
    # The plain schedule of each op would suit these kinds of work badly.
    yield "kind: batch norm 16384x256", partial(layers.batch_norm, (16384, 256))
    yield "kind: top-5 of 128x50000", partial(layers.top_k, 128, 50000, 5)
    yield "kind: cumulative sum 4096x1024", partial(layers.cumulative_sum, (4096, 1024), -1)
    yield "kind: depthwise 32x96x28x28", partial(convolution, (32, 96, 28, 28), 96, 3, 1, 96)
    yield "kind: sort 262144x8", partial(layers.top_k, 262144, 8, 8)
    yield "kind: causal attention 8192x64", partial(layers.attention, (1, 1, 8192, 64), True)
    yield "kind: 7x7 stem 8x3x224x224", partial(convolution, (8, 3, 224, 224), 64, 7, 2)
    yield "kind: max pool 8x64x112x112", partial(layers.pooling, "max", (8, 64, 112, 112), 3, 2, 1)
    yield "kind: softmax over channels 16x64x56x56", partial(layers.softmax, (16, 64, 56, 56), 1)
