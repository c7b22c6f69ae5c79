"""Runs a forked child's ops in a helper process, since OpenCL does not survive a fork.

The two exchange pickles: a call, and then the arrays that it wrote or the error that it raised.
The C handlers of PyTorch's ops have a socket of their own, whose ends are in src/torch/remote.c.
"""

import ctypes
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ._call import Out, Ref, Tensors, run
from ._context import CONTEXT
from ._library import NATIVE, address_of
from ._placement import PLACEMENT
from .errors import Error


def _outputs(arguments: Sequence[Any]) -> Iterator[Any]:
    for argument in arguments:
        if type(argument) is Out and argument.array is not None:
            yield argument.array
        elif type(argument) is Ref:
            yield from _outputs(argument.members)
        elif type(argument) is Tensors:
            yield from _outputs(argument.arrays)


class _Helper(NamedTuple):
    process: "subprocess.Popen[bytes]"
    lock: threading.Lock
    channel: socket.socket


@cache
def _helper_of(process: int) -> _Helper:
    """Starts the helper, which ends when that process closes the helper's input by ending."""
    variables = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent.parent), *sys.path])}
    if CONTEXT.selector is not None:
        variables["SAMEBITS_DEVICE"] = CONTEXT.selector
    ours, theirs = socket.socketpair()
    with theirs:
        place, pipe = "cpu" if PLACEMENT.wants_cpu() else "device", subprocess.PIPE
        command = [sys.executable, "-m", __name__, str(theirs.fileno()), place]
        helper = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, env=os.environ | variables, pass_fds=[theirs.fileno()]
        )
    # A timeout that a program has set for all sockets would make this one non-blocking.
    ours.setblocking(True)
    return _Helper(helper, threading.Lock(), ours)


def run_in_helper(name: str, *arguments: Any) -> None:
    """Runs an op as `run` does. Its tensors must be NumPy arrays."""
    request = pickle.dumps((name, arguments))
    helper, lock, _ = _helper_of(os.getpid())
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


@cache
def _open_device_of(helper: _Helper) -> None:
    """Raises the error of a helper that cannot open its device."""
    run_in_helper("sb_finish")


def socket_to_helper() -> int:
    helper = _helper_of(os.getpid())
    _open_device_of(helper)
    return helper.channel.fileno()


def _serve_handlers(channel: socket.socket) -> None:
    channel.setblocking(True)
    library = ctypes.c_void_p(NATIVE._handle)
    NATIVE.sb_aten_serve.restype = ctypes.c_bool
    with channel:
        while channel.recv(1, socket.MSG_PEEK):
            with CONTEXT.lock:
                context = ctypes.c_void_p(address_of(CONTEXT.handle))
                if not NATIVE.sb_aten_serve(context, library, channel.fileno()):
                    return


def _serve() -> None:
    CONTEXT.prefers_cpu = sys.argv[2] == "cpu"
    channel = socket.socket(fileno=int(sys.argv[1]))
    threading.Thread(target=_serve_handlers, args=[channel], daemon=True).start()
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
