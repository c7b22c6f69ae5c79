"""The cases of every family of ops, at skinny, wide, tiny and strided shapes."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from timing import Options

import samebits as sb
from samebits._call import Tensors

from . import layers
from .case import Case, Named, Shape, op, operand, operands, random_indices, run_cases
from .layers import convolution

ROUNDS, WORST = 5, 8
# A view is applied to the operands of both sides, whose types have no common base.
View = Callable[[Any], Any]

MATRICES = {"tiny rows": (524288, 4), "short rows": (65536, 33), "wide": (4, 524288)}
VIEWS: dict[str, View] = {
    "transposed": lambda x: x.T,
    "every other": lambda x: x[:, ::2],
    "narrow slice": lambda x: x.reshape(-1, 16)[:, :5],
}


def unary(name: str, shape: Shape, view: View) -> Case:
    x, tx = map(view, operand(*shape))
    y, ty = operand(*x.shape)
    if name == "copy":
        return Case(op("sb_copy", y, x), lambda: [ty.copy_(tx)])
    return Case(op("sb_exp", y, x), lambda: [torch.exp(tx, out=ty)])


def add(shape: Shape, other: Shape) -> Case:
    (y, a, b), (ty, ta, tb) = operands(shape, shape, other)
    return Case(op("sb_add", y, a, b), lambda: [torch.add(ta, tb, out=ty)])


def reduction(name: str, shape: Shape, axis: int, view: View = lambda x: x) -> Case:
    x, tx = map(view, operand(*shape))
    kept = x.shape[:axis] + x.shape[axis + 1 :]
    y = sb.DeviceArray.empty(kept, np.int32 if name == "argmax" else np.float32)
    baseline = getattr(torch, {"max": "amax", "variance": "var"}.get(name, name))
    ours = op(f"sb_{name}", y, x, axis, *([1] if name == "variance" else []))
    return Case(ours, lambda: [baseline(tx, axis)], tolerance=1e-3)


def matmul(*sizes: int) -> Case:
    """The sizes are the batch, and then m, n and k."""
    *batch, m, n, k = sizes
    (c, a, b), (tc, ta, tb) = operands((*batch, m, n), (*batch, m, k), (*batch, k, n))
    return Case(op("sb_matmul", c, a, b), lambda: [torch.matmul(ta, tb, out=tc)])


def along(name: str, shape: Shape) -> Case:
    (x, y), (tx, ty) = operands(shape, shape)
    indices, t_indices = random_indices(shape[1], *shape, dtype=np.int64)
    if name == "gather":
        ours = op("sb_gather_along", y, x, indices, 1, 0)
        return Case(ours, lambda: [torch.gather(tx, 1, t_indices, out=ty)])
    ours = op("sb_scatter_along", x, indices, y, 1, sb.indexing.ADD)
    return Case(ours, lambda: [tx.scatter_add_(1, t_indices, ty)])


def index(shape: Shape, count: int) -> Case:
    (x, y), (tx, _) = operands(shape, (count, *shape[1:]))
    indices, t_indices = random_indices(shape[0], count, dtype=np.int64)
    return Case(op("sb_index", y, x, Tensors([indices]), 1, 0), lambda: [tx[t_indices]])


def typed(name: str) -> Case:
    x, tx = random_indices(1000, 1024, 2048, dtype=np.int64)
    if name == "less":
        return Case(lambda: [sb.to_device(sb.less(x, x[0]))], lambda: [tx < tx[0]])
    return Case(lambda: [getattr(sb, name)(x, 1)], lambda: [getattr(tx, name)(1)])


def over_rows() -> Iterator[Named]:
    for kind, (rows, width) in MATRICES.items():
        shape = (rows, width)
        yield f"add a row, {kind}", partial(add, shape, (width,))
        yield f"add a column, {kind}", partial(add, shape, (rows, 1))
        for name in ("sum", "max", "argmax", "variance"):
            yield f"{name} of each row, {kind}", partial(reduction, name, shape, 1)
        for name in ("sum", "max"):
            yield f"{name} of each column, {kind}", partial(reduction, name, shape, 0)
        yield f"softmax, {kind}", partial(layers.softmax, shape, 1)
        yield f"log-softmax of columns, {kind}", partial(layers.softmax, shape, 0, "log_softmax")
        yield f"layer norm, {kind}", partial(layers.layer_norm, shape)
        yield f"batch norm, {kind}", partial(layers.batch_norm, shape)
        yield f"cross-entropy, {kind}", partial(layers.cross_entropy, rows, width)
        yield f"cumulative sum of rows, {kind}", partial(layers.cumulative_sum, shape, 1)
        yield f"cumulative sum of columns, {kind}", partial(layers.cumulative_sum, shape, 0)
        yield f"sort, {kind}", partial(layers.top_k, rows // 4, width, width)
        yield f"top-2, {kind}", partial(layers.top_k, rows, width, 2)
        yield f"gather along, {kind}", partial(along, "gather", shape)
        yield f"scatter-add along, {kind}", partial(along, "scatter", shape)
        yield f"index rows, {kind}", partial(index, shape, rows)
        yield f"embedding, {kind}", partial(layers.embedding, rows, width, rows)


def cases() -> Iterator[Named]:
    yield from over_rows()
    for kind, view in VIEWS.items():
        for name in ("copy", "exp"):
            yield f"{name}, {kind}", partial(unary, name, (1024, 2048), view)
        yield f"sum of each row, {kind}", partial(reduction, "sum", (1024, 2048), 1, view)
    for name in ("less", "sum", "cumsum"):
        yield f"int64 {name}", partial(typed, name)
    for sizes in [(65536, 4, 4), (4, 4, 65536), (2048, 2048, 2), (8, 4096, 1024), (4096, 8, 1024),
                  (16384, 4, 4, 4), (512, 32, 32, 32), (96, 1, 128, 64)]:  # fmt: skip
        yield f"matmul {'x'.join(map(str, sizes))}", partial(matmul, *sizes)
    yield "linear 32x64 to 64", partial(layers.linear, 32, 64, 64)
    yield "linear 16384x256 to 2", partial(layers.linear, 16384, 256, 2)
    yield "sort 512x1000", partial(layers.top_k, 512, 1000, 1000)
    yield "top-100 of 64x8192", partial(layers.top_k, 64, 8192, 100)
    yield "cross-entropy 128x50257", partial(layers.cross_entropy, 128, 50257)
    yield "layer norm 4096x768", partial(layers.layer_norm, (4096, 768))
    yield "batch norm 32x64x28x28", partial(layers.batch_norm, (32, 64, 28, 28))
    yield "batch norm 64x512x7x7", partial(layers.batch_norm, (64, 512, 7, 7))
    yield "attention 256x4x16x16", partial(layers.attention, (256, 4, 16, 16))
    yield "attention 1x4x1024x64", partial(layers.attention, (1, 4, 1024, 64))
    yield "conv 1x1, 32x96x28x28 to 24", partial(convolution, (32, 96, 28, 28), 24, 1)
    yield "conv 3x3, 16x256x7x7", partial(convolution, (16, 256, 7, 7), 256, 3)
    yield "conv 3x3, stride 2", partial(convolution, (16, 64, 56, 56), 128, 3, 2)
    yield "conv 3x3, 1 channel to 8", partial(convolution, (256, 1, 28, 28), 8, 3)
    yield "conv 3x3, 8 groups", partial(convolution, (16, 64, 28, 28), 64, 3, groups=8)
    yield "conv 5x5, depthwise 7x7", partial(convolution, (32, 480, 7, 7), 480, 5, groups=480)
    yield "conv 3x3, depthwise, stride 2", partial(convolution, (16, 96, 56, 56), 96, 3, 2, 96)
    yield "conv of length 5", partial(convolution, (32, 64, 500), 64, 5)
    for kind in ("max", "average"):
        yield f"{kind} pool 2x2", partial(layers.pooling, kind, (32, 32, 56, 56), 2, 2)
        yield f"{kind} pool 3x3, stride 1", partial(layers.pooling, kind, (32, 64, 14, 14), 3, 1, 1)
        yield f"{kind} pool of all 7x7", partial(layers.pooling, kind, (64, 512, 7, 7), 7, 7)


def run(options: Options) -> None:
    named = ((f"sweep: {name}", prepare) for name, prepare in cases())
    ratios = run_cases(options, named, ROUNDS)
    for name in sorted(ratios, key=ratios.__getitem__)[:WORST]:
        print(f"among the worst: {ratios[name]:.2f}x {name}", file=sys.stderr)
