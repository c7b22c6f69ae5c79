"""Wraps the context's recursive lock, which src/python/lock.c defines."""

import ctypes

from ._library import NATIVE

_QUESTION = ctypes.PYFUNCTYPE(ctypes.c_bool)
_EXIT = ctypes.PYFUNCTYPE(None, ctypes.py_object, ctypes.py_object, ctypes.py_object)


class Lock:
    """Its `with` calls C directly, so Ctrl-C cannot come between the lock and the block."""

    __enter__ = staticmethod(ctypes.CFUNCTYPE(None)(("sb_python_lock", NATIVE)))
    __exit__ = staticmethod(_EXIT(("sb_python_unlock", NATIVE)))
    is_held_by_this_thread = staticmethod(_QUESTION(("sb_python_holds_lock", NATIVE)))
    # In a forked child, this frees the lock and returns True if another thread held it.
    recover = staticmethod(_QUESTION(("sb_python_recover_lock", NATIVE)))
