"""Gives the thread of the collectives contexts of its own, so that it never needs the lock."""

import ctypes
from typing import Any, NamedTuple

from ..._context import CONTEXT, Context
from ..._devices import created, open_cpu_beside_gpu, open_device
from ..._library import address_of, function, new
from .._gate.build import library


def mark_queue() -> Any:
    """Marks the end of the program's work so far. Hold the lock."""
    mark = new("cl_event")
    CONTEXT.check(function("sb_context_mark")(CONTEXT.handle, mark))
    return mark[0]


class Contexts(NamedTuple):
    for_device: Context | None  # has a second queue on the GPU; a CPU's device needs none
    for_cpu: Context

    def serve_this_thread(self, serves: bool) -> None:
        addresses = (address_of(c.handle) if c and serves else None for c in self)
        library().sb_gate_use_own_contexts(*map(ctypes.c_void_p, addresses))

    def call_on_gpu(self, name: str, *arguments: object) -> None:
        if context := self.for_device:
            context.check(function(name)(context.handle, *arguments))


def open_contexts() -> Contexts:
    """Hold the lock. Without a CPU's device, the GPU's second queue also adds."""
    program = CONTEXT.handle
    if CONTEXT.is_cpu:
        return Contexts(None, Context(open_device(CONTEXT.selector)))
    on_gpu = Context(created("sb_context_open_beside", program))
    on_cpu = open_cpu_beside_gpu(CONTEXT.is_named)
    return Contexts(on_gpu, on_gpu if on_cpu is None else Context(on_cpu))
