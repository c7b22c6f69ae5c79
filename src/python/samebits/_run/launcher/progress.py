"""Shows on a terminal which step a run has reached, if it is known how many there will be."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ... import _progress
from .collector import Collector

_SECONDS_BETWEEN_REPORTS = 0.2


def _text(collector: Collector) -> str:
    """Names the step that the furthest rank works on. A resumed run counts as its trace does."""
    comparison = collector.comparison
    with collector.lock:
        done = max(collector.counts.values(), default=0)
        ranks = comparison.ranks.values() if comparison else ()
        skipped = max((rank.skipped for rank in ranks), default=0)
    limits = [skipped + collector.limit] if collector.limit else []
    if comparison:
        limits.append(max(comparison.trace.lengths.values(), default=0))
    if not (last := min(limits)):
        return "checking the results"
    step = min(skipped + done + 1, last)
    return f"{'checking' if comparison else 'running'} step {step} of {last}"


@contextmanager
def of_steps(collector: Collector) -> Iterator[None]:
    """A thread looks at the count now and then, so that a step costs nothing more. Enter it before
    the program's environment is built. The status line is gone when the block ends."""
    _progress.start()
    has_ended = threading.Event()

    def report_until_the_end() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_REPORTS):
            _progress.report(_progress.Topic.TASK, _text(collector))
        _progress.report(_progress.Topic.TASK, "")

    reporter = threading.Thread(target=report_until_the_end)
    if _progress.is_on() and (collector.comparison or collector.limit):
        reporter.start()
    try:
        yield
    finally:
        has_ended.set()
        if reporter.is_alive():
            reporter.join()
        _progress.clear()
