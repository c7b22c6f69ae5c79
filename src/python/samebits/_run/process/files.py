"""Reports the tensor files that a program saves and loads, and hooks the safetensors package."""

import os
import sys
from collections.abc import Callable
from typing import Any

from ..._patching import wrap
from ..traces import tally
from ..traces.records import Step
from ..traces.resumption import LOADED, SAVED
from .reporter import REPORTER

# Such a function lists a file's tensors with their keys.
Contents = Callable[[], list[tuple[str, Any]]]
# A listener gets SAVED or LOADED, the file's name and its contents. PyTorch's integration adds one.
Listener = Callable[[str, str, Contents], None]
LISTENERS: list[Listener] = []


def report(use: str, file: object, contents: Contents) -> None:
    path = file if isinstance(file, str | os.PathLike) else getattr(file, "name", None)
    name = os.path.basename(path) if isinstance(path, str | os.PathLike) else "a stream"
    if LISTENERS:
        LISTENERS[0](use, name, contents)
    elif use == SAVED:  # Without PyTorch these are NumPy's arrays.
        closing = Step()
        texts = sorted(f"{key} {tally.text_of_array(x)}" for key, x in contents())
        tally.add(closing, "saved", name, texts)
        REPORTER.send_closing(closing)


def _save(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    result = original(*args, **kwargs)
    tensors: Any = args[0] if args else kwargs.get("tensors", kwargs.get("tensor_dict"))
    report(SAVED, args[1] if args[1:] else kwargs.get("filename"), lambda: list(tensors.items()))
    return result


def _load(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    tensors = original(*args, **kwargs)
    report(LOADED, None, lambda: list(tensors.items()))
    return tensors


def follow_safetensors(module: str) -> None:
    for name, around in (("save", _save), ("save_file", _save), ("load_file", _load)):
        wrap(sys.modules[module], name, around)
