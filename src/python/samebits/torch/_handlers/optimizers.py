"""Handles the fused optimisers and the two ops of GradScaler.

A fused step is the optimiser's plain step, and so has its bits.
"""

import importlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._gate.many_axes import MOST_AXES

Tensors = Sequence[Tensor]

_library = torch.library.Library("samebits", "FRAGMENT")
_library.define("mark_non_finite_(Tensor(a!) found, Tensor[] tensors) -> ()")


def unscale(x: Tensors, found_inf: Tensor, inv_scale: Tensor) -> None:
    def searchable(gradient: Tensor) -> Tensor:
        """Leaves a float64 tensor as its product with zero, which is NaN where it is not finite."""
        gradient = torch.view_as_real(gradient) if gradient.is_complex() else gradient
        gradient = gradient.flatten() if gradient.dim() > MOST_AXES else gradient
        return (gradient * 0).float() if gradient.dtype is torch.float64 else gradient

    torch.ops.samebits.mark_non_finite_.default(found_inf.view(()), list(map(searchable, x)))
    torch._foreach_mul_(list(x), inv_scale.view(()))


def update_scale(
    x: Tensor,
    growth_tracker: Tensor,
    found_inf: Tensor,
    scale_growth_factor: float,
    scale_backoff_factor: float,
    growth_interval: int,
) -> Tensor:
    streak, grown = growth_tracker + 1, x * scale_growth_factor
    has_failed, is_due = found_inf.view(()) != 0, streak == growth_interval
    after_success = torch.where(is_due & grown.isfinite(), grown, x)
    growth_tracker.copy_(torch.where(has_failed | is_due, 0, streak))
    return x.copy_(torch.where(has_failed, x * scale_backoff_factor, after_success))


def prepare_step(grads: Tensors, grad_scale: Tensor | None, found_inf: Tensor | None) -> bool:
    """Does what GradScaler leaves to a fused optimiser, and returns whether the step is taken."""
    if found_inf is not None and found_inf.item():
        return False
    if grad_scale is not None and grads:
        torch._foreach_mul_(list(grads), grad_scale.reciprocal().view(()))
    return True


def _plain_step(name: str, *lists: Sequence[Tensor | None], **options: object) -> None:
    """Runs one of PyTorch's functional optimisers. torch.optim hides their modules."""
    step: Any = getattr(importlib.import_module(f"torch.optim.{name}"), name)
    with torch.no_grad():
        step(*lists, foreach=False, fused=False, **options)


def _before_this_step(state_steps: Tensors) -> list[Tensor]:
    """A fused op gets counts that include this step, and a plain step adds to them itself."""
    return [torch.tensor(step.item() - 1, dtype=step.dtype, device="cpu") for step in state_steps]


def fused_adam(
    x: Tensors,
    grads: Tensors,
    exp_avgs: Tensors,
    exp_avg_sqs: Tensors,
    max_exp_avg_sqs: Tensors,
    state_steps: Tensors,
    *,
    lr: Tensor | float,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    **options: float,
) -> None:
    if prepare_step(grads, grad_scale, found_inf):
        moments, steps = (exp_avgs, exp_avg_sqs, max_exp_avg_sqs), _before_this_step(state_steps)
        _plain_step("adam", x, grads, *moments, steps, lr=float(lr), **options)


def fused_adamw(*lists: Tensors, **options: Any) -> None:
    fused_adam(*lists, decoupled_weight_decay=True, **options)


def fused_adagrad(
    x: Tensors,
    grads: Tensors,
    state_sums: Tensors,
    state_steps: Tensors,
    *,
    lr: Tensor | float,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    **options: float,
) -> None:
    if prepare_step(grads, grad_scale, found_inf):
        steps = _before_this_step(state_steps)
        _plain_step("adagrad", x, grads, state_sums, steps, lr=float(lr), **options)


def fused_sgd(
    x: Tensors,
    grads: Tensors,
    momentum_buffer_list: Tensors,
    *,
    lr: Tensor | float,
    is_first_step: bool,
    grad_scale: Tensor | None = None,
    found_inf: Tensor | None = None,
    **options: float,
) -> None:
    """Before the first step the buffers are undefined. If that is skipped, they become zero."""
    buffers: list[Tensor | None] = [None] * len(x)
    if momentum_buffer_list and not is_first_step:
        buffers = list(momentum_buffer_list)
    if prepare_step(grads, grad_scale, found_inf):
        _plain_step("sgd", x, grads, buffers, lr=float(lr), **options)
    if is_first_step:
        for kept, made in zip(momentum_buffer_list, buffers, strict=False):
            kept.zero_() if made is None else kept.copy_(made)
