"""Says which requests mean the device. A process has one, which is `samebits:0`."""

import multiprocessing
import os
from contextlib import nullcontext
from types import SimpleNamespace
from typing import TypeAlias

import torch

from ....errors import ArgumentError, NotCoveredError
from .. import NAME

Device: TypeAlias = torch.device | str | int | None

DEVICE = torch.device("privateuseone", 0)
_TYPES = ("cuda", NAME)
_script = SimpleNamespace(has_asked=False)


def needs_cuda(subject: str) -> NotCoveredError:
    """Returns the error for a part of CUDA's interface that has no counterpart on the device."""
    return NotCoveredError(
        f"samebits does not cover {subject}, which needs CUDA itself. Requests for CUDA lead to "
        "an OpenCL device: docs/guides/pytorch.md says what works there."
    )


def means_device(request: object) -> bool:
    """Says whether an argument names CUDA or the device. A bare number names an accelerator."""
    if isinstance(request, torch.device):
        return request.type in _TYPES
    if isinstance(request, str):
        return request.partition(":")[0] in _TYPES
    return type(request) is int


def _is_a_rank() -> bool:
    in_group = torch.distributed.is_available() and torch.distributed.is_initialized()
    return bool(in_group or "LOCAL_RANK" in os.environ or multiprocessing.parent_process())


def checked_index(request: "Device | device") -> int:
    """Returns the number in a request for the device. Only a rank may ask for one above 0."""
    if request is None or isinstance(request, device):
        return 0
    if not means_device(request):
        raise ArgumentError(f"Expected a cuda device, but got: {request}")
    index = request if isinstance(request, int) else torch.device(request).index or 0
    if index > 0 and not _is_a_rank():
        raise ArgumentError(f"samebits has one device, and {request} is another")
    return index


def set_device(device: Device) -> None:
    """In a rank, the first number that comes before any op chooses its GPU."""
    index = checked_index(device)
    # Strict export traces this function, and in older versions it refuses such an assignment.
    if not _script.has_asked:
        _script.has_asked = True
    if index > 0:
        os.environ.setdefault("SAMEBITS_LOCAL_RANK", str(index))


def init() -> None:
    _script.has_asked = True


def is_initialized() -> bool:
    """Says whether the script has asked for the device."""
    return bool(_script.has_asked)


def device_count() -> int:
    """To a job's script, each rank on the machine has a GPU."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def current_device() -> int:
    return 0


class device(nullcontext[None]):
    """Checks a request. The one device is always the current one."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.idx = checked_index(device)


class device_of(device):
    def __init__(self, obj: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(obj.device if means_device(obj.device) else -1)
