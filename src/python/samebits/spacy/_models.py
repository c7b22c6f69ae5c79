"""Decides, for each layer that Thinc runs or initialises, whether samebits replaces it."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import thinc.initializers
from spacy.pipeline import EditTreeLemmatizer, SpanCategorizer, SpanFinder, TextCategorizer
from thinc.api import Model, NumpyOps, Ops, SequenceCategoricalCrossentropy

import samebits as sb

from .._patching import patch, wrap
from ..array import Array
from ..errors import NotCoveredError
from ..random import Size
from ._layers import FORWARDS, HostArray, Layer, next_seed

# These move data, or add or multiply element by element, which has one result under IEEE 754.
STRUCTURAL = {
    *(
        f"thinc.layers.{name}"
        for name in """array_getitem chain concatenate dropout list2array list2ragged noop
        ragged2list reduce_first reduce_last residual resizable with_array with_cpu
        with_getitem""".split()  # noqa: SIM905
    ),
    "spacy.ml._character_embed",
    "spacy.ml.extract_ngrams",
    "spacy.ml.extract_spans",  # and a scatter-add, which is ours
    "spacy.ml.featureextractor",
    "spacy.ml.models.span_finder",
    "spacy.ml.staticvectors",  # and a matmul, which is ours
    "spacy.pipeline.tok2vec",
}


def _forward_of(model: Layer) -> Callable[..., Any]:
    module = getattr(model._func, "__module__", None)
    if not isinstance(model.ops, NumpyOps):
        raise NotCoveredError("samebits needs NumPy's arrays, so enable it before asking for a GPU")
    if module in FORWARDS:
        return FORWARDS[module]
    if module in STRUCTURAL:
        return model._func
    raise NotCoveredError(f"samebits does not cover the layer '{model.name}' of {module}")


def _uniform(low: float, high: float, size: Size) -> Array:
    return sb.uniform(size, low, high, seed=next_seed())


def _normal(loc: float = 0, scale: float = 1, size: Size = ()) -> Array:
    return sb.normal(size, loc, scale, seed=next_seed())


# The initialisers get this in place of NumPy. Their square root has one result everywhere.
_INITIAL_NUMPY = SimpleNamespace(
    **vars(np)
    | {
        "random": SimpleNamespace(uniform=_uniform, normal=_normal),
        "mean": lambda x: sb.mean(x)[()],
        "var": lambda x: sb.var(x)[()],
    }
)


class _InitialOps(NumpyOps):  # type: ignore[misc]
    xp = _INITIAL_NUMPY

    def maxout(self, x: HostArray) -> tuple[Any, Any]:
        return sb.max(x, -1), sb.argmax(x, -1)


def _dropout_mask(ops: Any, shape: Sequence[int], drop: float | None) -> Array:
    ones = np.ones(shape, np.float32)
    return sb.dropout(ones, min(drop, 1), seed=next_seed()) if drop and drop > 0 else ones


def _scatter_add(ops: Any, table: HostArray, indices: HostArray, values: HostArray) -> HostArray:
    sb.scatter_add(table, indices, values)
    return table


def _own_loss(
    reduce: Callable[..., Array], get_loss: Callable[..., Any], *args: Any, **kwargs: Any
) -> tuple[float, HostArray]:
    """spaCy reports a sum or mean of the gradient's squares, which NumPy would add up."""
    _, d_scores = get_loss(*args, **kwargs)
    return float(reduce(sb.multiply(d_scores, d_scores))), d_scores


def _sum_of_squares(loss: Any, gradients: Sequence[HostArray]) -> Any:
    flat = np.concatenate([np.zeros(0, np.float32), *(x.ravel() for x in gradients)])
    return sb.dot(flat, flat)[()]


class _Scores(np.ndarray[Any, Any]):
    """NumPy's usual sort orders ties by the CPU's instructions."""

    def argsort(self, axis: Any = -1, *args: Any, **kwargs: Any) -> Any:
        return np.asarray(self).argsort(axis, "stable")


def _as_scores(x: Any) -> Any:
    if isinstance(x, list):
        return list(map(_as_scores, x))
    return x.view(_Scores) if getattr(x, "dtype", None) == np.float32 else x


def _gemm(
    ops: Any,
    x: HostArray,
    y: HostArray,
    out: Any = None,
    trans1: bool = False,
    trans2: bool = False,
) -> Array:
    product = sb.matmul(x.T if trans1 else x, y.T if trans2 else y)
    if out is not None:
        out[...] = product
    return product if out is None else out


def _initialize(
    original: Callable[..., Layer], model: Layer, X: Any = None, Y: Any = None
) -> Layer:
    if _forward_of(model) is model._func:
        return original(model, X, Y)
    ops, model.ops = model.ops, _InitialOps()
    try:
        return original(model, X, Y)
    finally:
        model.ops = ops


def install() -> None:
    patch(Model, __call__=lambda model, X, is_train: _forward_of(model)(model, X, is_train))
    patch(Model, begin_update=lambda model, X: model(X, True))
    patch(Model, predict=lambda model, X: model(X, False)[0])
    wrap(Model, "initialize", _initialize)
    wrap(TextCategorizer, "get_loss", partial(_own_loss, sb.mean))
    wrap(SpanCategorizer, "get_loss", partial(_own_loss, sb.sum))
    wrap(SpanFinder, "get_loss", partial(_own_loss, sb.sum))
    for kind, name in (
        (SpanCategorizer, "_make_span_group_multilabel"),
        (SpanCategorizer, "_make_span_group_singlelabel"),
        (EditTreeLemmatizer, "_scores2guesses_top_k_guardrail"),
    ):
        wrap(kind, name, lambda method, *args: method(*map(_as_scores, args)))
    patch(SequenceCategoricalCrossentropy, _get_loss_from_grad=_sum_of_squares)
    patch(Ops, get_dropout_mask=_dropout_mask)
    patch(NumpyOps, scatter_add=_scatter_add, gemm=_gemm)
    patch(thinc.initializers, numpy=_INITIAL_NUMPY)
