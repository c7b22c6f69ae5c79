"""Prints text from traces and programs so that it cannot steer a terminal."""

import sys
from collections.abc import Iterable


def printable(line: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def say(lines: Iterable[str]) -> None:
    for line in lines if sys.stderr else ():
        print(f"samebits: {printable(line)}", file=sys.stderr, flush=True)
