"""Brings samebits into a process. It imports no library, and waits until the program does, so that
what a script sets before its imports still counts.

Every process loads this before its first line, so it imports only the standard library.
"""

import importlib
import sys
from collections.abc import Callable
from functools import partial

from ..._imports import AfterImport
from .channel import OPTIONS
from .children import cover_os, cover_subprocess, mark_as_covered
from .generators import watch_numpy, watch_python
from .machine import record_psutil, record_python
from .pins import keep_opencv_plain, sort_listings, zero_numpys_memory


def _actions_for(library: str) -> dict[str, Callable[[], None]]:
    """If samebits' integration is what imports the library, it must finish first."""
    integration, has_started = f"samebits.{library}", False

    def start() -> None:
        nonlocal has_started
        if not has_started:
            has_started = True
            try:
                importlib.import_module(f"samebits._run.{library}.steps").install()
            except Exception as error:  # another version of the library can raise anything
                unsupported = importlib.import_module("samebits._run.process.unsupported")
                unsupported.refuse_to_compute(library, error)

    if library in sys.modules:  # as in a live kernel
        return {library: start}
    return {library: lambda: None if integration in sys.modules else start(), integration: start}


def _follow_safetensors(module: str) -> None:
    importlib.import_module("samebits._run.process.files").follow_safetensors(module)


def install() -> None:
    mark_as_covered()
    cover_os()
    watch_python()
    sort_listings()
    record_python()
    actions = {"subprocess": cover_subprocess, "numpy.random": watch_numpy, "psutil": record_psutil}
    if not OPTIONS["stock"]:
        actions |= {"numpy": zero_numpys_memory, "cv2": keep_opencv_plain}
    for name in ("safetensors.numpy", "safetensors.torch"):
        actions[name] = partial(_follow_safetensors, name)
    actions |= _actions_for("torch") | _actions_for("spacy")
    # A .pth file, or an earlier cell of a notebook, has imported these.
    overdue = [actions.pop(name) for name in list(actions) if sys.modules.get(name)]
    sys.meta_path.insert(0, AfterImport(actions))
    for action in overdue:
        action()
