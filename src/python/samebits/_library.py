"""Binds the C library through cffi, from the declarations that are installed beside it.

Types and constants are parsed at import. A prototype is parsed at its first use, since parsing
all of them would double the time of the import.
"""

import ctypes
import os
import sys
import threading
from functools import cache
from pathlib import Path
from typing import Any, cast

from cffi import FFI

# The preprocessor puts this before each prototype.
_SB_API = '__attribute__((visibility("default")))'


def prefix() -> Path:
    """Returns the folder of the C library, with its headers and its CMake and pkg-config files.

    That is SAMEBITS_PREFIX if it is set, and otherwise a folder of this package.
    """
    if chosen := os.environ.get("SAMEBITS_PREFIX"):
        return Path(chosen)
    # After `pip install -e` the package has two folders, and the installed one has the library.
    candidates = [Path(folder, "native") for folder in sys.modules["samebits"].__path__]
    return next(filter(Path.is_dir, candidates), candidates[0])


def shared_object_path() -> Path:
    for path in prefix().glob("lib*/**/libsamebits.so*"):
        return path
    raise ImportError(f"samebits has no C library in {prefix()}; install it with pip")


def _read_declarations(path: Path) -> tuple[str, dict[str, str]]:
    """Returns the text of all types, and each function's prototype by its name."""
    # The preprocessor leaves thousands of empty lines, over which cffi is slow.
    types, *pieces = " ".join(path.read_text().split()).split(_SB_API)
    prototypes = {}
    for piece in pieces:
        prototype, _, later_types = piece.partition(";")
        name = prototype.partition("(")[0].split()[-1].lstrip("*")
        prototypes[name] = f"{prototype};"
        types += later_types
    return types, prototypes


_PATH = shared_object_path()
NATIVE_FOLDER = _PATH.parent / "samebits"
_TYPES, _PROTOTYPES = _read_declarations(NATIVE_FOLDER / "declarations.h")
ffi = FFI()
ffi.cdef(_TYPES)
# Its attributes are the library's constants, such as `lib.SB_FLOAT32`.
lib: Any = ffi.dlopen(str(_PATH))
# This private library has the lock of the context, and the C handlers of PyTorch's ops.
NATIVE = ctypes.CDLL(str(NATIVE_FOLDER / "libsamebits-python.so"))

# cffi holds locks while it parses, and a child that was forked meanwhile would never get them.
_PARSING = threading.RLock()
os.register_at_fork(
    before=_PARSING.acquire, after_in_parent=_PARSING.release, after_in_child=_PARSING.release
)


@cache
def function(name: str) -> Any:
    """Returns a function of the library. A call of it releases the GIL."""
    with _PARSING:
        # Another thread, or a call that Ctrl-C cut short, may have declared it already.
        ffi.cdef(_PROTOTYPES[name], override=True)
        return getattr(lib, name)


@cache
def c_type(name: str) -> Any:
    with _PARSING:
        return ffi.typeof(name)


def new(name: str, members: object = None) -> Any:
    """Returns a pointer that owns a value of this C type. Members that are not given are zero."""
    return ffi.new(c_type(f"{name} *"), members)


def address_of(pointer: Any) -> int:
    return int(ffi.cast(c_type("uintptr_t"), pointer))


def decoded(text: Any) -> str:
    return cast(bytes, ffi.string(text)).decode(errors="replace")
