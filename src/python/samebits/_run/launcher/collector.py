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

KILLED_KERNEL = (
    "a Jupyter kernel was killed before it could report its last results; "
    "give the notebook's name to samebits run instead"
)
SECOND_BLOCK = (
    "the program has several traced blocks, and a run has one trace. Without --trace, --expect "
    "and --steps, samebits run lets each block follow its own options"
)
LATE_BLOCK = (
    "the program made optimiser steps before its traced block, and they are recorded already. In "
    "a notebook that samebits run is given by name, %%samebits leaves such steps out"
)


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
        self.is_closed = False
        self.processes = 0  # that have loaded PyTorch or spaCy
        self.is_recording = True  # A program with a traced block is recorded only within it.
        self._has_had_a_block = False
        self._kernels: set[int] = set()  # that have not yet sent their last results
        self._error: str | None = None
        self._digests: Texts = {}
        self._owners: dict[int, object] = {}  # the connection of each rank
        self._open_trace = open_trace
        self._writer: Writer | None = None

    @property
    def error(self) -> str | None:
        return self._error or (KILLED_KERNEL if self._kernels else None)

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
                status = COULD_NOT_RUN if self._error else self._take(step, owner)
            except (Error, OSError) as error:
                status, self._error = COULD_NOT_RUN, f"cannot go on tracing: {error}"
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
        self._error = self._error or message

    def on_opening(self, kernel: int | None) -> None:
        self.processes += 1
        self._kernels |= {kernel} if kernel else set()

    def on_kernel_closing(self, kernel: int) -> None:
        self._kernels.discard(kernel)

    def await_block(self) -> None:
        self.is_recording = not (self.comparison or self._open_trace or self.limit)

    def takes_over_block(self, steps: int | None, checks: bool) -> bool:
        """Returns whether a block reports here, or to a collector of its own. A mere limit must not
        take the place of the block's check."""
        self.is_recording = True
        if not (self.comparison or self._open_trace or (self.limit and not checks)):
            return False
        if self._has_had_a_block or self.counts:
            self.on_error(SECOND_BLOCK if self._has_had_a_block else LATE_BLOCK)
        self._has_had_a_block, self.limit = True, self.limit or steps
        self.closings.clear()
        return True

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

    def close(self) -> None:
        """Ends the threads, for a process that lives on after the verdict. Hold the lock."""

        def stop_serving() -> None:
            self.shutdown()  # which takes up to half a second
            self.server_close()

        self.is_closed = True
        self.lock.release()
        threading.Thread(target=stop_serving, daemon=True).start()


class _Connection(socketserver.StreamRequestHandler):
    server: Collector
    _step: Step  # the last one, as a process sends only what has changed

    def _take_result(self, kind: str, body: Any) -> int | None:
        if kind == "step":
            return self.server.on_step(self._step, self)
        if kind == "closing":
            self.server.on_closing(updated(Step(), body))
        else:
            self.server.on_digests(body, self)
        return None

    def _answer(self, line: dict[str, Any]) -> Any:
        server, (kind, body) = self.server, next(iter(line.items()))
        if kind == "step":
            self._step = updated(self._step, body)
        match kind:
            case "step" | "closing" | "digests":
                return self._take_result(kind, body) if server.is_recording else None
            case "question":
                return server.on_question(body, line["actual"])
            case "error":
                server.on_error(body)
            case "opens":
                server.on_opening(body)
            case "closes":
                server.on_kernel_closing(body)
            case "hands_over":  # A notebook waits for its command, which may train too.
                server.release(self)
                return server.processes
            case "is_stopped":
                return max(server.stopped.values(), default=None)
            case "limit":
                return server.limit
            case "awaits_block":
                server.await_block()
            case "starts_block":
                self._step = Step()
                return server.takes_over_block(**body)
            case "ends_block":
                server.is_recording = False
        return None

    def handle(self) -> None:
        self._step = Step()
        try:
            for text in self.rfile:
                if not text.endswith(b"\n"):
                    break
                with self.server.lock:
                    if self.server.is_closed:
                        break
                    answer = self._answer(json.loads(text))
                self.wfile.write(encoded({"answer": answer}))
        except ConnectionError:
            pass  # the process was killed, which its exit status will say
        finally:
            with self.server.lock:
                self.server.release(self)
