"""Runs element-wise functions of lists of tensors in a few launches on a GPU.

PyTorch's optimisers loop over the parameters, with several launches for each. Here the tensors of
each list are joined into one, the unchanged function runs on those, and the results are copied
back. Every element goes through the same ops as before, so it gets the same bits.
"""

import importlib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from ..._context import device_info
from ..._patching import wrap
from .._device import NAME

aten = torch.ops.aten

# A larger tensor keeps a GPU busy alone, and copying it would cost more than its launches.
MOST_IN_A_TENSOR = 1 << 22
MOST_IN_A_JOIN = 1 << 25
FEWEST_TENSORS = 4

# Adafactor and Muon are missing, since they look at a parameter as a whole.
_OPTIMIZERS = "adadelta adagrad adam adamax asgd nadam radam rmsprop rprop sgd".split()  # noqa: SIM905
_GRADIENTS = 1  # the position of that list among an optimiser's arguments
_PLAIN = {Tensor, torch.nn.Parameter}

# An entry has the tensors of one index in all lists, and the parameter comes first. Beside a
# parameter that has axes, a tensor without any is a counter, such as the number of the step.
Entry = Sequence[Tensor]


@cache
def _is_gpu() -> bool:
    return device_info()["type"] == "gpu"


def _starts_on_a_gpu(tensors: Sequence[object] | None) -> bool:
    first = tensors[0] if tensors else None
    return isinstance(first, Tensor) and first.device.type == NAME and _is_gpu()


def _is_watched() -> bool:
    """Autograd, tracers and a trace of ops must see each tensor's own ops."""
    return bool(
        torch.is_grad_enabled() or torch._C._len_torch_dispatch_stack() or torch.jit.is_tracing()
    )


def _can_be_joined(lists: dict[int, Sequence[Any]], read_only: Collection[int]) -> bool:
    """A function must meet tensors that share memory one after the other."""
    lengths = set(map(len, lists.values()))
    if len(lengths) != 1 or lengths.pop() < FEWEST_TENSORS:
        return False
    written: list[int] = []
    read: list[int] = []
    for position, tensors in lists.items():
        if not all(type(x) in _PLAIN and x.layout is torch.strided for x in tensors):
            return False
        storages = read if position in read_only else written
        storages += [x.untyped_storage()._cdata for x in tensors]
    return len(set(written)) == len(written) and set(written).isdisjoint(read)


def _kind_of(entry: Entry) -> Hashable:
    """Entries of one kind may be joined. One of the kind None stays alone."""
    first = entry[0]
    shape = first.shape
    if first.is_cpu or not shape or not 0 < first.numel() <= MOST_IN_A_TENSOR:
        return None
    kind: list[Hashable] = []
    for x in entry:
        if not x.dim():
            kind.append((x.dtype, repr(x.item())))
        elif x.shape == shape and not x.is_cpu:
            kind.append(x.dtype)
        else:
            return None
    return tuple(kind)


def _joins(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    start = elements = 0
    for index, entry in enumerate(entries):
        elements += entry[0].numel()
        if elements > MOST_IN_A_JOIN:
            yield entries[start:index]
            start, elements = index, entry[0].numel()
    yield entries[start:]


def _join(tensors: Sequence[Tensor]) -> Tensor:
    joined: Tensor = aten.flatten_dense_tensors.default(tensors) if tensors[0].dim() else tensors[0]
    return joined


def _copy_back(tensors: Sequence[Tensor], joined: Tensor) -> None:
    if joined.dim():
        torch._foreach_copy_(list(tensors), aten.unflatten_dense_tensors.default(joined, tensors))
    else:
        torch._foreach_copy_(list(tensors[1:]), [joined] * (len(tensors) - 1))


def _run_joined(
    read_only: Collection[int], stock: Callable[..., Any], /, *args: Any, **options: Any
) -> Any:
    lists: dict[int, Sequence[Any]] = {
        i: x for i, x in enumerate(args) if isinstance(x, list | tuple) and x
    }
    if (
        not _starts_on_a_gpu(lists.get(0))
        or _is_watched()
        or options.get("capturable")
        or any(isinstance(option, list | tuple) for option in options.values())
        or not _can_be_joined(lists, read_only)
    ):
        return stock(*args, **options)

    def run(columns: Sequence[Sequence[Tensor]]) -> None:
        replaced = dict(zip(lists, map(list, columns), strict=True))
        stock(*(replaced.get(i, argument) for i, argument in enumerate(args)), **options)

    kinds: dict[Hashable, list[Entry]] = defaultdict(list)
    for entry in zip(*lists.values(), strict=True):
        kinds[_kind_of(entry)].append(entry)
    for kind, entries in kinds.items():
        for part in _joins(entries) if kind else [entries]:
            columns = list(zip(*part, strict=True))
            if not kind or len(part) < FEWEST_TENSORS:
                run(columns)
                continue
            joined = [_join(column) for column in columns]
            run([[x] for x in joined])
            for position, column, x in zip(lists, columns, joined, strict=True):
                if position not in read_only:
                    _copy_back(column, x)
    return None


def _run_in_place(stock: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """An in-place op on lists writes only the first, and returns it."""
    _run_joined(range(1, len(args)), stock, *args, **options)
    return args[0]


def install() -> None:
    for name in _OPTIMIZERS:
        module = importlib.import_module(f"torch.optim.{name}")
        wrap(module, f"_single_tensor_{name}", partial(_run_joined, {_GRADIENTS}))
        # Some of these write to the gradients.
        wrap(module, f"_multi_tensor_{name}", partial(_run_joined, ()))
    # Clipping by value and moving averages of weights use these.
    for name in ("_foreach_clamp_min_", "_foreach_clamp_max_", "_foreach_lerp_"):
        wrap(torch, name, _run_in_place)
