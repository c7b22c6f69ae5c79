"""Saves, loads and hands over the storages of the device.

Their data pointers are addresses that cannot be read, so every part of PyTorch that would use one
goes by way of the host, or is refused.
"""

import importlib.util
import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.dlpack
from torch import Tensor, UntypedStorage
from torch.serialization import STORAGE
from torch.utils.dlpack import DLDeviceType

from ..._patching import patch, wrap
from ...errors import NotCoveredError
from .._device import NAME, is_on_device, runtime
from .._device.runtime.selection import DEVICE, Device, checked_index, means_device
from .factories import mapped


def _is_ours(storage: STORAGE) -> bool:
    return storage.device.type == NAME


def _has_no_address(subject: str) -> NotCoveredError:
    return NotCoveredError(
        f"samebits does not cover {subject} on the device, whose memory has no address that "
        "other code can use. Take a copy with .cpu() first."
    )


def _tag(storage: STORAGE) -> str | None:
    """A storage on the device is saved as CUDA's, as unmodified PyTorch would have saved it."""
    return "cuda:0" if _is_ours(storage) else None


def _restore(storage: STORAGE, location: str) -> STORAGE | None:
    if not means_device(location):
        return None
    assert isinstance(storage, UntypedStorage | torch.TypedStorage)
    restored: STORAGE = storage.to(device=location)
    return restored


def _new(cls: type[UntypedStorage], *args: object, **kwargs: object) -> UntypedStorage:
    if "device" in kwargs:
        kwargs["device"] = mapped(kwargs["device"])
    return torch._C.StorageBase.__new__(cls, *args, **kwargs)


def _to(stock: Callable[..., object], self: object, *, device: Device, **kwargs: bool) -> object:
    return stock(self, device=mapped(device), **kwargs)


def _cuda(self: UntypedStorage, device: Device = None, non_blocking: bool = False) -> object:
    runtime.set_device(device)
    return self.to(device=DEVICE, non_blocking=non_blocking)


def _reading_on_host(stock: Callable[..., object], self: UntypedStorage, *args: object) -> object:
    return stock(self.cpu() if _is_ours(self) else self, *args)


def _writing_on_host(stock: Callable[..., object], self: UntypedStorage, *args: object) -> object:
    if not _is_ours(self):
        return stock(self, *args)
    host = self.cpu()
    stock(host, *args)
    return self.copy_(host)


def _sharing(stock: Callable[..., object], self: UntypedStorage, *args: object) -> object:
    if _is_ours(self):
        raise _has_no_address("sharing with another process a tensor")
    return stock(self, *args)


def _get_item(stock: Callable[..., object], self: UntypedStorage, index: object) -> object:
    if isinstance(index, slice) and _is_ours(self):
        raise _has_no_address("a slice of a storage")
    return stock(self, index)


def _to_dlpack(stock: Callable[..., object], data: Tensor, **kwargs: object) -> object:
    if not is_on_device(data):
        return stock(data, **kwargs)
    if kwargs.get("dl_device") != (DLDeviceType.kDLCPU, 0) or kwargs.get("copy") is False:
        raise _has_no_address("DLPack for a tensor")
    return stock(data.cpu(), **kwargs)


def _dlpack_device(stock: Callable[[Tensor], object], self: Tensor) -> object:
    """All memory of the host counts as pinned, which PyTorch would report as CUDA's."""
    if self.is_cpu:
        return DLDeviceType.kDLCPU, 0
    return (DLDeviceType.kDLExtDev, 0) if is_on_device(self) else stock(self)


def _from_dlpack(stock: Callable[..., Tensor], ext_tensor: object, **kwargs: Any) -> Tensor:
    if not means_device(kwargs.get("device")):
        return stock(ext_tensor, **kwargs)
    if kwargs.get("copy") is False:
        raise _has_no_address("DLPack without a copy for a tensor")
    return stock(ext_tensor).to(kwargs["device"])


def _teach_safetensors() -> None:
    """It rejects the name of a device that it does not know, and moves tensors with Tensor.to."""
    if importlib.util.find_spec("safetensors") is None:
        return
    stock = importlib.import_module("safetensors").safe_open

    class safe_open:
        def __new__(
            cls, filename: object, framework: str, device: Device = "cpu", **kwargs: object
        ) -> Any:
            known = f"cuda:{checked_index(device)}" if means_device(device) else device
            return stock(filename, framework, known, **kwargs)

    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("safe_open") is stock:
            patch(module, safe_open=safe_open)


def install() -> None:
    torch.serialization.register_package(1, _tag, _restore)
    # These three take a device.
    patch(UntypedStorage, __new__=staticmethod(_new), cuda=_cuda)
    wrap(UntypedStorage, "to", _to)
    # Pickle and the old format of checkpoints use the first two.
    wrap(UntypedStorage, "_write_file", _reading_on_host)
    wrap(UntypedStorage, "_set_from_file", _writing_on_host)
    wrap(UntypedStorage, "_byteswap", _writing_on_host)
    # torch.multiprocessing calls these, which would move the storage away from under its tensors.
    wrap(UntypedStorage, "_share_fd_cpu_", _sharing)
    wrap(UntypedStorage, "_share_filename_cpu_", _sharing)
    wrap(UntypedStorage, "__getitem__", _get_item)
    wrap(Tensor, "__dlpack__", _to_dlpack)
    wrap(Tensor, "__dlpack_device__", _dlpack_device)
    for module in (torch, torch.utils.dlpack):
        wrap(module, "to_dlpack", _to_dlpack)
        wrap(module, "from_dlpack", _from_dlpack)
    _teach_safetensors()
