"""Runs Thinc's layers on samebits. Each returns its result and its backward pass, as Thinc's do."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from thinc.api import Model, Ragged
from thinc.types import Floats2d

import samebits as sb

from .._call import Batch, Out, Segments, run
from .._context import CONTEXT
from ..array import DeviceArray, elementwise
from ..errors import NotCoveredError

Layer = Model[Any, Any]
HostArray = NDArray[Any]
Result = tuple[Any, Callable[[Any], Any]]
Forward = Callable[[Layer, Any, bool], Result]

# Each key is the module of the forward function that is replaced.
FORWARDS: dict[str | None, Forward] = {}


def replaces(module: str) -> Callable[[Forward], Forward]:
    return lambda forward: FORWARDS.setdefault(module, forward)


def next_seed() -> int:
    """Returns a seed from NumPy's generator, which spaCy seeds and which is the same everywhere."""
    return int(np.random.randint(2**63, dtype=np.int64))


def empty(*shape: int) -> HostArray:
    return np.empty(shape, np.float32)


def like(x: Any) -> HostArray:
    return empty(*x.shape)


def parameter(model: Layer, name: str) -> HostArray:
    """Thinc declares array types of its own, but under samebits its arrays are always NumPy's."""
    return cast(HostArray, model.get_param(name))


def _segments(x: Ragged) -> Segments:
    return Segments(cast(HostArray, x.lengths))


def _ragged_like(x: Ragged, rows: HostArray) -> Ragged:
    return Ragged(cast(Floats2d, rows), x.lengths)


def add_gradients(model: Layer, **gradients: Any) -> None:
    for name, gradient in gradients.items():
        model.inc_grad(name, gradient)


@replaces("thinc.layers.linear")
def _linear(model: Layer, x: HostArray, is_train: bool) -> Result:
    weight, bias = parameter(model, "W"), parameter(model, "b")

    def backward(dy: HostArray) -> HostArray:
        dx, d_weight, d_bias = like(x), like(weight), like(bias)
        run("sb_linear_backward", Out(dx), Out(d_weight), Out(d_bias), dy, x, weight)
        add_gradients(model, W=d_weight, b=d_bias)
        return dx

    return sb.linear(x, weight, bias), backward


@replaces("thinc.layers.softmax")
def _softmax_layer(model: Layer, x: HostArray, is_train: bool) -> Result:
    """Thinc's gradient here is that of the logits already."""
    if model.attrs["softmax_temperature"] != 1:
        raise NotCoveredError("samebits does not cover a softmax layer with a temperature")
    y, backward = _linear(model, x, is_train)
    return sb.softmax(y) if is_train or model.attrs["softmax_normalize"] else y, backward


@replaces("thinc.layers.softmax_activation")
def _softmax(model: Layer, x: HostArray, is_train: bool) -> Result:
    y = sb.softmax(x)
    return y, lambda dy: elementwise("sb_softmax_backward", dy, y, scalars=(-1,))


@replaces("thinc.layers.logistic")
def _logistic(model: Layer, x: HostArray, is_train: bool) -> Result:
    y = sb.sigmoid(x)
    return y, lambda dy: elementwise("sb_sigmoid_backward", dy, y)


@replaces("thinc.layers.maxout")
def _maxout(model: Layer, x: HostArray, is_train: bool) -> Result:
    # With the pieces outermost, the maximum runs over whole vectors.
    width, pieces, inputs = parameter(model, "W").shape
    weight = parameter(model, "W").swapaxes(0, 1).reshape(-1, inputs)
    y, indices = empty(len(x), width), DeviceArray.empty((len(x), width), np.int32)
    with CONTEXT.lock, Batch() as batch:
        wide = DeviceArray.empty((len(x), pieces * width))
        batch.run("sb_linear", wide, x, weight, parameter(model, "b").T.ravel())
        batch.run("sb_maxout", Out(y), indices, wide.reshape(len(x), pieces, width), 1)

    def backward(dy: HostArray) -> HostArray:
        dx, d_weight, d_bias = like(x), like(weight), empty(pieces * width)
        with CONTEXT.lock, Batch() as batch:
            wide = DeviceArray.empty((len(x), pieces * width))
            batch.run("sb_maxout_backward", wide.reshape(len(x), pieces, width), dy, indices, 1)
            batch.run("sb_linear_backward", Out(dx), Out(d_weight), Out(d_bias), wide, x, weight)
        d_weight = d_weight.reshape(pieces, width, inputs).swapaxes(0, 1)
        add_gradients(model, W=d_weight, b=d_bias.reshape(pieces, width).T)
        return dx

    return y, backward


@replaces("thinc.layers.layernorm")
def _layer_norm(model: Layer, x: HostArray, is_train: bool) -> Result:
    gain, epsilon = parameter(model, "G"), 1e-8

    def backward(dy: HostArray) -> HostArray:
        dx, d_gain, d_bias = like(x), like(gain), like(gain)
        run("sb_layer_norm_backward", Out(dx), Out(d_gain), Out(d_bias), dy, x, gain, epsilon)
        add_gradients(model, G=d_gain, b=d_bias)
        return dx

    return sb.layer_norm(x, gain, parameter(model, "b"), epsilon), backward


def _halves(ids: HostArray) -> HostArray:
    """Returns 64-bit keys as int32 [keys, 2], which is how the library takes them."""
    return np.ascontiguousarray(ids, np.uint64).view(np.int32).reshape(-1, 2)


@replaces("thinc.layers.hashembed")
def _hash_embed(model: Layer, ids: HostArray, is_train: bool) -> Result:
    table, seed, ids = parameter(model, "E"), model.attrs["seed"], _halves(ids)
    y, rate = empty(len(ids), table.shape[1]), is_train and model.attrs.get("dropout_rate")
    run("sb_hash_embed", Out(y), table, ids, seed)
    mask = cast(HostArray, model.ops.get_dropout_mask(table.shape[1:], rate)) if rate else None

    def backward(dy: HostArray) -> HostArray:
        d_table = like(table)
        d_rows = dy if mask is None else sb.multiply(dy, mask)
        run("sb_hash_embed_backward", Out(d_table), d_rows, ids, seed)
        add_gradients(model, E=d_table)
        return np.zeros(len(ids), np.int32)

    return y if mask is None else sb.multiply(y, mask), backward


@replaces("thinc.layers.sparselinear")
def _sparse_linear(model: Layer, features: Sequence[HostArray], is_train: bool) -> Result:
    if model.attrs["v1_indexing"]:
        raise NotCoveredError("samebits covers spacy.TextCatBOW.v3, and not the earlier versions")
    bias, texts = parameter(model, "b"), Segments(features[2])
    weight, y = parameter(model, "W").reshape(len(bias), -1), empty(texts.count, len(bias))
    inputs = _halves(features[0]), features[1], texts
    run("sb_sparse_linear", Out(y), weight.T, bias, *inputs)

    def backward(dy: HostArray) -> Sequence[HostArray]:
        d_weight, d_bias = like(weight), like(bias)
        run("sb_sparse_linear_backward", Out(d_weight.T), Out(d_bias), dy, *inputs)
        add_gradients(model, W=d_weight.ravel(), b=d_bias)
        return features

    return y, backward


@replaces("thinc.layers.expand_window")
def _expand_window(model: Layer, x: Any, is_train: bool) -> Result:
    ragged, window = isinstance(x, Ragged), model.attrs["window_size"]
    rows, texts = (x.data, _segments(x)) if ragged else (x, Segments([len(x)]))
    y = empty(len(rows), (2 * window + 1) * rows.shape[1])
    run("sb_seq2col", Out(y), rows, window, texts)

    def backward(dy: Any) -> Ragged | HostArray:
        dx = like(rows)
        run("sb_seq2col_backward", Out(dx), dy.data if ragged else dy, window, texts)
        return _ragged_like(x, dx) if ragged else dx

    return _ragged_like(x, y) if ragged else y, backward


@replaces("thinc.layers.parametricattention")
def _attention(model: Layer, x: Ragged, is_train: bool) -> Result:
    y, inputs = like(x.data), (x.data, parameter(model, "Q"), _segments(x))
    run("sb_parametric_attention", Out(y), *inputs)

    def backward(dy: Ragged) -> Ragged:
        dx, d_query = like(y), like(inputs[1])
        run("sb_parametric_attention_backward", Out(dx), Out(d_query), dy.data, *inputs)
        add_gradients(model, Q=d_query)
        return _ragged_like(x, dx)

    return _ragged_like(x, y), backward


def _pooling(op: str) -> Forward:
    def forward(model: Layer, x: Ragged, is_train: bool) -> Result:
        y, texts = empty(len(x.lengths), x.data.shape[1]), _segments(x)
        run(op, Out(y), x.data, texts)

        def backward(dy: HostArray) -> Ragged:
            dx = like(x.data)
            run(f"{op}_backward", Out(dx), dy, texts)
            return _ragged_like(x, dx)

        return y, backward

    return forward


@replaces("thinc.layers.reduce_max")
def _max_pooling(model: Layer, x: Ragged, is_train: bool) -> Result:
    y, texts = empty(len(x.lengths), x.data.shape[1]), _segments(x)
    indices = DeviceArray.empty(y.shape, np.int32)
    run("sb_segment_max", Out(y), indices, x.data, texts)

    def backward(dy: HostArray) -> Ragged:
        dx = like(x.data)
        run("sb_segment_max_backward", Out(dx), dy, indices, texts)
        return _ragged_like(x, dx)

    return y, backward


FORWARDS["thinc.layers.reduce_sum"] = _pooling("sb_segment_sum")
FORWARDS["thinc.layers.reduce_mean"] = _pooling("sb_segment_mean")
