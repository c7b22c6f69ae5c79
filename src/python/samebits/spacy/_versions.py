"""Refuses the versions of spaCy and Thinc whose insides this package does not know."""

from typing import Any, NoReturn

import spacy
import thinc
from thinc.api import Model, Optimizer

from .._patching import patch
from .._versions import reason_to_refuse_spacy
from ..errors import NotCoveredError


def reason_to_refuse() -> str | None:
    return reason_to_refuse_spacy(spacy.__version__, thinc.__version__)


def refuse_arithmetic(reason: str) -> None:
    """Makes every model and optimiser raise, so that a program may still tokenise text."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotCoveredError(reason)

    patch(Model, initialize=refuse, __call__=refuse, begin_update=refuse, predict=refuse)
    patch(Optimizer, __call__=refuse)
    # spaCy's own function would raise too, but its message would ask for CuPy.
    patch(spacy, require_gpu=refuse)
