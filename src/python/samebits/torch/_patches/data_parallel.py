"""Runs DataParallel and torch.cuda.comm on the one device of a process."""

import importlib
from collections.abc import Sequence
from typing import NoReturn

import torch
from torch import Tensor

from ..._patching import patch
from ...errors import ArgumentError, NotCoveredError
from .._device import NAME, runtime
from .._device.runtime.selection import Device


def _only(devices: Sequence[int]) -> int:
    if len(devices) != 1:
        raise ArgumentError(f"samebits has one device in a process, and {devices} are asked for")
    return devices[0]


def _scatter(
    tensor: Tensor,
    devices: Sequence[int],
    chunk_sizes: Sequence[int] | None,
    dim: int,
    streams: object,
) -> list[Tensor]:
    chunks = tensor.split_with_sizes(chunk_sizes, dim) if chunk_sizes else tensor.chunk(1, dim)
    return [chunk.to(_only(devices)) for chunk in chunks]


def _gather(tensors: list[Tensor], dim: int, destination: int | None) -> Tensor:
    return torch.cat(tensors, dim).to("cpu" if destination == -1 else destination or 0)


def _broadcast(tensor: Tensor, devices: Sequence[int]) -> list[Tensor]:
    return [tensor.to(_only(devices))]


def _broadcast_coalesced(
    tensors: Sequence[Tensor], devices: Sequence[int], buffer_size: int
) -> list[list[Tensor]]:
    return [[tensor.to(_only(devices)) for tensor in tensors]]


def _refuse_out(*args: object) -> NoReturn:
    raise NotCoveredError("samebits does not cover the argument `out` of torch.cuda.comm")


def _index_of_device(device: Device, optional: bool) -> int:
    runtime.set_device(device)
    return 0


def install() -> None:
    # PyTorch's own are written for CUDA, and a build for the CPU lacks them.
    patch(torch._C, _scatter=_scatter, _gather=_gather)
    patch(torch._C, _broadcast=_broadcast, _broadcast_coalesced=_broadcast_coalesced)
    patch(torch._C, _scatter_out=_refuse_out, _gather_out=_refuse_out, _broadcast_out=_refuse_out)
    # DataParallel compares the devices of the parameters with the one that these name.
    patch(
        importlib.import_module("torch.nn.parallel.data_parallel"),
        _get_available_device_type=lambda: NAME if torch.accelerator.is_available() else None,
        _get_all_device_indices=lambda: [0],
        _get_device_index=_index_of_device,
    )
