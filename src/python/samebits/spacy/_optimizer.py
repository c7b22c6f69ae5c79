"""Runs Thinc's Adam and SGD, with their clipping, decay and averages."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from thinc.api import Model, Optimizer

import samebits as sb

from .._call import ALL_AXES, Batch, Out, Ref, Tensors
from .._context import CONTEXT
from .._library import lib
from .._patching import patch, wrap
from ..errors import NotCoveredError
from ._layers import HostArray, Layer


class Parameter(NamedTuple):
    key: Any
    weights: Any
    gradient: Any


def _number(x: float) -> HostArray:
    return np.array(x, np.float32)


def _clipping_factors(limit: float, parameters: list[Parameter]) -> list[float | None]:
    norms = np.empty(len(parameters), np.float32)
    with CONTEXT.lock, Batch() as batch:
        for i, parameter in enumerate(parameters):
            batch.run("sb_norm", Out(norms[i, ...]), parameter.gradient, ALL_AXES)
    return [limit / norm if norm >= limit else None for norm in norms.tolist()]


def _adam(batch: Batch, optimizer: Optimizer, parameters: list[Parameter], settings: Ref) -> None:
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


def _average(batch: Batch, averages: dict[Any, Any], step: int, p: Parameter) -> None:
    if p.key not in averages:
        averages[p.key] = np.zeros_like(p.weights)
    average, kept = Out(averages[p.key]), min((1 + step) / (10 + step), 0.9999)
    batch.run("sb_subtract", Out(p.gradient), Out(p.weights), average)
    batch.run("sb_fma", average, _number(1 - kept), Out(p.gradient), average)


def _update_all(optimizer: Optimizer, parameters: list[Parameter], lr_scale: float = 1.0) -> None:
    """Updates all parameters in place, with two synchronisations."""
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
        if optimizer.averages is not None:
            for p in parameters:
                _average(batch, optimizer.averages, optimizer.nr_update[p.key], p)
    for p in parameters:
        p.gradient.fill(0)


def _update(
    self: Optimizer,
    key: Sequence[str | int],
    weights: HostArray,
    gradient: HostArray,
    *,
    lr_scale: float = 1.0,
) -> tuple[HostArray, ...]:
    _update_all(self, [Parameter(key, weights, gradient)], lr_scale)
    return weights, gradient


def _finish_update(original: Callable[..., None], model: Layer, optimizer: Optimizer) -> None:
    """Updates all of a model's parameters at once, unless it shares some or wraps another's."""
    parameters = [
        Parameter((node.id, name), node.get_param(name), node.get_grad(name))
        for node in model.walk()
        for name in filter(node.has_grad, node.param_names)
    ]
    are_distinct = len({id(p.weights) for p in parameters}) == len(parameters)
    has_shims = any(node.shims for node in model.walk())
    if type(optimizer) is Optimizer and are_distinct and not has_shims:
        _update_all(optimizer, parameters)
    else:
        original(model, optimizer)


def install() -> None:
    patch(Optimizer, __call__=_update)
    wrap(Model, "finish_update", _finish_update)
