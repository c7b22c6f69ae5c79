"""Follows a notebook's `!commands`, whose failures IPython ignores."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from ..._patching import patch
from .cells import current_shell
from .reporter import REPORTER


def exit_if_stopped() -> None:
    """Ends the program if the launcher has stopped one of its processes."""
    status = REPORTER.ask({"is_stopped": None})
    if status is not None:
        raise SystemExit(status)


@contextmanager
def watching_commands() -> Iterator[None]:
    """Makes a command raise if it has used PyTorch or spaCy, and then fails. Other failures are
    common and harmless, such as that of nvidia-smi on a machine without a GPU."""
    if not (shell := current_shell()):
        yield
        return
    original = shell.system

    def system(text: str) -> None:
        # The variables are those of the caller, which IPython would no longer find.
        expand = shell.var_expand
        command = expand(text, depth=1)
        processes = REPORTER.ask({"hands_over": None})
        patch(shell, var_expand=lambda expanded, **_: expanded)
        try:
            original(command)
        finally:
            patch(shell, var_expand=expand)
        exit_if_stopped()
        status = shell.user_ns.get("_exit_code")
        if status and REPORTER.ask({"hands_over": None}) != processes:
            raise subprocess.CalledProcessError(status, text)

    patch(shell, system=system)
    try:
        yield
    finally:
        patch(shell, system=original)
