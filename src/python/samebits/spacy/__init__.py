"""Puts spaCy's training and prediction on samebits. See docs/spacy.md."""

import hashlib
import traceback
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import thinc.api
from spacy.language import Language

from ..errors import NotCoveredError
from . import _versions

__all__ = ["digest", "enable"]

COMPONENTS = """morphologizer ner parser senter span_finder spancat spancat_singlelabel tagger
    textcat textcat_multilabel tok2vec trainable_lemmatizer""".split()  # noqa: SIM905


def _checking_components(update: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(update)
    def checked(nlp: Language, *args: Any, **kwargs: Any) -> Any:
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

    return checked


def _naming_components(method: Callable[..., Any]) -> Callable[..., Any]:
    """A layer does not know its component, but the frames that lead to it do."""

    @wraps(method)
    def named(nlp: Language, *args: Any, **kwargs: Any) -> Any:
        try:
            return method(nlp, *args, **kwargs)
        except NotCoveredError as error:
            frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
            met = {id(value) for frame in frames for value in frame.f_locals.values()}
            names = [
                name for name, pipe in nlp.components if id(getattr(pipe, "model", pipe)) in met
            ]
            # One of these methods may call another, and only the innermost adds the name.
            if names and not hasattr(error, "component"):
                vars(error)["component"] = names[-1]
                error.args = (f"{error}, in the component '{names[-1]}'",)
            raise

    return named


@cache
def enable() -> None:
    """For the whole process. Call it before the pipeline is initialised."""
    if reason := _versions.reason_to_refuse():
        _versions.refuse_arithmetic(reason)
        return
    from . import _gpu, _models, _optimizer, _transitions

    _gpu.install()
    _models.install()
    for method in ("initialize", "update", "evaluate", "__call__"):
        setattr(Language, method, _naming_components(getattr(Language, method)))
    _optimizer.install()
    _transitions.install()
    Language.update = _checking_components(Language.update)


def digest(nlp: Language) -> str:
    """The SHA-256 of a pipeline's parameters. Equal weights can be saved in files that differ."""
    result = hashlib.sha256()
    for component_name, component in nlp.components:
        model = getattr(component, "model", None)
        for node in model.walk() if isinstance(model, thinc.api.Model) else ():
            for name in sorted(filter(node.has_param, node.param_names)):
                value = thinc.api.to_numpy(node.get_param(name))
                result.update(f"{component_name}\0{name}\0{list(value.shape)}\0".encode())
                result.update(value.tobytes())
    return result.hexdigest()
