"""Follows the parameters and buffers of every module, such as averaged copies and teachers.

A tensor counts in the step in which it is new or has changed. It is read at the end of that step,
or when its module is deleted. So it makes no difference when the garbage collector runs.
"""

import gc
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch

from ..process.cells import global_variables
from ..process.channel import OPTIONS
from ..traces import tally
from .fingerprints import Request, with_values
from .results import Results

_ACCUMULATION = torch._C._functions.AccumulateGrad


def own_tensors(module: Any) -> dict[str, Any]:
    """Returns a module's own parameters and buffers, even if its constructor has failed."""
    members = vars(module)
    pairs = [*members.get("_parameters", {}).items(), *members.get("_buffers", {}).items()]
    return {name: x for name, x in pairs if with_values(x) is not None}


def _parts_of(module: Any) -> list[Any]:
    return [part for _, part in vars(module).get("_modules", {}).items()]


def leaves_of_graph(roots: Iterable[Any]) -> list[Any]:
    """Returns the tensors to which a backward pass from the roots adds gradients."""
    nodes = [root.grad_fn for root in roots if root.grad_fn]
    seen = set(nodes)
    for node in nodes:
        for following, _ in node.next_functions:
            if following is not None and following not in seen:
                seen.add(following)
                nodes.append(following)
    return [node.variable for node in nodes if isinstance(node, _ACCUMULATION)]


def _global_tensors() -> dict[str, Any]:
    return {name: x for name, x in global_variables().items() if with_values(x) is not None}


def _count_of_changes(x: Any) -> int:
    return 0 if x.is_inference() else int(x._version)


class GlobalTensors:
    """Finds the program's variables that are tensors. Those from before a block count only if the
    block has assigned or changed them."""

    def __init__(self) -> None:
        earlier = _global_tensors() if OPTIONS["is_in_a_block"] else {}
        self._earlier = {n: (weakref.ref(x), _count_of_changes(x)) for n, x in earlier.items()}

    def _is_new(self, name: str, x: Any) -> bool:
        if name not in self._earlier:
            return True
        tensor, changes = self._earlier[name]
        return tensor() is not x or changes != _count_of_changes(x)

    def new(self) -> list[Any]:
        tensors = _global_tensors()
        # The order of a kernel's variables depends on all the cells that it has run.
        names = sorted(tensors) if OPTIONS["is_in_a_block"] else tensors
        return [tensors[name] for name in names if self._is_new(name, tensors[name])]


@dataclass
class _Entry:
    module: "weakref.ref[Any]"
    model: str  # the class of the outermost module that holds it
    texts: dict[str, str] = field(default_factory=dict)  # its tensors' hashes at the last step

    def note(self, results: Results, name: str, text: str, counts: bool = True) -> None:
        if counts and self.texts.get(name) != text:
            tally.add(results.step, "state", self.model, [text])
        self.texts[name] = text


class LiveModules:
    """Follows every module that exists, and keeps none alive."""

    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}  # by id, as a module need not be hashable
        self._retired: list[tuple[_Entry, str, Any]] = []

    def add(self, module: Any) -> None:
        self._entries[id(module)] = _Entry(weakref.ref(module), type(module).__name__)

    def add_existing(self) -> None:
        """Adds the modules from before a block, whose tensors count only once they change."""
        for module in gc.get_objects():
            if issubclass(type(module), torch.nn.Module):
                self.add(module)
        unused = Results()
        self.hash_all(unused, {}, [], Request([]))
        unused.taken()

    def has(self, module: Any) -> bool:
        return id(module) in self._entries

    def retire(self, module: Any, is_recorded: bool) -> None:
        if (entry := self._entries.pop(id(module), None)) and is_recorded:
            self._retired += [(entry, name, x) for name, x in own_tensors(module).items()]
            for child in _parts_of(module):
                self._rename(child, entry.model)

    def _rename(self, module: Any, model: str) -> None:
        if entry := self._entries.get(id(module)):
            entry.model = model

    def hash_the_retired(self, results: Results) -> None:
        retired, self._retired = self._retired, []
        if not retired:
            return
        owners = [(entry, name) for entry, name, _ in retired]
        request = Request([with_values(x) for _, _, x in retired])

        def add() -> None:
            for (entry, name), text in zip(owners, request.texts, strict=True):
                entry.note(results, name, text)

        results.later(add)

    def _alive(self) -> list[tuple[_Entry, Any]]:
        pairs = [(entry, entry.module()) for entry in list(self._entries.values())]
        return [(entry, module) for entry, module in pairs if module is not None]

    def ids_of_tensors(self) -> set[int]:
        return {id(x) for _, module in self._alive() for x in own_tensors(module).values()}

    def _name_after_models(self, alive: list[tuple[_Entry, Any]]) -> None:
        parts = {id(part) for _, module in alive for part in _parts_of(module)}
        for _, model in alive:
            for part in () if id(model) in parts else model.modules():
                self._rename(part, type(model).__name__)

    def hash_all(
        self, results: Results, called: dict[Any, str], parameters: list[Any], weights: Request
    ) -> None:
        """Hashes every module's tensors. `called` names the models that led to the step, and
        `weights` is the request for the optimiser's `parameters`, which are not read again."""
        alive = self._alive()
        owned = [(e, name, x) for e, module in alive for name, x in own_tensors(module).items()]
        if not all(entry.texts for entry, _, _ in owned):
            self._name_after_models(alive)
        buffers = {
            id(x): (name, x)
            for model, name in called.items()
            for module in model.modules()
            for key, x in module._buffers.items()
            if key not in module._non_persistent_buffers_set and with_values(x) is not None
        }
        trained = [id(p) for p in parameters]
        others = {id(x): x for *_, x in [*owned, *buffers.values()]}
        for key in trained:
            others.pop(key, None)
        request = Request([with_values(x) for x in others.values()])
        keys, reported = [*trained, *others], {*trained, *buffers}
        owners = [(entry, name, id(x)) for entry, name, x in owned]
        models = {key: name for key, (name, _) in buffers.items()}

        def add() -> None:
            texts = dict(zip(keys, weights.texts + request.texts, strict=True))
            for key, name in models.items():
                tally.add(results.step, "buffers", name, [texts[key]])
            for entry, name, key in owners:
                entry.note(results, name, texts[key], counts=key not in reported)

        self.hash_the_retired(results)
        results.later(add)
