"""Thinc's Adam and SGD, with their clipping, decay and averages."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from thinc.api import Model, Optimizer

import samebits as sb

from .._call import ALL_AXES, Batch, Out, Ref, Tensors
from .._context import CONTEXT
from .._library import lib
from ..errors import NotCoveredError


class Parameter(NamedTuple):
    key: Any
    weights: Any
    gradient: Any


def _number(x: float) -> NDArray[Any]:
    return np.array(x, np.float32)


def _clipping_factors(limit: float, parameters: list[Parameter]) -> list[float | None]:
    norms = np.empty(len(parameters), np.float32)
    with CONTEXT.lock, Batch() as batch:
        for i, parameter in enumerate(parameters):
            batch.run("sb_norm", Out(norms[i, ...]), parameter.gradient, ALL_AXES)
    return [limit / norm if norm >= limit else None for norm in norms.tolist()]


def _adam(batch: Batch, optimizer: Any, parameters: list[Parameter], settings: Ref) -> None:
    def moments(kept: dict[Any, Any], group: list[Parameter]) -> Tensors:
        for p in group:
            if p.key not in kept:
                kept[p.key] = np.zeros(p.weights.size, np.float32)
        return Tensors([Out(kept[p.key].reshape(p.weights.shape)) for p in group])

    for step, alike in groupby(parameters, lambda p: optimizer.nr_update[p.key]):
        group = list(alike)
        weights = Tensors([Out(p.weights) for p in group])
        first, second = moments(optimizer.mom1, group), moments(optimizer.mom2, group)
        gradients = Tensors([Out(p.gradient) for p in group])
        batch.run("sb_adam_many", weights, first, second, gradients, len(group), settings, step)


def _average(batch: Batch, optimizer: Any, p: Parameter) -> None:
    if p.key not in optimizer.averages:
        optimizer.averages[p.key] = np.zeros_like(p.weights)
    step = optimizer.nr_update[p.key]
    average, kept = Out(optimizer.averages[p.key]), min((1 + step) / (10 + step), 0.9999)
    batch.run("sb_subtract", Out(p.gradient), Out(p.weights), average)
    batch.run("sb_fma", average, _number(1 - kept), Out(p.gradient), average)


def _update_all(optimizer: Any, parameters: list[Parameter], lr_scale: float = 1.0) -> None:
    """In place, with two waits for all."""
    if optimizer.use_radam or (optimizer.b2 > 0 and optimizer.b1 <= 0):
        raise NotCoveredError("samebits covers Thinc's Adam and SGD, and not this optimiser")
    parameters = [p for p in parameters if len(p.gradient)]
    rate = lr_scale * optimizer.learn_rate
    decay = optimizer.L2 if optimizer.L2_is_weight_decay else 0
    for p in parameters:
        optimizer.nr_update[p.key] += 1
        if decay != optimizer.L2:
            p.gradient[...] = sb.fma(_number(optimizer.L2), p.weights, p.gradient)
    factors = _clipping_factors(optimizer.grad_clip, parameters) if optimizer.grad_clip else []
    with CONTEXT.lock, Batch() as batch:
        for p, factor in zip(parameters, factors, strict=False):
            if factor is not None:
                batch.run("sb_scale", Out(p.gradient), Out(p.gradient), factor)
        if optimizer.b2 > 0:
            numbers = rate, optimizer.b1, optimizer.b2, optimizer.eps, decay
            _adam(
                batch, optimizer, parameters, Ref("sb_adam_settings", *numbers, lib.SB_ADAM_THINC)
            )
        else:
            for p in parameters:
                weights = Out(p.weights)
                batch.run("sb_fma", weights, _number(-rate), Out(p.gradient), weights)
                batch.run("sb_scale", weights, weights, 1 - rate * decay)
        for p in parameters if optimizer.averages is not None else ():
            _average(batch, optimizer, p)
    for p in parameters:
        p.gradient.fill(0)


def _update(
    self: Any,
    key: Sequence[str | int],
    weights: NDArray[Any],
    gradient: NDArray[Any],
    *,
    lr_scale: float = 1.0,
) -> tuple[NDArray[Any], ...]:
    _update_all(self, [Parameter(key, weights, gradient)], lr_scale)
    return weights, gradient


def install() -> None:
    stock = Model.finish_update

    def finish_update(model: Model, optimizer: Any) -> None:
        parameters = [
            Parameter((node.id, name), node.get_param(name), node.get_grad(name))
            for node in model.walk()
            for name in filter(node.has_grad, node.param_names)
        ]
        are_apart = len({id(p.weights) for p in parameters}) == len(parameters)
        if (
            type(optimizer) is Optimizer
            and are_apart
            and not any(node.shims for node in model.walk())
        ):
            return _update_all(optimizer, parameters)
        stock(model, optimizer)

    Optimizer.__call__, Model.finish_update = _update, finish_update
