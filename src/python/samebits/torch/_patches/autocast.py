"""Gives torch.autocast one policy for the cpu and the device, which is CUDA's in PyTorch 2.16."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from ..._patching import patch, wrap
from .._device import NAME
from .._gate.precision import converted, tensors_in
from .._gate.registration import overriding

# By name and overload.
_IN_16_BITS = """_convolution _convolution.deprecated addbmm addmm addmv addr baddbmm bmm
    chain_matmul conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d.input
    conv_transpose3d.input convolution einsum gru_cell linalg_multi_dot linalg_vecdot linear
    lstm_cell matmul mm mv prelu rnn_relu_cell rnn_tanh_cell scaled_dot_product_attention"""
_IN_FLOAT32 = """_upsample_bicubic2d_aa _upsample_bilinear2d_aa _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d acos asin binary_cross_entropy_with_logits
    cdist cosh cosine_embedding_loss cosine_similarity cumprod cumsum dist erfinv exp expm1
    frobenius_norm.dim group_norm hinge_embedding_loss huber_loss kl_div l1_loss layer_norm
    linalg_matrix_norm linalg_matrix_norm.str_ord linalg_vector_norm log log10 log1p log2
    log_softmax.int logsumexp margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss
    native_layer_norm nll_loss nll_loss2d norm.Scalar norm.ScalarOpt_dim nuclear_norm
    nuclear_norm.dim pdist poisson_nll_loss pow.Scalar pow.Tensor_Scalar pow.Tensor_Tensor prod
    prod.dim_int reciprocal renorm rms_norm rsqrt sinh smooth_l1_loss soft_margin_loss softmax.int
    softplus sum sum.dim_IntList tan triplet_margin_loss upsample_bicubic2d upsample_bilinear2d
    upsample_linear1d upsample_nearest1d upsample_nearest2d upsample_nearest3d
    upsample_trilinear3d"""
# Under vmap, group_norm is broken up before autocast sees it.
_IN_FLOAT32 += " native_group_norm"
# CUDA refuses the first, and runs parts of the others in 16 bits.
_IN_FLOAT32 += " binary_cross_entropy cross_entropy_loss gru.data gru.input lstm.data lstm.input"
_IN_THE_WIDEST = """addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add
    tensordot vdot"""

# The name that PyTorch always knows for the device, also before that is set up.
_DEVICE = "privateuseone"
_libraries: list[torch.library.Library] = []  # whose registrations end with them


def _cast(x: Any, dtype: torch.dtype) -> Any:
    if isinstance(x, list | tuple):
        return [_cast(item, dtype) for item in x]
    return x if getattr(x, "dtype", None) is torch.float64 else converted(x, dtype)


def _widest(narrow: torch.dtype, args: Sequence[Tensor]) -> torch.dtype:
    types = {x.dtype for x in tensors_in(args) if x.is_floating_point()} - {torch.float64}
    return narrow if types <= {narrow} else torch.float32


def _run(
    op: OpOverload, rule: Callable[..., Any], place: str, key: Any, *args: Any, **kwargs: Any
) -> Tensor:
    dtype = rule(torch.get_autocast_dtype(place), args)
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(key)):
        y: Tensor = op(*_cast(args, dtype), **{name: _cast(x, dtype) for name, x in kwargs.items()})
    return y


def _register_policy() -> None:
    rules: dict[str, Callable[..., Any]] = dict.fromkeys(_IN_THE_WIDEST.split(), _widest)
    rules |= dict.fromkeys(_IN_16_BITS.split(), lambda narrow, args: narrow)
    rules |= dict.fromkeys(_IN_FLOAT32.split(), lambda narrow, args: torch.float32)
    _libraries.append(library := torch.library.Library("aten", "IMPL"))
    for name in torch._C._dispatch_get_registrations_for_dispatch_key("AutocastCPU"):
        if name.startswith("aten::") and name.removeprefix("aten::") not in rules:
            library.impl(name, torch.library.fallthrough_kernel, "AutocastCPU")
    for name, rule in rules.items():
        stem, _, overload = name.partition(".")
        op = getattr(getattr(torch.ops.aten, stem, None), overload or "default", None)
        for place, key in {"cpu": "AutocastCPU", _DEVICE: "AutocastPrivateUse1"}.items():
            if op is not None:
                library.impl(
                    op, partial(_run, op, rule, place, getattr(torch._C.DispatchKey, key)), key
                )


def _mapped(argument: object) -> object:
    return NAME if isinstance(argument, str) and argument == "cuda" else argument


def _with_cuda_mapped(stock: Callable[..., object], *args: object, **kwargs: object) -> object:
    return stock(*map(_mapped, args), **{name: _mapped(x) for name, x in kwargs.items()})


def _cast_inputs(
    stock: Callable[..., object], value: object, device_type: str, dtype: torch.dtype
) -> object:
    return stock(value, _mapped(device_type), dtype)


def _get(stock: Callable[[object], object], device_type: str = "cuda") -> object:
    return stock(_mapped(device_type))


def _set(stock: Callable[..., None], *args: object, **kwargs: object) -> None:
    """With one argument, the setting is CUDA's."""
    device_type = ["cuda"] if len(args) + len(kwargs) == 1 else []
    _with_cuda_mapped(stock, *device_type, *args, **kwargs)


def install() -> None:
    with overriding():
        _register_policy()
    # Each of these takes a type of device. The last casts the tensors for torch.amp.custom_fwd.
    wrap(torch.autocast, "__init__", _with_cuda_mapped)
    wrap(torch.amp.GradScaler, "__init__", _with_cuda_mapped)
    wrap(torch.amp.autocast_mode, "_cast", _cast_inputs)
    # CUDA's state of autocast is the device's.
    for name in ("is_autocast_enabled", "get_autocast_dtype"):
        wrap(torch, name, _get)
        torch.jit._builtins._register_builtin(getattr(torch, name), f"aten::{name}")
    for name in ("set_autocast_enabled", "set_autocast_dtype"):
        wrap(torch, name, _set)
    patch(torch, get_autocast_gpu_dtype=lambda: torch.get_autocast_dtype("cuda"))
    patch(torch, set_autocast_gpu_dtype=lambda dtype: torch.set_autocast_dtype("cuda", dtype))
