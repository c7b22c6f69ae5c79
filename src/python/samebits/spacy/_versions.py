"""Lists the versions of spaCy and Thinc whose insides this package knows, and refuses others."""

from typing import Any, NoReturn

import spacy
import thinc
from thinc.api import Model, Optimizer

from .._patching import patch
from ..errors import NotCoveredError

SUPPORTED = {"spaCy": (spacy, ("3.8",)), "Thinc": (thinc, ("8.3", "10.0"))}


def reason_to_refuse() -> str | None:
    for name, (module, series) in SUPPORTED.items():
        if ".".join(module.__version__.split(".")[:2]) not in series:
            return (
                f"samebits cannot promise the same bits for this {name}: it supports "
                f"{' and '.join(series)}, and this is {module.__version__}. "
                f"Run pip install '{name.lower()}=={series[-1]}.*'"
            )
    return None


def refuse_arithmetic(reason: str) -> None:
    """Makes every model and optimiser raise, so that a program may still tokenise text."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotCoveredError(reason)

    patch(Model, initialize=refuse, __call__=refuse, begin_update=refuse, predict=refuse)
    patch(Optimizer, __call__=refuse)
    # spaCy's own function would raise too, but its message would ask for CuPy.
    patch(spacy, require_gpu=refuse)
