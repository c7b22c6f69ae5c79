"""Decides which context computes PyTorch's tensors on the cpu.

On a GPU, each such op would copy its operands there and back, and wait. So on a GPU's machine they
get a context on a CPU's device. That changes no bit.
"""

import sys
from collections.abc import Callable

from ._context import CONTEXT, Context
from ._devices import open_cpu_beside_gpu


def _is_starting() -> bool:
    """Returns whether this is a spawned child that is still importing the program. Whether it will
    train or load data is not known yet."""
    module = sys.modules.get("multiprocessing.process")
    return bool(module and getattr(module.current_process(), "_inheriting", False))


class Placement:
    def __init__(self) -> None:
        self.has_device_tensors = False
        self.op_traces = 0  # An open one must see every op, and sees only the program's context.
        self.on_change: Callable[[], None] = lambda: None  # for a caller that keeps the answer
        self.cpu_context: Context | None = None
        self._has_searched = False

    def wants_cpu(self) -> bool:
        """A user who names a device wants it checked, even by a script that never says cuda."""
        if CONTEXT.is_cpu:
            return False
        if CONTEXT.prefers_cpu or _is_starting():
            return True
        return not self.op_traces and (self.has_device_tensors or not CONTEXT.is_named)

    def context_for(self, is_on_device: bool) -> Context:
        """Returns the context for tensors on the device or on the cpu. Hold the lock."""
        if is_on_device and not self.has_device_tensors:
            self.has_device_tensors = True
            self.on_change()
        if is_on_device or CONTEXT.is_forked or not self.wants_cpu():
            return CONTEXT
        if not self._has_searched:
            handle = open_cpu_beside_gpu(CONTEXT.is_named)
            self.cpu_context = None if handle is None else Context(handle)
            self._has_searched = True
        return self.cpu_context or CONTEXT

    def count_op_traces(self, change: int) -> None:
        with CONTEXT.lock:
            self.op_traces += change
            self.on_change()


PLACEMENT = Placement()
