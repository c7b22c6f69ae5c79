"""Runs programs and checks in other processes, so that the doctor survives a crash or a hang."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from .findings import Finding, Level

Check = Callable[[], Iterator[Finding]]

_LAST_LINES_SHOWN = 3
_SECONDS_TO_DIE = 2  # A process that hangs in a GPU's kernel module may not even die.
# The working folder comes off the path, so that none of its files is imported.
_START = f"""import sys
sys.path[:] = filter(None, sys.path)
from {__name__} import print_findings
print_findings(*sys.argv[2:])"""


class Result(NamedTuple):
    status: int | None  # This is None if the process hung or could not start.
    output: str
    errors: str
    accident: str  # This says how the process crashed or hung, and is otherwise empty.

    def with_last_errors(self, text: str) -> str:
        return "\n".join([text, *self.errors.splitlines()[-_LAST_LINES_SHOWN:]])


class Child:
    """Starts a program at once. The end of a `with` block kills it, and all that it has started."""

    def __init__(self, command: list[str], seconds: float, **variables: str) -> None:
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._process: subprocess.Popen[bytes] | None = None
        try:
            self._process = subprocess.Popen(
                command,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            self._failure = f"could not start ({error.strerror}: {command[0]})"

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process and self._process.returncode is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait(_SECONDS_TO_DIE)

    def result(self) -> Result:
        if not self._process:
            return Result(None, "", "", self._failure)
        streams: tuple[bytes | None, bytes | None]
        try:
            # A process that has ended while the doctor was busy still needs a moment to be read.
            seconds_left = max(self._deadline - time.monotonic(), 1)
            streams = self._process.communicate(timeout=seconds_left)
            status = self._process.returncode
            accident = f"crashed ({signal.strsignal(-status)})" if status < 0 else ""
        except subprocess.TimeoutExpired as expired:
            streams = expired.output, expired.stderr
            accident = f"gave no answer in {self._seconds:g} s"
        output, errors = ((stream or b"").decode(errors="replace") for stream in streams)
        return Result(self._process.returncode, output, errors, accident)


def run(command: list[str], seconds: float, **variables: str) -> Result:
    with Child(command, seconds, **variables) as child:
        return child.result()


def python() -> str:
    """Returns the interpreter that `samebits run` would use."""
    return os.environ.get("SAMEBITS_PYTHON") or sys.executable


def start_check(check: Check, seconds: float) -> Child:
    # With "doctor" as the first argument, the package imports even if its parts do not.
    return Child([python(), "-c", _START, "doctor", check.__module__, check.__name__], seconds)


def print_findings(module: str, check: str) -> None:
    """Runs in the child. Each finding is one line of JSON, so that it outlives a later crash."""
    with open(os.dup(1), "w") as output:
        os.dup2(2, 1)  # Libraries print while they are imported.
        try:
            for finding in getattr(import_module(module), check)():
                print("\n" + json.dumps(finding), file=output, flush=True)
        except Exception as error:
            sys.exit(f"{type(error).__name__}: {error}")
    os._exit(0)  # PyTorch takes a second to shut down.


def findings_of(child: Child, subject: str, remedy: str) -> Iterator[Finding]:
    """Yields what a check has found. If it ended early, that is a problem with this remedy."""
    result = child.result()
    for line in result.output.splitlines():
        with suppress(ValueError, TypeError):  # Python's start-up files may print too.
            level, *texts = json.loads(line)
            yield Finding(Level(level), *texts)
    if result.status != 0:
        text = result.with_last_errors(f"the check {result.accident or 'failed'}")
        yield Finding(Level.PROBLEM, subject, text, remedy)
