"""Stops a run at the first arithmetic of a library that samebits cannot take over, such as an
unknown version. The import itself still succeeds."""

import sys
from typing import Any, NoReturn

from ..._patching import patch
from ...errors import NotCoveredError
from .reporter import REPORTER


def _refuse(library: str, cause: Exception) -> NoReturn:
    message = f"cannot run {library} {sys.modules[library].__version__} on samebits: {cause}"
    REPORTER.fail(message)  # even if the program catches the exception
    raise NotCoveredError(message) from cause


def _refuse_torch(cause: Exception) -> None:
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    def has_floats(values: Any) -> bool:
        if isinstance(values, list | tuple):
            return any(map(has_floats, values))
        return bool(torch.is_tensor(values) and (values.is_floating_point() or values.is_complex()))

    class Refusal(TorchDispatchMode):
        def __torch_dispatch__(
            self, op: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            # Libraries make constants while they are imported.
            is_constant = op.__name__.startswith(("lift_fresh", "detach", "empty", "zeros", "ones"))
            result = op(*args, **(kwargs or {}))
            if has_floats([args, result]) and not is_constant:
                _refuse("torch", cause)
            return result

    Refusal().__enter__()  # type: ignore[no-untyped-call]
    # The mode covers only this thread, and a script that asks for a GPU must not go on without.
    patch(torch.nn.Module, __call__=lambda *_, **__: _refuse("torch", cause))
    patch(torch.cuda, _lazy_init=lambda: _refuse("torch", cause))


def _refuse_spacy(cause: Exception) -> None:
    from thinc.model import Model

    for name in ("__call__", "begin_update", "initialize", "predict"):
        setattr(Model, name, lambda *_, **__: _refuse("spacy", cause))


def refuse_to_compute(library: str, cause: Exception) -> None:
    {"torch": _refuse_torch, "spacy": _refuse_spacy}[library](cause)
