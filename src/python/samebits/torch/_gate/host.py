"""Runs an op that has no kernel for the device on copies of its tensors, which waits for it."""

from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map

from .._device import NAME, is_on_device, runtime


def _as_type(dtype: torch.dtype, number: float) -> Tensor:
    """A number that the type cannot hold wraps, as in PyTorch."""
    widest = torch.float64 if isinstance(number, float) else torch.int64
    return torch.scalar_tensor(number, dtype=widest, device="cpu").to(dtype)


def run_on_host(op: "OpOverload[..., Any]", *args: Any, **kwargs: Any) -> Any:
    """The op meets the gate again on the cpu, so this lets through nothing that it would refuse."""
    originals: dict[int, Any] = {}

    def down(x: Any) -> Any:
        if is_on_device(x):
            copy = x.cpu()
            originals[id(copy)] = x
            return copy
        return torch.device("cpu") if isinstance(x, torch.device) else x

    def up(y: Any) -> Any:
        return originals[id(y)] if id(y) in originals else y.to(NAME) if torch.is_tensor(y) else y

    args, kwargs = tree_map(down, (args, kwargs))
    parameters = op._schema.arguments
    if any(p.name == "generator" for p in parameters) and kwargs.get("generator") is None:
        kwargs["generator"] = runtime.own_generator()
    given = dict(zip((p.name for p in parameters), args, strict=False)) | kwargs
    # A Python number that PyTorch had wrapped in a tensor arrives unwrapped.
    for p in parameters:
        if isinstance(p.type, torch.TensorType) and isinstance(given[p.name], int | float):
            given[p.name] = _as_type(torch.result_type(args[0], given[p.name]), given[p.name])
    values = list(given.values())
    results = op(*values[: len(args)], **{name: given[name] for name in kwargs})

    def write_back(y: Tensor) -> None:
        if id(y) in originals:
            target = originals[id(y)]
            (target if target.shape == y.shape else target.resize_(y.shape)).copy_(y)

    for parameter in parameters:
        if parameter.alias_info and parameter.alias_info.is_write:
            tree_map(write_back, given[parameter.name])
    return tree_map(up, results)
