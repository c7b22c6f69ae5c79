"""Decides, for each layer that Thinc is about to run or initialise, who does it."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import thinc.initializers
from spacy.pipeline import TextCategorizer
from thinc.api import Model, NumpyOps, Ops

import samebits as sb

from ..errors import NotCoveredError
from ._layers import FORWARDS, next_seed

# These move data, or add or multiply element by element, which has one result under IEEE 754.
STRUCTURAL = {
    *(
        f"thinc.layers.{name}"
        for name in """array_getitem chain concatenate dropout list2array list2ragged noop
        ragged2list residual resizable with_array with_cpu""".split()  # noqa: SIM905
    ),
    "spacy.ml.extract_ngrams",
    "spacy.ml.featureextractor",
    "spacy.ml.staticvectors",  # and a product, which is ours
    "spacy.pipeline.tok2vec",
}


def _forward_of(model: Any) -> Callable[..., Any]:
    module = getattr(model._func, "__module__", None)
    if not isinstance(model.ops, NumpyOps):
        raise NotCoveredError("samebits chooses its own device, so run spaCy without --gpu-id")
    if module in FORWARDS:
        return FORWARDS[module]
    if module in STRUCTURAL:
        return model._func  # type: ignore[no-any-return]
    raise NotCoveredError(f"samebits does not cover the layer '{model.name}' of {module}")


def _uniform(low: float, high: float, size: Any) -> Any:
    return sb.uniform(size, low, high, seed=next_seed())


def _normal(loc: float = 0, scale: float = 1, size: Any = ()) -> Any:
    return sb.normal(size, loc, scale, seed=next_seed())


# NumPy as the initialisers see it. A square root has one result everywhere.
_INITIAL_NUMPY = SimpleNamespace(
    **vars(np)
    | {
        "random": SimpleNamespace(uniform=_uniform, normal=_normal),
        "mean": lambda x: sb.mean(x)[()],
        "var": lambda x: sb.var(x)[()],
    }
)


class _InitialOps(NumpyOps):
    xp = _INITIAL_NUMPY

    def scatter_add(self, table: Any, indices: Any, values: Any) -> None:
        sb.scatter_add(table, indices, values)

    def maxout(self, x: Any) -> tuple[Any, Any]:
        return sb.max(x, -1), sb.argmax(x, -1)


def _dropout_mask(ops: Any, shape: Any, drop: float | None) -> Any:
    ones = np.ones(shape, np.float32)
    return sb.dropout(ones, min(drop, 1), seed=next_seed()) if drop and drop > 0 else ones


def _gemm(
    ops: Any, x: Any, y: Any, out: Any = None, trans1: bool = False, trans2: bool = False
) -> Any:
    product = sb.matmul(x.T if trans1 else x, y.T if trans2 else y)
    if out is not None:
        out[...] = product
    return product if out is None else out


def install() -> None:
    initialize, get_loss = Model.initialize, TextCategorizer.get_loss

    def initialize_here(model: Any, X: Any = None, Y: Any = None) -> Any:
        if _forward_of(model) is model._func:
            return initialize(model, X, Y)
        ops, model.ops = model.ops, _InitialOps()
        try:
            return initialize(model, X, Y)
        finally:
            model.ops = ops

    def loss_here(component: Any, examples: Any, scores: Any) -> tuple[float, Any]:
        _, d_scores = get_loss(component, examples, scores)
        return float(sb.mean(sb.multiply(d_scores, d_scores))), d_scores

    Model.__call__ = lambda model, X, is_train: _forward_of(model)(model, X, is_train)
    Model.begin_update = lambda model, X: model(X, True)
    Model.predict = lambda model, X: model(X, False)[0]
    Model.initialize = initialize_here
    TextCategorizer.get_loss = loss_here
    Ops.get_dropout_mask, NumpyOps.gemm = _dropout_mask, _gemm
    thinc.initializers.numpy = _INITIAL_NUMPY
