"""Describes PyTorch's modules and optimisers for a trace."""

from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import torch

from ..traces.records import Texts

_WORDS = {
    "lr": "the learning rate",
    "weight_decay": "the weight decay",
    "momentum": "the momentum",
    "eps": "the optimiser's epsilon",
}
_WRAPPERS = torch.nn.parallel.DistributedDataParallel, torch.nn.DataParallel


def unwrapped(module: Any) -> Any:
    return module.module if isinstance(module, _WRAPPERS) else module


class Models:
    """Names the modules that the program calls by itself, each after its class."""

    def __init__(self) -> None:
        self.paths: WeakKeyDictionary[Any, str] = WeakKeyDictionary()  # of their parts too
        self.description: Texts = {}
        self._by_name: WeakValueDictionary[str, Any] = WeakValueDictionary()

    def meet(self, model: Any) -> str:
        if model not in self.paths:
            name, number = type(model).__name__, 1
            # There can be any number of those without parameters, such as transforms.
            if next(model.parameters(), None) is not None:
                while self._by_name.setdefault(name, model) is not model:
                    name = f"{type(model).__name__} {(number := number + 1)}"
            self.paths.update((part, path) for path, part in model.named_modules(prefix=name))
            self.description = self.description | dict(_described(model, name))
        return self.paths[model]

    def modes(self, model: Any) -> Iterator[tuple[str, str]]:
        def below(module: Any, path: str, above: bool | None) -> Iterator[tuple[str, str]]:
            if module.training != above:
                yield path, "train" if module.training else "eval"
            for name, child in module.named_children():
                yield from below(child, f"{path}.{name}", module.training)

        return below(model, self.meet(model), None)

    def names(self, models: Iterable[Any], parameters: list[Any]) -> list[str]:
        known = {id(p): n for m in models for n, p in m.named_parameters(self.meet(m))}
        return [known.get(id(p), f"parameter {i}") for i, p in enumerate(parameters)]


def _described(model: Any, name: str) -> Iterator[tuple[str, str]]:
    for path, module in model.named_modules(prefix=name):
        yield path, type(module).__name__
        constants = getattr(module, "__constants__", ())
        for key, value in vars(module).items():
            is_number = type(value) in (bool, int, float) and key[0] != "_" and key != "training"
            if is_number or key in constants:
                yield f"{path}.{key}", str(value)
    for path, parameter in model.named_parameters(name):
        shape = "lazy" if torch.nn.parameter.is_lazy(parameter) else list(parameter.shape)
        yield path, "frozen " * (not parameter.requires_grad) + f"{parameter.dtype} {shape}"


def parameters_of(optimizer: Any) -> list[Any]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def settings_of(optimizer: Any) -> Texts:
    """Returns an optimiser's settings. A value that the groups share appears once."""
    values: dict[str, dict[str, None]] = {}
    for group in optimizer.param_groups:
        for key, value in group.items():
            if key not in ("params", "param_names", "initial_lr"):
                text = str(value.tolist() if torch.is_tensor(value) else value)
                values.setdefault(_WORDS.get(key, f"the optimiser's {key}"), {})[text] = None
    settings = {"the optimiser": type(optimizer).__name__}
    settings |= {name: " and ".join(texts) for name, texts in values.items()}
    # It tells of a run that was resumed without the optimiser's state.
    state: dict[str, Any] = next(iter(optimizer.state.values()), {})
    count = state.get("step") if isinstance(state, dict) else None
    if count is not None and getattr(count, "is_cpu", True):
        settings["the optimiser's count of steps"] = str(int(count))
    return settings
