"""Words the error for an op that samebits does not cover."""

import os
import sys
import traceback

import torch

from ..errors import NotCoveredError


class Unsupported(Exception):
    """Is raised by a handler with the reason, such as "for sparse gradients". The gate adds the
    op's name."""


class UnsupportedType(Unsupported):
    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__(f"in {dtype}")


def users_line() -> str:
    """Names the innermost line outside PyTorch and this package."""
    folders = os.path.dirname(torch.__file__), os.path.dirname(os.path.dirname(__file__))
    libraries = tuple(folder + os.sep for folder in folders)
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not frame.f_code.co_filename.startswith(libraries):
            return f" It was called from {frame.f_code.co_filename}, line {line}."
    return ""


def refusal(op: object, reason: Unsupported | str = "") -> NotCoveredError:
    advice = (
        "Convert to float32, in which most ops are covered"
        if isinstance(reason, UnsupportedType)
        else "Use ops that are covered"
    )
    subject = f"{op} {reason}".rstrip()
    return NotCoveredError(
        f"samebits does not cover {subject}, so its bits could differ between machines."
        f"{users_line()} {advice}: docs/guides/pytorch.md lists them."
    )
