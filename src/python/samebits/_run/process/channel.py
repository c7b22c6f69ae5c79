"""Connects a process to the launcher's socket. It imports only the standard library."""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The launcher passes its folder, the level of tracing, and the variables that every process needs.
# A live kernel changes them for each block that it traces, and has no folder between blocks.
OPTIONS: dict[str, Any] = json.loads(os.environ.get("SAMEBITS_RUN", "{}"))
MARKER = "samebits-covered"  # a file in that folder, which each process with samebits maps


def change_options(**changes: Any) -> None:
    """Changes the options of this process, and of those that it starts from now on."""
    OPTIONS.update(changes)
    os.environ["SAMEBITS_RUN"] = json.dumps(OPTIONS)


@contextmanager
def address_in(folder: str) -> Iterator[str]:
    """A socket's path has at most 107 bytes, so it leads through a descriptor of the folder."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/socket"
    finally:
        os.close(descriptor)


class Channel:
    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._stream: Any = None
        self._folder: str | None = None  # to which the stream leads
        self._lock = threading.RLock()

    def ask(self, line: dict[str, Any]) -> Any:
        """Sends a line, and returns the answer. Raises OSError or ValueError if the launcher
        ended."""
        import socket  # which most processes never need

        with self._lock:
            if not (folder := OPTIONS["folder"]):
                return None
            if self._stream is None or self._folder != folder:
                with socket.socket(socket.AF_UNIX) as own, address_in(folder) as address:
                    own.connect(address)
                    self._stream, self._folder = own.makefile("rwb"), folder
            try:
                self._stream.write(json.dumps(line).encode() + b"\n")
                self._stream.flush()
                return json.loads(self._stream.readline())["answer"]
            except BaseException:
                self._stream = None  # or a late answer would be taken for the next one
                raise
