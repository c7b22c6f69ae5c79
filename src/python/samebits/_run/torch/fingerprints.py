"""Hashes PyTorch's tensors. Requests are enqueued at once, and read after one synchronisation."""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from ..._call import Out, Tensors
from ..._context import CONTEXT
from ..._storage import MAX_RANK
from ...torch._calls import TYPES, run
from ...torch._device import NAME
from ...torch._digests import bytes_of, local_part
from ..process.reporter import IS_STOCK
from ..traces.tally import hash_of

PAGE_ROWS = 4096
_OF_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def with_values(x: Any) -> Any:
    """Returns the tensor that holds the values of x, or None if this process cannot read any."""
    if type(x) is torch.nn.Parameter and not CONTEXT.is_forked:  # most are, in every step
        return None if x.is_meta else x
    if not isinstance(x, torch.Tensor) or torch.nn.parameter.is_lazy(x):
        return None
    while torch._C._functorch.is_functorch_wrapped_tensor(x):
        x = torch._C._functorch.get_unwrapped(x)
    is_fake = x.is_meta or isinstance(x, torch._subclasses.FakeTensor)
    return None if is_fake or (CONTEXT.is_forked and not x.is_cpu) else x


def _plain(x: Any) -> Any:
    """Returns a dense tensor with the same bits, of a type and rank that the library takes."""
    if x.layout is torch.strided and x.dtype in TYPES and not (x.is_neg() or x.is_nested):
        return x if x.dim() <= MAX_RANK else x.flatten()
    x = x.detach()
    if x.is_nested:
        return _plain(torch.cat([part.flatten() for part in x.unbind()]))
    if x.layout is not torch.strided:
        if not x.is_sparse:
            return _plain(x.to_dense())
        parts = x._indices(), _plain(x._values())
        return torch.cat([part.flatten().clone().view(torch.uint8) for part in parts])
    if x.is_quantized:
        return _plain(x.int_repr())
    x = x.resolve_conj().clone()
    return _plain(torch.view_as_real(x) if x.is_complex() else x.view(_OF_SIZE[x.itemsize]))


class Request:
    """Requests hashes. `texts` has each tensor's type and shape, and after `read_all` its hash."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        self.texts = [f"{x.dtype} {'' if x.is_nested else tuple(x.shape)} " for x in tensors]
        by_device: dict[str, dict[int, Any]] = {}
        with CONTEXT.lock, torch._C._DisableTorchDispatch(), torch._C._DisableFuncTorch():
            for index, x in enumerate(map(local_part, tensors)):
                if not x.is_meta:
                    by_device.setdefault(x.device.type, {})[index] = _plain(x)
            for device, group in by_device.items():
                if IS_STOCK or device not in ("cpu", NAME):
                    for index, x in group.items():
                        self.texts[index] += hash_of([bytes_of(x)]) if x.numel() else ""
                    continue
                words = _reserve_rows(device, [(self, index) for index in group])
                run("sb_fingerprints", Out(words), Tensors(list(group.values())), len(group))

    @property
    def hash(self) -> str:
        return hash_of(self.texts)

    @property
    def hash_in_any_order(self) -> str:
        return hash_of(sorted(self.texts))


class _Page(NamedTuple):
    """Holds many hashes in one tensor, so that one copy fetches them."""

    words: Any  # [rows, 2]
    owners: list[tuple[Request, int]]  # of the rows in use


_pages: dict[str, list[_Page]] = {}  # by device
os.register_at_fork(after_in_child=_pages.clear)


def _reserve_rows(device: str, owners: list[tuple[Request, int]]) -> Any:
    pages = _pages.setdefault(device, [])
    if not pages or len(pages[-1].owners) + len(owners) > len(pages[-1].words):
        rows = max(PAGE_ROWS, len(owners))
        with torch.inference_mode(False):
            pages.append(_Page(torch.empty(rows, 2, dtype=torch.int32, device=device), []))
    pages[-1].owners.extend(owners)
    return pages[-1].words[len(pages[-1].owners) - len(owners) : len(pages[-1].owners)]


def read_all() -> None:
    with CONTEXT.lock, torch._C._DisableTorchDispatch(), torch._C._DisableFuncTorch():
        for page in (page for pages in _pages.values() for page in pages):
            rows = page.words[: len(page.owners)].cpu().tolist()
            for (request, index), row in zip(page.owners, rows, strict=True):
                request.texts[index] += str(row)
        _pages.clear()
