"""Neural-network ops that give the same bits on every OpenCL device, for NumPy arrays.

`samebits.torch` and `samebits.spacy` put whole training runs on them.
"""

import importlib
from types import ModuleType

from ._context import device_info, synchronize, use_device
from .array import DeviceArray, matmul, to_device
from .axes import (
    argmax,
    argmin,
    argsort,
    cumsum,
    dot,
    log_softmax,
    max,
    mean,
    min,
    norm,
    softmax,
    sort,
    sum,
    top_k,
    var,
)
from .elementary import (
    abs,
    add,
    astype,
    cos,
    divide,
    elu,
    erf,
    exp,
    expm1,
    fma,
    gelu,
    log,
    maximum,
    minimum,
    multiply,
    negative,
    power,
    relu,
    sigmoid,
    silu,
    sin,
    sqrt,
    subtract,
    tanh,
)
from .errors import (
    ArgumentError,
    BadIndexError,
    DeviceMemoryError,
    DTypeError,
    Error,
    NotCoveredError,
)
from .layers import (
    attention,
    convolution,
    cross_entropy,
    digest,
    layer_norm,
    linear,
    rms_norm,
    scatter_add,
    take,
)
from .random import dropout, integers, normal, permutation, uniform
from .trace import Trace

__all__ = [
    "ArgumentError", "BadIndexError", "DTypeError", "DeviceArray", "DeviceMemoryError", "Error",
    "NotCoveredError", "Trace", "abs", "add", "argmax", "argmin", "argsort", "astype",
    "attention", "convolution", "cos", "cross_entropy", "cumsum", "device_info", "digest",
    "divide", "dot", "dropout", "elu", "erf", "exp", "expm1", "fma", "gelu", "integers",
    "layer_norm", "linear", "log", "log_softmax", "matmul", "max", "maximum", "mean", "min",
    "minimum", "multiply", "negative", "norm", "normal", "permutation", "power", "relu",
    "rms_norm", "scatter_add", "sigmoid", "silu", "sin", "softmax", "sort", "sqrt", "subtract",
    "sum", "synchronize", "take", "tanh", "to_device", "top_k", "uniform", "use_device", "var",
]  # fmt: skip


def __getattr__(name: str) -> ModuleType:
    if name in ("torch", "spacy"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
