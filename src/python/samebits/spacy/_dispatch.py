"""Decides how each of Thinc's layers runs, and keeps the values between layers on the device.

A program gives a model NumPy's arrays and gets NumPy's arrays back.
"""

from typing import Any

from thinc.api import Model, NumpyOps

from .._patching import patch
from ..errors import NotCoveredError
from ._layers import FORWARDS, Forward, Result, through_host
from ._ops import DEVICE_OPS
from ._parameters import Layer
from ._values import on_device, on_host

# These move data, or add or multiply element by element, so their own code runs on device arrays.
STRUCTURAL = {
    *(
        f"thinc.layers.{name}"
        for name in """chain concatenate dropout list2array list2ragged noop ragged2list
        reduce_first reduce_last residual resizable with_array with_cpu
        with_getitem""".split()  # noqa: SIM905
    ),
    "spacy.ml.extract_ngrams",
    "spacy.ml.featureextractor",
    "spacy.ml.models.span_finder",
}
# spaCy's models use this only for ids, which are on the host.
INDEXING = "thinc.layers.array_getitem"


class _Inside:
    """Stands for a layer in the code of a structural one, which then keeps to device arrays."""

    ops = DEVICE_OPS

    def __init__(self, model: Layer) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    @property
    def layers(self) -> list["_Inside"]:
        return list(map(_Inside, self._model.layers))

    def __call__(self, X: Any, is_train: bool) -> Result:
        return call(self._model, X, is_train)

    def begin_update(self, X: Any) -> Result:
        return begin_update(self._model, X)


def _structural(model: Layer, X: Any, is_train: bool) -> Result:
    result: Result = model._func(_Inside(model), X, is_train)
    return result


def _with_numpy(model: Layer, X: Any, is_train: bool) -> Result:
    return through_host(lambda x: model._func(model, x, is_train), X)


def forward_of(model: Layer) -> Forward:
    module = getattr(model._func, "__module__", None)
    if not isinstance(model.ops, NumpyOps):
        raise NotCoveredError("samebits needs NumPy's arrays, so enable it before asking for a GPU")
    if module in FORWARDS:
        return FORWARDS[module]
    # A program's own wrapper of such a layer's function has that function's module.
    if module == INDEXING or (module in STRUCTURAL and hasattr(model._func, "__wrapped__")):
        return _with_numpy
    if module in STRUCTURAL:
        return _structural
    raise NotCoveredError(f"samebits does not cover the layer '{model.name}' of {module}")


def _call_from_program(model: Layer, X: Any, is_train: bool) -> Result:
    y, backward = forward_of(model)(model, on_device(X), is_train)
    return on_host(y), lambda dy: on_host(backward(on_device(dy)))


def call(model: Layer, X: Any, is_train: bool) -> Result:
    """Runs a layer on values that are on the device."""
    # A subclass, a hook or a trace of ops sees each call, and it expects NumPy's arrays.
    if type(model).__call__ is not _call_from_program:
        return through_host(lambda x: model(x, is_train), X)
    return forward_of(model)(model, X, is_train)


def begin_update(model: Layer, X: Any) -> Result:
    """Does what Model.begin_update does, on the device. `samebits run` follows both."""
    return call(model, X, True)


def install() -> None:
    patch(Model, __call__=_call_from_program)
    patch(Model, begin_update=lambda model, X: model(X, True))
    patch(Model, predict=lambda model, X: model(X, False)[0])
