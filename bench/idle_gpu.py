"""Reads what a program asks of the emulated GPU of tests/nvidia.

`scripts/lib/check with_idle_gpu COMMAND` makes that GPU pose as an H100 and run no kernel, so that
a large model's step takes only the host's time. Results then read as zeros, but a single bool
as true. Under `with_nvidia` it
computes, and keeps the same log.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, cast
from unittest.mock import patch

Kind = Literal["context", "launch", "flush", "wait", "upload", "download"]


class Request(NamedTuple):
    process: int
    kind: Kind
    size: int  # the bytes of a transfer, or of a launch's largest buffer
    kernel: str
    groups: int


@dataclass
class Log:
    requests: list[Request] = field(default_factory=list)

    def of(self, *kinds: Kind) -> list[Request]:
        return [request for request in self.requests if request.kind in kinds]

    def count(self, kind: Kind) -> int:
        return len(self.of(kind))

    def bytes_of(self, *kinds: Kind) -> int:
        return sum(request.size for request in self.of(*kinds))


def read_log(path: Path) -> Log:
    rows = (line.split("\t") for line in path.read_text().splitlines())
    return Log(
        [
            Request(int(process), cast(Kind, kind), int(size), kernel, int(groups))
            for process, kind, size, kernel, groups in rows
        ]
    )


@contextmanager
def logged() -> Iterator[Log]:
    """Logs this process and those that it starts. The log is filled when the block ends."""
    log = Log()
    with tempfile.NamedTemporaryFile() as file:
        with patch.dict(os.environ, EMULATED_GPU_LOG=file.name):
            yield log
        log.requests = read_log(Path(file.name)).requests
