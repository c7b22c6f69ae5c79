"""Keeps samebits in the processes that the program starts with an environment of its own.

Every process loads this before its first line, so it imports only the standard library.
"""

import json
import mmap
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Any

from .channel import OPTIONS

STARTUP = os.path.join(os.path.dirname(os.path.dirname(__file__)), "startup")
_mappings: list[mmap.mmap] = []


def _with_startup(path: str) -> str:
    others = [folder for folder in path.split(os.pathsep) if folder != STARTUP] if path else []
    return os.pathsep.join([STARTUP, *others])


def _completed(given: Mapping[Any, Any]) -> dict[str, str]:
    variables: dict[str, str] = OPTIONS["pinned"] | {"SAMEBITS_RUN": json.dumps(OPTIONS)}
    variables |= {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
    return variables | {"PYTHONPATH": _with_startup(variables.get("PYTHONPATH", ""))}


def _complete_argument(owner: object, name: str, position: int) -> None:
    """Wraps a function that takes an environment at that position, or as `env`."""
    original: Callable[..., Any] = getattr(owner, name)

    @wraps(original)
    def start(*args: Any, **kwargs: Any) -> Any:
        # None stands for this process's own, which putenv and unsetenv keep complete.
        if len(args) > position and args[position] is not None:
            args = *args[:position], _completed(args[position]), *args[position + 1 :]
        elif kwargs.get("env") is not None:
            kwargs["env"] = _completed(kwargs["env"])
        return original(*args, **kwargs)

    setattr(owner, name, start)


def cover_os() -> None:
    original_put, original_unset = os.putenv, os.unsetenv

    def putenv(name: Any, value: Any) -> None:
        is_path = os.fsdecode(name) == "PYTHONPATH"
        original_put(name, _with_startup(os.fsdecode(value)) if is_path else value)

    def unsetenv(name: Any) -> None:
        if (kept := _completed({}).get(os.fsdecode(name))) is None:
            original_unset(name)
        else:
            original_put(name, kept)

    os.putenv, os.unsetenv = putenv, unsetenv
    for name in ("execve", "posix_spawn", "posix_spawnp"):
        _complete_argument(os, name, 2)


def cover_subprocess() -> None:
    _complete_argument(sys.modules["subprocess"].Popen, "__init__", 11)


def mark_as_covered() -> None:
    """The launcher looks for this mapping, which a fork inherits and an exec drops."""
    with suppress(FileNotFoundError), open(OPTIONS["marker"], "rb") as file:
        _mappings.append(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
