"""Neural-network ops that give the same bits on every OpenCL device, for NumPy arrays.

`samebits.torch` and `samebits.spacy` put whole training runs on them.
"""

import importlib
import sys
from types import ModuleType

# `samebits doctor` must start where the C library does not load, as without an OpenCL loader. There
# the package imports, and `__getattr__` raises the error at the first use of a public name.
try:
    from . import _library, _numpy_threads  # noqa: F401
except OSError:
    pass
except Exception:  # The doctor also explains a broken NumPy or cffi, and a wrong SAMEBITS_PREFIX.
    if sys.argv[1:2] != ["doctor"]:
        raise
else:
    from ._context import device_info, memory_info, synchronize, trim_memory, use_device
    from ._library import prefix
    from ._live import load_ipython_extension, start, traced  # noqa: F401
    from .array import DeviceArray, astype, matmul, to_device
    from .axes import (
        all,
        any,
        argmax,
        argmin,
        argsort,
        cumprod,
        cumsum,
        dot,
        log_softmax,
        max,
        mean,
        min,
        norm,
        prod,
        softmax,
        sort,
        sum,
        top_k,
        var,
    )
    from .elementwise import (
        abs,
        add,
        bitwise_and,
        bitwise_not,
        bitwise_or,
        bitwise_xor,
        cos,
        divide,
        elu,
        equal,
        erf,
        exp,
        expm1,
        floor_divide,
        fma,
        fmod,
        gelu,
        gelu_tanh,
        greater,
        greater_equal,
        left_shift,
        less,
        less_equal,
        log,
        log1p,
        log2,
        log10,
        logical_and,
        logical_not,
        logical_or,
        logical_xor,
        maximum,
        minimum,
        multiply,
        negative,
        not_equal,
        power,
        relu,
        remainder,
        right_shift,
        sigmoid,
        silu,
        sin,
        sqrt,
        subtract,
        tanh,
        truncated_divide,
        where,
    )
    from .errors import (
        ArgumentError,
        BadIndexError,
        Cause,
        DeviceMemoryError,
        DifferenceError,
        DTypeError,
        Error,
        NotCoveredError,
    )
    from .indexing import index, index_put, put_along_axis, take_along_axis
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

    # This is SB_VERSION of the C library. Asking for it loads no driver.
    __version__: str = _library.decoded(_library.function("sb_version")())

__all__ = [
    "ArgumentError", "BadIndexError", "Cause", "DTypeError", "DeviceArray", "DeviceMemoryError",
    "DifferenceError", "Error", "NotCoveredError", "Trace", "abs", "add", "all", "any", "argmax",
    "argmin", "argsort", "astype", "attention", "bitwise_and", "bitwise_not", "bitwise_or",
    "bitwise_xor", "convolution", "cos", "cross_entropy", "cumprod", "cumsum", "device_info",
    "digest", "divide", "dot", "dropout", "elu", "equal", "erf", "exp", "expm1", "floor_divide",
    "fma", "fmod", "gelu", "gelu_tanh", "greater", "greater_equal", "index", "index_put",
    "integers", "layer_norm", "left_shift", "less", "less_equal", "linear", "log", "log1p", "log2",
    "log10", "log_softmax", "logical_and", "logical_not", "logical_or", "logical_xor", "matmul",
    "max", "maximum", "mean", "memory_info", "min", "minimum", "multiply", "negative", "norm",
    "normal", "not_equal", "permutation", "power", "prefix", "prod", "put_along_axis", "relu",
    "remainder", "right_shift", "rms_norm", "scatter_add", "sigmoid", "silu", "sin", "softmax",
    "sort", "sqrt", "start", "subtract", "sum", "synchronize", "take", "take_along_axis", "tanh",
    "to_device", "top_k", "traced", "trim_memory", "truncated_divide", "uniform", "use_device",
    "var", "where",
]  # fmt: skip


def __getattr__(name: str) -> ModuleType:
    if name in ("torch", "spacy"):
        return importlib.import_module(f".{name}", __name__)
    if name in (*__all__, "__version__", "load_ipython_extension"):
        importlib.import_module("._library", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
