"""Answers the gate when it hands a call to Python."""

import ctypes
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import torch
from torch import Tensor
from torch._C import DispatchKey, DispatchKeySet
from torch._ops import OpOverload

from ..._library import lib
from ...errors import ArgumentError, DTypeError, of_status
from .._calls import unusual_type
from .._refusals import Unsupported, UnsupportedType, refusal
from .._rows import COMPLEX, EVERYTHING, EXACT, OTHER_TYPES, SPARSE, Handler, Op
from . import as_in_the_program
from .build import library
from .host import run_leftover as run_leftover
from .many_axes import with_fewer_axes
from .precision import has_floats, in_one_precision, tensors_in

if TYPE_CHECKING:
    Overload: TypeAlias = OpOverload[..., Any]
else:
    Overload = OpOverload

_BACKEND_KEYS = "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional", "CPU"
# The gate's words for the operands that may have a row of their own.
_KINDS = {b"complex": COMPLEX, b"sparse": SPARSE, b"other types": OTHER_TYPES}


def _raise_failure(operands: Sequence[object], is_refusal: bool) -> NoReturn:
    """Raises what a C handler has reported."""
    status, cause = ctypes.c_int(), ctypes.c_int()
    text = library().sb_gate_failure(ctypes.byref(status), ctypes.byref(cause))
    error = of_status(status.value, cause.value, text.decode(errors="replace"))
    if is_refusal and cause.value != lib.SB_CAUSE_DTYPE:
        raise Unsupported(str(error))
    if is_refusal and (dtype := unusual_type(operands)):
        raise UnsupportedType(dtype) from error
    raise error


def _reason_for_refusal(operands: Sequence[object]) -> Unsupported:
    tensors = list(tensors_in(operands))
    for x in tensors:
        if x.layout is not torch.strided or x.is_nested:
            return Unsupported("for nested tensors" if x.is_nested else "for sparse tensors")
        if not (x.is_cpu or x.device.type == torch._C._get_privateuse1_backend_name()):
            return Unsupported(f"on {x.device}")
    if any(x.is_complex() for x in tensors) or any(isinstance(x, complex) for x in operands):
        return Unsupported("for complex numbers")
    odd_types = (x.dtype for x in tensors if x.is_floating_point() and x.itemsize == 1)
    return next(map(UnsupportedType, odd_types), Unsupported())


def _only_calls_ops(op: Overload) -> bool:
    """Returns whether an op outside aten is a composite, or has a kernel that is written in Python.
    The gate sees the ops that these call, as it sees those of any Python function."""
    if op.has_kernel_for_dispatch_key(DispatchKey.CompositeImplicitAutograd):
        return op.namespace != "aten"
    definition = torch._library.custom_ops.OPDEFS.get(op.name())
    in_python = (f"{op.name().replace('::', '/')}/{key}" for key in _BACKEND_KEYS)
    is_pythons = definition is not None or not torch.library._impls.isdisjoint(in_python)
    return is_pythons and op.namespace != "aten"


def _forwards_zeros(op: Overload, operands: Sequence[object]) -> bool:
    """Autograd's zeros without memory reach the sum and the product with a number, whose kernels
    only call the overloads that know such zeros."""
    has_zeros = any(x._is_zerotensor() for x in tensors_in(operands))
    has_kernel = op.has_kernel_for_dispatch_key
    is_in_parts = has_kernel(DispatchKey.CompositeExplicitAutograd)
    return has_zeros and is_in_parts and not has_kernel(DispatchKey.CPU)


class Kernel:
    """Serves one overload. A handler returns new tensors, or the very tensor that it has written
    in place, and the gate stores the results of the in-place and `out` forms."""

    def __init__(self, op: Overload, rows: Sequence[Op]) -> None:
        self.op = op
        parameters = op._schema.arguments
        self.outs = [p.name for p in parameters if p.kwarg_only and p.is_write]
        self.has_dtype = any(p.name == "dtype" and p.kwarg_only for p in parameters)
        self.is_exact = any(EXACT in row.takes for row in rows)
        self.handlers: dict[bytes, Handler] = {}
        for row in rows:
            if not callable(row.runner):
                continue
            kinds = [word for word, flag in _KINDS.items() if flag in row.takes]
            if EVERYTHING in row.takes:
                self.handlers[b"everything"] = row.runner
            elif kinds:
                self.handlers.update(dict.fromkeys(kinds, row.runner))
            else:
                self.handlers[b"plain"] = in_one_precision(op, row.runner, row.takes)

    def __call__(self, *args: object, **kwargs: object) -> object:
        request = library().sb_gate_request()
        try:
            return self._answer(request, args, kwargs)
        except Unsupported as reason:
            raise refusal(self.op, reason) from None
        except DTypeError as error:
            # Tensor's operators swallow a TypeError, and Python would then run `a += b` as `a + b`.
            raise ArgumentError(str(error)) from error

    def _answer(
        self, request: bytes, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> object:
        if request == b"everything":
            return self.handlers[request](self.op, *args, **kwargs)
        if request in self.handlers:
            return self._run(self.handlers[request], args, kwargs)
        if request == b"many axes":
            return self._run(with_fewer_axes(self.op, self.is_exact), args, kwargs)
        if request == b"on the host":
            return run_leftover(self.op, *args, **kwargs)
        operands = *args, *kwargs.values()
        if request != b"refuse":
            _raise_failure(operands, is_refusal=request == b"unsupported")
        if _only_calls_ops(self.op) or _forwards_zeros(self.op, operands):
            return self._run_own_kernel(args, kwargs)
        raise _reason_for_refusal(operands)

    def _run_own_kernel(self, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        """The kernel for the cpu serves the device too, so that both take one path."""
        with as_in_the_program():
            return self.op.redispatch(DispatchKeySet(DispatchKey.CPU), *args, **kwargs)

    def _run(self, handler: Handler, args: tuple[object, ...], kwargs: dict[str, object]) -> object:
        options = {name: value for name, value in kwargs.items() if name not in self.outs}
        out = kwargs[self.outs[0]] if self.outs else None
        if isinstance(out, Tensor):
            handler = self._following(out, handler, [*args, *options.values()], options)
        results = handler(*args, **options)
        return run_leftover(self.op, *args, **kwargs) if results is NotImplemented else results

    def _following(
        self, out: Tensor, handler: Handler, operands: list[object], options: dict[str, object]
    ) -> Callable[..., object]:
        """PyTorch computes in the operands' type, and converts the result to that of `out`. Only
        factories, and sums and products into float64, compute in the type of `out`."""
        if not any(True for _ in tensors_in(operands)):
            options.update(dtype=out.dtype, device=out.device)
        elif self.has_dtype and out.dtype is torch.float64:
            options["dtype"] = options.get("dtype") or out.dtype
        elif self.has_dtype and out.is_floating_point() and not has_floats(operands):
            options["dtype"] = options.get("dtype") or torch.get_default_dtype()
        elif out.is_floating_point() and not has_floats(operands):
            without_out: Handler = self.op.overloadpacket
            return without_out
        return handler
