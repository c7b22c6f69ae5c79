"""Compares two traces of `samebits run`, for src/cli/diff."""

from pathlib import Path

from .launcher.terminal import printable
from .traces import comparison
from .traces.records import Reader


def main(arguments: list[str]) -> int:
    status, lines = comparison.diff(*(Reader(Path(path)) for path in arguments))
    print(*map(printable, lines), sep="\n", flush=True)
    return status
