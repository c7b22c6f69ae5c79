"""Replaces the arithmetic that spaCy does around its layers: initialisers, losses and sorts.

The element-wise arithmetic of a loss's gradient stays in NumPy, since IEEE 754 defines it exactly.
"""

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
from ..random import Size
from ._dispatch import forward_of
from ._layers import FORWARDS
from ._ops import dropout_mask, next_seed
from ._parameters import Layer
from ._values import HostArray, on_device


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


def _scatter_add(ops: Any, table: HostArray, indices: HostArray, values: HostArray) -> HostArray:
    sb.scatter_add(table, indices, values)
    return table


def _own_loss(
    reduce: Callable[..., Array], get_loss: Callable[..., Any], *args: Any, **kwargs: Any
) -> tuple[float, HostArray]:
    """spaCy reports a sum or mean of the gradient's squares, which NumPy would add up."""
    _, d_scores = get_loss(*args, **kwargs)
    gradient = on_device(d_scores)
    return float(reduce(sb.multiply(gradient, gradient))), d_scores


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
    if forward_of(model) not in FORWARDS.values():
        return original(model, X, Y)
    ops, model.ops = model.ops, _InitialOps()
    try:
        return original(model, X, Y)
    finally:
        model.ops = ops


def install() -> None:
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
    patch(Ops, get_dropout_mask=lambda ops, shape, drop: dropout_mask(shape, drop).numpy())
    patch(NumpyOps, scatter_add=_scatter_add, gemm=_gemm)
    patch(thinc.initializers, numpy=_INITIAL_NUMPY)
