"""Exceptions. Each carries the C library's message."""

import re

from ._library import lib


class Error(RuntimeError):
    """The base of all that samebits raises."""


class ArgumentError(Error, ValueError):
    """A wrong shape or value."""


class DTypeError(Error, TypeError):
    """An array of a type that samebits does not compute in."""


class BadIndexError(Error, IndexError):
    """An index or label out of range, or an integer division by zero."""


class DeviceMemoryError(Error, MemoryError):
    """The device or the host is out of memory."""


class NotCoveredError(Error, NotImplementedError):
    """Arithmetic of PyTorch or spaCy for which samebits cannot promise the same bits."""


class _OperandTypeError(DTypeError, ArgumentError):
    """The C library has one status for all wrong arguments, a wrong type among them."""


def of_status(status: int, message: str) -> Error:
    if status == lib.SB_ERROR_ARGUMENT and re.search(
        r" is (bool|u?int\d+|b?float\d+), and must be ", message
    ):
        return _OperandTypeError(message)
    classes = {
        lib.SB_ERROR_ARGUMENT: ArgumentError,
        lib.SB_ERROR_INDEX: BadIndexError,
        lib.SB_ERROR_MEMORY: DeviceMemoryError,
    }
    return classes.get(status, Error)(message)
