"""Starts the commands that live in Python, for `__main__.py` and src/cli/python.c.

Only the chosen command's module is imported. `doctor` must start where the C library does not load,
so this module may not need it.
"""

import os
import signal
import sys
from importlib import import_module
from typing import NoReturn

from .launcher.terminal import say
from .traces.verdict import COULD_NOT_RUN

# Each command has a module, and a function there that takes the arguments and returns the status.
COMMANDS = {
    "run": ("samebits._run.launcher.launch", "run"),
    "show": ("samebits._run.show", "main"),
    "doctor": ("samebits._doctor", "main"),
}
# The C program's `diff` calls these, with whichever arguments and options it passes on.
_PARTS_OF_DIFF = {
    "diff": ("samebits._run.diff", "main"),
    "tensors": ("samebits._run.conversion", "print_tensors"),
}


def _occupy_closed_streams() -> None:
    """A file that took the number of a closed standard stream would get what is printed to that."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _set_up_signals(command: str) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if command == "run":
        from .._numpy_threads import AWAITED_SIGNALS  # This imports NumPy, which may be broken.

        # The launcher waits for these signals, so all its threads must block them.
        signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED_SIGNALS)
    elif command in COMMANDS:
        # A reader such as `head` may leave early, which ends a C program without a message too.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)


def _report(error: Exception) -> None:
    """Prints a message for a failure that we foresee, and a traceback for any other."""
    errors = sys.modules.get("samebits.errors")  # It is absent if the C library did not load.
    if isinstance(error, OSError | MemoryError) or (errors and isinstance(error, errors.Error)):
        say([str(error) or "out of memory"])
    else:
        sys.excepthook(type(error), error, error.__traceback__)


def main() -> NoReturn:
    command, *arguments = sys.argv[1:]
    module, function = (COMMANDS | _PARTS_OF_DIFF)[command]
    try:
        _occupy_closed_streams()
        _set_up_signals(command)
        sys.exit(getattr(import_module(module), function)(arguments))
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except Exception as error:  # Python's own status, 1, would say that something differs.
        _report(error)
        sys.exit(COULD_NOT_RUN)
