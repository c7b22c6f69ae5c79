"""Answers questions about the card in one way on every machine, but for the size of its memory.

The answers are those of compute capability 8.0. That is the lowest with bfloat16, so scripts choose
that type, and libraries do not choose their kernels for float8 or for later cards.
"""

from types import SimpleNamespace

from .... import _context
from .. import NAME
from .selection import Device, checked_index

_MAJOR, _MINOR = 8, 0
_PROPERTIES = {
    "name": NAME,
    "major": _MAJOR,
    "minor": _MINOR,
    "gcnArchName": NAME,
    "uuid": "00000000-0000-0000-0000-000000000000",
    "pci_bus_id": 0,
    "pci_device_id": 0,
    "pci_domain_id": 0,
    "is_integrated": 0,
    "is_multi_gpu_board": 0,
    "multi_processor_count": 108,
    "warp_size": 32,
    "max_threads_per_block": 1024,
    "max_threads_per_multi_processor": 2048,
    "regs_per_multiprocessor": 65536,
    "shared_memory_per_block": 48 << 10,
    "shared_memory_per_block_optin": 163 << 10,
    "shared_memory_per_multiprocessor": 164 << 10,
    "L2_cache_size": 40 << 20,
    "clock_rate": 1_410_000,  # kHz
    "memory_clock_rate": 1_215_000,  # kHz
    "memory_bus_width": 5120,
}


def get_device_properties(device: Device = None) -> SimpleNamespace:
    checked_index(device)
    return SimpleNamespace(**_PROPERTIES, total_memory=_context.device_info()["memory_bytes"])


def get_device_name(device: Device = None) -> str:
    checked_index(device)
    return NAME


def get_device_capability(device: Device = None) -> tuple[int, int]:
    checked_index(device)
    return _MAJOR, _MINOR


def get_arch_list() -> list[str]:
    return [f"sm_{_MAJOR}{_MINOR}"]


def get_gencode_flags() -> str:
    return f"-gencode compute=compute_{_MAJOR}{_MINOR},code=sm_{_MAJOR}{_MINOR}"


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return True


def is_tf32_supported() -> bool:
    """A script may allow TensorFloat-32. Its products still have all the bits of float32."""
    return True


def can_device_access_peer(device: Device, peer_device: Device) -> bool:
    checked_index(device)
    checked_index(peer_device)
    return False
