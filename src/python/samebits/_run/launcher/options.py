"""Parses the command line of `samebits run`."""

import argparse
import os
import shutil
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from ..._command_line import Parser
from ..traces.records import LEVELS, is_a_trace
from ..traces.redaction import redacted

# The working folder leaves sys.path, as a user's files there would hide modules that IPython needs.
_RUN_NOTEBOOK = """import sys
sys.path[:] = filter(None, sys.path)
from samebits._run.notebook.runner import main
main()"""


def _integer_in(lowest: int, end: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not lowest <= int(text) < end:
            raise argparse.ArgumentTypeError(f"it must be from {lowest} to {end - 1}")
        return int(text)

    return number


def _misplaced_trace(words: list[str]) -> str | None:
    values = [value for word, value in pairwise(words) if word == "--expect"]
    values += [word.removeprefix("--expect=") for word in words if word.startswith("--expect=")]
    return next((value for value in values if is_a_trace(Path(value))), None)


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        usage="run [OPTIONS] SCRIPT | NOTEBOOK | -m MODULE | COMMAND [ARGUMENTS]",
        description="Runs a PyTorch or spaCy program so that it gives the same bits everywhere,\n"
        "and prints the digest of its weights or results. Options go before the program's name.\n"
        "Exit status with --expect: 0 equal, 1 different, 2 could not compare.",
        example="run --trace gpu.trace train.py --epochs 3\n"
        "run --expect gpu.trace --steps 10 train.py --epochs 3",
    )
    add = parser.add_argument
    add("--device", metavar="cpu|gpu|INDEX|NAME", help="the device; part of a name is enough")
    seeds, counts = _integer_in(0, 2**32), _integer_in(1, 2**63)
    add("--seed", type=seeds, default=0, metavar="N", help="seed what is unseeded (default: 0)")
    add("--trace", type=Path, metavar="FILE", help="record the run")
    add("--trace-level", choices=LEVELS, help="what to record (default: steps, or ops for --stock)")
    add("--expect", type=Path, metavar="FILE", help="stop where the run differs from this trace")
    add("--json", action="store_true", help="print the verdict as JSON, and all else to stderr")
    add("--html", type=Path, metavar="FILE", help="write the verdict as a web page")
    add("--summary", type=Path, metavar="FILE", help="append the verdict as Markdown")
    add("--steps", type=counts, metavar="N", help="stop after N optimiser steps")
    add("--padding-invariant", action="store_true", help="keep left padding from changing bits")
    add("--stock", action="store_true", help="trace unmodified PyTorch or spaCy")
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as Python does")
    add("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options: argparse.Namespace = parser.parse_args(arguments)
    has_separator = options.program[:1] == ["--"] and not options.module
    words = options.program[has_separator:]
    if not options.module and not words:
        parser.error("name a script, a module or a command")
    if options.module:
        words = [sys.executable, "-m", *options.module, *words]
    if not has_separator and (trace := _misplaced_trace(words)):
        parser.error(
            f"--expect {trace} stands after the program's name, so nothing would be checked. Put "
            "it before the name, or if it is the program's own option, put -- before the name"
        )
    for name in ("json", "html", "summary"):
        if getattr(options, name) and not options.expect:
            parser.error(f"--{name} reports the verdict of a check, so it needs --expect")
    if options.stock and options.device is not None:
        parser.error("--stock uses no OpenCL device, so it takes no --device")
    if options.stock and options.padding_invariant:
        parser.error("--stock replaces no arithmetic, so it takes no --padding-invariant")
    options.files = [Path(word) for word in words if os.path.isfile(word)]
    options.shown = redacted(words[words[0] == sys.executable :])
    if words[0].lower().endswith(".ipynb"):
        words = [sys.executable, "-c", _RUN_NOTEBOOK, *words]
    elif words[0].endswith(".py") or (os.path.isfile(words[0]) and not shutil.which(words[0])):
        words = [sys.executable, *words]
    options.program = words
    return options
