"""Reports the library's pool of buffers under the names of CUDA's allocator."""

from collections import OrderedDict

from .... import _context
from .. import NAME
from .selection import Device, checked_index, is_initialized, needs_cuda

# Trimming the pool resets its peak, which empty_cache must not do.
_peaks = {"allocated": 0, "reserved": 0}


def _usage(device: Device) -> dict[str, dict[str, int]]:
    """Returns the current and the peak bytes of each kind. Asking does not open the device."""
    if is_initialized():
        checked_index(device)
    current = dict.fromkeys(_peaks, 0)
    if _context.CONTEXT.is_open:
        pool = _context.memory_info()
        current = {"allocated": pool["in_use"], "reserved": pool["in_use"] + pool["idle"]}
        for kind, size in current.items():
            _peaks[kind] = max(_peaks[kind], pool["peak_in_use"], size)
    return {kind: {"current": size, "peak": _peaks[kind]} for kind, size in current.items()}


def memory_allocated(device: Device = None) -> int:
    return _usage(device)["allocated"]["current"]


def max_memory_allocated(device: Device = None) -> int:
    return _usage(device)["allocated"]["peak"]


def memory_reserved(device: Device = None) -> int:
    return _usage(device)["reserved"]["current"]


def max_memory_reserved(device: Device = None) -> int:
    return _usage(device)["reserved"]["peak"]


def memory_stats_as_nested_dict(device: Device = None) -> dict[str, dict[str, dict[str, int]]]:
    """A buffer is free as soon as its tensor is, so the active bytes are the allocated ones."""
    usage = _usage(device)
    usage["active"] = dict(usage["allocated"])
    return {f"{kind}_bytes": {"all": sizes} for kind, sizes in usage.items()}


def memory_stats(device: Device = None) -> OrderedDict[str, int]:
    return OrderedDict(
        (f"{kind}.all.{moment}", size)
        for kind, pools in sorted(memory_stats_as_nested_dict(device).items())
        for moment, size in pools["all"].items()
    )


def memory_summary(device: Device = None, abbreviated: bool = False) -> str:
    lines = [f"{'samebits memory':<16}{'current':>16}{'peak':>16}"]
    for kind, sizes in _usage(device).items():
        lines.append(f"{kind:<16}" + "".join(f"{size >> 10:>12} KiB" for size in sizes.values()))
    return "\n".join(lines) + "\n"


def mem_get_info(device: Device = None) -> tuple[int, int]:
    checked_index(device)
    total = int(_context.device_info()["memory_bytes"])
    return max(0, total - memory_reserved()), total


def empty_cache() -> None:
    if _context.CONTEXT.is_open:
        _usage(None)  # notes the peaks
        _context.trim_memory()


def reset_peak_memory_stats(device: Device = None) -> None:
    checked_index(device)
    empty_cache()
    _peaks.update(allocated=0, reserved=0)


def reset_accumulated_memory_stats(device: Device = None) -> None:
    """None of the statistics is a running total."""
    checked_index(device)


def ipc_collect() -> None:
    """No buffer is shared with another process, so none waits to be released."""


def get_allocator_backend() -> str:
    return NAME


def get_per_process_memory_fraction(device: Device = None) -> float:
    checked_index(device)
    return 1.0


def set_per_process_memory_fraction(fraction: float, device: Device = None) -> None:
    if fraction != get_per_process_memory_fraction(device):
        raise needs_cuda("a limit on the fraction of memory")
