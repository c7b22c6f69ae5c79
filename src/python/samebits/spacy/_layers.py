"""Runs Thinc's layers on samebits. Each returns its result and its backward pass, as Thinc's do."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from spacy.ml.extract_spans import _get_span_indices
from thinc.api import Ragged
from thinc.types import Floats2d

import samebits as sb

from .._call import Segments, run
from ..array import DeviceArray, elementwise
from ..errors import NotCoveredError
from ._ops import rows_at
from ._parameters import Layer, add_gradients, parameter
from ._values import HostArray, empty, like, on_device, on_host, upload, zeros

Result = tuple[Any, Callable[[Any], Any]]
Forward = Callable[[Layer, Any, bool], Result]

# Each key is the module of the forward function that is replaced.
FORWARDS: dict[str | None, Forward] = {}


def replaces(module: str) -> Callable[[Forward], Forward]:
    return lambda forward: FORWARDS.setdefault(module, forward)


def through_host(forward: Callable[[Any], Result], x: Any) -> Result:
    """Runs a forward pass that knows only NumPy's arrays."""
    y, backward = forward(on_host(x))
    return on_device(y), lambda dy: on_device(backward(on_host(dy)))


def _segments(x: Ragged) -> Segments:
    return Segments(cast(HostArray, x.lengths))


def ragged(rows: Any, lengths: Any) -> Ragged:
    """Thinc declares array types of its own."""
    return Ragged(cast(Floats2d, rows), lengths)


@replaces("thinc.layers.linear")
def _linear(model: Layer, x: DeviceArray, is_train: bool) -> Result:
    weight, bias = parameter(model, "W"), parameter(model, "b")

    def backward(dy: DeviceArray) -> DeviceArray:
        dx, d_weight, d_bias = like(x), like(weight), like(bias)
        run("sb_linear_backward", dx, d_weight, d_bias, dy, x, weight.operand())
        add_gradients(model, W=d_weight, b=d_bias)
        return dx

    return sb.linear(x, weight.operand(), bias.operand()), backward


@replaces("thinc.layers.softmax")
def _softmax_layer(model: Layer, x: DeviceArray, is_train: bool) -> Result:
    """Thinc's gradient here is that of the logits already."""
    if model.attrs["softmax_temperature"] != 1:
        raise NotCoveredError("samebits does not cover a softmax layer with a temperature")
    y, backward = _linear(model, x, is_train)
    return sb.softmax(y) if is_train or model.attrs["softmax_normalize"] else y, backward


@replaces("thinc.layers.softmax_activation")
def _softmax(model: Layer, x: DeviceArray, is_train: bool) -> Result:
    y = sb.softmax(x)
    return y, lambda dy: elementwise("sb_softmax_backward", dy, y, scalars=(-1,))


@replaces("thinc.layers.logistic")
def _logistic(model: Layer, x: DeviceArray, is_train: bool) -> Result:
    y = sb.sigmoid(x)
    return y, lambda dy: elementwise("sb_sigmoid_backward", dy, y)


@replaces("thinc.layers.maxout")
def _maxout(model: Layer, x: DeviceArray, is_train: bool) -> Result:
    # With the pieces outermost, the maximum runs over whole vectors.
    weight, bias = (on_device(parameter(model, name).operand()) for name in ("W", "b"))
    width, pieces, inputs = weight.shape
    weight, wide = weight.swapaxes(0, 1).reshape(-1, inputs), empty(len(x), pieces * width)
    y, indices = empty(len(x), width), DeviceArray.empty((len(x), width), np.int32)
    run("sb_linear", wide, x, weight, bias.T.reshape(-1))
    run("sb_maxout", y, indices, wide.reshape(len(x), pieces, width), 1)

    def backward(dy: DeviceArray) -> DeviceArray:
        dx, d_weight, d_bias = like(x), like(weight), empty(pieces * width)
        d_wide = empty(len(x), pieces * width)
        run("sb_maxout_backward", d_wide.reshape(len(x), pieces, width), dy, indices, 1)
        run("sb_linear_backward", dx, d_weight, d_bias, d_wide, x, weight)
        d_weight = d_weight.reshape(pieces, width, inputs).swapaxes(0, 1)
        add_gradients(model, W=d_weight, b=d_bias.reshape(pieces, width).T)
        return dx

    return y, backward


@replaces("thinc.layers.layernorm")
def _layer_norm(model: Layer, x: DeviceArray, is_train: bool) -> Result:
    gain, epsilon = parameter(model, "G"), 1e-8

    def backward(dy: DeviceArray) -> DeviceArray:
        dx, d_gain, d_bias = like(x), like(gain), like(gain)
        run("sb_layer_norm_backward", dx, d_gain, d_bias, dy, x, gain.operand(), epsilon)
        add_gradients(model, G=d_gain, b=d_bias)
        return dx

    return sb.layer_norm(x, gain.operand(), parameter(model, "b").operand(), epsilon), backward


@replaces("thinc.layers.expand_window")
def _expand_window(model: Layer, x: Any, is_train: bool) -> Result:
    is_ragged, window = isinstance(x, Ragged), model.attrs["window_size"]
    rows, texts = (x.data, _segments(x)) if is_ragged else (x, Segments([len(x)]))
    y = empty(len(rows), (2 * window + 1) * rows.shape[1])
    run("sb_seq2col", y, rows, window, texts)

    def backward(dy: Any) -> Ragged | DeviceArray:
        dx = like(rows)
        run("sb_seq2col_backward", dx, dy.data if is_ragged else dy, window, texts)
        return ragged(dx, x.lengths) if is_ragged else dx

    return ragged(y, x.lengths) if is_ragged else y, backward


@replaces("thinc.layers.parametricattention")
def _attention(model: Layer, x: Ragged, is_train: bool) -> Result:
    y, query, texts = like(x.data), parameter(model, "Q"), _segments(x)
    run("sb_parametric_attention", y, x.data, query.operand(), texts)

    def backward(dy: Ragged) -> Ragged:
        dx, d_query, inputs = like(x.data), like(query), (x.data, query.operand(), texts)
        run("sb_parametric_attention_backward", dx, d_query, dy.data, *inputs)
        add_gradients(model, Q=d_query)
        return ragged(dx, x.lengths)

    return ragged(y, x.lengths), backward


def _pooling(op: str) -> Forward:
    def forward(model: Layer, x: Ragged, is_train: bool) -> Result:
        y, texts = empty(len(x.lengths), x.data.shape[1]), _segments(x)
        run(op, y, x.data, texts)

        def backward(dy: DeviceArray) -> Ragged:
            dx = like(x.data)
            run(f"{op}_backward", dx, dy, texts)
            return ragged(dx, x.lengths)

        return y, backward

    return forward


@replaces("thinc.layers.reduce_max")
def _max_pooling(model: Layer, x: Ragged, is_train: bool) -> Result:
    y, texts = empty(len(x.lengths), x.data.shape[1]), _segments(x)
    indices = DeviceArray.empty(y.shape, np.int32)
    run("sb_segment_max", y, indices, x.data, texts)

    def backward(dy: DeviceArray) -> Ragged:
        dx = like(x.data)
        run("sb_segment_max_backward", dx, dy, indices, texts)
        return ragged(dx, x.lengths)

    return y, backward


FORWARDS["thinc.layers.reduce_sum"] = _pooling("sb_segment_sum")
FORWARDS["thinc.layers.reduce_mean"] = _pooling("sb_segment_mean")


@replaces("spacy.ml.extract_spans")
def _extract_spans(model: Layer, inputs: tuple[Ragged, Ragged], is_train: bool) -> Result:
    tokens, spans = inputs
    indices = np.asarray(_get_span_indices(model.ops, spans, tokens.lengths))
    if not len(indices) or indices.min() < 0 or indices.max() >= len(tokens.data):
        return through_host(lambda x: model._func(model, x, is_train), inputs)
    bounds: Any = spans.dataXd

    def backward(dy: Ragged) -> tuple[Ragged, Ragged]:
        dx = zeros(*tokens.dataXd.shape)
        sb.scatter_add(dx, upload(indices), cast(DeviceArray, dy.dataXd))
        return ragged(dx, tokens.lengths), spans

    return ragged(rows_at(tokens.dataXd, indices), bounds[:, 1] - bounds[:, 0]), backward
