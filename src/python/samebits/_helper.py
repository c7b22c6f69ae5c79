"""Runs a forked child's ops in a helper process, since OpenCL does not survive a fork.

The two exchange pickles: a call, and then the arrays that it wrote or the error that it raised.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ._call import Out, Ref, Tensors, run
from ._context import CONTEXT
from .errors import Error


def _outputs(arguments: Sequence[Any]) -> Iterator[Any]:
    for argument in arguments:
        if type(argument) is Out and argument.array is not None:
            yield argument.array
        elif type(argument) is Ref:
            yield from _outputs(argument.members)
        elif type(argument) is Tensors:
            yield from _outputs(argument.arrays)


@cache
def _helper_of(process: int) -> tuple["subprocess.Popen[bytes]", threading.Lock]:
    """Starts the helper, which ends when that process closes the helper's input by ending."""
    variables = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent.parent), *sys.path])}
    if CONTEXT.selector is not None:
        variables["SAMEBITS_DEVICE"] = CONTEXT.selector
    command, pipe = [sys.executable, "-m", __name__], subprocess.PIPE
    helper = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | variables)
    return helper, threading.Lock()


def run_in_helper(name: str, *arguments: Any) -> None:
    """Runs an op as `run` does. Its tensors must be NumPy arrays."""
    request = pickle.dumps((name, arguments))
    helper, lock = _helper_of(os.getpid())
    assert helper.stdin and helper.stdout
    with lock:
        try:
            helper.stdin.write(request)
            helper.stdin.flush()
            answer = pickle.load(helper.stdout)
        except BaseException as error:
            # Its late answer must not be taken for that of the next call.
            helper.kill()
            _helper_of.cache_clear()
            if isinstance(error, EOFError | BrokenPipeError):
                raise Error("the process that computes for this forked one has ended") from None
            raise
    if isinstance(answer, Error):
        raise answer
    for target, values in zip(_outputs(arguments), answer, strict=True):
        target[...] = values


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # drivers print
    while requests.peek(1):  # type: ignore[union-attr]
        name, arguments = pickle.load(requests)
        try:
            run(name, *arguments)
            pickle.dump(list(_outputs(arguments)), answers)
        except Error as error:
            pickle.dump(error, answers)
        answers.flush()


if __name__ == "__main__":
    _serve()
