"""Serves the launcher's end of the socket, over which the program's processes report."""

import json
import socketserver
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...errors import Error
from ..process.channel import address_in
from ..traces import tally
from ..traces.comparison import COULD_NOT_RUN, DIFFERENT, Comparison
from ..traces.records import End, Step, Texts, Writer, encoded, updated


class Collector(socketserver.ThreadingUnixStreamServer):
    """Each step gets an answer, which may be a status with which the process must exit."""

    daemon_threads = True

    def __init__(
        self,
        folder: str,
        open_trace: Callable[[], Writer] | None,
        comparison: Comparison | None,
        limit: int | None,
    ) -> None:
        with address_in(folder) as address:
            super().__init__(address, _Connection)
        self.comparison, self.limit = comparison, limit
        self.lock = threading.Lock()
        self.counts: Counter[int] = Counter()
        self.closings: dict[int, Step] = {}
        self.machine: Texts = {}
        self.stopped: dict[int, int] = {}  # the status that each rank was given
        self.error: str | None = None
        self._digests: Texts = {}
        self._owners: dict[int, object] = {}  # the connection of each rank
        self._open_trace = open_trace
        self._writer: Writer | None = None

    @property
    def has_trained(self) -> bool:
        return bool(self._digests)

    @property
    def digests(self) -> Texts:
        untrained = {str(r): tally.digest_of(closing) for r, closing in self.closings.items()}
        return untrained | self._digests

    def _write(self, step: Step) -> None:
        """Opens the file only at the first record, so that an earlier trace survives until then."""
        if self._open_trace:
            self._writer = self._writer or self._open_trace()
            self._writer.step(step)

    def finish_trace(self, end: End, has_succeeded: bool) -> None:
        if self.counts or has_succeeded:
            for _, closing in sorted(self.closings.items()):
                self._write(closing)
        if self._writer:
            self._writer.close(end)

    def _take(self, step: Step, owner: object) -> int | None:
        if self._owners.setdefault(step.rank, owner) is not owner:
            raise Error("two processes train at once, and are not ranks of torch.distributed")
        self.counts[step.rank] += 1
        self._write(step)
        if self.comparison and not self.comparison.goes_on_after(step):
            return DIFFERENT if self.comparison.differences else 0
        return 0 if self.counts[step.rank] == self.limit else None

    def on_step(self, step: Step, owner: object) -> int | None:
        if step.rank not in self.stopped:
            try:
                status = COULD_NOT_RUN if self.error else self._take(step, owner)
            except (Error, OSError) as error:
                status, self.error = COULD_NOT_RUN, f"cannot go on tracing: {error}"
            if status is not None:
                self.stopped[step.rank] = status
        return self.stopped.get(step.rank)

    def on_closing(self, closing: Step) -> None:
        total = self.closings.setdefault(closing.rank, Step(rank=closing.rank, is_closing=True))
        tally.merge(total, closing)

    def on_digests(self, digests: Texts, owner: object) -> None:
        self._digests |= digests
        self.release(owner)

    def on_error(self, message: str) -> None:
        self.error = self.error or message

    def on_question(self, question: str, actual: Any) -> Any:
        """Gives all processes one answer: the trace's if it has one, and otherwise this
        machine's."""
        answer = actual
        if self.comparison and question in self.comparison.trace.end.machine:
            with suppress(ValueError, RecursionError):
                answer = json.loads(self.comparison.trace.end.machine[question])
        fits = type(answer) is type(actual)
        return json.loads(self.machine.setdefault(question, json.dumps(answer if fits else actual)))

    def release(self, owner: object) -> None:
        self._owners = {rank: other for rank, other in self._owners.items() if other is not owner}


class _Connection(socketserver.StreamRequestHandler):
    server: Collector
    _step: Step  # the last one, as a process sends only what has changed

    def _answer(self, line: dict[str, Any]) -> Any:
        if "step" in line:
            self._step = updated(self._step, line["step"])
            return self.server.on_step(self._step, self)
        if "question" in line:
            return self.server.on_question(line["question"], line["actual"])
        if "closing" in line:
            self.server.on_closing(updated(Step(), line["closing"]))
        elif "digests" in line:
            self.server.on_digests(line["digests"], self)
        else:
            self.server.on_error(line["error"])
        return None

    def handle(self) -> None:
        self._step = Step()
        try:
            for text in self.rfile:
                if not text.endswith(b"\n"):
                    break
                with self.server.lock:
                    answer = self._answer(json.loads(text))
                self.wfile.write(encoded({"answer": answer}))
        except ConnectionError:
            pass  # the process was killed, which its exit status will say
        finally:
            with self.server.lock:
                self.server.release(self)
