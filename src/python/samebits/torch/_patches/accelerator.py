"""What replaces the functions of torch.accelerator.

PyTorch's own refuse "cuda" as a name of the device, and need a caching allocator and a generator
in C++, which the device does not have.
"""

import sys
from collections.abc import Callable

import torch

from .._device import NAME, runtime
from .._device.runtime.selection import Device, checked_index

_WITH_A_DEVICE = """current_stream get_rng_state max_memory_allocated max_memory_reserved
    memory_allocated memory_reserved memory_stats reset_accumulated_memory_stats
    reset_peak_memory_stats synchronize"""
_DTYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64"


def is_available() -> bool:
    """A script that has not asked for the device takes the branch that it would take for CUDA."""
    return torch.cuda.is_available() or runtime.is_initialized()


def current_accelerator(check_available: bool = False) -> torch.device | None:
    """Accelerate is told of CUDA. On a type of device that it does not know, it refuses float16,
    and each rank of a job trains alone. All others compare the answer with a tensor's device."""
    if check_available and not is_available():
        return None
    caller = sys._getframe(1).f_globals.get("__name__", "")
    return torch.device("cuda" if caller.startswith("accelerate.") else NAME)


def get_device_capability(device: Device = None, /) -> dict[str, set[torch.dtype]]:
    checked_index(device)
    return {"supported_dtypes": {getattr(torch, name) for name in _DTYPES.split()}}


def initial_seed(device: Device = None, /) -> int:
    checked_index(device)
    return runtime.initial_seed()


class device_index(runtime.device):
    def __init__(self, device: int | None, /) -> None:
        super().__init__(device)


def _of_device(function: Callable[[Device], object]) -> Callable[[Device], object]:
    def call(device: Device = None, /) -> object:
        return function(device)

    return call


def replacements() -> dict[str, object]:
    """Each is a function of its own, since TorchDynamo rejects one function under two names."""
    return {
        **{name: _of_device(getattr(runtime, name)) for name in _WITH_A_DEVICE.split()},
        "current_accelerator": current_accelerator,
        "device_count": lambda: runtime.device_count() if is_available() else 0,
        "device_index": device_index,
        "empty_cache": lambda: runtime.empty_cache(),
        # Pinned memory is ordinary memory, of which nothing is cached.
        "empty_host_cache": lambda: None,
        "get_device_capability": get_device_capability,
        # `samebits run` records the answers of torch.cuda.mem_get_info.
        "get_memory_info": lambda device=None, /: torch.cuda.mem_get_info(device),
        "get_rng_state_all": lambda: runtime.get_rng_state_all(),
        "initial_seed": initial_seed,
        "is_available": is_available,
        "set_device_idx": lambda device, /: runtime.set_device(device),
        "set_device_index": lambda device, /: runtime.set_device(device),
        "set_stream": lambda stream: runtime.set_stream(stream),
    }
