"""Lets TorchScript's tracer, which ONNX's older exporter uses, see convolutions.

It records only the op _convolution, which PyTorch's own kernel of convolution would have called.
"""

from typing import Any

import torch
from torch import Tensor

from .._gate.registration import implementations, overriding

_SHARED_ARGUMENTS = 9  # The further ones of _convolution are settings for cuDNN.


def _recorded(*args: Any) -> Tensor:
    y: Tensor = torch.ops.aten._convolution.default(*args, False, False, True, True)
    return y


def as_convolution(*args: Any) -> Tensor:
    return torch.convolution(*args[:_SHARED_ARGUMENTS])


def install() -> None:
    with overriding():
        implementations().impl("convolution", _recorded, "Tracer")
