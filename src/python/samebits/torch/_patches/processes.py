"""Brings every process of multiprocessing under samebits."""

import multiprocessing.process
from collections.abc import Callable

from ..._patching import patch, wrap


class _CallOnArrival:
    """Unpickling it makes the call."""

    def __init__(self, call: Callable[[], None]) -> None:
        self.call = call

    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return self.call, ()


def install(first_call: Callable[[], Callable[[], None]]) -> None:
    """A forked child inherits everything. Any other gets its Process as a pickle, and with it
    the call that `first_call` returns."""

    def start(original: Callable[[object], None], process: object) -> None:
        patch(process, _samebits=_CallOnArrival(first_call()))
        original(process)

    wrap(multiprocessing.process.BaseProcess, "start", start)
