"""Replaces torch.cuda.nvtx, which a build for the CPU lacks. Its ranges go to torch.profiler."""

import threading
from itertools import count

from torch.autograd.profiler import record_function

__all__ = ["mark", "range_end", "range_pop", "range_push", "range_start"]


class _Nesting(threading.local):
    def __init__(self) -> None:
        self.range_ids: list[int] = []


_nesting = _Nesting()
_open_ranges: dict[int, record_function] = {}
_range_ids = count(1)


def range_start(msg: str) -> int:
    range_id = next(_range_ids)
    _open_ranges[range_id] = record_function(msg).__enter__()
    return range_id


def range_end(range_id: int) -> None:
    _open_ranges.pop(range_id).__exit__(None, None, None)


def range_push(msg: str) -> int:
    """Returns the depth of the range, from 0."""
    _nesting.range_ids.append(range_start(msg))
    return len(_nesting.range_ids) - 1


def range_pop() -> int:
    """Returns the depth of the range, or -1 if none is open."""
    if not _nesting.range_ids:
        return -1
    range_end(_nesting.range_ids.pop())
    return len(_nesting.range_ids)


def mark(msg: str) -> None:
    range_end(range_start(msg))
