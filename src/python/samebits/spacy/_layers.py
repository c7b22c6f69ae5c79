"""Thinc's layers on samebits. Each returns its result and its backward pass, as Thinc's own do."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from thinc.api import Model, Ragged

import samebits as sb

from .._call import Batch, Out, Segments, run
from .._context import CONTEXT
from ..array import DeviceArray, elementwise
from ..errors import NotCoveredError

Result = tuple[Any, Callable[[Any], Any]]
Forward = Callable[[Any, Any, bool], Result]

# By the module of the forward function that each replaces.
FORWARDS: dict[str | None, Forward] = {}


def replaces(module: str) -> Callable[[Forward], Forward]:
    return lambda forward: FORWARDS.setdefault(module, forward)


def next_seed() -> int:
    """From the generator that spaCy seeds; its integers are the same everywhere."""
    return int(np.random.randint(2**63, dtype=np.int64))


def empty(*shape: int) -> NDArray[Any]:
    return np.empty(shape, np.float32)


def like(x: Any) -> NDArray[Any]:
    return empty(*x.shape)


def add_gradients(model: Model, **gradients: Any) -> None:
    for name, gradient in gradients.items():
        model.inc_grad(name, gradient)


@replaces("thinc.layers.linear")
def _linear(model: Model, x: NDArray[Any], is_train: bool) -> Result:
    weight, bias = model.get_param("W"), model.get_param("b")

    def backward(dy: NDArray[Any]) -> NDArray[Any]:
        dx, d_weight, d_bias = like(x), like(weight), like(bias)
        run("sb_linear_backward", Out(dx), Out(d_weight), Out(d_bias), dy, x, weight)
        add_gradients(model, W=d_weight, b=d_bias)
        return dx

    return sb.linear(x, weight, bias), backward


@replaces("thinc.layers.softmax")
def _softmax_layer(model: Model, x: NDArray[Any], is_train: bool) -> Result:
    """Thinc's gradient here is that of the logits already."""
    if model.attrs["softmax_temperature"] != 1:
        raise NotCoveredError("samebits does not cover a softmax layer with a temperature")
    y, backward = _linear(model, x, is_train)
    return sb.softmax(y) if is_train or model.attrs["softmax_normalize"] else y, backward


@replaces("thinc.layers.softmax_activation")
def _softmax(model: Model, x: NDArray[Any], is_train: bool) -> Result:
    y = sb.softmax(x)
    return y, lambda dy: elementwise("sb_softmax_backward", dy, y, scalars=(-1,))


@replaces("thinc.layers.logistic")
def _logistic(model: Model, x: NDArray[Any], is_train: bool) -> Result:
    y = sb.sigmoid(x)
    return y, lambda dy: elementwise("sb_sigmoid_backward", dy, y)


@replaces("thinc.layers.maxout")
def _maxout(model: Model, x: NDArray[Any], is_train: bool) -> Result:
    # With the pieces outermost, the maximum runs over whole vectors.
    width, pieces, inputs = model.get_param("W").shape
    weight = model.get_param("W").swapaxes(0, 1).reshape(-1, inputs)
    y, places = empty(len(x), width), DeviceArray.empty((len(x), width), np.int32)
    with CONTEXT.lock, Batch() as batch:
        wide = DeviceArray.empty((len(x), pieces * width))
        batch.run("sb_linear", wide, x, weight, model.get_param("b").T.ravel())
        batch.run("sb_maxout", Out(y), places, wide.reshape(len(x), pieces, width), 1)

    def backward(dy: NDArray[Any]) -> NDArray[Any]:
        dx, d_weight, d_bias = like(x), like(weight), empty(pieces * width)
        with CONTEXT.lock, Batch() as batch:
            wide = DeviceArray.empty((len(x), pieces * width))
            batch.run("sb_maxout_backward", wide.reshape(len(x), pieces, width), dy, places, 1)
            batch.run("sb_linear_backward", Out(dx), Out(d_weight), Out(d_bias), wide, x, weight)
        d_weight = d_weight.reshape(pieces, width, inputs).swapaxes(0, 1)
        add_gradients(model, W=d_weight, b=d_bias.reshape(pieces, width).T)
        return dx

    return y, backward


@replaces("thinc.layers.layernorm")
def _layer_norm(model: Model, x: NDArray[Any], is_train: bool) -> Result:
    gain, epsilon = model.get_param("G"), 1e-8

    def backward(dy: NDArray[Any]) -> NDArray[Any]:
        dx, d_gain, d_bias = like(x), like(gain), like(gain)
        run("sb_layer_norm_backward", Out(dx), Out(d_gain), Out(d_bias), dy, x, gain, epsilon)
        add_gradients(model, G=d_gain, b=d_bias)
        return dx

    return sb.layer_norm(x, gain, model.get_param("b"), epsilon), backward


def _halves(ids: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(ids, np.uint64).view(np.int32).reshape(-1, 2)


@replaces("thinc.layers.hashembed")
def _hash_embed(model: Model, ids: NDArray[Any], is_train: bool) -> Result:
    table, seed, ids = model.get_param("E"), model.attrs["seed"], _halves(ids)
    y, rate = empty(len(ids), table.shape[1]), is_train and model.attrs.get("dropout_rate")
    run("sb_hash_embed", Out(y), table, ids, seed)
    mask = model.ops.get_dropout_mask(table.shape[1:], rate) if rate else None

    def backward(dy: NDArray[Any]) -> NDArray[Any]:
        d_table = like(table)
        run(
            "sb_hash_embed_backward",
            Out(d_table),
            dy if mask is None else sb.multiply(dy, mask),
            ids,
            seed,
        )
        add_gradients(model, E=d_table)
        return np.zeros(len(ids), np.int32)

    return y if mask is None else sb.multiply(y, mask), backward


@replaces("thinc.layers.sparselinear")
def _sparse_linear(model: Model, features: Sequence[NDArray[Any]], is_train: bool) -> Result:
    if model.attrs["v1_indexing"]:
        raise NotCoveredError("samebits covers spacy.TextCatBOW.v3, and not the earlier versions")
    bias, texts = model.get_param("b"), Segments(features[2])
    weight, y = model.get_param("W").reshape(len(bias), -1), empty(texts.count, len(bias))
    inputs = _halves(features[0]), features[1], texts
    run("sb_sparse_linear", Out(y), weight.T, bias, *inputs)

    def backward(dy: NDArray[Any]) -> Sequence[NDArray[Any]]:
        d_weight, d_bias = like(weight), like(bias)
        run("sb_sparse_linear_backward", Out(d_weight.T), Out(d_bias), dy, *inputs)
        add_gradients(model, W=d_weight.ravel(), b=d_bias)
        return features

    return y, backward


@replaces("thinc.layers.expand_window")
def _expand_window(model: Model, x: Any, is_train: bool) -> Result:
    ragged, window = isinstance(x, Ragged), model.attrs["window_size"]
    rows, texts = (x.data, Segments(x.lengths)) if ragged else (x, Segments([len(x)]))
    y = empty(len(rows), (2 * window + 1) * rows.shape[1])
    run("sb_seq2col", Out(y), rows, window, texts)

    def backward(dy: NDArray[Any]) -> NDArray[Any]:
        dx = like(rows)
        run("sb_seq2col_backward", Out(dx), dy.data if ragged else dy, window, texts)
        return Ragged(dx, x.lengths) if ragged else dx

    return Ragged(y, x.lengths) if ragged else y, backward


@replaces("thinc.layers.parametricattention")
def _attention(model: Model, x: Ragged, is_train: bool) -> Result:
    y, inputs = like(x.data), (x.data, model.get_param("Q"), Segments(x.lengths))
    run("sb_parametric_attention", Out(y), *inputs)

    def backward(dy: Any) -> Any:
        dx, d_query = like(y), like(inputs[1])
        run("sb_parametric_attention_backward", Out(dx), Out(d_query), dy.data, *inputs)
        add_gradients(model, Q=d_query)
        return Ragged(dx, x.lengths)

    return Ragged(y, x.lengths), backward


def _pooling(op: str) -> Forward:
    def forward(model: Model, x: Ragged, is_train: bool) -> Result:
        y, texts = empty(len(x.lengths), x.data.shape[1]), Segments(x.lengths)
        run(op, Out(y), x.data, texts)

        def backward(dy: NDArray[Any]) -> Any:
            dx = like(x.data)
            run(f"{op}_backward", Out(dx), dy, texts)
            return Ragged(dx, x.lengths)

        return y, backward

    return forward


@replaces("thinc.layers.reduce_max")
def _max_pooling(model: Model, x: Ragged, is_train: bool) -> Result:
    y, texts = empty(len(x.lengths), x.data.shape[1]), Segments(x.lengths)
    places = DeviceArray.empty(y.shape, np.int32)
    run("sb_segment_max", Out(y), places, x.data, texts)

    def backward(dy: NDArray[Any]) -> Any:
        dx = like(x.data)
        run("sb_segment_max_backward", Out(dx), dy, places, texts)
        return Ragged(dx, x.lengths)

    return y, backward


FORWARDS["thinc.layers.reduce_sum"] = _pooling("sb_segment_sum")
FORWARDS["thinc.layers.reduce_mean"] = _pooling("sb_segment_mean")
