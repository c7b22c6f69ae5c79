"""Calls of ops on PyTorch's tensors. Those on the cpu are borrowed, and the call waits. With those
on the device it only enqueues."""

import ctypes
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import is_fake

from .._call import Batch, Out, Ref, Tensors
from .._context import CONTEXT, Context
from .._helper import run_in_helper
from .._library import address_of, lib
from .._nested import leaves
from .._placement import PLACEMENT
from .._storage import BFLOAT16, TYPE_CODES, describe
from ..errors import ArgumentError, Cause, Error
from ._background import deliver_into
from ._device import NAME, is_on_device
from ._gate.build import library
from ._refusals import Unsupported, UnsupportedType

# The library's types, as `describe` names them.
TYPES = {getattr(torch, dtype.name): dtype for dtype in TYPE_CODES if dtype != BFLOAT16}
TYPES[torch.bfloat16] = BFLOAT16


def require_float(dtype: torch.dtype | None) -> None:
    if dtype is not None and not dtype.is_floating_point:
        raise UnsupportedType(dtype)


def require(holds: Tensor | bool, message: str) -> None:
    if isinstance(holds, Tensor) and is_fake(holds):
        # A graph is being captured. It has no values yet, so the check becomes a part of it.
        torch._assert_async(holds.all(), message)
    elif not (holds.all() if isinstance(holds, Tensor) else holds):
        raise ArgumentError(message)


def _check(x: Tensor) -> None:
    if not (x.is_cpu or x.device.type == NAME) or x.layout is not torch.strided or x.is_nested:
        raise Unsupported(f"for nested or {x.layout} tensors on {x.device}")
    if not torch._C._has_storage(x):
        raise Unsupported("for a tensor without a storage, as under torch.func")
    if x.dtype not in TYPES:
        raise UnsupportedType(x.dtype)
    if not x._is_zerotensor():
        _require_memory(x)


def _require_memory(x: Tensor) -> None:
    """A storage can shrink under its tensors, as FSDP makes it do."""
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride(), strict=True))
    needed, found = (x.storage_offset() + last + 1) * x.itemsize, x.untyped_storage().nbytes()
    if x.numel() and needed > found:
        raise ArgumentError(f"a tensor needs a storage of {needed} bytes, and has one of {found}")


def _two_devices() -> Error:
    return Error(
        f"Expected all tensors to be on the same device, but found {NAME}:0 and cpu. "
        "Note that x.is_cuda is false on this device, so code must go by x.device."
    )


class TensorBatch(Batch):
    """Takes tensors too. Going through NumPy would be slower, and forbid resizing them."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._on_device: bool | None = None  # as the first tensor is
        self._temporaries: list[Tensor] = []

    def _operand(self, argument: Any, writable: bool) -> Any:
        if not isinstance(argument, torch.Tensor):
            return super()._operand(argument, writable)
        _check(argument)
        if argument._is_zerotensor():  # Autograd passes zeros that have no memory.
            argument = torch.zeros(argument.shape, dtype=argument.dtype, device=argument.device)
            self._temporaries.append(argument)
        if self._on_device is None:
            self._on_device = not argument.is_cpu
        if self._on_device:
            return self._in_buffer(self._uploaded(argument) if argument.is_cpu else argument)
        if not argument.is_cpu:
            raise _two_devices()
        tensor, status = self._try_borrowing(argument.resolve_neg(), writable)
        if status == lib.SB_ERROR_ARGUMENT and not writable:
            # It straddles another input, or is not aligned.
            tensor, status = self._try_borrowing(argument.clone(), False)
        self.context.check(status)
        return tensor[0]

    def _uploaded(self, x: Tensor) -> Tensor:
        """Numbers and indices may come from the cpu."""
        if x.dim() and x.is_floating_point():
            raise _two_devices()
        copy = x.to(NAME)
        self._temporaries.append(copy)
        return copy

    def _in_buffer(self, x: Tensor) -> Any:
        if x.is_neg():
            raise Unsupported("for a negated view")
        deliver_into(x)
        tensor = describe(TYPES[x.dtype], x.shape, x.stride())
        tensor.offset = x.storage_offset()
        # The buffer is the struct's first member.
        context, buffer = address_of(self.handle), address_of(tensor)
        self.context.check(library().sb_gate_buffer(context, buffer, x._cdata))
        return tensor[0]

    def _try_borrowing(self, x: Tensor, writable: bool) -> tuple[Any, int]:
        tensor = describe(TYPES[x.dtype], x.shape, x.stride())
        return tensor, self._lend(x, tensor, x.data_ptr(), writable)


def _with_arrays(argument: Any) -> Any:
    if type(argument) is Out:
        return Out(_with_arrays(argument.array))
    if type(argument) is Ref:
        return Ref(argument.name, *(_with_arrays(member) for member in argument.members))
    if type(argument) is Tensors:
        return Tensors([_with_arrays(x) for x in argument.arrays])
    if not isinstance(argument, torch.Tensor):
        return argument
    _check(argument)
    if not argument.is_cpu:
        raise Error("a forked process cannot use tensors on the device; start it with 'spawn'")
    if argument.dtype is torch.bfloat16:
        return argument.view(torch.int16).numpy(force=True).view(BFLOAT16)
    return argument.numpy(force=True)


def unusual_type(arguments: Sequence[object]) -> torch.dtype | None:
    """Returns the widest float type other than float32, or else the first integer type."""
    types = [x.dtype for _, x in leaves(arguments) if isinstance(x, Tensor)]
    others = [dtype for dtype in types if dtype is not torch.float32]
    return max(others, key=lambda dtype: dtype.is_floating_point * dtype.itemsize, default=None)


def _first_tensor(arguments: Iterable[object]) -> Tensor | None:
    for argument in arguments:
        if isinstance(argument, Tensor):
            return argument
        # Out is a tuple of its array, and Tensors one of a list.
        parts = argument.members if type(argument) is Ref else argument
        if isinstance(parts, tuple | list) and (found := _first_tensor(parts)) is not None:
            return found
    return None


def context_of(x: Tensor | None) -> Context:
    """Returns the context that computes on tensors like x. Hold the lock."""
    return PLACEMENT.context_for(x is not None and not x.is_cpu)


def run(name: str, *arguments: object) -> None:
    """Runs an op of the library. Its outputs are marked with `Out`."""
    try:
        if CONTEXT.is_forked:
            return run_in_helper(name, *map(_with_arrays, arguments))
        with CONTEXT.lock, TensorBatch(context_of(_first_tensor(arguments))) as batch:
            batch.run(name, *arguments)
    except Error as error:
        # The library knows which of its ops take which types.
        if error.cause is Cause.DTYPE and (dtype := unusual_type(arguments)):
            raise UnsupportedType(dtype) from error
        raise


def compute(name: str, y: Tensor, *arguments: object) -> Tensor:
    """Runs an op whose first operand is its only output, and returns that."""
    run(name, Out(y), *arguments)
    return y


def new_tensor(beside: Tensor, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
    """On the device of that tensor. Without a type it has its floats, or float32."""
    dtype = dtype or (beside.dtype if beside.is_floating_point() else torch.float32)
    return torch.empty(shape, dtype=dtype, device=beside.device)


def new_gradients(flags: Sequence[bool], *inputs: Tensor) -> list[Tensor | None]:
    """Room for the gradient of each input that needs one."""
    return [
        new_tensor(x, *x.shape) if flag else None for flag, x in zip(flags, inputs, strict=True)
    ]


def computes_in_float64(*operands: object) -> bool:
    types = {x.dtype for x in operands if isinstance(x, Tensor) and x.is_floating_point()}
    return torch.float64 in (types or {torch.get_default_dtype()})


def as_floats(x: Tensor | float, *others: Tensor | float) -> Tensor:
    """A number becomes a tensor, and integers convert, to the type in which these compute."""
    if isinstance(x, torch.Tensor) and x.is_floating_point():
        return x
    dtype = torch.float64 if computes_in_float64(*others) else torch.float32
    if isinstance(x, torch.Tensor):
        return x.to(dtype)
    number = ctypes.c_float(x).value if dtype is torch.float32 else x
    return torch.scalar_tensor(number, dtype=dtype, device="cpu")


def broadcast_result(inputs: Sequence[Tensor], dtype: torch.dtype) -> Tensor:
    """As in PyTorch, the result lies in memory like the first operand that has its shape."""
    shapes = {x.shape for x in inputs if x.dim()}
    shape = shapes.pop() if len(shapes) == 1 else torch.broadcast_tensors(*inputs)[0].shape
    leader = next((x for x in inputs if is_on_device(x)), inputs[0])
    like = next((x for x in inputs if x.shape == shape), None)
    if like is None:
        return new_tensor(leader, *shape, dtype=dtype)
    return torch.empty_like(like, dtype=dtype, device=leader.device)


def elementwise(name: str, *operands: Tensor | float) -> Tensor:
    """Runs an element-wise op of the library on floats, and returns a new tensor."""
    inputs = [as_floats(x, *operands) for x in operands]
    # Beside a 16-bit float, numbers are float32.
    dtype = next((x.dtype for x in inputs if x.dtype is not torch.float32), torch.float32)
    return compute(name, broadcast_result(inputs, dtype), *inputs)
