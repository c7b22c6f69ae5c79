"""Leads a script's requests for CUDA to the device, which is set up at the first of them."""

import inspect
import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch import Tensor
from torch.jit._builtins import _find_builtin, _register_builtin
from torch.utils._device import DeviceContext, _device_constructors

from ..._patching import patch
from .._device import NAME, kernels, runtime
from .._device.build import library

_OTHER_FACTORIES = """empty_like full_like ones_like rand_like randint_like randn_like zeros_like
    normal"""
_METHODS = "new_empty new_empty_strided new_full new_ones new_tensor new_zeros"
_OF_ACCELERATORS = """empty_cache max_memory_allocated max_memory_reserved memory_allocated
    memory_reserved reset_peak_memory_stats synchronize"""
_set_up = threading.Lock()


def set_up() -> torch.device:
    with _set_up:
        if not hasattr(torch, NAME):
            library()
            torch.utils.rename_privateuse1_backend(NAME)
            kernels.register()
            for name in _OF_ACCELERATORS.split():
                setattr(torch.accelerator, name, getattr(runtime, name))
            # Optimisers would default to their `foreach` forms, which round otherwise.
            for module in (inspect.getmodule(torch.optim.Optimizer), torch.optim.swa_utils):
                patch(module, _get_foreach_kernels_supported_devices=list)
            torch._register_device_module(NAME, runtime)
    return torch.device(NAME, 0)


def _means_device(place: object) -> bool:
    if isinstance(place, str):
        return place.partition(":")[0] in ("cuda", NAME)
    if isinstance(place, torch.device):
        return place.type == "cuda" or (place.type == NAME and bool(place.index))
    return type(place) is int


def _mapped(place: Any) -> Any:
    if not _means_device(place):
        return place
    device = set_up()
    runtime.set_device(place)
    return device


def _with_device_mapped(stock: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @wraps(stock)
    def call(*args: Any, **kwargs: Any) -> Tensor:
        if "device" in kwargs:
            kwargs["device"] = _mapped(kwargs["device"])
        kwargs.pop("pin_memory", None)
        return stock(*args, **kwargs)

    # TorchScript knows PyTorch's functions by their identity.
    if builtin := _find_builtin(stock):
        _register_builtin(call, builtin)
    return call


def _map_tensors() -> None:
    by_name = {factory.__name__: factory for factory in _device_constructors()}
    factories = [name for name in by_name if vars(torch).get(name) is by_name[name]]
    for name in (*factories, *_OTHER_FACTORIES.split()):
        factory = _with_device_mapped(getattr(torch, name))
        # Pickle finds a function by these.
        factory.__module__, factory.__qualname__ = "torch", name
        setattr(torch, name, factory)
    for name in _METHODS.split():
        setattr(torch.Tensor, name, _with_device_mapped(getattr(torch.Tensor, name)))
    stock_to = torch.Tensor.to

    def to(x: torch.Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if "device" in kwargs:
            kwargs["device"] = _mapped(kwargs["device"])
        return stock_to(x, *map(_mapped, args[:1]), *args[1:], **kwargs)

    def cuda(x: torch.Tensor, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> Any:
        return to(x, device or 0, **kwargs)

    patch(torch.Tensor, to=to, cuda=cuda)
    # There is one queue, and the library stages its uploads by itself.
    patch(torch.Tensor, record_stream=lambda x, stream: None, pin_memory=lambda x, device=None: x)
    stock_context = DeviceContext.__init__
    patch(DeviceContext, __init__=lambda context, device: stock_context(context, _mapped(device)))


def _map_generators() -> None:
    stock: Any = torch.Generator

    class OfAnyGenerator(type(stock)):  # type: ignore[misc]
        def __instancecheck__(cls, x: object) -> bool:
            return isinstance(x, stock) if cls is Generator else super().__instancecheck__(x)

    class Generator(stock, metaclass=OfAnyGenerator):  # type: ignore[misc]
        """One for the device is one for the cpu, so that both give the same numbers."""

        def __new__(cls, device: torch.device | str = "cpu") -> Any:
            is_ours = _means_device(device) or getattr(device, "type", None) == NAME
            return stock.__new__(stock if cls is Generator else cls, "cpu" if is_ours else device)

    patch(torch, Generator=Generator)
    # torch.manual_seed and torch.seed call this after they have seeded CUDA.
    torch.random._seed_custom_device = lambda seed: runtime.share_the_generator()


def _map_checkpoints() -> None:
    """A storage on the device is saved as CUDA's, which is what stock PyTorch would have saved."""

    def tag(storage: Any) -> str | None:
        return "cuda:0" if storage.device.type == NAME else None

    def restore(storage: Any, location: str) -> Any:
        if not _means_device(location):
            return None
        as_bytes = torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage)
        return as_bytes.to(set_up()).untyped_storage()

    torch.serialization.register_package(1, tag, restore)


def install() -> None:
    _map_tensors()
    _map_generators()
    _map_checkpoints()
    stock_count = torch.cuda.device_count
    for name, value in vars(runtime).items():
        is_own = getattr(value, "__module__", "") == runtime.__name__ and name[0] != "_"
        if is_own and hasattr(torch.cuda, name) and name != "is_available":
            setattr(torch.cuda, name, value)
            if hasattr(torch.cuda.random, name):
                setattr(torch.cuda.random, name, value)
    # GradScaler asks this, and must get one answer on every machine.
    torch.cuda.amp.common.amp_definitely_not_available = lambda: not hasattr(torch, NAME)
    torch.cuda.device_count = lambda: (
        runtime.device_count() * (is_made_available() or stock_count() > 0)
    )


def make_available() -> None:
    set_up()
    torch.cuda.is_available = runtime.is_available
    # Accelerate joins a job only on an accelerator that it knows, and would else train alone.
    if "LOCAL_RANK" in os.environ:
        torch.accelerator.current_accelerator = lambda check_available=False: torch.device("cuda")


def is_made_available() -> bool:
    return torch.cuda.is_available is runtime.is_available
