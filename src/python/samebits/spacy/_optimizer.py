"""Runs Thinc's Adam and SGD, with their clipping, decay and averages."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

import numpy as np
from thinc.api import Model, Optimizer

import samebits as sb

from .._call import Batch, Out, Ref, Tensors, run
from .._context import CONTEXT
from .._library import function, lib
from .._patching import patch, wrap
from ..array import Array, DeviceArray, astype
from ..errors import NotCoveredError
from ._parameters import Key, Layer, gradient, parameter, resident
from ._values import HostArray, empty, upload


class Parameter(NamedTuple):
    key: Key
    weights: Array
    gradient: Array


def _number(x: float, dtype: type = np.float32) -> DeviceArray:
    return upload(np.array(x, dtype))


def _state(optimizer: Optimizer, name: str, key: Key, shape: tuple[int, ...]) -> Array:
    """Returns a moment or an average, which starts at zero."""
    if key not in getattr(optimizer, name):
        getattr(optimizer, name)[key] = np.zeros(shape, np.float32)
    return resident(optimizer, name, key).operand()


def _clip(limit: float, gradients: list[Array]) -> None:
    """Scales each gradient whose own norm reaches the limit. The factor is a quotient of
    doubles, rounded to float32."""
    squares = empty(len(gradients))
    run("sb_squared_norms", squares, Tensors(gradients), len(gradients))
    norms, bound = astype(sb.sqrt(squares), np.float64), _number(limit, np.float64)
    quotients, factors = DeviceArray.empty(norms.shape, np.float64), empty(len(gradients))
    run("sb_divide", quotients, bound, norms)
    run("sb_where", factors, norms >= bound, astype(quotients, np.float32), _number(1))
    with CONTEXT.lock, Batch() as batch:
        for i, x in enumerate(gradients):
            batch.run("sb_multiply", Out(x), Out(x), function("sb_select")(factors.tensor[0], 0, i))


def _adam(optimizer: Optimizer, parameters: list[Parameter], settings: Ref) -> None:
    def moments(name: str, group: list[Parameter]) -> Tensors:
        flat = [_state(optimizer, name, p.key, (p.weights.size,)) for p in group]
        shapes = [p.weights.shape for p in group]
        shaped = [x if x.shape == to else x.reshape(to) for x, to in zip(flat, shapes, strict=True)]
        return Tensors(list(map(Out, shaped)))

    for step, alike in groupby(parameters, lambda p: optimizer.nr_update[p.key]):
        group = list(alike)
        weights = Tensors([Out(p.weights) for p in group])
        first, second = moments("mom1", group), moments("mom2", group)
        gradients = Tensors([p.gradient for p in group])
        run("sb_adam_many", weights, first, second, gradients, len(group), settings, step)


def _descend(parameters: list[Parameter], rate: float, decay: float) -> None:
    factor = _number(-rate)
    with CONTEXT.lock, Batch() as batch:
        for p in parameters:
            weights = Out(p.weights)
            batch.run("sb_fma", weights, factor, p.gradient, weights)
            batch.run("sb_scale", weights, weights, 1 - rate * decay)


def _average(optimizer: Optimizer, parameters: list[Parameter]) -> None:
    """Moves the averages toward the weights, with the gradients as working memory."""
    averages = [Out(_state(optimizer, "averages", p.key, p.weights.shape)) for p in parameters]
    steps = [optimizer.nr_update[p.key] for p in parameters]
    shares = {step: _number(1 - min((1 + step) / (10 + step), 0.9999)) for step in set(steps)}
    with CONTEXT.lock, Batch() as batch:
        for p, average, step in zip(parameters, averages, steps, strict=True):
            batch.run("sb_subtract", Out(p.gradient), Out(p.weights), average)
            batch.run("sb_fma", average, shares[step], Out(p.gradient), average)


def _update_all(optimizer: Optimizer, parameters: list[Parameter], lr_scale: float = 1.0) -> None:
    """Updates the weights in place, and leaves anything in the gradients."""
    if optimizer.use_radam or (optimizer.b2 > 0 and optimizer.b1 <= 0):
        raise NotCoveredError("samebits covers Thinc's Adam and SGD, and not this optimiser")
    parameters = [p for p in parameters if len(p.gradient)]
    if not parameters:
        return
    rate = lr_scale * optimizer.learn_rate
    decay = optimizer.L2 if optimizer.L2_is_weight_decay else 0
    for p in parameters:
        optimizer.nr_update[p.key] += 1
        if decay != optimizer.L2:
            run("sb_fma", Out(p.gradient), _number(optimizer.L2), p.weights, Out(p.gradient))
    if optimizer.grad_clip:
        _clip(optimizer.grad_clip, [p.gradient for p in parameters])
    if optimizer.b2 > 0:
        numbers = rate, optimizer.b1, optimizer.b2, optimizer.eps, decay
        _adam(optimizer, parameters, Ref("sb_adam_settings", *numbers, lib.SB_ADAM_THINC))
    else:
        _descend(parameters, rate, decay)
    if optimizer.averages is not None:
        _average(optimizer, parameters)


def _update(
    self: Optimizer,
    key: Key,
    weights: HostArray,
    gradient: HostArray,
    *,
    lr_scale: float = 1.0,
) -> tuple[HostArray, ...]:
    with CONTEXT.lock:
        _update_all(self, [Parameter(key, weights, gradient)], lr_scale)
    gradient.fill(0)
    return weights, gradient


def _finish_update(original: Callable[..., None], model: Layer, optimizer: Optimizer) -> None:
    """Updates all of a model's parameters at once, unless it shares some or wraps another's."""
    nodes = list(model.walk())
    if type(optimizer) is Optimizer and not any(n.shims or n._params.proxy for n in nodes):
        with CONTEXT.lock:
            trained = [(node, name) for node in nodes for name in node.grad_names]
            weights = [parameter(*entry).operand() for entry in trained]
            if len(set(map(id, weights))) == len(weights):
                keys = [(node.id, name) for node, name in trained]
                gradients = [gradient(*entry) for entry in trained]
                operands = [x.operand() for x in gradients]
                _update_all(optimizer, list(map(Parameter, keys, weights, operands)))
                for x in gradients:
                    x.clear()
                return
    original(model, optimizer)


def install() -> None:
    patch(Optimizer, __call__=_update)
    wrap(Model, "finish_update", _finish_update)
