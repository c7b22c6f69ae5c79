"""Computes the digests of PyTorch's tensors, for a whole state or for a trace."""

import hashlib
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import trace
from .._nested import leaves
from .._storage import BFLOAT16

# The classes go by their names, since importing them takes long.
_INNER_TENSORS = {"DTensor": "_local_tensor", "AsyncCollectiveTensor": "elem"}


def digest(model: Any) -> str:
    """Returns the SHA-256 of the names, types, shapes and bits of a module's or an optimiser's
    state. It also takes that state itself, or any tensors and numbers in dictionaries and lists.
    Of a DTensor it covers this rank's shard, so it waits for no other rank."""
    state = model.state_dict() if hasattr(model, "state_dict") else model
    result = hashlib.sha256()
    with torch._C._DisableTorchDispatch():
        for name, value in leaves(state):
            if isinstance(value, np.ndarray | np.generic):
                value = torch.from_numpy(np.array(value))
            if not torch.is_tensor(value):
                result.update(f"{name}\0{trace.text_of(name, value)}\0".encode())
                continue
            value = local_part(value)
            result.update(f"{name}\0{value.dtype}\0{list(value.shape)}\0".encode())
            result.update(bytes_of(value).tobytes())
    return result.hexdigest()


def local_part(x: Tensor) -> Tensor:
    """Returns this rank's shard of a DTensor, or the result within that of a functional collective.
    These wrappers have no memory of their own. Any other tensor is returned as it is."""
    while type(x).__name__ in _INNER_TENSORS:
        x = getattr(x, _INNER_TENSORS[type(x).__name__])
    return x


def bytes_of(x: Tensor) -> NDArray[np.uint8]:
    """Returns the bytes of the dense elements, on the host."""
    with torch._C._DisableTorchDispatch():
        dense = x.detach().cpu().to_dense().resolve_conj().resolve_neg().contiguous()
        return dense.view(-1).view(torch.uint8).numpy()


class Trace(trace.Trace):
    """Is a `samebits.Trace` that also takes PyTorch's tensors."""

    def _as_array(self, x: Any) -> Any:
        if isinstance(x, list | tuple):
            return [self._as_array(item) for item in x]
        if not torch.is_tensor(x):
            return x
        x = local_part(x)
        if x.dtype is torch.bfloat16:
            return bytes_of(x).view(BFLOAT16).reshape(x.shape)
        name = str(x.dtype).removeprefix("torch.")
        return bytes_of(x).view(name).reshape(x.shape) if name in np.sctypeDict else bytes_of(x)

    def model(self, model: torch.nn.Module) -> None:
        """Records each gradient that exists, and then each parameter and buffer."""
        for name, parameter in model.named_parameters():
            if parameter.grad is not None:
                self.tensor(f"{name}.gradient", parameter.grad)
        for name, tensor in model.state_dict().items():
            self.tensor(name, tensor)
