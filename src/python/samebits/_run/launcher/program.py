"""Starts the program, passes its signals on, and waits for its end."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from ..._numpy_threads import AWAITED_SIGNALS
from .descendants import Descendants
from .terminal import say

FROM_THE_TERMINAL = 0x80  # SI_KERNEL: the program has got this signal too
NOT_FOUND, NOT_EXECUTABLE = 127, 126  # as in a shell
WATCH_SECONDS = 0.2  # far less than an import of PyTorch or spaCy takes
UNCOVERED = (
    "a process of the program has loaded PyTorch or spaCy without samebits, and was stopped. "
    "A command must add to PYTHONPATH, as in PYTHONPATH=src:$PYTHONPATH, and keep the other "
    "variables, and Python must start without -I, -E and -S"
)


class Outcome(NamedTuple):
    status: int  # the exit status, or a signal's number below zero
    is_interrupted: bool = False  # by a signal that the launcher got too


def run_to_its_end(
    program: list[str], variables: dict[str, str], folder: str, fail: Callable[[str], None]
) -> Outcome:
    ignored_by_python = signal.SIGPIPE, signal.SIGXFSZ
    try:
        child = os.posix_spawnp(
            program[0], program, variables, setsigmask=(), setsigdef=ignored_by_python
        )
    except OSError as error:
        say([f"cannot run {program[0]}: {error.strerror}"])
        return Outcome(NOT_FOUND if isinstance(error, FileNotFoundError) else NOT_EXECUTABLE)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, *AWAITED_SIGNALS})
    waiter = threading.get_ident()

    def wake_the_waiter() -> None:
        """Signals the waiting thread itself, as the kernel's SIGCHLD may go to another thread."""
        os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        signal.pthread_kill(waiter, signal.SIGCHLD)

    watcher = threading.Thread(target=wake_the_waiter)
    watcher.start()
    descendants, received = Descendants(child, folder), set()
    while not os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT | os.WNOHANG):
        if caught := signal.sigtimedwait({signal.SIGCHLD, *AWAITED_SIGNALS}, WATCH_SECONDS):
            received.add(caught.si_signo)
            if caught.si_signo in AWAITED_SIGNALS and caught.si_code != FROM_THE_TERMINAL:
                os.kill(child, caught.si_signo)
        elif uncovered := descendants.without_samebits():
            fail(UNCOVERED)
            with suppress(ProcessLookupError):
                os.kill(uncovered, signal.SIGTERM)
    watcher.join()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return Outcome(status, -status in received | signal.sigpending())
