"""Computes the final digest of a PyTorch program, which covers what its last steps trained."""

import weakref
from collections import deque
from typing import Any

import torch

from ...torch import digest
from ...torch._digests import local_part

REMEMBERED_STEPS = 8  # enough for both models of a GAN


def _state_of(module: Any) -> Any:
    """Of a sharded model this returns the rank's own part. Its state_dict can need the other ranks,
    which may have ended, or collect their garbage at other times."""
    marks = "device_mesh", "_fsdp_flattened"  # of DTensor, and of FullyShardedDataParallel
    if not any(hasattr(p, mark) for p in module.parameters() for mark in marks):
        return module.state_dict()
    tensors = *module.named_parameters(), *module.named_buffers()
    return {name: local_part(x).detach() for name, x in tensors}


class _Model:
    """A model that is deleted, as at the end of a function, leaves its last state here."""

    def __init__(self, module: Any) -> None:
        self.module = weakref.ref(module)
        self.last_state: dict[str, Any] | None = None
        self.last_keys: set[int] = set()

    def keys(self) -> set[int]:
        module = self.module()
        return self.last_keys if module is None else set(map(hash, module.parameters()))

    def state(self) -> Any:
        module = self.module()
        return self.last_state if module is None else _state_of(module)


class RecentTraining:
    """Remembers the last steps, and keeps no model alive. A parameter's key is its hash, which no
    later parameter has."""

    def __init__(self) -> None:
        self._steps: deque[tuple[list[_Model], dict[int, Any]]] = deque(maxlen=REMEMBERED_STEPS)
        self._models: weakref.WeakValueDictionary[int, _Model] = weakref.WeakValueDictionary()

    @property
    def has_steps(self) -> bool:
        return bool(self._steps)

    def has(self, module: Any) -> bool:
        return id(module) in self._models

    def add_step(self, modules: list[Any], parameters: list[Any]) -> None:
        by_key = {hash(p): p for p in parameters}
        for models, _ in self._steps:
            # Such a model only wrapped parameters that live on, so its last state is outdated.
            models[:] = [model for model in models if not model.last_keys & by_key.keys()]
        for module in modules:
            if (known := self._models.get(id(module))) and known.module() is not module:
                del self._models[id(module)]
        self._steps.append(([self._models.setdefault(id(m), _Model(m)) for m in modules], by_key))

    def retire(self, module: Any, to_host: bool) -> None:
        model = self._models.pop(id(module), None)
        if model is None:
            return
        keys = set(map(hash, module.parameters()))
        for _, parameters in self._steps:
            model.last_keys |= keys & parameters.keys()
            parameters.update(dict.fromkeys(keys & parameters.keys()))
        if model.last_keys:
            state = _state_of(module)
            moved = {k: x.cpu() for k, x in state.items() if to_host and torch.is_tensor(x)}
            model.last_state = state | moved

    def digest(self) -> str:
        """Returns the digest. For one whole model, it equals that of samebits.torch.digest."""
        unowned = {key: p for _, parameters in self._steps for key, p in parameters.items()}
        trained = []
        for model in dict.fromkeys(model for models, _ in self._steps for model in models):
            if keys := model.keys() & unowned.keys():
                trained.append(model.state())
                unowned = {key: p for key, p in unowned.items() if key not in keys}
        return digest(
            trained[0] if len(trained) == 1 and not unowned else [*trained, *unowned.values()]
        )
