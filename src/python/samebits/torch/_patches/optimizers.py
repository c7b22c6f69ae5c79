"""Runs Adam and AdamW as one op for many parameters, in place of PyTorch's ten for each. Their bias
correction then needs no math library either."""

import importlib
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._patching import wrap
from .._handlers.optimizers import prepare_step
from . import joined_lists

# With any of these, PyTorch's own steps run, op by op. So they do in float64.
_RARE_OPTIONS = "amsgrad", "maximize", "capturable", "differentiable", "has_complex"
_SETTINGS = "lr", "beta1", "beta2", "eps", "weight_decay"
_TYPES = torch.float32, torch.float16, torch.bfloat16
_PLAIN = {Tensor, torch.nn.Parameter}

_library = torch.library.Library("samebits", "FRAGMENT")
_library.define(
    "adam_(Tensor(a!)[] params, Tensor(b!)[] exp_avgs, Tensor(c!)[] exp_avg_sqs, Tensor[] grads, "
    "int step, float lr, float beta1, float beta2, float eps, float weight_decay, "
    "bool decoupled_weight_decay) -> ()"
)
_library.impl("adam_", torch.library.fallthrough_kernel, "Autograd")
_library.impl("adam_", lambda *arguments: None, "Meta")


def _shard(x: Tensor, parameter: Tensor) -> Tensor | None:
    """Returns this rank's part of a DTensor, placed as the parameter is. Any other subclass that
    has ops of its own gives None."""
    # No DTensor exists until its module is imported, which is slow.
    module = sys.modules.get("torch.distributed.tensor")
    if module and isinstance(x, module.DTensor) and isinstance(parameter, module.DTensor):
        if x.placements != parameter.placements:
            x = x.redistribute(placements=parameter.placements)
        x = x.to_local()
    return None if torch._C._dispatch_keys(x).has(torch._C.DispatchKey.Python) else x


def _local_operands(*lists: Sequence[Tensor]) -> list[Sequence[Tensor]] | None:
    """Returns the operands of each parameter, or None if the library cannot take them."""
    found: list[Sequence[Tensor]] = []
    for operands in zip(*lists, strict=True):
        parameter = operands[0]
        if type(parameter) not in _PLAIN:
            shards = (_shard(x, parameter) for x in operands)
            operands = tuple(x for x in shards if x is not None)
        if len(operands) < len(lists) or parameter.dtype not in _TYPES:
            return None
        found.append(operands)
    return found


def _count_step(step: Tensor) -> int:
    # With `fused` it starts on the device, where reading it would wait.
    if not step.is_cpu:
        step.data = step.cpu()
    count = int(step.item()) + 1
    step.fill_(count)
    return count


def _adam(stock: Callable[..., None], *lists: Sequence[Tensor], **options: Any) -> None:
    if len(lists) != 6 or any(map(options.get, _RARE_OPTIONS)):
        return stock(*lists, **options)
    params, grads, exp_avgs, exp_avg_sqs, _maxima, steps = lists
    entries = _local_operands(params, exp_avgs, exp_avg_sqs, grads)
    if entries is None:
        return stock(*lists, **options)
    if not prepare_step(grads, options.get("grad_scale"), options.get("found_inf")):
        return None
    groups: dict[tuple[int, bool, torch.dtype], list[Sequence[Tensor]]] = defaultdict(list)
    for entry, step in zip(entries, steps, strict=True):
        groups[_count_step(step), entry[0].is_cpu, entry[0].dtype].append(entry)
    settings = [float(options[name]) for name in _SETTINGS]
    is_decoupled = bool(options.get("decoupled_weight_decay"))
    for (count, _, _), group in groups.items():
        torch.ops.samebits.adam_.default(*zip(*group, strict=True), count, *settings, is_decoupled)
    # So that autograd refuses a backward pass through the old values.
    return torch.autograd.graph.increment_version(params)


def install() -> None:
    # torch.optim hides its modules.
    wrap(importlib.import_module("torch.optim.adam"), "adam", _adam)
    joined_lists.install()
