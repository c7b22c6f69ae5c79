"""Keeps the file system, the CPU and stale memory out of a program's results.

Every process loads this before its first line, so it imports only the standard library.
"""

import os
import sys
from collections.abc import Callable, Iterator
from functools import update_wrapper, wraps
from typing import Any


class Builtin:
    """Stands in for a function of C. Like one, it does not bind when a class holds it."""

    def __init__(self, original: Callable[..., Any], after: Callable[[Any], Any]) -> None:
        update_wrapper(self, original)
        self._original, self._after = original, after

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._after(self._original(*args, **kwargs))

    def __reduce__(self) -> str:
        return self._original.__name__


class _SortedEntries:
    """Stands in for the result of os.scandir, an iterator that is also a context manager."""

    def __init__(self, entries: Any) -> None:
        with entries:
            self._entries: Iterator[Any] = iter(sorted(entries, key=lambda entry: entry.name))

    def __iter__(self) -> "_SortedEntries":
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __enter__(self) -> "_SortedEntries":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


def sort_listings() -> None:
    """Sorts the results of listdir and scandir, which glob, pathlib and os.walk all use."""
    for name, after in (("listdir", sorted), ("scandir", _SortedEntries)):
        replacement = Builtin(getattr(os, name), after)
        replacement.__module__ = "os"
        setattr(os, name, replacement)
        os.supports_fd.add(replacement)


def zero_numpys_memory() -> None:
    numpy: Any = sys.modules["numpy"]

    def zeroing(original: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(original)
        def allocate(*args: Any, **kwargs: Any) -> Any:
            x = original(*args, **kwargs)
            # samebits writes all of its own arrays, and objects already start as None.
            is_ours = sys._getframe(1).f_globals.get("__name__", "").startswith("samebits.")
            if isinstance(x, numpy.ndarray) and not x.dtype.hasobject and not is_ours:
                numpy.asarray(x)[...] = numpy.zeros((), x.dtype)
            return x

        return allocate

    numpy.empty, numpy.empty_like = zeroing(numpy.empty), zeroing(numpy.empty_like)


def keep_opencv_plain() -> None:
    """Disables OpenCV's kernels for newer instructions, which round differently."""
    opencv = sys.modules["cv2"]
    if hasattr(opencv, "setUseOptimized"):
        # It would warn that the launcher has turned IPP off.
        set_log_level = getattr(opencv.utils, "logging", opencv).setLogLevel
        level = set_log_level(0)
        opencv.setUseOptimized(False)
        set_log_level(level)
        opencv.setNumThreads(1)
