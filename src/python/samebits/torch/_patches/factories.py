"""Leads the `device` argument of PyTorch's functions and methods from CUDA to the device.

The gate does that too, but it is too late for some: PyTorch has by then asked CUDA for its current
device, decided that a tensor needs a copy, or made a fake tensor.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.jit._builtins import _find_builtin, _register_builtin
from torch.utils._device import DeviceContext

from ..._patching import patch, wrap
from ...errors import ArgumentError
from .._device import runtime
from .._device.runtime.selection import DEVICE, Device, checked_index, means_device
from .stand_ins import stand_in

Request = TypeVar("Request")

_FACTORIES = {
    torch: """arange as_tensor asarray bartlett_window blackman_window empty empty_like
        empty_permuted empty_quantized empty_strided eye from_file full full_like hamming_window
        hann_window kaiser_window linspace logspace normal ones ones_like rand rand_like randint
        randint_like randn randn_like randperm range scalar_tensor sparse_bsc_tensor
        sparse_bsr_tensor sparse_compressed_tensor sparse_coo_tensor sparse_csc_tensor
        sparse_csr_tensor tensor tril_indices triu_indices zeros zeros_like""",
    torch.fft: "fftfreq rfftfreq",
}
_METHODS = "new new_empty new_empty_strided new_full new_ones new_tensor new_zeros"
_stock_to = Tensor.to


def mapped(request: Request) -> Request | torch.device:
    """Returns the device for a request that means it, and any other argument as it is."""
    # The usual request is the device of another tensor.
    is_known = type(request) is torch.device and request == DEVICE and runtime.is_initialized()
    if is_known or not means_device(request):
        return request
    assert isinstance(request, torch.device | str | int)
    if isinstance(request, int) and request < 0:
        raise ArgumentError("Device index must not be negative")
    runtime.set_device(request)
    return DEVICE


def _with_device_mapped(stock: Callable[..., Tensor], /, *args: object, **kwargs: object) -> Tensor:
    if "device" in kwargs:
        kwargs["device"] = mapped(kwargs["device"])
    # The library stages its uploads by itself, so all memory counts as pinned.
    kwargs.pop("pin_memory", None)
    return stock(*args, **kwargs)


def _to(stock: Callable[..., Tensor], self: Tensor, *args: object, **kwargs: object) -> Tensor:
    if args and type(args[0]) is torch.dtype:
        return stock(self, *args, **kwargs)
    if args:
        return stock(self, mapped(args[0]), *args[1:], **kwargs)
    if "device" in kwargs:
        kwargs["device"] = mapped(kwargs["device"])
    return stock(self, **kwargs)


def _cuda(
    stock: object,
    self: Tensor,
    device: Device = None,
    non_blocking: bool = False,
    memory_format: torch.memory_format = torch.preserve_format,
) -> Tensor:
    runtime.set_device(device)
    return _stock_to(self, DEVICE, non_blocking=non_blocking, memory_format=memory_format)


def _map_factories() -> None:
    for module, names in _FACTORIES.items():
        for name in names.split():
            builtin = _find_builtin(getattr(module, name))
            stand_in(module, name, _with_device_mapped)
            # TorchScript knows PyTorch's functions by their identity.
            if builtin:
                _register_builtin(getattr(module, name), builtin)
    for name in _METHODS.split():
        stand_in(Tensor, name, _with_device_mapped)
    stand_in(Tensor, "to", _to)
    stand_in(Tensor, "cuda", _cuda)
    # There is one queue, and all memory counts as pinned.
    patch(Tensor, record_stream=lambda self, s: None, pin_memory=lambda self, device=None: self)
    # This class serves `with torch.device(...)` and torch.set_default_device.
    wrap(DeviceContext, "__init__", lambda stock, self, device: stock(self, mapped(device)))


class _DeviceGenerator(torch.Generator):
    """Draws as a generator for the cpu does, so that both give the same numbers. It names the
    device, since programs replace and reseed a generator that seems to be on another."""

    __slots__ = ()
    device = DEVICE

    def __reduce__(
        self,
    ) -> tuple[type[torch.Generator], tuple[torch.device], tuple[int, int | None, Tensor]]:
        _, _, state = super().__reduce__()
        return torch.Generator, (torch.device("cuda"),), state

    def clone_state(self) -> torch.Generator:
        return _DeviceGenerator().set_state(self.get_state())


def _substitute_class(name: str, make_for_device: Callable[..., object], default: str) -> None:
    """Replaces a class of torch that is written in C, and whose first argument is a device.
    Instances of the original count as instances of the substitute."""
    stock: Any = getattr(torch, name)

    def is_instance(cls: type, x: object) -> bool:
        return type.__instancecheck__(stock if cls is substitute else cls, x)

    def is_subclass(cls: type, other: type) -> bool:
        return type.__subclasscheck__(stock if cls is substitute else cls, other)

    def new(cls: type, *args: Any, **kwargs: Any) -> object:
        request = args[0] if args else kwargs.get("device")
        is_by_id = len(args) > 1 or "stream_id" in kwargs
        if (
            cls is substitute
            and not is_by_id
            and means_device(default if request is None else request)
        ):
            checked_index(request)
            return make_for_device(**{key: kwargs[key] for key in kwargs.keys() - {"device"}})
        return stock.__new__(stock if cls is substitute else cls, *args, **kwargs)

    checks = {"__instancecheck__": is_instance, "__subclasscheck__": is_subclass}
    metaclass = type(f"{name}Type", (type(stock),), checks)
    substitute = metaclass(name, (stock,), {"__new__": new, "__module__": "torch"})
    patch(torch, **{name: substitute})


def install() -> None:
    _map_factories()
    _substitute_class("Generator", _DeviceGenerator, default="cpu")
    # PyTorch's own would neither wait for the queue nor take times.
    _substitute_class("Stream", runtime.Stream, default="cuda")
    _substitute_class("Event", runtime.Event, default="cuda")
    # torch.manual_seed and torch.seed call this last, after they have seeded the device alone.
    patch(torch.random, _seed_custom_device=lambda seed: runtime.share_the_generator())
