"""Adam and AdamW as one op for many parameters, in place of PyTorch's ten. Its bias correction then
needs no math library either."""

import inspect
from collections.abc import Callable
from functools import wraps
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from ..._call import Out, Ref, Tensors
from ..._library import lib
from .._calls import run
from .._legacy import unseen
from .._refusals import Unsupported, refusal

# A launch takes 96 buffers, and a parameter has four.
PARAMETERS_A_CALL = 24
# With any of these, PyTorch's own steps run, op by op.
RARE_OPTIONS = ("amsgrad", "maximize", "capturable", "differentiable", "has_complex")


def _count_step(step: Tensor) -> int:
    # With `fused` it starts on the device, where reading it would wait.
    if not step.is_cpu:
        step.data = step.cpu()
    count = int(step) + 1
    step.fill_(count)
    return count


def _update(parameters: list[tuple[Any, ...]], options: dict[str, Any]) -> None:
    numbers = (float(options[name]) for name in ("lr", "beta1", "beta2", "eps", "weight_decay"))
    form = lib.SB_ADAMW if options.get("decoupled_weight_decay") else lib.SB_ADAM_PYTORCH
    settings = Ref("sb_adam_settings", *numbers, form)
    for count, alike in groupby(parameters, lambda parameter: _count_step(parameter[-1])):
        group = list(alike)
        for start in range(0, len(group), PARAMETERS_A_CALL):
            *states, gradients, _ = zip(*group[start : start + PARAMETERS_A_CALL], strict=True)
            outputs = (Tensors(list(map(Out, state))) for state in states)
            run("sb_adam_many", *outputs, Tensors(list(gradients)), len(gradients), settings, count)
            # So that autograd refuses a backward pass through the old values.
            torch.autograd.graph.increment_version(states[0])


def _fused(stock: Callable[..., None]) -> Callable[..., None]:
    @wraps(stock)
    def adam(*lists: Any, **options: Any) -> None:
        rare = any(options.get(name) for name in RARE_OPTIONS)
        if rare or len(lists) != 6:
            return stock(*lists, **options)
        weights, gradients, firsts, seconds, _, steps = lists
        # GradScaler leaves these two to an optimiser that is `fused`.
        if options.get("found_inf"):
            return None
        if options.get("grad_scale") is not None:
            torch._foreach_mul_(gradients, options["grad_scale"].reciprocal())
        try:
            with unseen():
                parameters = list(zip(weights, firsts, seconds, gradients, steps, strict=True))
                _update(parameters, options)
        except Unsupported as reason:
            raise refusal("Adam", reason) from None

    return adam


def install() -> None:
    # torch.optim hides its modules.
    module: Any = inspect.getmodule(torch.optim.Adam)
    module.adam = _fused(module.adam)
