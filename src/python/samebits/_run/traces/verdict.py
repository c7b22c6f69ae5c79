"""The outcome of a comparison, from which its text, JSON, Markdown and page are all made.

src/cli/diff/verdict.c fills in the same members for the files that the C program compares. Wherever
there are two values, they are in the order of `names`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

EQUAL, DIFFERENT, COULD_NOT_RUN = 0, 1, 2
NAMES = "equal", "different", "could not run"  # by exit status
RUN_TRACES = "run traces"  # the one kind of input that Python compares

Pair = list[str | None]  # None stands for a value that one side does not have.


class _DifferenceMembers(TypedDict):
    kind: str  # such as "result", "tensor", "file" or "case"; a "note" does not count
    name: str
    values: Pair
    detail: str | None


class Difference(_DifferenceMembers, total=False):
    file: str  # that holds a tensor, if folders are compared


class ComparedOp(TypedDict):
    index: int  # within its step, from 0
    names: Pair
    module: str
    source: str  # the file and the number of the line
    code: str | None  # the text of that line
    inputs_differ: bool
    outputs_differ: bool


class Setting(TypedDict):
    group: str
    name: str
    values: Pair


class Curve(NamedTuple):
    """Has a run's losses as a trace records them: for each step, numbers with spaces between."""

    steps: Sequence[int]
    losses: Sequence[str]


@dataclass
class Verdict:
    status: int
    kind: str | None
    names: list[str]
    headline: str  # It has only our own words and numbers, and never a user's text.
    devices: Pair = field(default_factory=lambda: [None, None])
    step: int | None = None  # of the first difference
    rank: int | None = None
    is_after_step: bool = False
    cause: str | None = None
    details: list[str] = field(default_factory=list)
    advice: str | None = None
    differences: list[Difference] = field(default_factory=list)
    ops: list[ComparedOp] = field(default_factory=list)  # around the first one that differs
    differing_ops: int = 0
    settings: list[Setting] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)  # of the text
    curves: list[Curve] = field(default_factory=list)  # These are left out of the JSON.


def could_not_run(names: list[str], cause: str) -> Verdict:
    return Verdict(COULD_NOT_RUN, None, names, "Nothing could be compared", cause=cause)
