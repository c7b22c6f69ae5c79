"""Makes a lack of memory the error that scripts for CUDA catch."""

import torch

from ... import errors
from ..._library import lib

_OPENING = "CUDA out of memory. "


class OutOfMemoryError(errors.DeviceMemoryError, torch.OutOfMemoryError):
    """Opens with CUDA's words, by which accelerate and Lightning know to try a smaller batch."""

    def __init__(self, message: str, cause: errors.Cause | None = None) -> None:
        super().__init__(_OPENING + message.removeprefix(_OPENING), cause=cause)


def install() -> None:
    errors.CLASS_OF_STATUS[lib.SB_ERROR_MEMORY] = OutOfMemoryError
