"""Follows the tensors that a program saves and loads with torch.save and torch.load."""

import pickle
from types import SimpleNamespace
from typing import Any

import torch

from ..._nested import leaves
from ..._patching import wrap
from ...errors import ArgumentError
from ..process import files
from ..traces.resumption import LOADED, SAVED
from .results import is_array

_PLAIN = bool, int, float, str, bytes, type(None)
_STORAGES = torch.UntypedStorage, torch.storage.TypedStorage


def _pickled_tensors(x: Any, pickler: Any) -> list[Any]:
    """Returns the tensors anywhere in an object, such as a whole model."""
    found = []

    class Finder(pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> int | None:
            if torch.is_tensor(part) or is_array(part):
                found.append(part)
                return 0
            return 0 if isinstance(part, _STORAGES) else None

    Finder(SimpleNamespace(write=lambda data: None)).dump(x)
    return found


def _tensors_in(contents: Any, pickler: Any) -> list[tuple[str, Any]]:
    """Returns a file's tensors with their keys. Numbers and texts are often times and paths, so
    they are left out."""
    try:
        named = [(key, x) for key, x in leaves(contents) if not isinstance(x, _PLAIN)]
    except ArgumentError:  # it contains itself
        named = [("", contents)]
    found = []
    for key, x in named:
        if torch.is_tensor(x) or is_array(x):
            found.append((key, x))
        elif pickler:
            found += [(f"{key} {i}", y) for i, y in enumerate(_pickled_tensors(x, pickler))]
    return found


def _save(
    original: Any, obj: Any, f: Any, pickle_module: Any = pickle, *args: Any, **kwargs: Any
) -> None:
    original(obj, f, pickle_module, *args, **kwargs)
    if not isinstance(obj, _STORAGES):  # which is how pickle stores a tensor
        files.report(SAVED, f, lambda: _tensors_in(obj, pickle_module.Pickler))


def _load(original: Any, *args: Any, **kwargs: Any) -> Any:
    contents = original(*args, **kwargs)
    if not isinstance(contents, _STORAGES):
        files.report(LOADED, None, lambda: _tensors_in(contents, None))
    return contents


def follow_torch(listener: files.Listener) -> None:
    files.LISTENERS.append(listener)
    for name, around in (("save", _save), ("load", _load)):
        wrap(torch.serialization, name, around)
        setattr(torch, name, getattr(torch.serialization, name))
