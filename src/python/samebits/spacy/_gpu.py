"""Makes spaCy's requests for a GPU choose an OpenCL device. Thinc's arrays stay NumPy's."""

import os
from typing import Any

import thinc.api
import thinc.util

from .._context import device_info


def _choose_gpu(gpu_id: int = 0) -> bool:
    """Returns True on every machine, so that a script takes the same branch everywhere."""
    if gpu_id > 0:
        os.environ.setdefault("SAMEBITS_LOCAL_RANK", str(gpu_id))
    return bool(device_info())


def _stand_in(gpu_id: int = 0) -> bool:
    from samebits.spacy._gpu import _choose_gpu

    return _choose_gpu(gpu_id)


def _keep_allocator(name: str) -> None:
    """Does nothing, as there is no CuPy whose allocator it could choose."""


def install() -> None:
    # The functions are changed in place, as scripts and spaCy itself import them by name.
    original: Any
    for original in (thinc.util.prefer_gpu, thinc.util.require_gpu):
        original.__code__ = _stand_in.__code__
    thinc.api.set_gpu_allocator.__code__ = _keep_allocator.__code__
