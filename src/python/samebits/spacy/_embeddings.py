"""Runs the layers that turn a text's ids into vectors. Only the ids cross to the device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from spacy.errors import Errors
from spacy.tokens import Doc
from spacy.vectors import Vectors  # type: ignore[import-not-found]
from thinc.api import Ragged

import samebits as sb

from .._call import Segments, run
from ..array import DeviceArray, choice
from ..errors import NotCoveredError
from ._layers import Result, ragged, replaces, through_host
from ._ops import DEVICE_OPS, NO_ROW, dropout_mask, rows_at
from ._parameters import Layer, add_gradients, parameter
from ._values import HostArray, empty, like, on_device, upload, zeros


def _halves(ids: HostArray) -> DeviceArray:
    """Returns 64-bit keys as int32 [keys, 2], which is how the library takes them."""
    return upload(np.ascontiguousarray(ids, np.uint64).view(np.int32).reshape(-1, 2))


def _column_mask(model: Layer, width: int, is_train: bool) -> DeviceArray | None:
    rate = is_train and model.attrs.get("dropout_rate")
    return dropout_mask((width,), rate) if rate else None


def _masked(x: Any, mask: DeviceArray | None) -> Any:
    if mask is None:
        return x
    y = like(x)
    run("sb_multiply", y, x, mask)
    return y


def _lengths(docs: Sequence[Doc]) -> HostArray:
    return np.array([len(doc) for doc in docs], np.int32)


@replaces("thinc.layers.hashembed")
def _hash_embed(model: Layer, ids: HostArray, is_train: bool) -> Result:
    table, seed, keys = parameter(model, "E"), model.attrs["seed"], _halves(ids)
    y = empty(len(keys), table.shape[1])
    run("sb_hash_embed", y, table.operand(), keys, seed)
    mask = _column_mask(model, table.shape[1], is_train)

    def backward(dy: DeviceArray) -> HostArray:
        d_table = like(table)
        run("sb_hash_embed_backward", d_table, _masked(dy, mask), keys, seed)
        add_gradients(model, E=d_table)
        return np.zeros(len(keys), np.int32)

    return _masked(y, mask), backward


@replaces("thinc.layers.sparselinear")
def _sparse_linear(model: Layer, features: Sequence[Any], is_train: bool) -> Result:
    if model.attrs["v1_indexing"]:
        raise NotCoveredError("samebits covers spacy.TextCatBOW.v3, and not the earlier versions")
    weight, bias, texts = parameter(model, "W"), parameter(model, "b"), Segments(features[2])
    (classes,) = bias.shape
    y, inputs = empty(texts.count, classes), (_halves(features[0]), on_device(features[1]), texts)
    run("sb_sparse_linear", y, weight.operand().reshape(classes, -1).T, bias.operand(), *inputs)

    def backward(dy: DeviceArray) -> Sequence[Any]:
        d_weight, d_bias = like(weight), like(bias)
        run("sb_sparse_linear_backward", d_weight.reshape(classes, -1).T, d_bias, dy, *inputs)
        add_gradients(model, W=d_weight, b=d_bias)
        return features

    return y, backward


@replaces("spacy.ml.staticvectors")
def _static_vectors(model: Layer, docs: Sequence[Doc], is_train: bool) -> Result:
    """The table of vectors stays on the host, since spaCy shares it with the program."""
    table: Any = docs[0].vocab.vectors if any(map(len, docs)) else None
    if not isinstance(table, Vectors) or table.mode != "default":
        return through_host(lambda x: model._func(model, x, is_train), docs)
    keys = np.concatenate([doc.to_array(table.attr) for doc in docs])
    rows, weight = np.asarray(table.find(keys=keys)), parameter(model, "W")
    vectors = on_device(np.asarray(table.data)[rows])
    if vectors.shape[1] != weight.shape[1]:
        raise RuntimeError(Errors.E896)
    y = sb.matmul(vectors, weight.operand().T)
    y = choice("sb_where", upload(rows[:, None] < 0), zeros(), y)
    mask = _column_mask(model, weight.shape[0], is_train)

    def backward(dy: Ragged) -> list[Doc]:
        add_gradients(model, W=on_device(sb.matmul(_masked(dy.data, mask).T, vectors)))
        return []

    return ragged(_masked(y, mask), _lengths(docs)), backward


def _last_in_each_text(rows: HostArray, lengths: HostArray, row_count: int) -> HostArray:
    """Returns rows [tokens, characters] with NO_ROW where the same text has that row again later.
    spaCy adds a text's gradients by NumPy's `+=`, where only the last of equal indices counts."""
    texts = np.repeat(np.arange(len(lengths)), lengths)[:, None]
    _, from_end = np.unique((texts * row_count + rows).ravel()[::-1], return_index=True)
    kept, lasts = np.full(rows.shape, NO_ROW, np.int32), rows.size - 1 - from_end
    kept.flat[lasts] = rows.flat[lasts]
    return kept


@replaces("spacy.ml._character_embed")
def _character_embed(model: Layer, docs: Sequence[Doc], is_train: bool) -> Result:
    if not docs:
        return through_host(lambda x: model._func(model, x, is_train), docs)
    table, lengths = parameter(model, "E"), _lengths(docs)
    characters, alphabet, width = table.shape
    ids = np.concatenate([doc.to_utf8_array(nr_char=characters) for doc in docs])
    rows = ids + alphabet * np.arange(characters)
    y = rows_at(table.operand().reshape(-1, width), rows).reshape(len(rows), characters * width)

    def backward(dy: Sequence[DeviceArray]) -> list[Doc]:
        d_table = zeros(characters * alphabet, width)
        kept = upload(_last_in_each_text(rows, lengths, len(d_table)))
        d_rows = DEVICE_OPS.flatten(dy).reshape(*rows.shape, width)
        sb.scatter_add(d_table, kept, d_rows, ignore=NO_ROW)
        add_gradients(model, E=d_table.reshape(table.shape))
        return []

    return DEVICE_OPS.unflatten(y, lengths), backward
