"""Replaces the attributes of other libraries' modules and classes."""

from collections.abc import Callable
from functools import wraps
from typing import Any


def patch(owner: object, **members: object) -> None:
    for name, value in members.items():
        setattr(owner, name, value)


def wrap(owner: object, name: str, around: Callable[..., Any]) -> None:
    """Makes a call of `owner.name(...)` one of `around(original, ...)`."""
    original = getattr(owner, name)
    replacement = wraps(original)(lambda *args, **kwargs: around(original, *args, **kwargs))
    setattr(owner, name, replacement)
