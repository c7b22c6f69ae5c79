"""Exceptions. Each carries the C library's message."""


class Error(RuntimeError):
    """The base of all that samebits raises."""


class ArgumentError(Error, ValueError):
    """A wrong shape or value."""


class DTypeError(Error, TypeError):
    """An array of a type that samebits does not compute in."""


class BadIndexError(Error, IndexError):
    """An index or label out of range."""


class DeviceMemoryError(Error, MemoryError):
    """The device or the host is out of memory."""


class NotCoveredError(Error, NotImplementedError):
    """Arithmetic of PyTorch or spaCy for which samebits cannot promise the same bits."""


def of_status(status: int, message: str) -> Error:
    return {1: ArgumentError, 2: BadIndexError, 5: DeviceMemoryError}.get(status, Error)(message)
