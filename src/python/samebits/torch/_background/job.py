"""Defines one collective that runs in the background."""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor

from ..._context import CONTEXT
from .._gate.build import library
from .contexts import Contexts, mark_queue


class Exchange(NamedTuple):
    """Stands for `y.copy_(combine(x.to(place)))`. A rank that keeps no result has no y."""

    y: Tensor | None
    x: Tensor
    place: torch.device
    combine: Callable[[Tensor], Tensor]  # talks to the other ranks, and returns y's elements

    @property
    def tensors(self) -> list[Tensor]:
        return [self.x] if self.y is None else [self.y, self.x]

    def run(self) -> None:
        result = self.combine(self.x.to(self.place))
        if self.y is not None:
            self.y.copy_(result.view(self.y.shape))


@contextmanager
def unobserved() -> Iterator[None]:
    """Hides ops from autograd, modes and transforms, which have seen the collective itself."""
    with (
        torch._C.DisableTorchFunction(),
        torch._C._DisableTorchDispatch(),
        torch._C._DisableFuncTorch(),
        torch._C._AutoDispatchBelowADInplaceOrView(),
    ):
        yield


def _on_copies(exchange: Exchange) -> Exchange:
    """The background thread gets tensors that the program cannot reach. Their buffers must come
    from the program's context, so each is written here."""
    y, x = exchange.y, exchange.x
    place = torch.device("cpu") if CONTEXT.is_cpu else x.device
    operand = torch.empty(x.shape, dtype=x.dtype, device=place).copy_(x)
    result = None if y is None else operand if y is x else operand.new_zeros(y.shape)
    return exchange._replace(y=result, x=operand)


def _byte_range(x: Tensor) -> range:
    """No two storages on the device share an address."""
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    return range(x.data_ptr(), x.data_ptr() + (last + 1) * x.itemsize) if x.numel() else range(0)


class Job:
    """The program's thread makes it and delivers its results. The background thread runs it."""

    def __init__(self, exchanges: Sequence[Exchange], group: object, work: object) -> None:
        self.group, self.work = group, work
        self.has_run = threading.Event()
        self.error: BaseException | None = None
        self.is_delivering = False
        self._copies = [_on_copies(exchange) for exchange in exchanges]
        # An alias keeps the storage, whatever the program assigns to the tensor's data.
        self._results = [
            (exchange.y.detach(), copy.y)
            for exchange, copy in zip(exchanges, self._copies, strict=True)
            if exchange.y is not None and copy.y is not None
        ]
        self._ranges = [_byte_range(y) for y, _ in self._results]
        self.bytes = sum(t.nbytes for t in {t for copy in self._copies for t in copy.tensors})
        self._mark = None if CONTEXT.is_cpu else mark_queue()
        self._tell_gate(1)

    def _tell_gate(self, change: int) -> None:
        for y, _ in self._results:
            library().sb_gate_count_awaited(ctypes.c_void_p(y._cdata), change)

    def writes(self, x: Tensor) -> bool:
        used = _byte_range(x)
        return any(max(r.start, used.start) < min(r.stop, used.stop) for r in self._ranges)

    def run(self, contexts: Contexts, earlier_error: BaseException | None) -> None:
        """After an error the ranks are out of step, so nothing more is sent."""
        try:
            contexts.call_on_gpu("sb_context_await", self._mark)
            if earlier_error:
                raise earlier_error
            for exchange in self._copies:
                exchange.run()
            # Only then may the program's queue read the results.
            contexts.call_on_gpu("sb_finish")
        except Exception as error:
            self.error = error
        finally:
            self.has_run.set()

    def deliver(self) -> None:
        with unobserved():
            for y, result in self._results:
                y.copy_(result)

    def close(self) -> None:
        self._tell_gate(-1)
        self._copies, self._results = [], []
