"""Keeps PyTorch from running a program in ways that would change its bits."""

import os
from collections.abc import Callable

import torch

from ..._patching import wrap
from .._gate.build import library
from .._gate.registration import implementations
from .._handlers.copies import can_share_an_identity


def _on_this_thread(run_backward: Callable[..., object], *args: object, **kwargs: object) -> object:
    """A thread for the device would add gradients in an order that depends on timing."""
    with torch.autograd.set_multithreading_enabled(False):
        return run_backward(*args, **kwargs)


def _after_claiming(look_up: Callable[[str], object], name: str) -> object:
    """An op that was defined after the gate was installed gets it before Python can call it."""
    library().sb_gate_claim_new_ops()
    return look_up(name)


def start_autograd() -> None:
    """Call this before the device exists. Autograd's first pass would else start a thread for it,
    and then refuse every backward pass in a forked process."""
    with torch.inference_mode(False), torch.enable_grad():
        x = torch.zeros((), device="cpu", requires_grad=True)
        torch.autograd.grad(x, x)


def install() -> None:
    wrap(torch.autograd, "_engine_run_backward", _on_this_thread)
    wrap(torch._C, "_jit_get_operation", _after_claiming)
    implementations().impl(
        "_has_compatible_shallow_copy_type", can_share_an_identity, "PrivateUse1"
    )
    # In evaluation, the fast path would run a whole layer as one op of PyTorch's own.
    torch.backends.mha.set_fastpath_enabled(False)
    # Compiled code would bring arithmetic of its own.
    torch.compiler.set_stance("force_eager")
    torch._C._jit_set_texpr_fuser_enabled(False)
    # PyTorch's threads only move data now, and would spin on the cores that the kernels need.
    if "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(1)
