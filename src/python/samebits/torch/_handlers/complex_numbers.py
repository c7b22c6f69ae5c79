"""Does the complex arithmetic that spectrograms need, on the real and imaginary parts."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ...errors import ArgumentError
from .._calls import broadcast_result, compute, elementwise
from .._device import NAME, is_on_device
from .._refusals import Unsupported, UnsupportedType

Operand = Tensor | complex


def parts_of(z: Tensor) -> Tensor:
    """Returns a view with the two parts along one more axis."""
    return torch.view_as_real(z.resolve_conj())


def from_parts(parts: Tensor) -> Tensor:
    return torch.view_as_complex(parts.contiguous())


def from_cartesian(real: Tensor, imag: Tensor) -> Tensor:
    return from_parts(torch.stack([*torch.broadcast_tensors(real, imag)], -1))


def polar(abs: Tensor, angle: Tensor) -> Tensor:
    return from_cartesian(abs * angle.cos(), abs * angle.sin())


def _is_complex(x: Operand) -> bool:
    return x.is_complex() if isinstance(x, Tensor) else isinstance(x, complex)


def _parts_of_both(a: Operand, b: Operand) -> tuple[Tensor, Tensor]:
    if (dtype := torch.result_type(a, b)) is not torch.complex64:
        raise UnsupportedType(dtype)
    device = NAME if is_on_device(a) or is_on_device(b) else "cpu"
    first, second = (parts_of(torch.as_tensor(x, dtype=dtype, device=device)) for x in (a, b))
    return first, second


def _of_two_complex(name: str, a: Operand, b: Operand) -> Tensor:
    parts = _parts_of_both(a, b)
    return from_parts(compute(name, broadcast_result(parts, torch.float32), *parts))


def _for_both_parts(real: Operand) -> Operand:
    return real.unsqueeze(-1) if isinstance(real, Tensor) and real.dim() else real


def mul(x: Operand, other: Operand) -> Tensor:
    if not _is_complex(x):
        x, other = other, x
    if isinstance(x, Tensor) and not _is_complex(other):
        return from_parts(parts_of(x) * _for_both_parts(other))
    return _of_two_complex("sb_complex_multiply", x, other)


def div(x: Operand, other: Operand, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode:
        raise Unsupported("for complex numbers")
    if isinstance(x, Tensor) and not _is_complex(other):
        return from_parts(parts_of(x) / _for_both_parts(other))
    return _of_two_complex("sb_complex_divide", x, other)


def add(x: Tensor, other: Operand, alpha: complex = 1) -> Tensor:
    return from_parts(torch.add(*_parts_of_both(x, other if alpha == 1 else mul(other, alpha))))


def sub(x: Tensor, other: Operand, alpha: complex = 1) -> Tensor:
    return from_parts(torch.sub(*_parts_of_both(x, other if alpha == 1 else mul(other, alpha))))


def sum(
    x: Tensor,
    dim: list[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    real, imag = parts_of(x.to(dtype or x.dtype)).unbind(-1)
    return from_cartesian(real.sum(dim, keepdim), imag.sum(dim, keepdim))


def mean(
    x: Tensor,
    dim: list[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    real, imag = parts_of(x.to(dtype or x.dtype)).unbind(-1)
    return from_cartesian(real.mean(dim, keepdim), imag.mean(dim, keepdim))


def abs(x: Tensor) -> Tensor:
    return elementwise("sb_hypot", *parts_of(x).unbind(-1))


def angle(x: Tensor) -> Tensor:
    real, imag = parts_of(x).unbind(-1)
    return elementwise("sb_atan2", imag, real)


def sgn(x: Tensor) -> Tensor:
    size = abs(x)
    return div(x, size.masked_fill(size == 0, 1))


def conj_physical(x: Tensor) -> Tensor:
    real, imag = parts_of(x).unbind(-1)
    return from_cartesian(real, imag.neg())


def exp(x: Tensor) -> Tensor:
    real, imag = parts_of(x).unbind(-1)
    return polar(real.exp(), imag)


def neg(x: Tensor) -> Tensor:
    return from_parts(parts_of(x).neg())


def reciprocal(x: Tensor) -> Tensor:
    return div(1, x)


def _check_types(a: Tensor, b: Tensor) -> None:
    if a.dtype is not b.dtype:
        raise ArgumentError(f"expected operands of one type, but got {a.dtype} and {b.dtype}")


def _part_by_part(write: Callable[[Tensor, Tensor], Tensor], x: Tensor, source: Tensor) -> Tensor:
    pairs = zip(parts_of(x).unbind(-1), parts_of(source).unbind(-1), strict=True)
    return from_cartesian(*(write(part, written) for part, written in pairs))


def index_add(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: complex = 1) -> Tensor:
    _check_types(x, source)
    scaled = source if alpha == 1 else mul(source, alpha)
    return _part_by_part(lambda part, added: part.index_add(dim, index, added), x, scaled)


def index_put(
    x: Tensor,
    indices: list[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor:
    _check_types(x, values)
    put = torch.ops.aten.index_put.default
    return _part_by_part(lambda part, new: put(part, indices, new, accumulate), x, values)


def _product(real_product: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor) -> Tensor:
    """Takes four real products, each in its own order, and then one sum for each part."""
    _check_types(x, y)
    (a, b), (c, d) = parts_of(x).unbind(-1), parts_of(y).unbind(-1)
    real = real_product(a, c) - real_product(b, d)
    return from_cartesian(real, real_product(a, d) + real_product(b, c))


def mm(x: Tensor, mat2: Tensor) -> Tensor:
    return _product(torch.mm, x, mat2)


def bmm(x: Tensor, mat2: Tensor) -> Tensor:
    return _product(torch.bmm, x, mat2)


def mv(x: Tensor, vec: Tensor) -> Tensor:
    return _product(torch.mv, x, vec)


def _drawn_into(z: Tensor, generator: torch.Generator | None, *, is_normal: bool) -> Tensor:
    """The parts of a normal number share a variance of 1. A `dtype` can make z real."""
    parts = torch.view_as_real(z) if z.is_complex() else z
    if is_normal:
        parts.normal_(0, math.sqrt(0.5) if z.is_complex() else 1, generator=generator)
    else:
        parts.uniform_(generator=generator)
    return z


def rand(size: list[int], *, generator: torch.Generator | None = None, **options: Any) -> Tensor:
    return _drawn_into(torch.empty(size, **options), generator, is_normal=False)


def randn(size: list[int], *, generator: torch.Generator | None = None, **options: Any) -> Tensor:
    return _drawn_into(torch.empty(size, **options), generator, is_normal=True)


def rand_like(x: Tensor, *, generator: torch.Generator | None = None, **options: Any) -> Tensor:
    return _drawn_into(torch.empty_like(x, **options), generator, is_normal=False)


def randn_like(x: Tensor, *, generator: torch.Generator | None = None, **options: Any) -> Tensor:
    return _drawn_into(torch.empty_like(x, **options), generator, is_normal=True)
