"""Fourier transforms, their windows, and the complex arithmetic that spectrograms need."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..._library import lib
from .._calls import broadcast_result, compute, elementwise, new_tensor
from .._device import is_on_device
from .._legacy import HANDLERS, OF_COMPLEX, formula, handles
from .._refusals import Unsupported, UnsupportedType


def _parts(z: Tensor) -> Tensor:
    """A view with the two parts along one more axis."""
    return torch.view_as_real(z.resolve_conj())


def _joined(parts: Tensor) -> Tensor:
    return torch.view_as_complex(parts.contiguous())


@handles("complex")
def _complex(real: Tensor, imaginary: Tensor) -> Tensor:
    return _joined(torch.stack(torch.broadcast_tensors(real, imaginary), -1))


@handles("polar")
@formula
def _polar(length: Tensor, angle: Tensor) -> Tensor:
    return _complex(length * angle.cos(), length * angle.sin())


def _transformed(x: Tensor, axis: int, count: int, parts: int, inverse: bool, scale: int) -> Tensor:
    """PyTorch's normalisations are the values of sb_fft_scale."""
    shape = [*x.shape[:-1], parts]
    shape[axis] = count
    return compute("sb_fft", new_tensor(x, *shape), x, axis, inverse, scale)


def _along_axes(x: Tensor, axes: Sequence[int], inverse: bool, scale: int) -> Tensor:
    for axis in reversed(axes):
        x = _transformed(x, axis, x.shape[axis], 2, inverse, scale)
    return x


@handles("_fft_r2c")
def _of_real(x: Tensor, axes: Sequence[int], scale: int, onesided: bool) -> Tensor:
    length = x.shape[axes[-1]]
    y = _transformed(
        x[..., None], axes[-1], length // 2 + 1 if onesided else length, 2, False, scale
    )
    return _joined(_along_axes(y, axes[:-1], False, scale))


def _to_real(z: Tensor, axes: Sequence[int], scale: int, length: int) -> Tensor:
    x = _along_axes(_parts(z).narrow(axes[-1], 0, length // 2 + 1), axes[:-1], True, scale)
    return _transformed(x, axes[-1], length, 1, True, scale)[..., 0]


def _between_complex(z: Tensor, axes: Sequence[int], scale: int, forward: bool) -> Tensor:
    return _joined(_along_axes(_parts(z), axes, not forward, scale)) if axes else z.clone()


def _is_complex(x: Any) -> bool:
    return x.is_complex() if torch.is_tensor(x) else isinstance(x, complex)


def _as_parts(*operands: Any) -> list[Tensor]:
    if torch.result_type(*operands) is not torch.complex64:
        raise UnsupportedType(torch.result_type(*operands))
    place = next((x.device for x in operands if is_on_device(x)), "cpu")
    return [_parts(torch.as_tensor(x, dtype=torch.complex64, device=place)) for x in operands]


def _product(name: str, a: Any, b: Any, **options: Any) -> Tensor:
    """`name` is a handler's, which applies a real factor or divisor to both parts."""
    if options.get("rounding_mode"):
        raise Unsupported("for complex numbers")
    if name == "mul" and not _is_complex(a):
        a, b = b, a
    if not _is_complex(b) and torch.is_tensor(a):
        factor = b.unsqueeze(-1) if torch.is_tensor(b) and b.dim() else b
        return _joined(formula(getattr(torch, name))(_parts(a), factor))
    parts = _as_parts(a, b)
    op = "sb_complex_multiply" if name == "mul" else "sb_complex_divide"
    return _joined(compute(op, broadcast_result(parts, torch.float32), *parts))


def _sum_of_two(name: str, a: Tensor, b: Tensor | complex, alpha: complex = 1) -> Tensor:
    return _joined(HANDLERS[name](*_as_parts(a, b if alpha == 1 else _product("mul", b, alpha))))


def _reduced(
    name: str,
    z: Tensor,
    dim: Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
) -> Tensor:
    return _complex(*(HANDLERS[name](part, dim, keepdim) for part in _parts(z).unbind(-1)))


def _magnitude(z: Tensor) -> Tensor:
    return elementwise("sb_hypot", *_parts(z).unbind(-1))


def _direction(z: Tensor) -> Tensor:
    size = _magnitude(z)
    return _product("div", z, size.masked_fill(size == 0, 1))


def _conjugate(z: Tensor) -> Tensor:
    real, imaginary = _parts(z).unbind(-1)
    return _complex(real, HANDLERS["neg"](imaginary))


def _exponential(z: Tensor) -> Tensor:
    real, imaginary = _parts(z).unbind(-1)
    return _polar(HANDLERS["exp"](real), imaginary)


OF_COMPLEX.update({name: partial(_product, name) for name in ("mul", "div")})
OF_COMPLEX.update({name: partial(_sum_of_two, name) for name in ("add", "sub")})
OF_COMPLEX.update({name: partial(_reduced, name) for name in ("sum", "mean")})
OF_COMPLEX.update(
    _fft_c2c=_between_complex,
    _fft_c2r=_to_real,
    _conj_physical=_conjugate,
    abs=_magnitude,
    angle=lambda z: elementwise("sb_atan2", *_parts(z).unbind(-1)[::-1]),
    exp=_exponential,
    neg=lambda z: _joined(HANDLERS["neg"](_parts(z))),
    reciprocal=lambda z: _product("div", 1, z),
    sgn=_direction,
)


def _window(
    shape: int,
    length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: torch.dtype | None = None,
    **placement: Any,
) -> Tensor:
    y = torch.empty(length, dtype=dtype, **placement)
    return y if y.is_meta else compute("sb_window", y, shape, periodic, alpha, beta)


def _hann(length: int, periodic: bool = True, **placement: Any) -> Tensor:
    return _window(lib.SB_WINDOW_COSINE, length, periodic, 0.5, 0.5, **placement)


def _kaiser(length: int, periodic: bool = True, beta: float = 12, **placement: Any) -> Tensor:
    return _window(lib.SB_WINDOW_KAISER, length, periodic, beta=beta, **placement)


HANDLERS.update(
    hamming_window=partial(_window, lib.SB_WINDOW_COSINE),
    blackman_window=partial(_window, lib.SB_WINDOW_BLACKMAN),
    bartlett_window=partial(_window, lib.SB_WINDOW_BARTLETT),
    hann_window=_hann,
    kaiser_window=_kaiser,
)
