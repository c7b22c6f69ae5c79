"""Gathers the hashes of what a PyTorch program produces between two steps."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from ..._nested import leaves
from ..process.reporter import is_in_order
from ..traces import tally
from ..traces.records import Step
from ..traces.resumption import SAVED
from .fingerprints import Request, read_all, with_values

MAX_PENDING = 4096  # requests, after which a run without steps waits for the device
_NUMBERS = bool, int, float, complex, np.number, np.bool_


def is_array(x: Any) -> bool:
    return isinstance(x, np.ndarray) and not x.dtype.hasobject


def _values_in(values: object, name: str = "") -> Iterator[tuple[str, Any]]:
    """Yields tensors, arrays and numbers, also those in an object such as a distribution."""
    for key, x in leaves(values, name):
        if torch.is_tensor(x) or is_array(x) or isinstance(x, _NUMBERS):
            yield key, x
        elif hasattr(x, "__dict__") and not callable(x):
            yield from ((f"{key}.{n}", y) for n, y in sorted(vars(x).items()) if torch.is_tensor(y))


@lru_cache(256)
def _names_of_arguments(kind: Any) -> list[str]:
    with suppress(TypeError, ValueError, AttributeError):
        parameters = list(inspect.signature(kind.forward).parameters.values())[1:]
        return [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    return []


class _Hashes:
    """Hashes tensors, arrays and numbers. `texts` is complete after read_all."""

    def __init__(self, values: list[Any]) -> None:
        tensors = [with_values(x) for x in values]
        self._request = Request([x for x in tensors if x is not None])
        self._others = [
            None if tensor is not None else tally.text_of_array(x) if is_array(x) else _text_of(x)
            for x, tensor in zip(values, tensors, strict=True)
        ]

    @property
    def texts(self) -> list[str]:
        of_tensors = iter(self._request.texts)
        return [next(of_tensors) if text is None else text for text in self._others]


def _text_of(x: Any) -> str:
    return str(x) if isinstance(x, (*_NUMBERS, str)) else "no values"


class Results:
    """Gathers a step's results. Each method enqueues hashes, and defers the work that reads
    them."""

    def __init__(self) -> None:
        self.step = Step()
        self._batch = hashlib.sha256()
        self._pending: list[Callable[[], None]] = []
        self._count = 0  # of the calls since the last step

    def later(self, work: Callable[[], None]) -> None:
        self._pending.append(work)
        if len(self._pending) >= MAX_PENDING:
            self._settle()

    def _settle(self) -> None:
        read_all()
        pending, self._pending = self._pending, []
        for work in pending:
            work()

    def _position(self) -> str:
        self._count += is_in_order()
        return str(self._count * is_in_order())

    def add_inputs(self, model: Any, name: str, args: Any, kwargs: Any) -> None:
        names = _names_of_arguments(model.__class__)
        named = [
            (names[i] if i < len(names) else f"argument {i + 1}", x) for i, x in enumerate(args)
        ]
        found = [p for key, x in named + sorted(kwargs.items()) for p in _values_in(x, key)]
        hashes, position = _Hashes([x for _, x in found]), self._position()
        labels = [_label(key, name, x) for key, x in found]
        # The batch is the tensors that enter a pass with gradients from outside the graph.
        data = {id(x) for _, x in leaves((args, kwargs)) if torch.is_tensor(x) and not x.grad_fn}
        in_batch = [torch.is_grad_enabled() and id(x) in data for _, x in found]

        def add() -> None:
            for i, (label, text) in enumerate(zip(labels, hashes.texts, strict=True)):
                tally.add(self.step, "inputs", label, [position, str(i), text])
                if in_batch[i]:
                    self._batch.update(text.encode() + b"\0")

        self.later(add)

    def add_outputs(self, name: str, outputs: object) -> None:
        texts = [x for _, x in leaves(outputs) if isinstance(x, str)]
        hashes, position = _Hashes([x for _, x in _values_in(outputs)] + texts), self._position()
        self.later(lambda: tally.add(self.step, "outputs", name, [position, *hashes.texts]))

    def add_unowned(self, tensors: list[Any]) -> None:
        hashes = _Hashes(list({id(x): x for x in tensors}.values()))
        if tensors:
            self.later(lambda: tally.add(self.step, "state", "plain tensors", hashes.texts))

    def add_file(self, use: str, name: str, contents: list[tuple[str, Any]]) -> None:
        keys, hashes = [key for key, _ in contents], _Hashes([x for _, x in contents])

        def add() -> None:
            file = tally.hash_of(sorted(map(" ".join, zip(keys, hashes.texts, strict=True))))
            if use not in (uses := self.step.checkpoints.get(file, "")):
                self.step.checkpoints[file] = f"{uses} {use}".strip()
            if use == SAVED:
                tally.add(self.step, "saved", name, [file])

        if contents:
            self.later(add)

    def taken(self, keeps_batch: bool = False) -> Step:
        """Waits for the device, and returns the results since the last call."""
        self._settle()
        step, self.step, self._count = self.step, Step(), 0
        if not keeps_batch:
            step.batch, self._batch = self._batch.hexdigest()[: tally.HASH_DIGITS], hashlib.sha256()
        return step


def _label(key: str, model: str, x: Any) -> str:
    """Returns an input's label. The items of a list share one, as there can be any number."""
    path = ".".join(part for part in key.split(".") if not part.isdigit())
    kind = str(getattr(x, "dtype", type(x).__name__)).removeprefix("torch.")
    return f"{path} of {model} ({kind})"
