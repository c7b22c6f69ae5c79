"""Is the Python half of the gate in PyTorch's dispatcher, whose C++ half is src/torch/gate."""

import ctypes
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum

import torch

from .build import library


class _Caller(IntEnum):
    PROGRAM = 0
    HANDLER = 1
    PYTORCH = 2


@contextmanager
def _called_by(caller: _Caller) -> Iterator[None]:
    before = library().sb_gate_set_caller(caller)
    try:
        yield
    finally:
        library().sb_gate_set_caller(before)


def pytorchs_kernels() -> AbstractContextManager[None]:
    """Lets this thread's ops on the cpu run on PyTorch's own kernels, which can vary."""
    return _called_by(_Caller.PYTORCH)


def as_in_the_program() -> AbstractContextManager[None]:
    return _called_by(_Caller.PROGRAM)


def zero_allocations() -> None:
    """Fills with zeros what a program allocates from now on, but not what handlers do."""
    library().sb_gate_zero_allocations()


def set_device_generator(generator: torch.Generator | None) -> None:
    """None lets the device share the cpu's generator."""
    address = ctypes.c_void_p(getattr(generator, "_cdata", None))
    library().sb_gate_set_device_generator(address)
