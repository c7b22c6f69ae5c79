"""Turns samebits on in a spaCy program, and follows its updates.

spaCy's optimiser is called for each component in turn, so a step ends only with the next update.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from weakref import WeakSet

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model, Padded, Ragged, to_numpy

from ..._nested import leaves
from ..._patching import patch, wrap
from ...spacy import digest, enable
from ...spacy._parameters import peek, peek_gradient, peek_parameter
from ...spacy._values import on_host
from ..process.generators import describe
from ..process.reporter import (
    IS_STOCK,
    REPORTER,
    finaliser,
    is_in_order,
    level,
    may_be_terminated,
    source_line,
)
from ..traces import tally
from ..traces.records import Op, Step
from ..traces.resumption import LOADED, SAVED
from ..traces.tally import hash_of

_ANNOTATIONS = "ORTH TAG POS MORPH LEMMA HEAD DEP SENT_START ENT_IOB ENT_TYPE ENT_KB_ID".split()  # noqa: SIM905
_SETTINGS = {"learn_rate": "the learning rate", "L2": "the weight decay"} | {
    name: f"the optimiser's {name}" for name in ("b1", "b2", "eps", "grad_clip")
}


def _contents(values: object) -> Iterator[object]:
    for _, x in leaves(values):
        if isinstance(x, Ragged | Padded):
            yield from _contents([x.data, x.lengths])
        elif isinstance(x, Doc):
            yield x.text
        elif hasattr(x, "dtype"):
            yield from (str(x.shape), np.ascontiguousarray(to_numpy(x)).reshape(-1).view(np.uint8))


def _hash(values: object) -> str:
    return hash_of(_contents(on_host(values)))


def _weights(layer: Any) -> list[Any]:
    return [peek_parameter(layer, name) for name in layer.param_names if layer.has_param(name)]


def _gradients(layer: Any) -> list[Any]:
    return [peek_gradient(layer, name) for name in layer.grad_names]


def _predictions(doc: Doc) -> str:
    groups = sorted(doc.spans.items())
    spans = [(key, [(s.start, s.end, s.label_) for s in group]) for key, group in groups]
    scores = [group.attrs.get("scores") for _, group in groups]
    labels = str([spans, [(label, float(score)) for label, score in sorted(doc.cats.items())]])
    return hash_of([labels, _hash([doc.to_array([*_ANNOTATIONS]), doc.tensor, scores])])


class _Calls(threading.local):
    depth = 0  # of the calls of a pipeline that are running


class Follower:
    def __init__(self) -> None:
        self.paths: dict[int, str] = {}  # of the layers, by their ids
        self.calls = _Calls()  # which a worker of Language.pipe inherits, and so records nothing
        self._follows_layers = False
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def restart(self) -> None:
        for nlp in self.used:
            vars(nlp).pop("_samebits_is_used", None)
        self.paths = {}
        self._forget()
        # This slows every layer down, so it waits until it is needed.
        if level() == "ops" and not self._follows_layers:
            self._follows_layers = True
            wrap(Model, "__call__", self.call)

    def _forget(self) -> None:
        self.nlp: Any = None  # the pipeline that was last updated
        self.step, self.has_started = Step(), False
        self.used: WeakSet[Any] = WeakSet()
        self.retired = Step()  # the last weights of the pipelines that are gone
        self.count = 0  # of the results since the last step

    def _send_finished_step(self) -> None:
        if self.step.weights:
            step, self.step, self.count = self.step, Step(), 0
            REPORTER.send(step)

    def _add(self, result: str, name: str, text: str) -> None:
        REPORTER.note_rank()
        self.count += is_in_order()
        tally.add(self.step, result, name, [str(self.count * is_in_order()), text])
        if may_be_terminated() and not self.nlp:
            closing, self.step = self.step, Step()
            REPORTER.send_closing(closing)

    def _records(self) -> bool:
        return self.calls.depth == 0 and REPORTER.is_recording

    def _inside(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        self.calls.depth += 1
        try:
            return function(*args, **kwargs)
        finally:
            self.calls.depth -= 1

    def _use(self, nlp: Any) -> None:
        """Marks a pipeline, whose weights then count as they are when it is deleted, or at the
        end."""
        self.used.add(nlp)
        nlp._samebits_is_used = True

    def _note_document(self, nlp: Any, doc: Doc) -> None:
        if self._records():
            self._use(nlp)
            self._add("inputs", "the text for a pipeline", hash_of([doc.text]))
            self._add("outputs", "a pipeline's annotations", _predictions(doc))

    def annotate(self, original: Callable[..., Any], nlp: Any, *args: Any, **kwargs: Any) -> Any:
        doc = self._inside(original, nlp, *args, **kwargs)
        self._note_document(nlp, doc)
        return doc

    def pipe(
        self, original: Callable[..., Any], nlp: Any, *args: Any, **kwargs: Any
    ) -> Iterator[Any]:
        items = original(nlp, *args, **kwargs)
        while (item := self._inside(next, items, None)) is not None:
            self._note_document(nlp, item[0] if isinstance(item, tuple) else item)
            yield item

    def run_model(self, original: Callable[..., Any], model: Any, X: Any) -> Any:
        """Records the call of a component or a model that a script makes by itself."""
        is_recorded = self._records()
        outputs = self._inside(original, model, X)
        if is_recorded:
            self._add("inputs", f"the input of {model.name[:40]}", _hash(X))
            self._add("outputs", model.name[:40], _hash(outputs))
        return outputs

    def initialize(self, original: Callable[..., Any], nlp: Any, *args: Any, **kwargs: Any) -> Any:
        self._use(nlp)
        return self._inside(original, nlp, *args, **kwargs)

    def save(self, original: Callable[..., Any], nlp: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(nlp, *args, **kwargs)
        if self._records():
            file = digest(nlp)[: tally.HASH_DIGITS]
            self.step.checkpoints[file] = SAVED
            self._add("saved", "a pipeline", file)
        return result

    def load(self, original: Callable[..., Any], nlp: Any, *args: Any, **kwargs: Any) -> Any:
        result = self._inside(original, nlp, *args, **kwargs)
        self._use(nlp)
        if level() and not self.nlp:
            self.step.checkpoints.setdefault(digest(nlp)[: tally.HASH_DIGITS], LOADED)
        return result

    def retire(self, nlp: Any) -> None:
        if vars(nlp).pop("_samebits_is_used", False) and (level() or not REPORTER.has_trained):
            tally.add(self.retired, "state", "a pipeline", [digest(nlp)])

    def close(self) -> None:
        with suppress(SystemExit):
            self._send_finished_step()
        if not may_be_terminated():
            for nlp in list(self.used):
                self.retire(nlp)
            tally.merge(self.step, self.retired)
            REPORTER.send_closing(self.step)
        if self.nlp:
            REPORTER.send_digest(digest(self.nlp))

    def update(
        self, original: Callable[..., Any], nlp: Any, examples: Any, *args: Any, **kwargs: Any
    ) -> Any:
        if nlp is not self.nlp:
            self.nlp, self.has_started = nlp, False
            self._use(nlp)
            REPORTER.note_rank()
            REPORTER.has_trained = True
            self.paths = {
                layer.id: f"{name}.{number} ({layer.name[:40]})"
                for name, component in reversed(nlp.components)
                if isinstance(getattr(component, "model", None), Model)
                for number, layer in enumerate(component.model.walk())
            }
        if not level():
            return original(nlp, examples, *args, **kwargs)
        self._send_finished_step()
        losses = self._inside(original, nlp, examples, *args, **kwargs)
        gold = [example.reference for example in examples]
        annotations = [doc.to_array(["TAG", "HEAD", "DEP", "ENT_IOB", "ENT_TYPE"]) for doc in gold]
        batch = [_hash([gold, annotations]), str([doc.cats for doc in gold])]
        self.step.batch = hash_of([self.step.batch, *batch])
        self.step.loss = " ".join(repr(float(loss)) for loss in losses.values())
        # These also count where no optimiser follows, and the script updates the weights by hand.
        self._add("inputs", "the examples", hash_of(batch))
        self._add("outputs", "the losses", self.step.loss)
        self.step.passes = {"the rate of dropout": str(kwargs.get("drop", 0.0))}
        return losses

    def finish_update(self, original: Callable[..., Any], model: Any, optimizer: Any) -> None:
        if self.nlp is None or not level():
            original(model, optimizer)
            return
        step, layers = self.step, [layer for layer in model.walk() if layer.param_names]
        if not self.has_started:
            step.start, self.has_started = digest(self.nlp)[: tally.HASH_DIGITS], True
        gradients = [_hash(_gradients(layer)) for layer in layers]
        original(model, optimizer)
        weights = [_hash(_weights(layer)) for layer in layers]
        step.gradients = hash_of([step.gradients, *gradients])
        step.weights = hash_of([step.weights, *weights])
        if averages := getattr(optimizer, "averages", None):
            keys = [(layer.id, name) for layer in layers for name in layer.param_names]
            tally.add(step, "state", "the averages", [_hash([peek(averages, key) for key in keys])])
        step.settings = {
            word: str(getattr(optimizer, key, None)) for key, word in _SETTINGS.items()
        }
        vars(step).update(describe())
        if level() != "steps":
            paths = [self.paths.get(layer.id, layer.name) for layer in layers]
            step.tensors |= zip([f"the gradient of {p}" for p in paths], gradients, strict=True)
            step.tensors |= zip(paths, weights, strict=True)

    def call(self, original: Callable[..., Any], layer: Any, X: Any, is_train: bool) -> Any:
        """A layer without parts counts as an op."""
        is_an_op = not layer.layers and layer.id in self.paths and "listener" not in layer.name
        if not (is_an_op and is_train and level() == "ops"):
            return original(layer, X, is_train)
        state = str([describe()["generators"], layer.attrs.get("dropout_rate")])
        inputs = hash_of([state, _hash([X, _weights(layer)])])
        path, source = self.paths[layer.id], source_line()
        y, backward = original(layer, X, is_train)
        self.step.ops.append(Op(layer.name, inputs, _hash(y), path, source))

        def recorded_backward(dy: Any) -> Any:
            before = hash_of([inputs, _hash([dy, _gradients(layer)])])
            dx = backward(dy)
            after = _hash([dx, _gradients(layer)])
            self.step.ops.append(
                Op(layer.name, before, after, f"the backward pass of {path}", source)
            )
            return dx

        return y, recorded_backward


def install() -> None:
    if not IS_STOCK:
        enable()
    follower = Follower()
    REPORTER.join(follower.restart, follower.close)
    wrap(Language, "update", follower.update)
    wrap(Language, "initialize", follower.initialize)
    wrap(Language, "__call__", follower.annotate)
    wrap(Language, "pipe", follower.pipe)
    wrap(Language, "to_disk", follower.save)
    wrap(Language, "from_disk", follower.load)
    for name in ("predict", "begin_update"):
        wrap(Model, name, follower.run_model)
    if "samebits.spacy._dispatch" in sys.modules:
        wrap(sys.modules["samebits.spacy._dispatch"], "begin_update", follower.run_model)
    patch(Language, __del__=finaliser(follower.retire))
    wrap(Model, "finish_update", follower.finish_update)
    follower.restart()
