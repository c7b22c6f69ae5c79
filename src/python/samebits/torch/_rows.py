"""Defines the rows of the table of ops."""

from collections.abc import Callable
from enum import Enum, Flag, auto
from typing import NamedTuple, NoReturn


class Takes(Flag):
    """Says which operands a row's runner gets. The gate knows these by their names."""

    # Dense floats, as float32 alone or float64 alone. Mixed types are promoted first, and a 16-bit
    # op is the float32 one, rounded once.
    FLOATS = auto()
    # As FLOATS, but 16-bit floats come as they are where all floats have that one type.
    HALVES = auto()
    # Dense floats in whatever types the caller gave.
    AS_GIVEN = auto()
    # Floats of two types are an error, as they are in PyTorch.
    ONE_TYPE = auto()
    # Calls without floats too, on the device. Without this they are left over, and a handler sees
    # them only if PyTorch's result has floats, as the square root of integers does.
    INTEGERS = auto()
    # Calls without floats on the cpu as well, where PyTorch's result is not the same everywhere.
    CPU_INTEGERS = auto()
    # The op only moves, compares or converts values, so PyTorch's kernel runs on the cpu. The
    # runner gets dense tensors of all the library's types on the device, as they are.
    EXACT = auto()
    # The op leaves memory undefined, which `samebits run` then fills with zeros.
    ALLOCATES = auto()
    # Each of these three may have a row of its own, beside that for dense, real tensors.
    COMPLEX = auto()
    SPARSE = auto()
    OTHER_TYPES = auto()  # those that the library lacks, negated views, and zeros without memory
    # Every call, with all its arguments. The handler returns what the op's schema says.
    EVERYTHING = auto()


class Runner(Enum):
    C = auto()  # the handler of that name in src/torch/handlers
    PYTORCH = auto()  # PyTorch's kernel; on the device it calls other ops, or runs on the host
    PARTS = auto()  # PyTorch's kernel, which only calls other ops, and the gate sees each


Handler = Callable[..., object]
# A handler of an exact op returns this, whatever the type of its results, to pass the call on.
LEFT_TO_PYTORCH: NoReturn = NotImplemented


class Composite(NamedTuple):
    """Replaces one overload above autograd, by a function that only calls other ops."""

    function: Handler
    decomposes: bool = False  # it also replaces the parts into which exporters break the op
    serves_vmap: bool = False  # for an op that PyTorch can neither map nor loop over


class Leftover(NamedTuple):
    """Gets on the device the calls that PyTorch's kernel gets on the cpu: those with integers
    alone, and those that a handler in C leaves. Their tensors have the library's types."""

    function: Handler
    takes_sparse: bool = False


class Op(NamedTuple):
    """Says who runs an op for some operands.

    The name is that of an op of aten, or has a namespace, as "torchvision::nms" does. It covers
    all overloads, the `out` form, and the in-place form unless that has rows of its own. A final
    star stands for any ending that no other row has. Only a Composite's name includes an overload.
    """

    name: str
    runner: Runner | Composite | Leftover | Handler
    takes: Takes = Takes.FLOATS

    @property
    def full_name(self) -> str:
        return self.name if "::" in self.name else f"aten::{self.name}"


C, PYTORCH, PARTS = Runner.C, Runner.PYTORCH, Runner.PARTS
FLOATS, HALVES, AS_GIVEN, ONE_TYPE = Takes.FLOATS, Takes.HALVES, Takes.AS_GIVEN, Takes.ONE_TYPE
INTEGERS, CPU_INTEGERS = Takes.INTEGERS, Takes.CPU_INTEGERS
EXACT, ALLOCATES, EVERYTHING = Takes.EXACT, Takes.ALLOCATES, Takes.EVERYTHING
COMPLEX, SPARSE, OTHER_TYPES = Takes.COMPLEX, Takes.SPARSE, Takes.OTHER_TYPES
