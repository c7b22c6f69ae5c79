"""Brings every process of multiprocessing under samebits."""

import multiprocessing.process
from collections.abc import Callable
from typing import Any

from ..._context import CONTEXT
from ..._patching import patch, wrap
from ..._placement import PLACEMENT


class _CallOnArrival:
    """Unpickling it makes the call."""

    def __init__(self, call: Callable[[], None]) -> None:
        self.call = call

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return self.call, ()


def _bootstrap(original: Callable[..., int], process: object, *args: Any, **kwargs: Any) -> int:
    """Runs in the child. A worker of a DataLoader, PyTorch's or torchdata's, keeps off the GPU."""
    target = getattr(process, "_target", None)
    CONTEXT.prefers_cpu |= getattr(target, "__name__", "") == "_worker_loop"
    PLACEMENT.on_change()
    return original(process, *args, **kwargs)


def install(first_call: Callable[[], Callable[[], None]]) -> None:
    """A forked child inherits everything. Any other gets its Process as a pickle, and with it
    the call that `first_call` returns."""

    def start(original: Callable[[object], None], process: object) -> None:
        patch(process, _samebits=_CallOnArrival(first_call()))
        original(process)

    wrap(multiprocessing.process.BaseProcess, "start", start)
    wrap(multiprocessing.process.BaseProcess, "_bootstrap", _bootstrap)
