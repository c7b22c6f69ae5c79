"""Makes torch.cuda.FloatTensor and its like stand for tensors on the device."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ..._patching import patch, wrap
from .._device import is_on_device, runtime
from .._device.runtime.selection import DEVICE, Device
from .stand_ins import stand_in

_default = SimpleNamespace(is_ours=False)


class _TensorType(type):
    """Its instances are the types. Each has the name of its counterpart for the cpu."""

    dtype: torch.dtype

    def __call__(cls, *args: Any, device: Device = None, **kwargs: Any) -> Tensor:
        runtime.set_device(device)
        result: Tensor = torch.empty(0, dtype=cls.dtype, device=DEVICE).new(*args, **kwargs)
        return result

    def __instancecheck__(cls, x: object) -> bool:
        return isinstance(x, Tensor) and is_on_device(x) and x.dtype is cls.dtype


def _tensor_type(name: str) -> _TensorType:
    members = {"dtype": getattr(torch, name).dtype, "layout": torch.strided, "is_sparse": False}
    return _TensorType(name, (), {**members, "is_cuda": True, "__module__": "torch.cuda"})


_KINDS = "BFloat16 Bool Byte Char Double Float Half Int Long Short"
TYPES = {f"{kind}Tensor": _tensor_type(f"{kind}Tensor") for kind in _KINDS.split()}


def _type_of_device(request: object) -> _TensorType | None:
    if isinstance(request, str):
        return TYPES.get(request.removeprefix("torch.cuda."))
    return request if isinstance(request, _TensorType) else None


def _type(
    stock: Callable[..., object],
    self: Tensor,
    dtype: object = None,
    non_blocking: bool = False,
    **kwargs: Any,
) -> object:
    if tensor_type := _type_of_device(dtype):
        return self.to("cuda", tensor_type.dtype, non_blocking, **kwargs)
    return stock(self, dtype, non_blocking, **kwargs)


def _new_of_default_type(cls: type[Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """torch.Tensor(...) follows the default type and not the default device. Given a tensor, it
    makes an alias on any device."""
    if _default.is_ours and not (args and isinstance(args[0], Tensor)):
        args, kwargs = (torch.empty(0, device=DEVICE).new(*args, **kwargs),), {}
    return torch._C.TensorBase.__new__(cls, *args, **kwargs)


def _set_default_tensor_type(stock: Callable[[object], None], request: object) -> None:
    tensor_type = _type_of_device(request)
    stock(getattr(torch, tensor_type.__name__) if tensor_type else request)
    if tensor_type or _default.is_ours:
        torch.set_default_device("cuda" if tensor_type else None)
    _default.is_ours = tensor_type is not None
    if _default.is_ours:
        patch(Tensor, __new__=staticmethod(_new_of_default_type))


def install() -> None:
    # Both take a type or its name, and PyTorch would start CUDA for either.
    stand_in(Tensor, "type", _type)
    wrap(torch, "set_default_tensor_type", _set_default_tensor_type)
