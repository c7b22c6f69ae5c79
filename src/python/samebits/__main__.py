"""The samebits command. `run` lives in Python, and the other subcommands in the C program."""

import os
import signal
import sys

from ._driver import offer_installed_driver
from ._library import prefix


def main() -> None:
    offer_installed_driver()
    # The C program hands `run` to this variable's Python, and parts of `diff` too.
    python = os.environ.setdefault("SAMEBITS_PYTHON", sys.executable)
    if sys.argv[1:2] == ["run"] and python == sys.executable:
        from ._run import commands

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
