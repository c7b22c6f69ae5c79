"""Gives F.linear_cross_entropy the same chunks and the same type of sums on both devices.

PyTorch chooses them by the type of device, and would add 16-bit floats as such on one that it does
not know. The cpu's choice is the most accurate.
"""

from collections.abc import Callable

import torch

from ..._patching import wrap


def _as_on_the_cpu(stock: Callable[..., object], *args: object, **kwargs: object) -> object:
    if kwargs.get("device") is not None:
        kwargs["device"] = torch.device("cpu")
    return stock(*args, **kwargs)


def install() -> None:
    options = getattr(torch.nn, "LinearCrossEntropyOptions", None)  # Older versions have none.
    if hasattr(options, "_adjust"):
        wrap(options, "_adjust", _as_on_the_cpu)
