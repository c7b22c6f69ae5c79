"""Tells PyTorch's tracers and transforms what the backend ops of attention do here."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet

from .._gate.registration import implementations, overriding
from .._handlers import attention, attention_formulas
from .._handlers.derivatives import has_tangent, with_values

Gradients = tuple[Tensor | None, ...]

_ATTENTION = torch.ops.aten.scaled_dot_product_attention.default
_FORWARD = torch.ops.aten._scaled_dot_product_efficient_attention.default
_BACKWARD = torch.ops.aten._scaled_dot_product_efficient_attention_backward.default
_FLAGS = 10  # the index of grad_input_mask among the arguments of the backward op
_spelt_out = partial(attention.scaled_dot_product_attention, attend=attention_formulas.attention)


def _empty_results(
    query: Tensor, key: Tensor, value: Tensor, *options: object, scale: float | None = None
) -> tuple[Tensor, ...]:
    y = query.new_empty(*query.shape[:-1], value.shape[-1])
    logsumexp = query.new_empty(*query.shape[:-2], 0, dtype=torch.float32)
    return y, logsumexp, *(query.new_empty((), dtype=torch.int64) for _ in ("seed", "offset"))


def _empty_gradients(*args: Any, scale: float | None = None) -> Gradients:
    query, key, value, mask = args[1:5]
    gradients: list[Tensor | None] = [torch.empty_like(x) for x in (query, key, value)]
    if mask is None:
        gradients.append(None)
    else:
        dtype = mask.dtype if mask.is_floating_point() else torch.float32
        gradients.append(mask.new_empty(mask.shape, dtype=dtype))
    return tuple(
        x if is_needed else None for x, is_needed in zip(gradients, args[_FLAGS], strict=True)
    )


def _empty_factors(
    philox_seed: Tensor, size: Sequence[int], p: float, *, device: torch.device
) -> Tensor:
    return torch.empty(size, dtype=torch.float32, device=device)


def _gradients_by_formula(
    dy: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_bias: Tensor | None,
    out: Tensor,
    logsumexp: Tensor,
    philox_seed: Tensor,
    philox_offset: Tensor,
    dropout_p: float,
    grad_input_mask: Sequence[bool],
    is_causal: bool = False,
    *,
    scale: float | None = None,
) -> Gradients:
    inputs, options = (query, key, value, attn_bias), (grad_input_mask, is_causal, scale)
    return tuple(attention_formulas.gradients(dy, inputs, philox_seed, dropout_p, *options))


def _differentiable_gradients(
    keys: DispatchKeySet, *args: Any, scale: float | None = None
) -> Gradients:
    """PyTorch has no derivative of the backward op, so the formula gives one where it is wanted."""
    operands = args[:5]  # dy, q, k, v and the mask
    if hasattr(args[0], "device_mesh") and torch.__version__ < "2.16":
        # DTensor there expects a gradient for each operand, whether it is needed or not.
        args = *args[:_FLAGS], [True] * 4, *args[_FLAGS + 1 :]
    below = keys & torch._C._after_autograd_keyset
    if not torch.is_grad_enabled() and not has_tangent(*operands):
        gradients: Gradients = _BACKWARD.redispatch(below, *args, scale=scale)
        if not torch._C._len_torch_dispatch_stack():
            return gradients
        # A captured graph may run through the formula, so its views must not rest on our layout.
        return tuple(None if x is None else x.contiguous() for x in gradients)
    formulas = _gradients_by_formula(*args, scale=scale)
    with torch._C._AutoDispatchBelowAutograd():
        gradients = _BACKWARD.redispatch(below, *args, scale=scale)
    return tuple(map(with_values, formulas, gradients))


def install() -> None:
    aten, own = implementations(), implementations("samebits")
    own.define(
        "attention_dropout_factors(Tensor philox_seed, SymInt[] size, float p, *, Device device)"
        " -> Tensor"
    )
    torch.library.register_fake("samebits::attention_dropout_factors", _empty_factors, lib=own)
    with overriding():
        # PyTorch's shape functions give the layouts of CUDA's kernels.
        for op, empty in ((_FORWARD, _empty_results), (_BACKWARD, _empty_gradients)):
            aten.impl(op, empty, "Meta", allow_override=True)
            op.py_kernels[DispatchKey.Meta] = empty
        for key in ("AutogradCPU", "AutogradPrivateUse1"):
            aten.impl(_BACKWARD, _differentiable_gradients, key, with_keyset=True)
        # The first key lies above all of torch.func's transforms, which then see the formula's ops
        # as they see a program's. The second is that of autograd's batched gradients.
        for key in ("FuncTorchDynamicLayerFrontMode", "Batched"):
            aten.impl(_ATTENTION, _spelt_out, key)
            aten.impl(_BACKWARD, _gradients_by_formula, key)
    # PyTorch's own decomposition, which torch.export would take, rounds otherwise.
    _ATTENTION.py_kernels[DispatchKey.CompositeImplicitAutograd] = _spelt_out
