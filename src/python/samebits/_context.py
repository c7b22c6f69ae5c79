"""Holds the process's contexts. Threads share them under one lock, and a forked child may not."""

import os
import warnings
from collections import deque
from typing import Any

from ._devices import open_cpu_beside_gpu, open_device
from ._library import decoded, function, lib
from ._lock import Lock
from .errors import Error, of_status


class Context:
    """Wraps an sb_context. Without one it opens the program's device, at its first use."""

    lock = Lock()
    is_any_open = False
    is_forked = False

    def __init__(self, handle: Any = None) -> None:
        self.selector: str | None = None
        self.prefers_cpu = False  # as a process does that only loads data
        self._handle = handle
        Context.is_any_open |= handle is not None
        self.borrowed: list[object] = []  # The device may be using the memory of these.
        # A finaliser can run in the middle of a call, so it only leaves its work here.
        self.garbage: deque[tuple[str, tuple[Any, ...]]] = deque()

    @property
    def is_open(self) -> bool:
        return self._handle is not None

    @property
    def is_named(self) -> bool:
        """Returns whether the user has chosen the device."""
        return bool(os.environ.get("SAMEBITS_DEVICE") if self.selector is None else self.selector)

    @property
    def is_cpu(self) -> bool:
        """Returns whether it is open on a CPU's device."""
        device = function("sb_context_device")
        return self.is_open and bool(device(self._handle).type == lib.SB_DEVICE_CPU)

    def _open(self) -> None:
        handle = open_cpu_beside_gpu(self.is_named) if self.prefers_cpu else None
        self._handle = open_device(self.selector) if handle is None else handle
        Context.is_any_open = True
        if warning := decoded(function("sb_context_warning")(self._handle)):
            warnings.warn(warning, stacklevel=3)

    @property
    def handle(self) -> Any:
        """Returns the sb_context. Hold the lock while using it."""
        if self.is_forked:
            raise Error(
                "samebits was in use before this process forked, which OpenCL does not survive; "
                "start workers that compute with multiprocessing's 'spawn'"
            )
        if self._handle is None:
            self._open()
        while self.garbage:
            name, arguments = self.garbage.popleft()
            function(name)(*arguments)
        return self._handle

    def check(self, status: int) -> None:
        if status:
            message = function("sb_context_error")(self._handle)
            raise of_status(status, function("sb_context_cause")(self._handle), decoded(message))

    def info(self) -> dict[str, str | int]:
        with self.lock:
            info = function("sb_context_device")(self.handle)
            arithmetic = function("sb_context_arithmetic")(self.handle)
        texts = {k: decoded(getattr(info, k)) for k in ("name", "platform", "driver")}
        return texts | {
            "type": {lib.SB_DEVICE_CPU: "cpu", lib.SB_DEVICE_GPU: "gpu"}.get(info.type, "other"),
            "compute_units": info.compute_units,
            "memory_bytes": info.memory_bytes,
            "arithmetic": decoded(function("sb_arithmetic_name")(arithmetic)),
        }


def _after_fork() -> None:
    Context.is_forked |= Context.lock.recover() or Context.is_any_open


os.register_at_fork(after_in_child=_after_fork)
CONTEXT = Context()


def use_device(device: str | int) -> None:
    """Chooses the device by index or part of its name. Call it before any op."""
    with CONTEXT.lock:
        if Context.is_any_open:
            raise Error("use_device comes too late: a device is already open")
        CONTEXT.selector = str(device)


def device_info() -> dict[str, str | int]:
    """Returns the device's name, platform, driver, type, compute units, memory and arithmetic."""
    return CONTEXT.info()


def synchronize() -> None:
    """Waits for the work on device arrays, and raises if it met a bad index."""
    with CONTEXT.lock:
        CONTEXT.check(function("sb_finish")(CONTEXT.handle))


def memory_info() -> dict[str, int]:
    """Returns the bytes of device memory that are `in_use` and `idle`, and the `peak_in_use`."""
    with CONTEXT.lock:
        use = function("sb_context_pool")(CONTEXT.handle)
    return {name: getattr(use, name) for name in ("in_use", "idle", "peak_in_use")}


def trim_memory() -> None:
    """Returns the pool's idle memory to the driver, and resets the peak."""
    with CONTEXT.lock:
        function("sb_context_trim")(CONTEXT.handle)
