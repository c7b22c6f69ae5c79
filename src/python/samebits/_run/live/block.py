"""Traces or checks a block of code, with the launcher's collector in a thread of this process.

Under a launcher that traces, the block reports to that launcher instead. Both record the same.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import DifferenceError, Error
from ..device import lines_on_device
from ..launcher.launch import Run, collecting
from ..launcher.program import Outcome
from ..launcher.terminal import printable, say
from ..process import generators, machine
from ..process.channel import OPTIONS, change_options
from ..process.commands import watching_commands
from ..process.reporter import REPORTER, level
from ..traces.comparison import DIFFERENT
from ..traces.records import SEED, UNPINNED, Texts
from .start import KERNEL, choose_device, take_up, tell_what_is_unpinned

_TAKEN_OVER = "only the notebook's traced block is recorded, and with the options of samebits run"


@contextmanager
def _recording(options: argparse.Namespace, about: Texts, **destination: object) -> Iterator[None]:
    """Makes the process report what the block produces, and nothing from before or after it."""
    outside, about_outside = dict(OPTIONS), REPORTER.about
    shown = getattr(sys, "last_value", None)
    try:
        own = {"seed": options.seed, "padding_invariant": options.padding_invariant}
        take_up(**own, **destination, is_in_a_block=True)
        REPORTER.about = about_outside | about | {SEED: str(options.seed)}
        generators.rewind()
        machine.forget_readings()
        REPORTER.restart()
        with watching_commands():
            yield
        # Magics such as %run and %%capture only show an exception.
        if (error := getattr(sys, "last_value", None)) is not shown and error:
            raise error
    finally:
        try:
            REPORTER.close()
        finally:
            take_up(**outside)
            REPORTER.about = about_outside
            REPORTER.restart()


def _is_a_clean_exit(error: BaseException | None) -> bool:
    return isinstance(error, SystemExit) and not error.code


@contextmanager
def _for_the_launcher(options: argparse.Namespace, about: Texts) -> Iterator[None]:
    say([_TAKEN_OVER])
    try:
        with _recording(options, about):
            yield
    except BaseException as error:
        # The program could catch the exception, and end as if the block had finished.
        if not _is_a_clean_exit(error) and REPORTER.ask({"is_stopped": None}) is None:
            REPORTER.fail(f"the traced block raised {type(error).__name__}")
        raise
    finally:
        REPORTER.ask({"ends_block": None})
        change_options(level=None)
        REPORTER.restart()


def _raise_for(run: Run, error: BaseException | None) -> None:
    if error and not _is_a_clean_exit(error):
        raise error
    if run.status:
        verdict = run.verdict if isinstance(run.verdict, str) else "; ".join(run.verdict.lines[:2])
        raise (DifferenceError if run.status == DIFFERENT else Error)(printable(verdict)) from None
    if error:
        raise error


@contextmanager
def _on_its_own(options: argparse.Namespace, about: Texts) -> Iterator[Run]:
    # The block may change the working folder before these files are opened.
    vars(options).update({n: x.absolute() for n, x in vars(options).items() if isinstance(x, Path)})
    unpinned = {UNPINNED: KERNEL.unpinned} if KERNEL.unpinned else {}
    error: BaseException | None = None
    with collecting(options, unpinned, lines_on_device) as run:
        try:
            tell_what_is_unpinned()
            with _recording(options, about, folder=run.folder, level=run.level):
                yield run
        except BaseException as raised:
            is_stop = isinstance(raised, SystemExit) and run.collector.stopped
            error = None if is_stop else raised
        has_failed = error and not _is_a_clean_exit(error)
        run.outcome = Outcome(1 if has_failed else 0, isinstance(error, KeyboardInterrupt))
    run.collector.close()
    _raise_for(run, error)


@contextmanager
def block(options: argparse.Namespace, about: Texts) -> Iterator[None]:
    if OPTIONS["is_in_a_block"]:
        raise Error("one traced block cannot lie within another")
    choose_device(options.device)
    request = {"steps": options.steps, "checks": bool(options.expect)}
    if REPORTER.ask({"starts_block": request}):
        with _for_the_launcher(options, about):
            yield
        return
    # A launcher with nothing but --steps shortens the block's check, and ends where that stops.
    limit = REPORTER.ask({"limit": None}) if level() else None
    if limit:
        options.steps, options.trace = limit, None
    with _on_its_own(options, about) as run:
        yield
    REPORTER.ask({"digests": run.collector.digests})
    if limit and run.collector.stopped:
        raise SystemExit(0)
