"""Pins the formulas that PyTorch chooses by whether a dispatch mode is active.

The released bits are those under a mode. Without this, counting FLOPs or tracing ops would also
change a run. So these ops run under a mode that does nothing, and so do their gradients.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import TorchDispatchMode

from .._gate.precision import tensors_in
from .._gate.registration import around_autograd
from .._rows import Handler

# The derivatives of these overloads have another formula under a mode.
_OTHER_FORMULA = """_linalg_det _linalg_slogdet aminmax atan2 atan2_ cumprod cumprod_
    linalg_householder_product masked_fill.Tensor masked_fill_.Tensor max median min nanmedian ormqr
    prod prod.dim_int"""
# Those of these work in place without a mode, which rounds otherwise if the types are mixed.
_OTHER_TYPES = "binary_cross_entropy binary_cross_entropy_with_logits"


class _IdleMode(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(
        self, func: Handler, types: object, args: Sequence[object] = (), kwargs: Any = None
    ) -> object:
        return func(*args, **kwargs or {})


def _enter_for_this_node(gradients: object) -> None:
    """Autograd restores the thread's state after each node, which ends the mode."""
    torch._C._push_on_torch_dispatch_stack(_IdleMode())


def _with_mode(op: Handler, *args: object, **kwargs: object) -> object:
    if forward_ad._current_level >= 0:
        with _IdleMode():
            results = op(*args, **kwargs)
    else:
        results = op(*args, **kwargs)
    if not torch.is_grad_enabled():
        return results
    y = next(tensors_in([results]))
    # An op that writes to a view leaves its node with the base.
    node = (y._base if y is args[0] and y._base is not None else y).grad_fn
    if node is not None:
        node.register_prehook(_enter_for_this_node)
    return results


def _with_mode_if_mixed(op: Handler, *args: object, **kwargs: object) -> object:
    is_mixed = len({x.dtype for x in tensors_in(args)}) > 1
    return _with_mode(op, *args, **kwargs) if is_mixed else op(*args, **kwargs)


def _in_parts(op: "torch._ops.OpOverload[..., Tensor]") -> Callable[..., Tensor]:
    key = torch._C.DispatchKey.CompositeImplicitAutograd
    return lambda *args: op._op_dk(key, *args)


def cross_entropy_loss(
    x: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: int = 1,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> Tensor:
    """Under a mode, the sum of the weights keeps a zero for each target that is ignored."""
    loss = _in_parts(torch.ops.aten.cross_entropy_loss.default)
    if weight is None or not label_smoothing:
        return loss(x, target, weight, reduction, ignore_index, label_smoothing)
    with _IdleMode():
        return loss(x, target, weight, reduction, ignore_index, label_smoothing)


def max_pool1d(x: Tensor, *args: object) -> Tensor:
    """Without a mode or a gradient, PyTorch would run a kernel of its own, unseen by the gate."""
    values: Tensor = torch.ops.aten.max_pool1d_with_indices(x, *args)[0]
    return values


def install() -> None:
    for name in _OTHER_FORMULA.split():
        around_autograd(name, _with_mode)
    for name in _OTHER_TYPES.split():
        around_autograd(name, _with_mode_if_mixed)
