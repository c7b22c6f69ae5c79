"""Sets a run up, and gives its verdict."""

import argparse
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..._library import decoded, function
from ...errors import Error
from ..device import find_device
from ..process.channel import MARKER
from ..reports.files import ReportFiles
from ..reports.json_form import to_json
from ..traces.comparison import THIS_RUN, Comparison, require_no_crash
from ..traces.records import (
    COMMAND,
    DEVICE,
    FAILED,
    FINISHED,
    SEED,
    STOPPED,
    End,
    Header,
    Reader,
    Texts,
    Writer,
    check_target,
)
from ..traces.verdict import COULD_NOT_RUN, Verdict, could_not_run
from . import environment, progress
from .collector import Collector
from .options import parse
from .program import Outcome, run_to_its_end
from .terminal import say

INTERRUPTED = "the run was interrupted"
NO_RESULT = "the program made no optimiser step, called no model and saved no tensor"


def _lines_of_digests(digests: dict[str, str]) -> list[str]:
    if len(set(digests.values())) > 1:
        return [f"rank {rank}: digest {digest}" for rank, digest in sorted(digests.items())]
    return [f"digest {digest}" for digest in set(digests.values())]


def _failure(message: str, status: int = COULD_NOT_RUN) -> tuple[int, str]:
    say([message])
    return status, message


def _conclude(collector: Collector, outcome: Outcome, is_traced: bool) -> tuple[int, Verdict | str]:
    """Returns the exit status, and the verdict of a check or the reason why it has none."""
    status, comparison = outcome.status, collector.comparison
    has_succeeded = status == 0 and not collector.error
    # A run that was stopped at a difference is sound up to there.
    has_differed = bool(comparison and comparison.differences and not collector.error)
    is_stopped = has_differed or (has_succeeded and collector.stopped)
    kind = STOPPED if is_stopped else FINISHED if has_succeeded else FAILED
    end = End(kind, collector.digests, collector.machine)
    collector.finish_trace(end, has_succeeded)
    if collector.error:
        return _failure(collector.error)
    if has_succeeded and not collector.counts and not end.digests:
        if is_traced:
            return _failure(f"{NO_RESULT}, so nothing was traced")
        return _failure(f"{NO_RESULT}, so there is no digest", status=0)
    if comparison and kind == FAILED and not outcome.is_interrupted:
        failure = f"status {status}" if status > 0 else f"signal {-status}"
        return _failure(f"the program failed with {failure}, so it could not be compared")
    verdict = comparison.verdict(end, collector.closings) if comparison and kind != FAILED else None
    if verdict:
        say(verdict.lines)
    if kind != FAILED or collector.has_trained:
        say(_lines_of_digests(end.digests))
    return (verdict.status, verdict) if verdict else (status, INTERRUPTED)


def _header(options: argparse.Namespace, expected: Reader | None, about: Texts) -> Header:
    default_level = expected.header.level if expected else "ops" if options.stock else "steps"
    about = about | {
        SEED: str(options.seed),
        "the version of samebits": decoded(function("sb_version")()),
    }
    return Header(level=options.trace_level or default_level, stock=options.stock, about=about)


def _die_of(number: int) -> None:
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.raise_signal(number)


@dataclass
class Run:
    """Is a run in progress. Whoever runs the program sets `outcome`, and later reads `status`."""

    folder: str
    level: str | None
    collector: Collector
    outcome: Outcome = Outcome(1)  # noqa: RUF009
    status: int = COULD_NOT_RUN
    verdict: Verdict | str = INTERRUPTED  # or the reason why there is none


@contextmanager
def _collecting(
    options: argparse.Namespace, about: Texts, find_device: Callable[[], list[str]]
) -> Iterator[Run]:
    trace, expected = options.trace, Reader(options.expect) if options.expect else None
    if expected:
        require_no_crash(expected)
        if trace and trace.exists() and trace.samefile(expected.path):
            raise Error("--trace would overwrite the trace of --expect")
    if trace:
        check_target(trace)
    header = _header(options, expected, about)
    comparison = Comparison(header, expected) if expected else None
    # What this interpreter printed at its start must not follow the program's output.
    if sys.stdout:
        sys.stdout.flush()
    if not options.stock:
        header.about[DEVICE], *notes = find_device()
        say([f"device: {header.about[DEVICE]}", *notes])
    is_traced = bool(expected or trace or options.steps)
    open_trace = (lambda: Writer(trace.open("wb"), header)) if trace else None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, MARKER).write_bytes(b"\0")
        collector = Collector(folder, open_trace, comparison, options.steps)
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        yield (current := Run(folder, header.level if is_traced else None, collector))
        collector.lock.acquire()  # for good, as a process may outlive the program
        current.status, current.verdict = _conclude(collector, current.outcome, is_traced)


@contextmanager
def collecting(
    options: argparse.Namespace, about: Texts, find_device: Callable[[], list[str]]
) -> Iterator[Run]:
    """Collects a program's results, and then gives the verdict. A live kernel uses it too."""
    files, names = ReportFiles(options.html, options.summary), [THIS_RUN, str(options.expect)]

    def report(outcome: Verdict | str) -> int:
        verdict = files.write(
            could_not_run(names, outcome) if isinstance(outcome, str) else outcome
        )
        if options.json:
            print(to_json(verdict), flush=True)
        return verdict.status

    try:
        files.claim(names, [*filter(None, (options.expect, options.trace)), *options.files])
        with _collecting(options, about, find_device) as current:
            yield current
    except BaseException as error:
        report(str(error) or type(error).__name__)
        raise
    if options.expect:
        reported = report(current.verdict)
        current.status = current.status or reported


def _keep_standard_output() -> None:
    """Leaves standard output to the JSON. The program gets standard error in its place."""
    if sys.stdout:
        sys.stdout.flush()
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)


def run(arguments: list[str]) -> int:
    options = parse(arguments)
    if options.json:
        _keep_standard_output()
    if options.device is not None:
        os.environ["SAMEBITS_DEVICE"] = options.device
    with collecting(options, {COMMAND: options.shown}, find_device) as current:
        fail = current.collector.on_error
        with progress.of_steps(current.collector):
            variables = environment.of_program(current.folder, current.level, options)
            current.outcome = run_to_its_end(options.program, variables, current.folder, fail)
    if current.status < 0:
        _die_of(-current.status)
    return current.status
