"""The forms of the norms that exported graphs call. They also return their statistics."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._call import Out
from .._calls import new_tensor, run
from .._legacy import HANDLERS, handles, replaces, unseen


def _moments(rows: Tensor, eps: float) -> tuple[Tensor, Tensor]:
    """Along the last axis. They have no gradient."""
    with unseen():
        mean, inverse = new_tensor(rows, *rows.shape[:-1]), new_tensor(rows, *rows.shape[:-1])
        run("sb_moments", Out(mean), Out(inverse), rows, -1, eps)
    return mean, inverse


def _gradients(
    dy: Tensor, rows: Tensor, weight: Tensor, mean: Tensor, inverse: Tensor
) -> tuple[Tensor, Tensor]:
    """That of the rows, and the terms of the weight's."""
    dx, terms = new_tensor(rows, *rows.shape), new_tensor(rows, *rows.shape)
    moments = (x.reshape(*rows.shape[:-1], 1) for x in (mean, inverse))
    run(
        "sb_normalized_backward",
        Out(dx),
        Out(terms),
        dy.reshape(rows.shape),
        rows,
        weight,
        *moments,
    )
    return dx, terms


def _asked_for(flags: Sequence[bool], *gradients: Tensor) -> tuple[Tensor, ...]:
    return tuple(d if flag else None for d, flag in zip(gradients, flags, strict=True))  # type: ignore[misc]


@replaces("native_layer_norm")
def _layer_norm(
    x: Tensor, shape: Sequence[int], weight: Tensor, bias: Tensor, eps: float
) -> tuple[Tensor, ...]:
    y, moments = F.layer_norm(x, shape, weight, bias, eps), _moments(x.flatten(-len(shape)), eps)
    return y, *(m.view(*m.shape, *[1] * len(shape)) for m in moments)


@handles("native_layer_norm_backward")
def _layer_norm_backward(
    dy: Tensor, x: Tensor, shape: Sequence[int], mean: Tensor, inverse: Tensor, *rest: Any
) -> tuple[Tensor, ...]:
    (weight, _, flags), rows = rest, x[None].flatten(-len(shape)).flatten(0, -2)
    dx, terms = _gradients(dy, rows, weight if weight is None else weight.flatten(), mean, inverse)
    sums = (HANDLERS["sum"](t.reshape(rows.shape), 0).view(shape) for t in (terms, dy))
    return _asked_for(flags, dx.view(x.shape), *sums)


@replaces("native_group_norm")
def _group_norm(x: Tensor, weight: Tensor, bias: Tensor, *sizes: Any) -> tuple[Tensor, ...]:
    batch, channels, plane, groups, eps = sizes
    rows = x.reshape(batch, groups, channels // groups * plane)
    # Unlike those of the other norms, these moments have gradients.
    variance, mean = torch.var_mean(rows, 2, correction=0)
    return torch.group_norm(x, groups, weight, bias, eps), mean, (variance + eps).rsqrt()


@handles("native_group_norm_backward")
def _group_norm_backward(
    dy: Tensor, x: Tensor, mean: Tensor, inverse: Tensor, weight: Tensor | None, *sizes: Any
) -> tuple[Tensor, ...]:
    batch, channels, plane, groups, flags = sizes
    rows = x.reshape(batch, groups, channels // groups * plane)
    weight = weight if weight is None else weight[:, None].expand(-1, plane).reshape(rows.shape[1:])
    dx, terms = _gradients(dy, rows, weight, mean, inverse)
    sums = (HANDLERS["sum"](t.reshape(batch, channels, plane), (0, 2)) for t in (terms, dy))
    return _asked_for(flags, dx.view(x.shape), *sums)


def _batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    mean: Tensor | None,
    variance: Tensor | None,
    *options: Any,
) -> tuple[Tensor, ...]:
    training, momentum, eps = options
    y = torch.batch_norm(x, weight, bias, mean, variance, training, momentum, eps, False)
    if not training:
        return y, x.new_empty(0), x.new_empty(0)
    return y, *_moments(x.transpose(0, 1).flatten(1), eps)


replaces("native_batch_norm")(_batch_norm)
replaces("_native_batch_norm_legit")(_batch_norm)


@replaces("_native_batch_norm_legit.no_stats")
def _without_running_statistics(
    x: Tensor, weight: Tensor, bias: Tensor, *options: Any
) -> tuple[Tensor, ...]:
    return _batch_norm(x, weight, bias, None, None, *options)


@replaces("_native_batch_norm_legit_no_training")
def _frozen(*args: Any) -> tuple[Tensor, ...]:
    return _batch_norm(*args[:5], False, *args[5:])


@replaces("_batch_norm_with_update")
def _with_update(*args: Any) -> tuple[Tensor, ...]:
    return *_batch_norm(*args[:5], True, *args[5:]), args[0].new_empty(0, dtype=torch.uint8)
