"""The rarer element-wise functions."""

import math
from functools import partial

import torch
from torch import Tensor

from ...errors import ArgumentError
from .._calls import as_floats, compute, elementwise, new_tensor, require
from .._legacy import HANDLERS, handles, multiply

_SAME_NAME = """tan asin acos atan atan2 hypot sinc sinh cosh asinh acosh atanh erfc erfinv i0
    lgamma digamma polygamma floor_divide logaddexp2"""
_SPECIAL = "xlog1py erfcx ndtri log_ndtr i1 i0e i1e zeta"
_POLYNOMIALS = """chebyshev_t chebyshev_u chebyshev_v chebyshev_w hermite_h hermite_he laguerre_l
    legendre_p"""
HIGHEST_DEGREE = 1000
_OPS = {name: name for name in _SAME_NAME.split()} | {f"special_{n}": n for n in _SPECIAL.split()}
_OPS |= {
    "fmod": "truncated_remainder",
    "remainder": "floor_remainder",
    "igamma": "gammainc",
    "igammac": "gammaincc",
    "special_modified_bessel_i0": "i0",
    "special_modified_bessel_i1": "i1",
    "special_entr": "entropy_term",
    "_standard_gamma_grad": "gamma_sample_slope",
    "_dirichlet_grad": "beta_sample_slope",
}
HANDLERS.update({name: partial(elementwise, f"sb_{op}") for name, op in _OPS.items()})
HANDLERS["polygamma_"] = lambda x, n: elementwise("sb_polygamma", n, x)
HANDLERS["deg2rad"] = lambda x: multiply(x, math.pi / 180)
HANDLERS["rad2deg"] = lambda x: multiply(x, 180 / math.pi)
HANDLERS["angle"] = lambda x: elementwise("sb_atan2", 0, HANDLERS["add"](x, 0))


def _ignoring_nan(name: str, a: Tensor, b: Tensor) -> Tensor:
    return torch.where(a != a, b, torch.where(b != b, a, elementwise(name, a, b)))


HANDLERS.update(
    fmax=partial(_ignoring_nan, "sb_maximum"), fmin=partial(_ignoring_nan, "sb_minimum")
)


HANDLERS["ldexp"] = partial(elementwise, "sb_ldexp")


@handles("mvlgamma")
def _multivariate_lgamma(x: Tensor, p: int) -> Tensor:
    return compute("sb_multivariate_lgamma", new_tensor(as_floats(x), *x.shape), as_floats(x), p)


HANDLERS["celu"] = lambda x, alpha=1: HANDLERS["elu"](x, alpha, 1, 1 / alpha)


def _unless_within(y: Tensor, x: Tensor, limit: float = 0.5) -> Tensor:
    return y.masked_fill((x >= -limit) & (x <= limit), 0)


@handles("softshrink")
def _softshrink(x: Tensor, limit: float = 0.5) -> Tensor:
    if not limit >= 0:
        raise ArgumentError(f"lambda is {limit}, and must not be negative")
    return HANDLERS["sub"](x, HANDLERS["clamp"](x, -limit, limit))


HANDLERS["hardshrink"] = lambda x, limit=0.5: _unless_within(x, x, limit)
HANDLERS["hardshrink_backward"] = HANDLERS["softshrink_backward"] = _unless_within


def _polynomial(name: str, is_shifted: bool, x: Tensor, degree: Tensor) -> Tensor:
    require(
        degree <= HIGHEST_DEGREE, f"the degree of a polynomial must be at most {HIGHEST_DEGREE}"
    )
    return elementwise(f"sb_{name}", elementwise("sb_fma", x, 2, -1) if is_shifted else x, degree)


for _name in _POLYNOMIALS.split():
    _op = _name.replace("_", "_polynomial_")
    HANDLERS[f"special_{_op}"] = partial(_polynomial, _name, False)
    if "chebyshev" in _name:
        HANDLERS[f"special_shifted_{_op}"] = partial(_polynomial, _name, True)
