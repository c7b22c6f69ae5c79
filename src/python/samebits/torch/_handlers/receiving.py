"""Defines the work of receiving a message into tensors on the device."""

from collections.abc import Callable
from datetime import timedelta

import torch
from torch.distributed import Work


class Receiving(Work):
    """Stands for Gloo's work on the cpu. The first wait for it uploads the message."""

    def __init__(self, work: Work, upload: Callable[[], None]) -> None:
        super().__init__()
        self._work, self._upload = work, upload
        _pending.add(self)

    def wait(self, timeout: timedelta = timedelta(0)) -> bool:
        if self in _pending:
            _pending.remove(self)
            self._work.wait(timeout)
            with torch.no_grad():
                self._upload()
        return True

    def is_completed(self) -> bool:
        return self not in _pending

    def _source_rank(self) -> int:
        return self._work._source_rank()


# PyTorch holds only the C++ half of a work, which does not keep the Python half alive.
_pending: set[Receiving] = set()
