"""Runs the calls on the device that the gate leaves over. Most ops have a function for those. For
the rest, and for PyTorch's own errors, its kernel runs on copies of the tensors, which waits."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map

from .._calls import TYPES
from .._device import NAME, is_on_device, runtime
from .._rows import Leftover, Op
from .many_axes import MOST_AXES
from .precision import tensors_in

_leftovers: dict[str, Leftover] = {}  # by the op's full name


def install(table: Sequence[Op]) -> None:
    _leftovers.update((row.full_name, row.runner) for row in table if type(row.runner) is Leftover)


def _takes(leftover: Leftover, x: Tensor) -> bool:
    """A function may add an axis."""
    has_layout = x.layout is torch.strided or leftover.takes_sparse
    return has_layout and x.dtype in TYPES and x.dim() < MOST_AXES


def _run_function(op: "OpOverload[..., Any]", args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Returns NotImplemented unless the op has a function, and that takes the call."""
    name = op._schema.name
    leftover = _leftovers.get(name.removesuffix("_"))
    if not (leftover and all(_takes(leftover, x) for x in tensors_in([*args, *kwargs.values()]))):
        return NotImplemented
    outs = [p.name for p in op._schema.arguments if p.kwarg_only and p.is_write]
    results = leftover.function(*args, **{key: x for key, x in kwargs.items() if key not in outs})
    targets = args[:1] if name.endswith("_") else [kwargs[key] for key in outs]
    if results is NotImplemented or not targets:
        return results
    pairs = list(zip(targets, tensors_in([results]), strict=True))
    # PyTorch's kernel decides on a cast.
    if any(to.dtype is not y.dtype or not (outs or to.shape == y.shape) for to, y in pairs):
        return NotImplemented
    stored = tuple(to.resize_(y.shape).copy_(y) for to, y in pairs)
    return stored if len(stored) > 1 else stored[0]


def _as_type(dtype: torch.dtype, number: float) -> Tensor:
    """A number that the type cannot hold wraps, as in PyTorch."""
    widest = torch.float64 if isinstance(number, float) else torch.int64
    return torch.scalar_tensor(number, dtype=widest, device="cpu").to(dtype)


def run_on_copies(op: "OpOverload[..., Any]", *args: Any, **kwargs: Any) -> Any:
    """The op meets the gate again on the cpu, so this lets through nothing that it would refuse."""
    originals: dict[int, Any] = {}
    # A random sample of integers overwrites its operand, which need not be read.
    is_drawn = op._schema.name in ("aten::random_", "aten::randperm")

    def down(x: Any) -> Any:
        if is_on_device(x):
            copy = torch.empty_like(x, device="cpu") if is_drawn else x.cpu()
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


def run_leftover(op: "OpOverload[..., Any]", *args: Any, **kwargs: Any) -> Any:
    y = _run_function(op, args, kwargs)
    return run_on_copies(op, *args, **kwargs) if y is NotImplemented else y
