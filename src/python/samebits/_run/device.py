"""Names the device of a run."""

import os
import sys

from .. import _progress
from .._context import CONTEXT, Context
from .._devices import has_cpu_beside_gpu
from .._placement import PLACEMENT
from ..errors import Error

_NOTE = (
    "note: the CPU computes PyTorch's tensors on the cpu; "
    "to check the GPU with a script that has no others, give --device gpu"
)


def _name_of(context: Context) -> str:
    info = context.info()
    return f"{info['name']} ({str(info['type']).upper()}), driver {info['driver']}"


def name_of_open_device() -> str | None:
    """Names a GPU only if this process has opened it."""
    contexts = CONTEXT, PLACEMENT.cpu_context
    names = [_name_of(c) for c in contexts if c and c.is_open and not c.is_forked]
    return ", with the cpu's tensors on ".join(names) or None


def lines_on_device() -> list[str]:
    name = _name_of(CONTEXT)
    is_shared = PLACEMENT.wants_cpu() and has_cpu_beside_gpu(CONTEXT.is_named)
    return [name, _NOTE] if is_shared else [name]


def find_device() -> list[str]:
    """Returns the device's name, and then any notes. It opens the device in a child, so that the
    launcher holds none of a GPU's memory. Call it before any thread starts."""
    _progress.start()
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        status = 1
        try:
            os.dup2(sys.stderr.fileno(), 1)  # drivers print
            try:
                text, status = "\n".join(lines_on_device()), 0
            except Error as error:
                text = str(error)
            os.write(writer, text.encode(errors="replace"))
        finally:
            os._exit(status)
    os.close(writer)
    with open(reader, encoding="utf-8") as pipe:
        text = pipe.read()
    _progress.clear()
    if os.waitpid(child, 0)[1]:
        raise Error(
            text or "the OpenCL driver crashed while the device was opened; run samebits doctor"
        )
    return text.split("\n")
