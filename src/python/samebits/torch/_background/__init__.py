"""Runs collectives on the device's tensors in a thread, while the program goes on.

A job works on copies, and jobs run in the order of their calls. The gate holds back any op on a
job's output until the result is delivered, so no value depends on when a program waits.
"""

import atexit
import gc
import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue

from torch import Tensor

from ..._context import CONTEXT
from ..._placement import PLACEMENT
from ...errors import Error
from .contexts import Contexts, open_contexts
from .job import Exchange, Job, unobserved

# A job waits for earlier ones to end while their copies take more memory than this.
_MOST_PENDING_BYTES = 256 << 20
_THREAD_NAME = "samebits collectives"

_pending: list[Job] = []  # not yet delivered, oldest first; changed under the lock
_failed: list[Job] = []
os.register_at_fork(after_in_child=_pending.clear)
# Each job comes with the one before it, if that was pending. None ends the thread.
_Queue = SimpleQueue[tuple[Job, Job | None] | None]


def is_this_thread() -> bool:
    return threading.current_thread().name == _THREAD_NAME


def _serve(queue: _Queue, contexts: Contexts) -> None:
    def around_finalisers(phase: str, _: object) -> None:
        """The garbage collector can run the program's code here, which needs its own contexts."""
        if is_this_thread():
            contexts.serve_this_thread(phase == "stop")

    gc.callbacks.append(around_finalisers)
    contexts.serve_this_thread(True)
    with unobserved():
        for job, previous in iter(queue.get, None):
            job.run(contexts, previous.error if previous else None)
    gc.callbacks.remove(around_finalisers)


def _stop(queue: _Queue, thread: threading.Thread) -> None:
    """A program that ends with an exception must not wait for ranks that may never come."""
    if hasattr(sys, "last_value") and not all(job.has_run.is_set() for job in _pending):
        return
    queue.put(None)
    thread.join()
    deliver_all()


@cache
def _queue() -> _Queue:
    queue = _Queue()
    thread = threading.Thread(
        target=_serve, args=(queue, open_contexts()), name=_THREAD_NAME, daemon=True
    )
    thread.start()
    atexit.register(_stop, queue, thread)
    return queue


def _abandon_pending() -> None:
    """The program learns of one error, and the jobs that it has spoilt go with it."""
    for job in _pending[:]:
        job.has_run.wait()
        if job.error:
            job.close()
            _pending.remove(job)
            _failed.append(job)


def _deliver(job: Job) -> None:
    job.has_run.wait()
    with CONTEXT.lock:
        # The delivery's own copies come back here, through the gate.
        if job in _pending and job.error:
            _abandon_pending()
        elif job in _pending and not job.is_delivering:
            job.is_delivering = True
            try:
                job.deliver()
            finally:
                job.is_delivering = False
            _pending.remove(job)
            job.close()
    if job.error:
        raise job.error


def _deliver_each(is_needed: Callable[[Job], bool]) -> None:
    for job in _pending[:]:
        if is_needed(job):
            _deliver(job)


def deliver_all() -> None:
    _deliver_each(lambda job: True)


def deliver_of_group(group: object) -> None:
    """Call it before using a group, whose collectives must start in one order on all ranks."""
    _deliver_each(lambda job: job.group is group)


def deliver_into(x: Tensor) -> None:
    """Call it before an op on a tensor on the device."""
    if _pending:
        _deliver_each(lambda job: job.writes(x))


def _job_of(work: object) -> Job | None:
    return next((job for job in (*_pending, *_failed) if job.work is work), None)


def has_run(work: object) -> bool:
    job = _job_of(work)
    return job is None or job.has_run.is_set()


def wait_for(work: object, seconds: float | None) -> None:
    if job := _job_of(work):
        if not job.has_run.wait(seconds):
            raise Error(f"the wait for a collective timed out after {seconds:g} seconds")
        _deliver(job)


def can_run(exchanges: Sequence[Exchange]) -> bool:
    """A program can read a tensor on the cpu without an op, which the gate would not see. A trace
    of ops needs them in one order."""
    tensors = [t for exchange in exchanges for t in exchange.tensors]
    is_possible = not PLACEMENT.op_traces and threading.main_thread().is_alive()
    return is_possible and bool(tensors) and not any(t.is_cpu for t in tensors)


def start(exchanges: Sequence[Exchange], group: object, work: object) -> None:
    _deliver_each(lambda job: job.has_run.is_set())
    _deliver_each(lambda _: sum(job.bytes for job in _pending) > _MOST_PENDING_BYTES)
    for exchange in exchanges:
        if exchange.y is not None:
            deliver_into(exchange.y)
    with CONTEXT.lock:
        queue, job = _queue(), Job(exchanges, group, work)
        queue.put((job, _pending[-1] if _pending else None))
        _pending.append(job)
