"""`samebits show` prints the summary of a trace, and a table of its steps."""

import argparse
import math
import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .._command_line import Parser
from ..errors import Error
from .reports.series import total_loss
from .reports.text import print_lines
from .traces.records import FAILED, FINISHED, STOPPED, Reader, Step, Texts
from .traces.tally import SUMMED
from .traces.text_format import TextTrace, is_a_text_trace
from .traces.verdict import Curve

STEPS_AT_EACH_END, MAX_RANKS_BY_DEFAULT, MAX_LOSSES_OF_A_STEP = 10, 4, 3
_ENDS = {
    FINISHED: "finished",
    STOPPED: "was stopped before its end",
    FAILED: "crashed, was killed or is still running",
}
_LEARNING_RATE = "the learning rate"

Row = tuple[str, ...]  # It starts with the step's number.


class Contents(NamedTuple):
    summary: list[tuple[str, str]]
    tables: list[Iterator[str]]
    damage: str


class Table:
    """Keeps the rows of the chosen steps, or without a choice the first and the last rows."""

    def __init__(self, chosen: range | None) -> None:
        self.chosen, self.count = chosen, 0
        self.first: list[Row] = []
        self.last: deque[Row] = deque(maxlen=STEPS_AT_EACH_END)

    def add(self, number: int, *cells: str) -> None:
        self.count += 1
        if number in self.chosen if self.chosen else self.count <= STEPS_AT_EACH_END:
            self.first.append((str(number), *cells))
        elif not self.chosen:
            self.last.append((str(number), *cells))

    def lines(self, headings: Row) -> Iterator[str]:
        """Leaves out the columns that are empty in every row."""
        rows = [*self.first, *self.last]
        if not rows:
            yield "no step is in that range" if self.count else "no steps"
            return
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        form = "  ".join(
            f"{{{i}:{'<' if i else '>'}{max(width, len(headings[i]))}}}"
            for i, width in enumerate(widths)
            if width
        )
        yield from (form.format(*row).rstrip() for row in [headings, *self.first])
        if not self.chosen and (hidden := self.count - len(rows)):
            yield f"  ... {hidden:,} more; see --all and --steps FIRST:LAST"
        yield from (form.format(*row).rstrip() for row in self.last)


def _steps(text: str) -> range:
    match = re.fullmatch(r"(\d{0,18})(:?)(\d{0,18})", text, re.ASCII)
    if match and (match[1] or match[3]) and (match[2] or not match[3]):
        last = int(match[3] or sys.maxsize) if match[2] else int(match[1])
        if chosen := range(int(match[1] or 0), last + 1):
            return chosen
    raise argparse.ArgumentTypeError(f'"{text}" is no step or range such as 7, 100:120 or 100:')


def _joined(texts: Texts, form: str = "{} {}") -> str:
    return ", ".join(form.format(name, text) for name, text in texts.items())


def _course_of_the_loss(curve: Curve) -> str:
    totals = zip(curve.steps, map(total_loss, curve.losses), strict=True)
    losses = [(loss, step) for step, loss in totals if loss is not None]
    if not losses:
        return "none was recorded"
    text = f"first {losses[0][0]:.6g}, last {losses[-1][0]:.6g}"
    if finite := [pair for pair in losses if math.isfinite(pair[0])]:
        text += ", lowest {:.6g} in step {}".format(*min(finite))
    if len(finite) < len(losses):
        first = next(step for loss, step in losses if not math.isfinite(loss))
        count = len(losses) - len(finite)
        text += f"; NaN or infinite in {count:,} of its steps, first in step {first}"
    return text


def _text_trace(path: Path, chosen: range | None, rank: int | None) -> Contents:
    if rank:
        raise Error(f"{path} has no rank {rank}")
    trace, table = TextTrace(path), Table(chosen)
    curve = trace.curve()
    for step, loss in zip(trace.steps, curve.losses, strict=True):
        counts = (str(count or "") for count in (step.inputs, step.tensors, step.ops))
        table.add(step.number, loss, *counts, step.results)
    about = dict(trace.about)
    # What comes before the first step has the number 0.
    count = sum(step.number != 0 for step in trace.steps)
    summary = [
        ("trace", f"{path}, format 1, level {about.pop('level', 'unknown')}"),
        *about.items(),
        ("settings", _joined(trace.settings, "{}={}")),
        ("steps", f"{count:,}; " + _end(trace.end, trace.damage)),
        ("loss", _course_of_the_loss(curve)),
    ]
    headings = "step", "loss", "inputs", "tensors", "ops", "hash of the tensors"
    return Contents(summary, [table.lines(headings)], trace.damage)


def _end(end: str, damage: str) -> str:
    return "the rest of the file is damaged" if damage else f"the run {_ENDS[end]}"


def _short_loss(text: str) -> str:
    if " " not in text:
        return text[:40]
    losses = text.split()
    more = len(losses) - MAX_LOSSES_OF_A_STEP
    return " ".join(losses[:MAX_LOSSES_OF_A_STEP])[:80] + f" and {more} more" * (more > 0)


def _summary_of_a_run(trace: Reader, first: Step, ranks: Sequence[int]) -> list[tuple[str, str]]:
    header, lengths = trace.header, trace.lengths
    kind = f"format {header.version}, level {header.level}" + ", --stock" * header.stock
    about = (header.about | first.about).items()
    models = {name: kind for name, kind in first.model.items() if "." not in name}
    counts = " to ".join(
        f"{n:,}"
        for n in sorted({min(lengths.values(), default=0), max(lengths.values(), default=0)})
    )
    counts += f" in each of {len(lengths)} ranks" * (len(lengths) > 1)
    summary = [
        ("trace", f"{trace.path}, {kind}"),
        *((name.removeprefix("the ").removeprefix("--"), text) for name, text in about),
        ("libraries", _joined(first.versions)),
        ("model", ", ".join(models)),
        ("optimiser", first.settings.get("the optimiser", "")),
        ("steps", f"{counts}; {_end(trace.end.end, trace.damage)}"),
    ]
    for rank in ranks:
        suffix, losses = f", rank {rank}" * (len(ranks) > 1), trace.indices[rank].losses
        course = _course_of_the_loss(Curve(range(1, len(losses) + 1), losses)) if losses else ""
        summary.append((f"loss{suffix}", course))
        summary.append((f"digest{suffix}", trace.end.digests.get(str(rank), "")))
    return summary


def _lines_of_a_rank(trace: Reader, rank: int, table: Table, has_name: bool) -> Iterator[str]:
    if has_name:
        yield f"rank {rank}"
    yield from table.lines(
        ("step", "loss", "batch", "gradients", "weights", "learning rate", "ops")
    )
    if (closing := trace.closings.get(rank)) and (not table.chosen or table.count in table.chosen):
        results = {name: getattr(closing, name) for name in SUMMED if getattr(closing, name)}
        yield f"at the end: {_joined(results)}"


def _run_trace(path: Path, chosen: range | None, rank: int | None) -> Contents:
    tables: defaultdict[int, Table] = defaultdict(lambda: Table(chosen))
    firsts: list[Step] = []

    def add(step: Step) -> None:
        if rank not in (None, step.rank):
            return
        if not firsts:
            firsts.append(step)
        table, rate = tables[step.rank], step.settings.get(_LEARNING_RATE, "")
        hashes = step.batch[:16], step.gradients[:16], step.weights[:16]
        table.add(
            table.count + 1, _short_loss(step.loss), *hashes, rate[:40], str(len(step.ops) or "")
        )

    trace = Reader(path, visit=add, salvages=True)
    ranks = sorted({*trace.lengths, *trace.closings})
    if rank is not None and rank not in ranks:
        raise Error(f"{path} has no rank {rank}")
    shown = [rank] if rank is not None else ranks if chosen else ranks[:MAX_RANKS_BY_DEFAULT]
    first = firsts[0] if firsts else trace.closings[shown[0]]
    lines = [_lines_of_a_rank(trace, number, tables[number], len(ranks) > 1) for number in shown]
    if rank is None and len(shown) < len(ranks):
        lines.append(iter([f"... {len(ranks) - len(shown):,} more ranks; see --all and --rank N"]))
    return Contents(_summary_of_a_run(trace, first, shown), lines, trace.damage)


def main(arguments: list[str]) -> int:
    parser = Parser(
        "show [OPTIONS] TRACE",
        "Prints the summary of a trace, and its steps: of a long run the first and the last ten.\n"
        "Exit status: 0, or 2 if the trace is damaged or cannot be read.",
        "show gpu.trace\nshow --steps 100:120 gpu.trace",
    )
    parser.add_argument("trace", type=Path, metavar="TRACE", help=argparse.SUPPRESS)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--all", action="store_true", help="print every step")
    choice.add_argument(
        "--steps", type=_steps, metavar="FIRST:LAST", help="print these steps; also N, N: or :N"
    )
    parser.add_argument("--rank", type=int, metavar="N", help="print only this rank")
    options = parser.parse_args(arguments)
    chosen = range(-(2**64), 2**64) if options.all else options.steps
    read = _text_trace if is_a_text_trace(options.trace) else _run_trace
    summary, tables, damage = read(options.trace, chosen, options.rank)
    width = min(max(len(name) for name, _ in summary), 24)
    print_lines(f"{name:{width}}  {text}" for name, text in summary if text)
    for table in tables:
        print_lines([""])
        print_lines(table)
    if damage:
        raise Error(damage)
    return 0
