"""Compares a run with a trace, step by step. `samebits diff` and `--expect` both use it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ...errors import Error
from .causes import RESULTS, differing_generators, explain, notes
from .records import DEVICE, FAILED, FINISHED, End, Header, Reader, Step, in_format_2
from .resumption import as_resumed, steps_before

EQUAL, DIFFERENT, COULD_NOT_RUN = 0, 1, 2


class Difference(NamedTuple):
    step: int
    is_after_the_step: bool
    stage: int
    rank: int
    lines: list[str]


class _Rank:
    def __init__(self, steps: Iterator[Step], skipped: int) -> None:
        self.skipped, self.steps = skipped, islice(steps, skipped, None)
        self.number = skipped  # of the last step that was compared
        self.harmless: list[str] = []
        self.has_later_steps = False  # than the trace, which was stopped


def require_no_crash(trace: Reader) -> None:
    if trace.end.end == FAILED:
        raise Error(
            f"the run of {trace.path} crashed or was killed, so it is no reference; "
            "record it again, with --steps N for a part of a run"
        )


class Comparison:
    def __init__(self, header: Header, trace: Reader, subject: str = "this run") -> None:
        if header.stock != trace.header.stock:
            raise Error(f"only one of {subject} and {trace.path} has --stock, so they must differ")
        self.header, self.trace, self.subject = header, trace, subject
        self.has_format_2 = 2 in (header.version, trace.header.version)
        self.ranks: dict[int, _Rank] = {}
        self.differences: list[Difference] = []
        self._devices: tuple[dict[str, None], ...] = {}, {}  # of the run, and of the trace

    def _comparable(self, step: Step) -> Step:
        return in_format_2(step) if self.has_format_2 else step

    def _steps(self, rank: int) -> Iterator[Step]:
        return map(self._comparable, self.trace.steps(rank))

    def steps_before(self, first: Step) -> int:
        return steps_before(self._comparable(first), self._steps(first.rank))

    def _note(self, step: int, rank: int, line: str, is_after: bool = False) -> None:
        lines = [line, *notes(self.header.about, self.trace.header.about)]
        self.differences.append(Difference(step, is_after, len(RESULTS), rank, lines))

    def _are_equal(self, step: Step, expected: Step, rank: _Rank) -> bool:
        step = replace(step, about=self.header.about | step.about)
        expected = replace(expected, about=self.trace.header.about | expected.about)
        for devices, record in zip(self._devices, (step, expected), strict=True):
            if DEVICE in record.about:
                devices[record.about[DEVICE]] = None
        finding = explain(step, expected, rank.harmless, self.header.stock)
        if finding:
            location = rank.number, step.is_closing, finding.stage, step.rank
            self.differences.append(Difference(*location, finding.lines))
        rank.harmless = differing_generators(step, expected)
        return not finding

    def goes_on_after(self, step: Step) -> bool:
        """Compares a step. Returns False at a difference, and at the last step of a stopped
        trace."""
        if step.rank not in self.ranks:
            self.ranks[step.rank] = _Rank(self._steps(step.rank), self.steps_before(step))
        step, rank = self._comparable(step), self.ranks[step.rank]
        rank.number += 1
        expected = next(rank.steps, None)
        if expected is None:
            self._note(rank.number, step.rank, f"{self.subject} has it, and the other has not")
            return False
        if rank.skipped and rank.number == rank.skipped + 1:
            step, expected = as_resumed(step), as_resumed(expected)
        if not self._are_equal(step, expected, rank):
            return False
        return self.trace.end.end == FINISHED or rank.number < self.trace.lengths[step.rank]

    def _check_end(self, number: int, end: End, closing: Step | None) -> None:
        rank = self.ranks.setdefault(number, _Rank(iter(()), 0))
        length, other_end = self.trace.lengths[number], self.trace.end
        if rank.number < length and (rank.number == 0 or end.end == FINISHED):
            self._note(rank.number + 1, number, f"{self.subject} ends before it, and the other not")
        is_at_the_end = rank.number == length and not rank.has_later_steps
        if not is_at_the_end or end.end != other_end.end or end.end == FAILED:
            return
        empty = Step(rank=number, is_closing=True)
        closings = closing or empty, self.trace.closings.get(number, empty)
        if not self.has_format_2 and not self._are_equal(*closings, rank):
            return
        digests = end.digests.get(str(number)), other_end.digests.get(str(number))
        # Format 2 has no digest for a rank without steps.
        if end.end == FINISHED and (length or not self.has_format_2) and digests[0] != digests[1]:
            where = "in a name, in a buffer, or by a change after the last step"
            self._note(rank.number, number, f"the final digests differ, {where}", is_after=True)

    def _line_of_devices(self) -> list[str]:
        headers = self.header, self.trace.header
        names = [
            " and ".join(devices) or header.about.get(DEVICE, "one that was not recorded")
            for devices, header in zip(self._devices, headers, strict=True)
        ]
        return [] if self.header.stock else ["devices: {} against {}".format(*names)]

    def _lines_of_equality(self, end: End, pair: str) -> list[str]:
        rank = max(self.ranks.values(), key=lambda rank: rank.number)
        span = f"steps {rank.skipped + 1} to {rank.number}" if rank.number else "all results"
        is_whole = end.end == self.trace.end.end == FINISHED
        lines = [f"equal in {span}: {pair}" + "; no later step was compared" * (not is_whole)]
        if rank.skipped:
            lines.append(
                f"  note: it resumes from a checkpoint, so step {rank.skipped + 1} was compared "
                "only in its batch, loss, gradients, weights and buffers"
            )
        if self.has_format_2:
            lines.append("  note: a trace of format 2 has no outputs, copies or saved tensors")
        return lines

    def verdict(self, end: End, closings: dict[int, Step]) -> tuple[int, list[str]]:
        if not self.differences:
            for number in sorted({*self.trace.lengths, *self.trace.closings, *closings}):
                self._check_end(number, end, closings.get(number))
        pair = f"{self.subject} against {self.trace.path}"
        if not self.differences:
            return EQUAL, [*self._lines_of_equality(end, pair), *self._line_of_devices()]
        step, is_after, _, number, (cause, *details) = min(self.differences)
        location = "after " * is_after + f"step {step}" if step else "at the end"
        location += f", rank {number}" * (len({*self.ranks, *self.trace.lengths}) > 1)
        lines = [f"different: {pair}", f"{location}: {cause}", *(f"  {d}" for d in details)]
        return DIFFERENT, lines + self._line_of_devices()


def diff(a: Reader, b: Reader) -> tuple[int, list[str]]:
    """Returns the exit status and the report. A crashed run can differ, but is never equal."""

    def is_resumed(run: Reader, trace: Reader) -> bool:
        first = next(run.steps(), None)
        return (
            first is not None
            and Comparison(run.header, trace, str(run.path)).steps_before(first) > 0
        )

    if not is_resumed(a, b) and is_resumed(b, a):
        a, b = b, a
    comparison, ended = Comparison(a.header, b, str(a.path)), set()
    for step in a.steps():
        if step.rank in ended:
            comparison.ranks[step.rank].has_later_steps = True
        elif not comparison.goes_on_after(step):
            ended.add(step.rank)
    status, lines = comparison.verdict(a.end, a.closings)
    if status == EQUAL:
        require_no_crash(a)
        require_no_crash(b)
    return status, lines
