"""Passes the program's questions about the machine to the launcher, which records the answers, and
under --expect gives those of the trace. It imports only the standard library."""

import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import SimpleNamespace
from typing import Any

from .channel import OPTIONS, Channel

# A changing quantity is recorded this many times for each module that asks.
MAX_READINGS = 100
_OF_SYSCONF = "SC_NPROCESSORS_ONLN", "SC_NPROCESSORS_CONF", "SC_PHYS_PAGES"
_channel = Channel()
_readings: Counter[str] = Counter()


def _same(x: Any) -> Any:
    return x


def _answer(question: str, actual: Any) -> Any:
    """Asks the launcher, in JSON's types. A process that outlives the launcher keeps `actual`."""
    with suppress(OSError, ValueError):
        return _channel.ask({"question": question, "actual": actual})
    return actual


def _record(
    owner: Any,
    name: str,
    *,
    to_json: Callable[[Any], Any] = _same,
    from_json: Callable[[Any], Any] = _same,
    question_of: Callable[..., str | None] = lambda *args, **kwargs: "",
    changes: bool = False,
) -> None:
    """Wraps a function so that the launcher answers it. `question_of` gets the call's arguments,
    and returns what tells this question from others, or None if it is not about the machine."""
    original = getattr(owner, name)

    @wraps(original)
    def ask(*args: Any, **kwargs: Any) -> Any:
        actual, caller = original(*args, **kwargs), sys._getframe(1).f_globals.get("__name__", "")
        detail = question_of(*args, **kwargs) if OPTIONS["level"] else None
        if detail is None or caller.startswith("samebits."):
            return actual
        question = f"{owner.__name__}.{name}({detail})"
        if changes:
            _readings[question := f"{question} in {caller}"] += 1
            if _readings[question] > MAX_READINGS:
                return actual
            question += f", reading {_readings[question]}"
        answer = _answer(question, to_json(actual))
        return actual if answer == to_json(actual) else from_json(answer)

    setattr(owner, name, ask)


def forget_readings() -> None:
    _readings.clear()


def record_python() -> None:
    """Wraps the functions through which multiprocessing, joblib and os.process_cpu_count ask."""
    _record(os, "cpu_count")
    _record(
        os,
        "sched_getaffinity",
        to_json=sorted,
        from_json=set,
        question_of=lambda pid: "" if pid in (0, os.getpid()) else None,
    )
    _record(os, "sysconf", question_of=lambda name: name if name in _OF_SYSCONF else None)


def record_psutil() -> None:
    psutil = sys.modules["psutil"]
    original_memory = psutil.virtual_memory
    _record(psutil, "cpu_count", question_of=lambda logical=True: f"logical={logical}")
    _record(
        psutil,
        "virtual_memory",
        to_json=lambda memory: dict(memory._asdict()),
        from_json=lambda members: original_memory()._replace(**members),
        changes=True,
    )


def record_gpu() -> None:
    """Wraps the questions about the GPU. Call it after samebits has taken torch.cuda over."""
    cuda = sys.modules["torch.cuda"]
    _record(cuda, "get_device_name")
    _record(cuda, "get_device_properties", to_json=vars, from_json=lambda x: SimpleNamespace(**x))
    _record(cuda, "mem_get_info", to_json=list, from_json=tuple, changes=True)
