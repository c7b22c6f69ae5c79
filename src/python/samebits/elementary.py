"""Element-wise ops. Operands broadcast as in NumPy."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from ._call import Out, run
from .array import Array, DeviceArray, Operand, elementwise, output


def _unary(name: str) -> Callable[[Operand], Array]:
    return lambda x: elementwise(name, x)


def _binary(name: str) -> Callable[[Operand, Operand], Array]:
    return lambda a, b: elementwise(name, a, b)


negative = _unary("sb_negate")
abs = _unary("sb_abs")
sqrt = _unary("sb_sqrt")
exp = _unary("sb_exp")
expm1 = _unary("sb_expm1")
log = _unary("sb_log")
erf = _unary("sb_erf")
sin = _unary("sb_sin")
cos = _unary("sb_cos")
tanh = _unary("sb_tanh")
sigmoid = _unary("sb_sigmoid")
relu = _unary("sb_relu")
silu = _unary("sb_silu")
gelu = _unary("sb_gelu")

add = _binary("sb_add")
subtract = _binary("sb_subtract")
multiply = _binary("sb_multiply")
divide = _binary("sb_divide")
maximum = _binary("sb_maximum")
minimum = _binary("sb_minimum")
power = _binary("sb_pow")


def fma(a: Operand, b: Operand, c: Operand) -> Array:
    """a * b + c, rounded once."""
    return elementwise("sb_fma", a, b, c)


def elu(x: Operand, alpha: float = 1.0) -> Array:
    return elementwise("sb_elu", x, scalars=(alpha,))


def astype(x: Operand, dtype: DTypeLike) -> Array:
    """Between float32 and float16 or int32."""
    x = x if isinstance(x, DeviceArray) else np.asarray(x)
    y = output(x.shape, x, dtype=dtype)
    run("sb_cast", Out(y), x)
    return y
