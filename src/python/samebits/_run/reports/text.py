"""Prints the lines of a verdict or a trace to standard output."""

import sys
from collections.abc import Iterable
from io import TextIOWrapper

from ..launcher.terminal import printable


def print_lines(lines: Iterable[str]) -> None:
    """Escapes what would steer a terminal, and what the locale's encoding does not have."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stdout.writelines(f"{line if line.isprintable() else printable(line)}\n" for line in lines)
    sys.stdout.flush()
