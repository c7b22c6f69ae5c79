"""Reads and writes traces of formats 2 and 3: gzipped JSON Lines. See docs/reference/formats.md."""

import gzip
import json
import os
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import takewhile
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from ...errors import Error
from .redaction import redacted_line

FORMAT, VERSION = "samebits-trace", 3
LEVELS = ("steps", "tensors", "ops")
MAX_LINE_BYTES, MAX_OPS, MAX_RANKS = 1 << 28, 1_000_000, 4096
STEPS_BETWEEN_BOOKMARKS = 500
FINISHED, STOPPED, FAILED = "finished", "stopped", "failed"
# These are keys of the member `about`.
COMMAND, DEVICE, SCRIPT, SEED = "the command", "the device", "the script's checksum", "--seed"
UNPINNED = "not pinned"  # what a live kernel had settled before samebits started

Texts = dict[str, str]


class Op(NamedTuple):
    name: str
    inputs: str
    outputs: str
    module: str
    source: str


@dataclass
class Step:
    """Records one call of an optimiser, with all that the run produced since the call before.

    A closing record has what a rank produced after its last step, or without any step. The members
    up to `saved` are results, which must be equal. The others explain a difference.
    """

    start: str = ""  # the weights before an optimiser's first step
    batch: str = ""
    loss: str = ""
    gradients: str = ""
    weights: str = ""
    inputs: str = ""  # of every module that the script called
    outputs: str = ""
    buffers: str = ""  # of the models that led to this step
    state: str = ""  # every other parameter and buffer that is new or has changed
    saved: str = ""
    rank: int = 0
    is_closing: bool = False
    parts: Texts = field(default_factory=dict)  # shares of the results, as "RESULT NAME"
    checkpoints: Texts = field(default_factory=dict)  # "saved" or "loaded", by the file's hash
    format_2: Texts = field(default_factory=dict)  # the results that it hashed in another order
    passes: Texts = field(default_factory=dict)  # how the gradients came about
    settings: Texts = field(default_factory=dict)  # the optimiser's
    modes: Texts = field(default_factory=dict)  # of each module that differs from its parent
    seeds: Texts = field(default_factory=dict)
    generators: Texts = field(default_factory=dict)
    model: Texts = field(default_factory=dict)  # the modules' classes and numbers
    versions: Texts = field(default_factory=dict)
    about: Texts = field(default_factory=dict)  # the program and the device
    tensors: Texts = field(default_factory=dict)
    ops: list[Op] = field(default_factory=list)
    code: Texts = field(default_factory=dict)  # the text at each op's source, without its strings


results_of = attrgetter(*takewhile(lambda name: name != "rank", (f.name for f in fields(Step))))


@dataclass
class Header:
    format: str = FORMAT
    version: int = VERSION
    level: str = "steps"
    stock: bool = False
    about: Texts = field(default_factory=dict)


@dataclass
class End:
    end: str = STOPPED
    digests: Texts = field(default_factory=dict)  # by rank
    machine: Texts = field(default_factory=dict)  # what the program asked, with answers in JSON


def in_format_2(step: Step) -> Step:
    """Returns the step with only the hashes that a trace of format 2 has."""
    names = "start", "batch", "gradients", "weights"
    older: dict[str, Any] = {name: step.format_2[name] for name in names if name in step.format_2}
    return replace(step, inputs="", outputs="", buffers="", state="", saved="", parts={}, **older)


def _op_of(parts: object) -> Op:
    if type(parts) is not list:
        raise TypeError
    "".join(parts)  # This is the quickest check that all are strings.
    return Op(*parts)


def updated(record: Any, line: dict[str, Any]) -> Any:
    """Returns a copy of a step, header or end, with the members that the line has.

    Reading a long trace spends most of its time here, so the copy is made without `__init__`.
    """
    before = vars(record)
    members = before | line
    try:
        for name, value in line.items():
            kind = type(before[name])
            if type(value) is not kind:
                raise TypeError
            if kind is dict:
                "".join(value.values())  # as in _op_of
            elif kind is list:
                members[name] = [_op_of(parts) for parts in value]
    except (KeyError, TypeError):
        raise ValueError(f"its member {name[:40]!r} is unknown, or of another type") from None
    if not 0 <= members.get("rank", 0) < MAX_RANKS:
        raise ValueError(f"a rank must be below {MAX_RANKS}")
    copy = object.__new__(type(record))
    copy.__dict__ = members
    return copy


def changes(step: Step, before: Step) -> dict[str, Any]:
    names = (f.name for f in fields(step))
    changed = {n: getattr(step, n) for n in names if getattr(step, n) != getattr(before, n)}
    return changed | ({"rank": step.rank} if step.rank else {})


def encoded(line: dict[str, Any]) -> bytes:
    return json.dumps(line, separators=(",", ":")).encode() + b"\n"


def is_a_trace(path: Path) -> bool:
    if os.path.isfile(path):
        with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
            return FORMAT.encode() in file.readline(40)
    return False


def check_target(path: Path) -> None:
    """Only an empty file or an earlier trace is replaced, so that a typo costs no script."""
    if path.is_dir() or (path.is_file() and path.stat().st_size and not is_a_trace(path)):
        raise Error(f"{path} exists and is no trace of samebits run; name another file")
    if not os.access(path if path.exists() else f"{path.parent}/", os.W_OK):
        raise Error(f"{path} cannot be written, or its folder does not exist")


class Writer:
    """Each line is on the disk when its call returns, so a killed run leaves all its steps."""

    def __init__(self, file: BinaryIO, header: Header) -> None:
        self._file, self._last = file, dict[int, Step]()
        self._zipped = gzip.GzipFile("", "wb", 6, file, mtime=0)
        self._write(vars(header))

    def _write(self, line: dict[str, Any]) -> None:
        text = encoded(line)
        if len(text) > MAX_LINE_BYTES:
            raise Error("a step takes more than the limit of 256 MiB in the trace")
        self._zipped.write(text)
        self._zipped.flush()

    def step(self, step: Step) -> None:
        self._write(changes(step, self._last.get(step.rank, Step(rank=step.rank))))
        self._last[step.rank] = step

    def close(self, end: End) -> None:
        with self._file, self._zipped:
            self._write(vars(end))


class Bookmark(NamedTuple):
    """Reading can start here, as the step has all the members that later lines leave out."""

    number: int  # of the step, from 1
    line: int
    step: Step


class RankIndex:
    """Keeps enough of one rank's steps that a comparison need not parse the equal ones again."""

    def __init__(self) -> None:
        self.losses: list[str] = []
        self.results = array("q")  # Python's hash of each step's results
        self.weights = array("q")  # and of its weights
        self.checkpoints: set[str] = set()
        self.lines: set[int] = set()  # the numbers of the rank's lines
        self.bookmarks: list[Bookmark] = []  # The first and the last step have one.

    def add(self, step: Step, line: int) -> None:
        self.losses.append(step.loss)
        self.results.append(hash(results_of(step)))
        self.weights.append(hash(step.weights))
        self.checkpoints.update(step.checkpoints)
        # The last bookmark moves on, unless it is due to stay or has a device for the verdict.
        marks = self.bookmarks
        if len(marks) > 1 and marks[-1].number % STEPS_BETWEEN_BOOKMARKS:  # noqa: SIM102
            if marks[-1].step.about == marks[-2].step.about:
                marks.pop()
        marks.append(Bookmark(len(self.losses), line, step))


class Reader:
    """Reads the whole file once, so that damage shows before anything is compared.

    `visit` gets each step of that pass. With `salvages`, a damaged trace keeps the steps that come
    before its `damage`.
    """

    def __init__(
        self, path: Path, visit: Callable[[Step], None] | None = None, salvages: bool = False
    ) -> None:
        self.path = path
        self.header, self.end = Header(), End(FAILED)  # a killed launcher writes no end
        self.lengths: Counter[int] = Counter()  # the number of steps of each rank
        self.closings: dict[int, Step] = {}
        self.indices: defaultdict[int, RankIndex] = defaultdict(RankIndex)
        self.damage = ""
        try:
            for line, step in self._records(self._lines(), {}):
                self.indices[step.rank].lines.add(line)
                if step.is_closing:
                    self.closings[step.rank] = step
                    continue
                self.lengths[step.rank] += 1
                self.indices[step.rank].add(step, line)
                if visit:
                    visit(step)
        except Error as error:
            if not salvages or not self.lengths:
                raise
            self.damage = str(error)
        if not self.lengths and not self.closings:
            raise Error(f"{path} records no optimiser step, and no other result")

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        try:
            with gzip.open(self.path) as file:
                for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES), b""), 1):
                    if len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
                        raise Error(f"{self.path} has a line of more than the limit of 256 MiB")
                    yield number, line
        except EOFError:
            return  # its run was killed
        except (gzip.BadGzipFile, zlib.error) as error:
            raise Error(f"{self.path} is damaged, or no trace of samebits run: {error}") from None

    def _read_header(self, line: dict[str, Any]) -> None:
        if line.get("format") != FORMAT:
            raise Error(f"{self.path} is no trace of samebits run")
        if line.get("version") not in (2, VERSION):
            raise Error(f"{self.path} has a format that needs a later samebits")
        self.header = updated(Header(), line)
        if self.header.level not in LEVELS:
            raise ValueError("its level is unknown")
        if self.header.version == 2 and COMMAND in self.header.about:
            self.header.about[COMMAND] = redacted_line(self.header.about[COMMAND])

    def _records(
        self, lines: Iterable[tuple[int, bytes]], last: dict[str, Step]
    ) -> Iterator[tuple[int, Step]]:
        """Gives each step with its line's number. `last` has each rank's step before the lines."""
        has_ended = False
        for number, text in lines:
            try:
                line = json.loads(text.decode("utf-8-sig" if number == 1 else "utf-8"))
                if type(line) is not dict or has_ended:
                    raise ValueError("it is no record, or follows the end")
                if number == 1:
                    self._read_header(line)
                elif has_ended := "end" in line:
                    self.end = updated(End(), line)
                    if self.end.end not in (FINISHED, STOPPED, FAILED):
                        raise ValueError("its kind of end is unknown")
                else:
                    rank = str(line.get("rank", 0))
                    last[rank] = updated(last.get(rank) or Step(), line)
                    yield number, last[rank]
            except (ValueError, RecursionError) as error:
                raise Error(f"{self.path} is damaged in line {number}: {error}") from None

    def steps(self, rank: int | None = None) -> Iterator[Step]:
        if rank is None:
            return (step for _, step in self._records(self._lines(), {}) if not step.is_closing)
        marks = self.indices[rank].bookmarks
        return self.steps_from(marks[0]) if marks else iter(())

    def steps_from(self, mark: Bookmark) -> Iterator[Step]:
        """Gives the bookmark's step, and the later ones of its rank."""
        yield mark.step
        index = self.indices[mark.step.rank]
        if mark.number < len(index.losses):
            lines = (
                pair for pair in self._lines() if pair[0] > mark.line and pair[0] in index.lines
            )
            records = self._records(lines, {str(mark.step.rank): mark.step})
            yield from (step for _, step in records if not step.is_closing)
