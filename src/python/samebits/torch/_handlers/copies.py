"""Copies the tensors that the library cannot describe, to, from and on the device."""

import torch
from torch import Tensor

from .._calls import TYPES

_SAME_SIZE = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def as_integers(x: Tensor) -> Tensor:
    """Returns a view of the bits."""
    return x.view(_SAME_SIZE[x.itemsize])


def _parts(z: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the real and the imaginary part. That of a conjugate view is a negated one."""
    if not z.is_complex():
        return z, torch.zeros((), dtype=z.dtype, device="cpu")
    real, imaginary = torch.view_as_real(z._conj() if z.is_conj() else z).unbind(-1)
    return real, torch._neg_view(imaginary) if z.is_conj() else imaginary


def copy_complex(x: Tensor, src: Tensor | complex, non_blocking: bool = False) -> Tensor:
    source = src if isinstance(src, Tensor) else torch.tensor(src, dtype=x.dtype, device="cpu")
    pairs = list(zip(_parts(x), _parts(source), strict=True))
    for target, part in pairs if x.is_complex() else pairs[:1]:
        target.copy_(part)
    return x


def copy_other(x: Tensor, src: Tensor, non_blocking: bool = False) -> Tensor:
    if src._is_zerotensor():
        return x.zero_()
    if x.is_neg() or src.is_neg():
        target, source = (torch._neg_view(t) if t.is_neg() else t for t in (x, src))
        target.copy_(source if x.is_neg() == src.is_neg() else source.neg())
    elif x.dtype is src.dtype:
        as_integers(x).copy_(as_integers(src))
    else:
        # Only the host converts a type that the library lacks.
        assert not {x.dtype, src.dtype} <= TYPES.keys()
        x.copy_(src.cpu().to(x.dtype))
    return x


def fill_other(x: Tensor, value: Tensor | complex = 0) -> Tensor:
    """Fills a complex tensor, or one of a type that the library lacks."""
    if not isinstance(value, Tensor):
        value = torch.scalar_tensor(value, dtype=x.dtype, device="cpu")
    return x.copy_(value)


def item_of_other(x: Tensor) -> complex:
    return x.cpu().item()


def can_share_an_identity(x: Tensor, other: Tensor) -> bool:
    """Says whether `x.data = other` works, by which Module.to keeps its parameters and ties."""
    devices = "cpu", torch._C._get_privateuse1_backend_name()
    return all(t.layout is torch.strided and t.device.type in devices for t in (x, other))
