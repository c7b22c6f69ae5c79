"""The commands that live in Python. `__main__.py` and src/cli/python.c start them."""

import os
import signal
import sys
import traceback
from pathlib import Path
from typing import NoReturn

from .._numpy_threads import AWAITED_SIGNALS
from ..errors import Error
from . import conversion
from .launcher import launch
from .launcher.terminal import printable, say
from .traces import comparison
from .traces.records import Reader


def _run(arguments: list[str]) -> int:
    # A file that took the number of a closed standard stream would get what is printed to that.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    # The launcher waits for these signals, so all its threads must block them.
    signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED_SIGNALS)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    return launch.run(arguments)


def _diff(paths: list[str]) -> int:
    status, lines = comparison.diff(*(Reader(Path(path)) for path in paths))
    print(*map(printable, lines), sep="\n", flush=True)
    return status


def main() -> NoReturn:
    commands = {"run": _run, "diff": _diff, "tensors": conversion.print_tensors}
    try:
        sys.exit(commands[sys.argv[1]](sys.argv[2:]))
    except (Error, OSError, MemoryError) as error:
        say([str(error) or "out of memory"])
        sys.exit(comparison.COULD_NOT_RUN)
    except Exception:  # Python's own status, 1, would say that something differs
        traceback.print_exc()
        sys.exit(comparison.COULD_NOT_RUN)
