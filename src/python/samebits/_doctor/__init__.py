"""`samebits doctor` checks all that a run depends on, and gives a remedy for each problem.

This process loads no driver and imports no framework, and it starts even without the C library.
"""

import argparse
import io
import os
import signal
import sys
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing

from .. import _progress
from .._command_line import Parser
from .._driver import offer_installed_driver
from . import installation
from .child import findings_of, start_check
from .findings import Finding, Level, formatted

_USUAL_TIMEOUT, _LONGEST_TIMEOUT = 120, 86_400
_SECONDS_FOR_A_FRAMEWORK = 600  # PyTorch's gate may have to be compiled.


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = Parser(
        usage="doctor [OPTIONS]",
        description="Checks the installation, the OpenCL drivers, the device and its results, the\n"
        "compilers, PyTorch and spaCy, and gives a remedy for each problem.\n"
        "Exit status: 0 no problem (there may be warnings), 1 a problem, 2 could not run.",
        example="doctor --device gpu",
    )
    parser.add_argument(
        "--device",
        metavar="cpu|gpu|INDEX|NAME",
        help="the device to check (default: SAMEBITS_DEVICE, else the best)",
    )
    parser.add_argument(
        "--timeout",
        type=int,
        default=_USUAL_TIMEOUT,
        metavar="SECONDS",
        help="how long a driver may take to answer (default: %(default)s)",
    )
    options: argparse.Namespace = parser.parse_args(arguments)
    if not 1 <= options.timeout <= _LONGEST_TIMEOUT:
        parser.error(f"--timeout is {options.timeout}, and must be from 1 to {_LONGEST_TIMEOUT}")
    return options


def _while_showing(subject: str, findings: Iterator[Finding]) -> list[Finding]:
    with _progress.showing(_progress.Topic.TASK, f"checking {subject}"):
        return list(findings)


def _examine(seconds: int) -> Generator[Finding, None, None]:
    yield installation.system()
    yield from installation.variables()
    package = _while_showing("the installation", installation.package(max(seconds, _USUAL_TIMEOUT)))
    yield from package
    if any(finding.level is Level.PROBLEM for finding in package):
        yield Finding(Level.SKIPPED, "the rest", "the other checks need a samebits that starts")
        return
    yield installation.cache()

    from . import frameworks, opencl  # These need the C library.

    offer_installed_driver()
    # The frameworks take seconds to import, which they do while the device is checked.
    with (
        start_check(frameworks.pytorch, max(seconds, _SECONDS_FOR_A_FRAMEWORK)) as pytorch,
        start_check(frameworks.spacy, max(seconds, _SECONDS_FOR_A_FRAMEWORK)) as spacy,
    ):
        yield from _while_showing("the device", opencl.drivers_and_device(seconds))
        for name, child, remedy in (
            ("PyTorch", pytorch, frameworks.REINSTALL_TORCH),
            ("spaCy", spacy, frameworks.REINSTALL_SPACY),
        ):
            yield from _while_showing(name, findings_of(child, name, remedy))


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def _exit_through_the_stack(number: int, frame: object) -> None:
    """The children have sessions of their own, so only the `with` blocks can end them."""
    sys.exit(128 + number)


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    if options.device is not None:
        os.environ["SAMEBITS_DEVICE"] = options.device
    for number in (signal.SIGHUP, signal.SIGPIPE, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _exit_through_the_stack)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may be ASCII.
    counts: Counter[Level] = Counter()
    with closing(_examine(options.timeout)) as findings:
        for finding in findings:
            counts[finding.level] += 1
            print(formatted(finding), flush=True)
    problems, warnings = counts[Level.PROBLEM], counts[Level.WARNING]
    print(f"\n{_counted(problems, 'problem')}, {_counted(warnings, 'warning')}", flush=True)
    return 1 if problems else 0
