"""Streams and events with the signatures of CUDA's.

The device has one queue, in which all work is in order, so every stream is the same one.
"""

import time
from contextlib import nullcontext
from typing import NoReturn

import torch

from .... import _context
from ....errors import ArgumentError
from ..._background import deliver_all
from .selection import DEVICE, Device, checked_index, needs_cuda


class Stream(torch._C.Stream):
    def __new__(cls, device: Device = None, priority: int = 0, **kwargs: int) -> "Stream":
        checked_index(device)
        if "stream_ptr" in kwargs:
            raise needs_cuda("a stream of another library")
        return super().__new__(cls, DEVICE)

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def record_event(self, event: torch.Event | None = None) -> torch.Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: torch.Event) -> None:
        pass

    def wait_stream(self, stream: torch.Stream) -> None:
        pass

    def synchronize(self) -> None:
        synchronize()

    def query(self) -> bool:
        synchronize()
        return True

    @property
    def cuda_stream(self) -> NoReturn:
        """Another library asks for this to launch a kernel of its own."""
        raise needs_cuda("the handle of a stream")

    @property
    def priority(self) -> int:
        return 0

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, 0


class Event(torch._C.Event):
    """One for timing waits for the device when it is recorded."""

    _is_timed: bool
    _seconds: float | None = None

    def __new__(
        cls,
        enable_timing: bool = False,
        blocking: bool = False,
        interprocess: bool = False,
        external: bool = False,
    ) -> "Event":
        if interprocess:
            raise needs_cuda("an event that processes share")
        event = super().__new__(cls, DEVICE, enable_timing=enable_timing)
        event._is_timed = enable_timing
        return event

    def record(self, stream: torch.Stream | None = None) -> None:
        if self._is_timed:
            synchronize()
            self._seconds = time.perf_counter()

    def elapsed_time(self, end_event: torch.Event) -> float:
        """Returns milliseconds."""
        end = end_event._seconds if isinstance(end_event, Event) else None
        if self._seconds is None or end is None:
            raise ArgumentError("both events must be recorded, with enable_timing=True")
        return 1000 * (end - self._seconds)

    def wait(self, stream: torch.Stream | None = None) -> None:
        pass

    def synchronize(self) -> None:
        synchronize()

    def query(self) -> bool:
        synchronize()
        return True

    @property
    def cuda_event(self) -> NoReturn:
        raise needs_cuda("the handle of an event")


class StreamContext(nullcontext[None]):
    def __init__(self, stream: torch.Stream | None) -> None:
        super().__init__()
        self.stream = stream


def stream(stream: torch.Stream | None) -> StreamContext:
    return StreamContext(stream)


def set_stream(stream: torch.Stream | None) -> None:
    checked_index(None if stream is None else stream.device)


def current_stream(device: Device = None) -> Stream:
    return Stream(device)


def default_stream(device: Device = None) -> Stream:
    return Stream(device)


def synchronize(device: Device = None) -> None:
    checked_index(device)
    deliver_all()
    _context.synchronize()


def is_current_stream_capturing() -> bool:
    return False


def get_sync_debug_mode() -> int:
    return 0


def set_sync_debug_mode(debug_mode: int | str) -> None:
    if debug_mode not in (0, "default"):
        raise needs_cuda("a warning or an error at each synchronisation")
