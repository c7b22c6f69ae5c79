"""Puts spaCy's training and prediction on samebits. See docs/guides/spacy.md."""

import hashlib
import traceback
from collections.abc import Callable
from functools import cache
from typing import Any

import thinc.api
from spacy.language import Language

from .._patching import wrap
from ..errors import NotCoveredError
from . import _versions
from ._parameters import peek_parameter

__all__ = ["digest", "enable"]

COMPONENTS = """morphologizer ner parser senter span_finder spancat spancat_singlelabel tagger
    textcat textcat_multilabel tok2vec trainable_lemmatizer""".split()  # noqa: SIM905


def _checking_components(
    update: Callable[..., Any], nlp: Language, *args: Any, **kwargs: Any
) -> Any:
    if nlp.vocab.vectors.mode != "default":
        raise NotCoveredError("samebits does not cover floret vectors")
    for name, component in nlp.pipeline:
        factory = nlp.get_pipe_meta(name).factory
        learns = hasattr(component, "update") and name not in kwargs.get("exclude", ())
        if learns and factory not in COMPONENTS:
            covered = ", ".join(COMPONENTS)
            raise NotCoveredError(
                f"samebits cannot train '{name}', a {factory}; it covers {covered}"
            )
    return update(nlp, *args, **kwargs)


def _naming_components(method: Callable[..., Any], nlp: Language, *args: Any, **kwargs: Any) -> Any:
    """Adds the component to a layer's refusal. Only the frames that lead to the layer know it."""
    try:
        return method(nlp, *args, **kwargs)
    except NotCoveredError as error:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        met = {id(value) for frame in frames for value in frame.f_locals.values()}
        names = [name for name, pipe in nlp.components if id(getattr(pipe, "model", pipe)) in met]
        # One of these methods may call another, and only the innermost adds the name.
        if names and not hasattr(error, "component"):
            vars(error)["component"] = names[-1]
            error.args = (f"{error}, in the component '{names[-1]}'",)
        raise


@cache
def enable() -> None:
    """Turns samebits on for the whole process. Call it before the pipeline is initialised."""
    if reason := _versions.reason_to_refuse():
        _versions.refuse_arithmetic(reason)
        return
    # Importing a module of layers registers them.
    from . import (
        _dispatch,
        _embeddings,  # noqa: F401
        _gpu,
        _listeners,
        _models,
        _optimizer,
        _parameters,
        _transitions,
    )

    for module in (_gpu, _parameters, _dispatch, _models, _listeners, _optimizer, _transitions):
        module.install()
    for method in ("initialize", "update", "evaluate", "__call__"):
        wrap(Language, method, _naming_components)
    wrap(Language, "update", _checking_components)


def digest(nlp: Language) -> str:
    """Returns the SHA-256 of a pipeline's parameters. Equal weights can give files that differ."""
    result = hashlib.sha256()
    for component_name, component in nlp.components:
        model = getattr(component, "model", None)
        for node in model.walk() if isinstance(model, thinc.api.Model) else ():
            for name in sorted(filter(node.has_param, node.param_names)):
                value = thinc.api.to_numpy(peek_parameter(node, name))
                result.update(f"{component_name}\0{name}\0{list(value.shape)}\0".encode())
                result.update(value.tobytes())
    return result.hexdigest()
