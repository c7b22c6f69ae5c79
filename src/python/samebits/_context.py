"""Holds the process's one context. Threads share it under a lock, and a forked child may not."""

import os
import warnings
from collections import deque
from typing import Any

from ._driver import offer_installed_driver
from ._library import decoded, ffi, function, lib, new
from ._lock import Lock
from .errors import Error, of_status


def _pin_driver_threads() -> None:
    """Binds each of PoCL's threads to a core, if the process has all cores. See docs/speed.md."""
    limited = {"POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"} & os.environ.keys()
    if not limited and len(os.sched_getaffinity(0)) == os.cpu_count():
        os.environ.setdefault("POCL_AFFINITY", "1")


class Context:
    def __init__(self) -> None:
        self.lock = Lock()
        self.selector: str | None = None
        self._handle: Any = None
        self._forked = False
        self.borrowed: list[object] = []  # The device may be using the memory of these.
        # A finaliser can run in the middle of a call, so it only leaves its work here.
        self.garbage: deque[tuple[str, tuple[Any, ...]]] = deque()
        os.register_at_fork(after_in_child=self._after_fork)

    def _after_fork(self) -> None:
        self._forked |= self.lock.recover() or self._handle is not None

    @property
    def is_open(self) -> bool:
        return self._handle is not None

    @property
    def is_forked(self) -> bool:
        return self._forked

    @property
    def handle(self) -> Any:
        """Returns the sb_context, which the first use opens. Hold the lock while using it."""
        if self._forked:
            raise Error(
                "samebits was in use before this process forked, which OpenCL does not survive; "
                "start workers that compute with multiprocessing's 'spawn'"
            )
        if self._handle is None:
            _pin_driver_threads()
            offer_installed_driver()
            opened, error = new("sb_context *"), new("sb_error")
            selector = ffi.NULL if self.selector is None else self.selector.encode()
            status = function("sb_context_open")(opened, selector, error)
            if status:
                raise of_status(status, error.cause, decoded(error.message))
            self._handle = opened[0]
            if warning := decoded(function("sb_context_warning")(self._handle)):
                warnings.warn(warning, stacklevel=2)
        while self.garbage:
            name, arguments = self.garbage.popleft()
            function(name)(*arguments)
        return self._handle

    def check(self, status: int) -> None:
        if status:
            message = function("sb_context_error")(self._handle)
            raise of_status(status, function("sb_context_cause")(self._handle), decoded(message))


CONTEXT = Context()


def use_device(device: str | int) -> None:
    """Chooses the device by index or part of its name. Call it before any op."""
    with CONTEXT.lock:
        if CONTEXT.is_open:
            raise Error("use_device comes too late: a device is already open")
        CONTEXT.selector = str(device)


def device_info() -> dict[str, str | int]:
    """Returns the device's name, platform, driver, type, compute units, memory and arithmetic."""
    with CONTEXT.lock:
        info = function("sb_context_device")(CONTEXT.handle)
        arithmetic = function("sb_context_arithmetic")(CONTEXT.handle)
    texts = {k: decoded(getattr(info, k)) for k in ("name", "platform", "driver")}
    return texts | {
        "type": {lib.SB_DEVICE_CPU: "cpu", lib.SB_DEVICE_GPU: "gpu"}.get(info.type, "other"),
        "compute_units": info.compute_units,
        "memory_bytes": info.memory_bytes,
        "arithmetic": decoded(function("sb_arithmetic_name")(arithmetic)),
    }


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
