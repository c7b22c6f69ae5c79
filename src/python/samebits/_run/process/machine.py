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

from .channel import Channel

MOST_READINGS = 100  # of a changing quantity, for each file that asks; later ones are not recorded
_OF_SYSCONF = "SC_NPROCESSORS_ONLN", "SC_NPROCESSORS_CONF", "SC_PHYS_PAGES"
_channel = Channel()
_readings: Counter[str] = Counter()


def _same(x: Any) -> Any:
    return x


def _answer(question: str, actual: Any) -> Any:
    """`actual` is made of what JSON has. A process that outlives the launcher keeps it."""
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
    """`question_of` gets the call's arguments, and returns what tells this question from others of
    the function, or None for one that is not about the machine."""
    stock = getattr(owner, name)

    @wraps(stock)
    def ask(*args: Any, **kwargs: Any) -> Any:
        actual, caller = stock(*args, **kwargs), sys._getframe(1).f_globals.get("__name__", "")
        detail = question_of(*args, **kwargs)
        if detail is None or caller.startswith("samebits."):
            return actual
        question = f"{owner.__name__}.{name}({detail})"
        if changes:
            _readings[question := f"{question} in {caller}"] += 1
            if _readings[question] > MOST_READINGS:
                return actual
            question += f", reading {_readings[question]}"
        answer = _answer(question, to_json(actual))
        return actual if answer == to_json(actual) else from_json(answer)

    setattr(owner, name, ask)


def record_python() -> None:
    """multiprocessing, joblib and os.process_cpu_count ask through these."""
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
    stock_memory = psutil.virtual_memory
    _record(psutil, "cpu_count", question_of=lambda logical=True: f"logical={logical}")
    _record(
        psutil,
        "virtual_memory",
        to_json=lambda memory: dict(memory._asdict()),
        from_json=lambda members: stock_memory()._replace(**members),
        changes=True,
    )


def record_gpu() -> None:
    """Call it after samebits has taken torch.cuda over."""
    cuda = sys.modules["torch.cuda"]
    _record(cuda, "get_device_name")
    _record(cuda, "get_device_properties", to_json=vars, from_json=lambda x: SimpleNamespace(**x))
    _record(cuda, "mem_get_info", to_json=list, from_json=tuple, changes=True)
