"""Shows long work in the last row of a terminal. src/common/status_line.c does the drawing.

It works without the C library, and then shows nothing.
"""

import atexit
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from functools import cache

# The variable names the socket that takes reports, as src/runtime/progress.h describes.
VARIABLE, _PREFIX = "SAMEBITS_PROGRESS", "samebits-"
_LONGEST_NAME = 108


class Topic(IntEnum):
    """Has the values of sb_topic. The status line shows one text for each."""

    TASK = 0
    COMPILER = 1


_status_lines: list[socket.socket] = []  # This holds the one that this process has started, if any.


def is_on() -> bool:
    return os.environ.get(VARIABLE, "").startswith(_PREFIX)


@cache
def start() -> None:
    """Starts the status line, unless a parent process has one or there is no terminal. The C
    library, and the processes that start from now on, find it through the environment."""
    if is_on() or not os.isatty(2):
        return
    with suppress(Exception):  # No work may fail for want of a status line.
        from ._library import prefix

        ours, theirs = socket.socketpair()
        with theirs:
            child = os.posix_spawn(
                prefix() / "bin" / "samebits",
                ["samebits", "__status-line"],
                os.environ,
                file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)],
            )
        _status_lines.append(ours)
        atexit.register(_close)
        if name := ours.recv(_LONGEST_NAME):
            os.environ[VARIABLE] = name.decode()
        os.waitpid(child, 0)


def report(topic: Topic, text: str) -> None:
    """Says that this work goes on from now, or with an empty text that it has ended."""
    if is_on():
        address = f"\0{os.environ[VARIABLE]}"
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.setblocking(False)
            sender.sendto(bytes([topic]) + text.encode(errors="replace"), address)


def clear() -> None:
    """Removes the status line before it returns, until there is long work again."""
    for status_line in _status_lines:
        with suppress(OSError):
            status_line.send(b"\0", socket.MSG_NOSIGNAL)
            status_line.recv(1)


def _close() -> None:
    clear()
    _status_lines.pop().close()


@contextmanager
def showing(topic: Topic, text: str) -> Iterator[None]:
    start()
    report(topic, text)
    try:
        yield
    finally:
        report(topic, "")
        clear()
