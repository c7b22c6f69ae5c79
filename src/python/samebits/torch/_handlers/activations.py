"""Further element-wise ops, each a kernel of the library."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...errors import ArgumentError
from .._calls import elementwise
from .._legacy import HANDLERS, handles


def _with_scalars(name: str, tensors: int, *defaults: float) -> Callable[..., Any]:
    """Its arguments are so many tensors, and then as many numbers as there are defaults."""

    def run(*args: Any) -> Tensor:
        given = args[tensors:][: len(defaults)]
        return elementwise(name, *args[:tensors], scalars=(*given, *defaults[len(given) :]))

    return run


def _logit(x: Tensor, eps: float | None = None) -> Tensor:
    low = -1 if eps is None else eps
    return elementwise("sb_logit", x, scalars=(low, 1 - low))


def _logit_backward(dy: Tensor, x: Tensor, eps: float | None = None) -> Tensor:
    bounds_and_outside = (0, 1, math.nan) if eps is None else (eps, 1 - eps, 0)
    return elementwise("sb_logit_backward", dy, x, scalars=bounds_and_outside)


def _halves(x: Tensor, dim: int) -> tuple[Tensor, ...]:
    if x.size(dim) % 2:
        raise ArgumentError(f"axis {dim} of {list(x.shape)} cannot be halved")
    return tuple(x.tensor_split(2, dim))


def _glu_backward(dy: Tensor, x: Tensor, dim: int) -> Tensor:
    values, gates = _halves(x, dim)
    parts = elementwise("sb_glu", dy, gates), elementwise("sb_glu_gate_backward", dy, values, gates)
    return torch.cat(parts, dim)


_SAME_NAME = """hardsigmoid hardsigmoid_backward hardswish hardswish_backward mish mish_backward
    logaddexp xlogy"""
_ALL: dict[str, Callable[..., Any]] = {
    **{name: partial(elementwise, f"sb_{name}") for name in _SAME_NAME.split()},
    "frac": partial(elementwise, "sb_fraction"),
    "leaky_relu": _with_scalars("sb_leaky_relu", 1, 0.01),
    "leaky_relu_backward": _with_scalars("sb_leaky_relu_backward", 2, 0.01),
    "hardtanh_backward": _with_scalars("sb_clamp_backward", 2, -1, 1),
    "softplus": _with_scalars("sb_softplus", 1, 1, 20),
    "softplus_backward": _with_scalars("sb_softplus_backward", 2, 1, 20),
    "logit": _logit,
    "logit_backward": _logit_backward,
    "glu": lambda x, dim=-1: elementwise("sb_glu", *_halves(x, dim)),
    "glu_backward": _glu_backward,
}
HANDLERS.update(_ALL)
HANDLERS["threshold"] = lambda x, threshold, value: torch.where(x <= threshold, value, x)
HANDLERS["_prelu_kernel"] = partial(elementwise, "sb_prelu")


@handles("_prelu_kernel_backward")
def _prelu_backward(dy: Tensor, x: Tensor, slope: Tensor) -> tuple[Tensor, ...]:
    return elementwise("sb_prelu_backward", dy, x, slope), elementwise(
        "sb_prelu_slope_terms", dy, x
    )
