"""Compares a run with a trace, step by step. `samebits diff` and `--expect` both use it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from ...errors import Error
from . import evidence
from .causes import (
    RECORD_OPS,
    RESULTS,
    VARIES,
    VERIFY,
    differing_generators,
    differing_result,
    explain,
    notes,
)
from .records import DEVICE, FAILED, FINISHED, End, Header, Reader, Step, in_format_2
from .resumption import as_resumed, steps_before
from .verdict import COULD_NOT_RUN as COULD_NOT_RUN
from .verdict import DIFFERENT as DIFFERENT
from .verdict import EQUAL as EQUAL
from .verdict import RUN_TRACES, Curve, Verdict

THIS_RUN = "this run"


class Difference(NamedTuple):
    """The members up to `rank` order the differences, of which the first is reported."""

    step: int
    is_after_the_step: bool
    stage: int
    rank: int
    lines: list[str]
    pair: tuple[Step, Step] | None = None  # whose results differ
    is_explained: bool = True


class _Rank:
    def __init__(self, steps: Iterator[Step], skipped: int) -> None:
        self.skipped = skipped
        self.steps: Iterator[Step] = islice(steps, skipped, None)
        self.number = skipped  # of the last step that was compared
        self.harmless: list[str] = []
        self.pair: tuple[Step, Step] | None = None  # the last steps that were compared
        self.losses: list[str] = []  # of the run's steps, also of those that were not compared
        self.has_later_steps = False  # than the trace, which was stopped


def require_no_crash(trace: Reader) -> None:
    if trace.end.end == FAILED:
        raise Error(
            f"the run of {trace.path} crashed or was killed, so it is no reference; "
            "record it again, with --steps N for a part of a run"
        )


class Comparison:
    def __init__(self, header: Header, trace: Reader, subject: str = THIS_RUN) -> None:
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
        index = self.trace.indices[first.rank]
        may_resume = hash(first.start) in index.weights or index.checkpoints & {*first.checkpoints}
        if not may_resume and not self.has_format_2:
            return 0  # This saves a search through the whole trace.
        return steps_before(self._comparable(first), self._steps(first.rank))

    def _note(self, step: int, rank: int, line: str, is_after: bool = False) -> None:
        lines = [line, *notes(self.header.about, self.trace.header.about)]
        self.differences.append(Difference(step, is_after, len(RESULTS), rank, lines))

    def _with_headers(self, step: Step, expected: Step) -> tuple[Step, Step]:
        return (
            replace(step, about=self.header.about | step.about),
            replace(expected, about=self.trace.header.about | expected.about),
        )

    def _note_device(self, side: int, step: Step) -> None:
        about = step.about if DEVICE in step.about else (self.header, self.trace.header)[side].about
        if DEVICE in about:
            self._devices[side][about[DEVICE]] = None

    def _are_equal(self, step: Step, expected: Step, rank: _Rank) -> bool:
        self._note_device(0, step)
        self._note_device(1, expected)
        # A closing record has none of the optimiser's settings, so a report prefers a step's.
        if not (step.is_closing and rank.pair):
            rank.pair = step, expected
        finding = None
        if differing_result(step, expected):
            pair = self._with_headers(step, expected)
            finding = explain(*pair, rank.harmless, self.header.stock)
        if finding:
            location = rank.number, step.is_closing, finding.stage, step.rank
            self.differences.append(
                Difference(*location, finding.lines, pair, finding.is_explained)
            )
        rank.harmless = differing_generators(step, expected)
        return not finding

    def goes_on_after(self, step: Step) -> bool:
        """Compares a step. Returns False at a difference, and at the last step of a stopped
        trace."""
        if step.rank not in self.ranks:
            self.ranks[step.rank] = _Rank(self._steps(step.rank), self.steps_before(step))
        step, rank = self._comparable(step), self.ranks[step.rank]
        rank.number += 1
        rank.losses.append(step.loss)
        expected = next(rank.steps, None)
        if expected is None:
            self._note(rank.number, step.rank, f"{self.subject} has it, and the other has not")
            return False
        if rank.skipped and rank.number == rank.skipped + 1:
            step, expected = as_resumed(step), as_resumed(expected)
        if not self._are_equal(step, expected, rank):
            return False
        return self.trace.end.end == FINISHED or rank.number < self.trace.lengths[step.rank]

    def _after_equal_steps(self, run: Reader, number: int) -> Iterator[Step]:
        """Passes over the steps of a rank whose results the two indices show to be equal, and
        returns the run's steps from there on. Its first step has been compared."""
        rank, indices = self.ranks[number], (run.indices[number], self.trace.indices[number])
        pairs = zip(indices[0].results, indices[1].results, strict=False)
        equal = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
        if equal < 2 or rank.skipped or self.header.version != self.trace.header.version:
            return islice(run.steps(number), 1, None)
        # The last equal step is compared in full, for the state of its random generators.
        rests = []
        for side, reader in enumerate((run, self.trace)):
            marks = [mark for mark in indices[side].bookmarks if mark.number <= equal]
            for mark in marks:
                self._note_device(side, mark.step)
            rests.append(islice(reader.steps_from(marks[-1]), equal - marks[-1].number, None))
        rank.number, rank.steps = equal - 1, map(self._comparable, rests[1])
        return rests[0]

    def compare_rank(self, run: Reader, number: int) -> None:
        """Compares the steps of one rank of a recorded run."""
        if self.goes_on_after(next(run.steps(number))):
            for step in self._after_equal_steps(run, number):
                if not self.goes_on_after(step):
                    break
        rank = self.ranks[number]
        rank.has_later_steps = rank.number - rank.skipped < run.lengths[number]
        rank.losses = run.indices[number].losses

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

    def _names_of_devices(self) -> list[str | None]:
        headers = self.header, self.trace.header
        return [
            " and ".join(devices) or header.about.get(DEVICE)
            for devices, header in zip(self._devices, headers, strict=True)
        ]

    def _outline(self, status: int, headline: str, number: int) -> Verdict:
        """Returns a verdict with what it says about the two runs, as that rank saw them."""
        rank = self.ranks.get(number) or _Rank(iter(()), 0)
        verdict = Verdict(status, RUN_TRACES, [self.subject, str(self.trace.path)], headline)
        verdict.devices = self._names_of_devices()
        levels = [{"level": header.level} for header in (self.header, self.trace.header)]
        verdict.settings = evidence.settings(*self._with_headers(*rank.pair or (Step(), Step())))
        verdict.settings += evidence.side_by_side("trace", *levels)
        verdict.curves = [
            Curve(range(skipped + 1, skipped + len(losses) + 1), losses)
            for skipped, losses in (
                (rank.skipped, rank.losses),
                (0, self.trace.indices[number].losses),
            )
        ]
        return verdict

    def _equality(self, end: End) -> Verdict:
        number, rank = max(self.ranks.items(), key=lambda item: item[1].number)
        span = f"steps {rank.skipped + 1} to {rank.number}" if rank.number else "all results"
        verdict = self._outline(EQUAL, f"The runs are equal in {span}", number)
        remarks = []
        if rank.skipped:
            remarks.append(
                f"note: it resumes from a checkpoint, so step {rank.skipped + 1} was compared "
                "only in its batch, loss, gradients, weights and buffers"
            )
        if self.has_format_2:
            remarks.append("note: a trace of format 2 has no outputs, copies or saved tensors")
        limits = [] if end.end == self.trace.end.end == FINISHED else ["no later step was compared"]
        first_line = "; ".join([f"equal in {span}: {' against '.join(verdict.names)}", *limits])
        verdict.details = limits + remarks
        verdict.lines = [first_line, *(f"  {remark}" for remark in remarks)]
        return verdict

    def _advice(self, first: Difference) -> str | None:
        """Says what to do next, in words that hold no text of the user's."""
        if given := [line for line in first.lines if line in (VARIES, VERIFY)]:
            return given[0]
        if not first.pair or self.header.level == self.trace.header.level == "ops":
            return None
        limit = "" if first.is_after_the_step else f" --steps {first.step}"
        condition = "if that cause does not explain it: " * first.is_explained
        return f"{condition}{RECORD_OPS}{limit}, and compare them again"

    def _inequality(self) -> Verdict:
        first = min(self.differences, key=lambda d: (d.step, d.is_after_the_step, d.stage, d.rank))
        step, is_after = first.step, first.is_after_the_step
        location = "after " * is_after + f"step {step}" if step else "at the end"
        location += f", rank {first.rank}" * (len({*self.ranks, *self.trace.lengths}) > 1)
        headline = f"The runs part {'in ' * location.startswith('step')}{location}"
        verdict = self._outline(DIFFERENT, headline, first.rank)
        verdict.step, verdict.rank, verdict.is_after_step = step, first.rank, is_after
        verdict.cause, *verdict.details = first.lines
        verdict.advice = self._advice(first)
        if first.pair:
            verdict.differences = evidence.differences(*first.pair)
            verdict.ops, verdict.differing_ops = evidence.ops(*first.pair)
        verdict.lines = [
            f"different: {' against '.join(verdict.names)}",
            f"{location}: {verdict.cause}",
            *(f"  {detail}" for detail in verdict.details),
        ]
        return verdict

    def verdict(self, end: End, closings: dict[int, Step]) -> Verdict:
        if not self.differences:
            for number in sorted({*self.trace.lengths, *self.trace.closings, *closings}):
                self._check_end(number, end, closings.get(number))
        verdict = self._inequality() if self.differences else self._equality(end)
        if not self.header.stock:
            names = [name or "one that was not recorded" for name in verdict.devices]
            verdict.lines.append(f"devices: {' against '.join(names)}")
        return verdict


def diff(a: Reader, b: Reader) -> Verdict:
    """A crashed run can differ, but is never equal. A run that resumes the other comes first."""

    def is_resumed(run: Reader, trace: Reader) -> bool:
        first = next(run.steps(), None)
        return (
            first is not None
            and Comparison(run.header, trace, str(run.path)).steps_before(first) > 0
        )

    if not is_resumed(a, b) and is_resumed(b, a):
        a, b = b, a
    comparison = Comparison(a.header, b, str(a.path))
    for number in a.lengths:
        comparison.compare_rank(a, number)
    verdict = comparison.verdict(a.end, a.closings)
    if verdict.status == EQUAL:
        require_no_crash(a)
        require_no_crash(b)
    return verdict
