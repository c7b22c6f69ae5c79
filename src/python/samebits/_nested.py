"""Flattens batches and states, which nest dictionaries, lists and data classes."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .errors import ArgumentError

MAX_DEPTH = 64


def leaves(
    x: Any, name: str = "", is_leaf: Callable[[Any], bool] | None = None, depth: int = 0
) -> Iterator[tuple[str, Any]]:
    """Yields each leaf with its keys, joined by dots. Dictionaries go in the order of their
    keys."""
    if depth > MAX_DEPTH:
        raise ArgumentError(f"{name[:80]} is nested more than {MAX_DEPTH} deep")
    items: list[tuple[Any, Any]]
    if isinstance(x, Mapping):
        items = sorted(x.items(), key=lambda item: _order_of(item[0]))
    elif isinstance(x, list | tuple) and not (is_leaf and is_leaf(x)):
        items = list(enumerate(x))
    elif dataclasses.is_dataclass(x) and not isinstance(x, type):
        items = [(field.name, getattr(x, field.name)) for field in dataclasses.fields(x)]
    else:
        yield name, x
        return
    for key, value in items:
        yield from leaves(value, f"{name}.{key}" if name else str(key), is_leaf, depth + 1)


def _order_of(key: object) -> tuple[int, str]:
    return (key, "") if isinstance(key, int) else (0, str(key))
