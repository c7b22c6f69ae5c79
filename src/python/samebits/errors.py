"""Defines the exceptions. One that comes from the C library has that library's message."""

from enum import Enum

from ._library import lib


class Cause(Enum):
    """Says what was wrong with an argument: `VALUE`, `DTYPE`, `SHAPE`, `AXIS` or `OVERLAP`. It is
    `NONE` for an error that is not about an argument."""

    NONE = lib.SB_CAUSE_NONE
    VALUE = lib.SB_CAUSE_VALUE
    DTYPE = lib.SB_CAUSE_DTYPE
    SHAPE = lib.SB_CAUSE_SHAPE
    AXIS = lib.SB_CAUSE_AXIS
    OVERLAP = lib.SB_CAUSE_OVERLAP


class Error(RuntimeError):
    """Is the base of all that samebits raises. Its attribute `cause` is a `Cause`."""

    cause = Cause.NONE

    def __init__(self, *args: object, cause: Cause | None = None) -> None:
        super().__init__(*args)
        self.cause = cause or self.cause


class ArgumentError(Error, ValueError):
    """Reports a wrong shape or value."""

    cause = Cause.VALUE


class DTypeError(Error, TypeError):
    """Reports an array of a type that the op does not take."""

    cause = Cause.DTYPE


class BadIndexError(Error, IndexError):
    """Reports an index or label that is out of range, or an integer division by zero."""


class DeviceMemoryError(Error, MemoryError):
    """Reports that the device or the host is out of memory."""


class NotCoveredError(Error, NotImplementedError):
    """Reports arithmetic of PyTorch or spaCy for which samebits cannot promise the same bits."""


class DifferenceError(Error, AssertionError):
    """Reports that a block of `traced` or a cell of `%%samebits` differs from its trace."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this below the verdict, in place of frames that explain nothing."""
        return [f"{type(self).__name__}: {self}"]


class _OperandTypeError(DTypeError, ArgumentError):
    """The C library counts a wrong type as a wrong argument, so this class is both."""


class _AxisError(ArgumentError, IndexError):
    """NumPy and PyTorch count a wrong axis as a wrong index, so this class is both."""


_CLASS_OF_CAUSE = {lib.SB_CAUSE_DTYPE: _OperandTypeError, lib.SB_CAUSE_AXIS: _AxisError}
# An adapter may put in a subclass that its framework's programs catch.
CLASS_OF_STATUS: dict[int, type[Error]] = {
    lib.SB_ERROR_ARGUMENT: ArgumentError,
    lib.SB_ERROR_INDEX: BadIndexError,
    lib.SB_ERROR_MEMORY: DeviceMemoryError,
}


def of_status(status: int, cause: int, message: str) -> Error:
    """Returns the exception for an sb_status and an sb_cause."""
    kind = _CLASS_OF_CAUSE.get(cause) or CLASS_OF_STATUS.get(status, Error)
    return kind(message, cause=Cause(cause))
