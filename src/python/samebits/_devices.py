"""Finds and opens OpenCL devices."""

import os
import warnings
from typing import Any

from . import _progress
from ._driver import offer_installed_driver
from ._library import c_type, decoded, ffi, function, lib, new
from .errors import Error, of_status

_MOST_DEVICES = 256


def _prepare_drivers() -> None:
    """Binds each of PoCL's threads to a core, if the process has all cores."""
    limited = {"POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"} & os.environ.keys()
    if not limited and len(os.sched_getaffinity(0)) == os.cpu_count():
        os.environ.setdefault("POCL_AFFINITY", "1")
    offer_installed_driver()


def created(name: str, *arguments: object) -> Any:
    """Returns the sb_context that a function such as sb_context_open makes."""
    opened, error = new("sb_context *"), new("sb_error")
    if status := function(name)(opened, *arguments, error):
        raise of_status(status, error.cause, decoded(error.message))
    return opened[0]


def open_device(selector: str | None) -> Any:
    _prepare_drivers()
    _progress.start()
    return created("sb_context_open", ffi.NULL if selector is None else selector.encode())


def has_cpu_beside_gpu(is_named: bool) -> bool:
    """Returns whether the machine has a CPU's device, and the program's device can be another.
    It opens neither."""
    _prepare_drivers()
    devices, count = ffi.new(c_type("sb_device_info[]"), _MOST_DEVICES), new("size_t")
    if function("sb_device_list")(devices, _MOST_DEVICES, count, ffi.NULL):
        return False
    listed = devices[0 : min(count[0], _MOST_DEVICES)]
    others = [device for device in listed if device.type != lib.SB_DEVICE_CPU]
    return len(others) < len(listed) and any(is_named or device.is_default for device in others)


def open_cpu_beside_gpu(is_named: bool) -> Any:
    """Returns a context on the best CPU, or None where the program's device does better."""
    if not has_cpu_beside_gpu(is_named):
        return None
    try:
        handle = open_device("cpu")
    except Error as error:
        warnings.warn(f"the GPU does the CPU's arithmetic too: {error}", stacklevel=2)
        return None
    # Software floating point is slower than any copy to a GPU.
    is_soft = function("sb_context_arithmetic")(handle) == lib.SB_ARITHMETIC_SOFT
    if is_soft and os.environ.get("SAMEBITS_ARITHMETIC") != "soft":
        function("sb_context_close")(handle)
        return None
    return handle
