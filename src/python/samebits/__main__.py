"""The samebits command. Some subcommands live in Python, and the others in the C program."""

import os
import signal
import sys

from ._driver import offer_installed_driver
from ._run import commands
from ._run.launcher.terminal import say
from ._run.traces.verdict import COULD_NOT_RUN


def main() -> None:
    offer_installed_driver()
    # The C program hands the commands that live in Python to this variable's interpreter.
    python = os.environ.setdefault("SAMEBITS_PYTHON", sys.executable)
    command = sys.argv[1] if sys.argv[1:] else None
    if command == "doctor":  # It examines SAMEBITS_PYTHON and the C library, and needs neither.
        commands.main()
    try:
        from ._library import prefix
    except (ImportError, OSError) as error:  # The C program would not start either.
        say([str(error), "`samebits doctor` checks the installation, and names the remedy"])
        sys.exit(COULD_NOT_RUN)
    if command in commands.COMMANDS and python == sys.executable:
        commands.main()
    # Python ignores these signals, and the C program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(prefix() / "bin" / "samebits", ["samebits", *sys.argv[1:]])


if __name__ == "__main__":
    # `python -m` puts the working folder first, where a user's files would hide standard modules.
    if sys.path[0] == os.getcwd():
        del sys.path[0]
    main()
