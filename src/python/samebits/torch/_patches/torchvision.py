"""Makes torchvision take one path for the cpu and the device, on every processor."""

import sys
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet

from ..._imports import when_imported
from ..._patching import patch
from .._gate.registration import implementations, overload

_AUTOCAST_KEYS = DispatchKey.AutocastCPU, DispatchKey.AutocastPrivateUse1


# TorchScript compiles this function with its caller, and does not know the type `object`.
def _never(interpolation: Any) -> bool:
    return False


def _in_float32(name: str, x: Tensor, *others: object) -> object:
    """Runs an op in float32, and gives its values the type of the first operand."""

    def widened(x: object) -> object:
        is_narrow = isinstance(x, Tensor) and x.is_floating_point() and x.itemsize < 4
        return x.float() if isinstance(x, Tensor) and is_narrow else x

    def narrowed(y: Tensor) -> Tensor:
        return y.to(x.dtype) if y.is_floating_point() else y

    cpu, device = map(DispatchKeySet, _AUTOCAST_KEYS)
    with torch._C._ExcludeDispatchKeyGuard(cpu | device):
        results = overload(name)(*map(widened, (x, *others)))
        return narrowed(results) if isinstance(results, Tensor) else tuple(map(narrowed, results))


def _register_autocast() -> None:
    """torchvision has its policy for all these ops only on CUDA."""
    for stem in ("nms", "roi_align", "roi_pool", "deform_conv2d"):
        name = f"torchvision::{stem}"
        for key in _AUTOCAST_KEYS if hasattr(torch.ops.torchvision, stem) else ():
            if not overload(name).has_kernel_for_dispatch_key(key):
                implementations("torchvision").impl(stem, partial(_in_float32, name), key.name)


def _patch_detection() -> None:
    _register_autocast()
    # batched_nms moves each class's boxes apart, which rounds. Above a number of boxes that depends
    # on the device, it would take one class at a time instead.
    boxes = sys.modules["torchvision.ops.boxes"]
    patch(boxes, _batched_nms_vanilla=boxes._batched_nms_coordinate_trick)


def _patch_resizing() -> None:
    """Version 2 of the transforms would resize bytes in fixed point on some processors, and never
    on the device. It now goes through float32 everywhere, as version 1 does."""
    geometry = sys.modules["torchvision.transforms.v2.functional._geometry"]
    patch(geometry, _do_native_uint8_resize_on_cpu=_never)


def install() -> None:
    when_imported("torchvision", _patch_detection)
    when_imported("torchvision.transforms.v2.functional._geometry", _patch_resizing)
