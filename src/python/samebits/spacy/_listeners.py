"""Shares the output of a tok2vec component with its listeners, on the device."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from spacy.pipeline.tok2vec import Tok2Vec, Tok2VecListener, _empty_backprop
from spacy.training import Example, validate_examples
from thinc.api import Optimizer, set_dropout_rate

from .._patching import patch
from . import _dispatch
from ._layers import Result, replaces
from ._ops import DEVICE_OPS
from ._parameters import Layer
from ._values import on_device, on_host, zeros


@replaces("spacy.pipeline.tok2vec")
def _listen(model: Layer, docs: Any, is_train: bool) -> Result:
    outputs, backward = model._func(model, docs, is_train)
    if backward is _empty_backprop or getattr(backward, "__module__", None) == __name__:
        return on_device(outputs), backward
    # A subclass of Tok2Vec has an update of its own.
    return on_device(outputs), lambda dy: backward(on_host(dy))


def _update(
    self: Tok2Vec,
    examples: Iterable[Example],
    *,
    drop: float = 0.0,
    sgd: Optimizer | None = None,
    losses: dict[str, float] | None = None,
) -> dict[str, float]:
    """Runs the forward pass. The backward pass runs once the last listener has its gradient."""
    totals = {} if losses is None else losses
    validate_examples(examples, "Tok2Vec.update")
    docs = [example.predicted for example in examples]
    set_dropout_rate(self.model, drop)
    outputs, backward = _dispatch.begin_update(self.model, docs)
    lengths, gradient = np.array([len(rows) for rows in outputs], np.int32), zeros()
    totals.setdefault(self.name, 0.0)

    def accumulate(d_outputs: Any) -> Any:
        nonlocal gradient
        gradient = gradient + DEVICE_OPS.flatten(on_device(d_outputs))
        # The loss that spaCy reports for this component is NumPy's sum, text by text.
        for rows in on_host(d_outputs):
            totals[self.name] += float((rows**2).sum())
        return [np.zeros(rows.shape, np.float32) for rows in outputs]

    def finish(d_outputs: Any) -> Any:
        accumulate(d_outputs)
        d_docs = backward(DEVICE_OPS.unflatten(gradient, lengths))
        if sgd is not None:
            self.finish_update(sgd)
        return d_docs

    batch_id, listeners = Tok2VecListener.get_batch_id(docs), self.listeners
    for number, listener in enumerate(listeners, 1):
        listener.receive(batch_id, outputs, finish if number == len(listeners) else accumulate)
    return totals


def install() -> None:
    patch(Tok2Vec, update=_update)
