"""Leads a job that asks for NCCL and CUDA to Gloo and the device."""

import importlib
import inspect
import sys
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from ..._context import CONTEXT
from ..._patching import patch, wrap
from .. import _background
from .._device import NAME, runtime
from .._device.runtime.selection import means_device
from . import dtensor
from .factories import mapped

_FOREVER = timedelta(0)


@cache
def _map_device_of_fsdp() -> None:
    """FullyShardedDataParallel compares its `device_id` with the device of its parameters. Its
    import is slow, and so waits until a program turns out to be a job."""
    wrap(
        importlib.import_module("torch.distributed.fsdp._init_utils"),
        "_get_device_from_device_id",
        lambda original, device_id, *args: original(mapped(device_id), *args),
    )


def _on_gloo(original: Callable[..., object], *args: object, **kwargs: object) -> object:
    """Makes a group with Gloo in place of NCCL, and binds it to no device."""
    _map_device_of_fsdp()
    bound = inspect.signature(original).bind(*args, **kwargs)
    backend = (bound.arguments.get("backend") or "undefined").lower()
    if backend == "undefined" or "nccl" in backend or "cuda:gloo" in backend:
        bound.arguments["backend"] = dist.Backend("gloo")
        for name in ("backend_options", "pg_options"):
            bound.arguments.pop(name, None)
    if means_device(device_id := bound.arguments.pop("device_id", None)):
        runtime.set_device(device_id)
    return original(*bound.args, **bound.kwargs)


def _barrier(original: Callable[..., object], group: object, *args: Any, **kwargs: Any) -> object:
    """PyTorch would allocate on the device with the rank's number, which does not exist here.
    NCCL's barrier also waits for the GPU, and scripts that take times rely on that."""
    for options in (*args, *kwargs.values()):
        if isinstance(options, torch._C._distributed_c10d.BarrierOptions):
            patch(options, device=torch.device("cpu"), device_ids=[])
    if CONTEXT.is_open:
        runtime.synchronize()
    return original(group, *args, **kwargs)


def _is_completed(original: Callable[[object], bool], work: object) -> bool:
    """To PyTorch a collective in the background has ended, as its future has with NCCL."""
    return _background.has_run(work) and original(work)


def _wait(original: Callable[..., bool], work: "dist.Work", timeout: Any = _FOREVER) -> bool:
    seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    _background.wait_for(work, seconds or None)
    # The work of a future takes no timeout.
    return original(work) if work.is_completed() else original(work, timeout)


def _destroy(original: Callable[..., None], *args: object, **kwargs: object) -> None:
    try:
        _background.deliver_all()
    finally:
        original(*args, **kwargs)


def _start_data_parallel(
    original: Callable[..., None], model: DistributedDataParallel, *args: object, **kwargs: object
) -> None:
    """A rank's GPU is its only device, so the inputs move to number 0."""
    original(model, *args, **kwargs)
    model.device_ids = model.device_ids and [0]


def _start_mesh(
    original: Callable[..., None], mesh: object, device_type: str, *args: object, **kwargs: object
) -> None:
    """DTensor and FSDP compare a mesh's type of device with that of their tensors."""
    dtensor.install()
    original(mesh, NAME if means_device(device_type) else device_type, *args, **kwargs)


def install() -> None:
    if not dist.is_available():
        return
    # PyTorch asks a group for its backend for a tensor's device.
    dist.Backend.backend_capability["gloo"].append(NAME)
    dist.Backend.default_device_backend_map[NAME] = "gloo"
    wrap(dist, "init_process_group", _on_gloo)
    # This makes all other groups, and serves a script that has imported the above by name.
    wrap(dist.distributed_c10d, "_new_process_group_helper", _on_gloo)
    # Scripts choose their backend by this, and must choose alike in every build of PyTorch.
    patch(dist, is_nccl_available=lambda: torch.cuda.is_available())
    wrap(dist.ProcessGroup, "barrier", _barrier)
    wrap(dist.Work, "is_completed", _is_completed)
    wrap(dist.Work, "wait", _wait)
    wrap(dist, "destroy_process_group", _destroy)
    wrap(DistributedDataParallel, "__init__", _start_data_parallel)
    wrap(dist.device_mesh.DeviceMesh, "__init__", _start_mesh)
    # The writer of checkpoints imports this by name, and downloads only tensors of that type.
    for name in ("torch._utils", "torch.distributed.checkpoint.filesystem"):
        if name in sys.modules:
            patch(sys.modules[name], _get_available_device_type=lambda: NAME)
