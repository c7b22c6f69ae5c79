"""Defines arrays that stay on the device, and prepares the operands and outputs of ops."""

import math
from functools import lru_cache
from typing import Any, Union

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._call import Out, run
from ._context import CONTEXT
from ._library import c_type, ffi, function
from ._storage import Allocation, Shape, View, describe
from ._types import host_array, is_number, of_one_type
from .errors import ArgumentError, Cause, DTypeError

Operand = Union["DeviceArray", ArrayLike]
Array = Union["DeviceArray", NDArray[Any]]


def _layout(shape: Shape, strides: Shape) -> NDArray[np.uint8]:
    """Returns a byte array of this layout, on which NumPy computes views. It is never read."""
    return as_strided(np.zeros(1, np.uint8), shape, strides, writeable=False)


def _hashable(sizes: Any) -> Any:
    plain = sizes.tolist() if isinstance(sizes, np.ndarray) else sizes
    return tuple(plain) if isinstance(plain, list) else plain


@lru_cache(maxsize=4096, typed=True)
def _rearranged(shape: Shape, strides: Shape, method: str, *sizes: Any) -> tuple[Shape, Shape]:
    """Returns the shape and strides of the view that a method of NumPy's arrays gives."""
    view = getattr(_layout(shape, strides), method)(*sizes)
    return view.shape, view.strides


class DeviceArray(View):
    """Is an array on the device. An op that is given one returns one, and does not synchronise."""

    # NumPy's operators then leave the work to ours.
    __array_ufunc__ = None

    @classmethod
    def empty(cls, shape: Shape, dtype: DTypeLike = np.float32) -> "DeviceArray":
        """Returns an array whose contents are undefined."""
        dtype = np.dtype(dtype)
        return cls(Allocation(dtype, tuple(shape)), dtype)

    @property
    def ndim(self) -> int:
        """Is the number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """Is the number of elements."""
        return math.prod(self.shape)

    def numpy(self) -> NDArray[Any]:
        """Waits for the device, and returns a copy on the host."""
        host = np.empty(self.shape, self.dtype)
        data = ffi.cast(c_type("void *"), host.ctypes.data)
        # A finaliser may read an array in the middle of a batch, which another batch would end.
        with CONTEXT.lock:
            CONTEXT.check(function("sb_read")(CONTEXT.handle, data, host.nbytes, self.tensor[0]))
        return host

    def copy(self) -> "DeviceArray":
        """Returns a dense copy on the device."""
        dense = self.empty(self.shape, self.dtype)
        run("sb_copy", dense, self)
        return dense

    @property
    def _strides(self) -> Shape:
        return tuple(self.tensor.strides[0 : len(self.shape)])

    def _view(self, shape: Shape, strides: Shape, offset: int = 0) -> "DeviceArray":
        tensor = describe(self.dtype, shape, strides)
        tensor.buffer = self.tensor.buffer
        tensor.offset = self.tensor.offset + offset
        return DeviceArray(self.memory, self.dtype, tensor)

    def _rearrange(self, method: str, sizes: tuple[Any, ...]) -> "DeviceArray":
        keys = [x if type(x) is int else _hashable(x) for x in sizes]
        return self._view(*_rearranged(self.shape, self._strides, method, *keys))

    def __getitem__(self, key: Any) -> "DeviceArray":
        parts = key if isinstance(key, tuple) else (key,)
        for part in parts:
            plain = isinstance(part, int | np.integer | slice) or part is None or part is ...
            if not plain or isinstance(part, bool):
                raise ArgumentError("a device array takes integers and slices; see samebits.index")
        before = _layout(self.shape, self._strides)
        after = before[parts if ... in parts else (*parts, ...)]
        return self._view(after.shape, after.strides, after.ctypes.data - before.ctypes.data)

    def transpose(self, *axes: Any) -> "DeviceArray":
        """Returns a view with the axes permuted, as in NumPy."""
        return self._rearrange("transpose", axes)

    def swapaxes(self, axis: int, other: int) -> "DeviceArray":
        """Returns a view with two axes exchanged, as in NumPy."""
        return self._rearrange("swapaxes", (axis, other))

    @property
    def T(self) -> "DeviceArray":
        """Is a view with the axes reversed."""
        return self.transpose()

    def reshape(self, *shape: Any) -> "DeviceArray":
        """Returns a view of a dense array, and a copy of any other."""
        is_dense = function("sb_is_dense")(self.tensor[0])
        return (self if is_dense else self.copy())._rearrange("reshape", shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("a device array reaches NumPy only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy().item())

    def __int__(self) -> int:
        return int(self.numpy().item())

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self.numpy(), self.dtype)

    def __repr__(self) -> str:
        return f"DeviceArray({self.numpy()!r})"

    def __neg__(self) -> Array:
        return typed("sb_negate", self)

    def __invert__(self) -> Array:
        return typed("sb_bitwise_not", self)

    def __add__(self, other: Operand) -> Array:
        return typed("sb_add", self, other)

    def __sub__(self, other: Operand) -> Array:
        return typed("sb_subtract", self, other)

    def __rsub__(self, other: Operand) -> Array:
        return typed("sb_subtract", other, self)

    def __mul__(self, other: Operand) -> Array:
        return typed("sb_multiply", self, other)

    def __truediv__(self, other: Operand) -> Array:
        return elementwise("sb_divide", self, other)

    def __rtruediv__(self, other: Operand) -> Array:
        return elementwise("sb_divide", other, self)

    def __floordiv__(self, other: Operand) -> Array:
        return typed("sb_floor_divide", self, other)

    def __rfloordiv__(self, other: Operand) -> Array:
        return typed("sb_floor_divide", other, self)

    def __mod__(self, other: Operand) -> Array:
        return typed("sb_floor_remainder", self, other)

    def __rmod__(self, other: Operand) -> Array:
        return typed("sb_floor_remainder", other, self)

    def __pow__(self, other: Operand) -> Array:
        return typed("sb_pow", self, other)

    def __and__(self, other: Operand) -> Array:
        return typed("sb_bitwise_and", self, other)

    def __or__(self, other: Operand) -> Array:
        return typed("sb_bitwise_or", self, other)

    def __xor__(self, other: Operand) -> Array:
        return typed("sb_bitwise_xor", self, other)

    def __lshift__(self, other: Operand) -> Array:
        return typed("sb_shift_left", self, other)

    def __rshift__(self, other: Operand) -> Array:
        return typed("sb_shift_right", self, other)

    # == and != test identity, so that device arrays can be keys and members of lists.
    def __lt__(self, other: Operand) -> Array:
        return predicate("sb_less", self, other)

    def __le__(self, other: Operand) -> Array:
        return predicate("sb_less_equal", self, other)

    def __gt__(self, other: Operand) -> Array:
        return predicate("sb_greater", self, other)

    def __ge__(self, other: Operand) -> Array:
        return predicate("sb_greater_equal", self, other)

    def __matmul__(self, other: Operand) -> Array:
        return matmul(self, other)

    def __rmatmul__(self, other: Operand) -> Array:
        return matmul(other, self)

    __radd__, __rmul__ = __add__, __mul__
    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__


def any_array(x: Operand) -> Array:
    return x if isinstance(x, DeviceArray) else host_array(x)


def floats(x: Operand) -> Array:
    """Returns x as float32 or float16. A Python number becomes float32, and nothing else
    narrows."""
    if type(x) in (int, float):
        return np.array(x, np.float32)
    array = any_array(x)
    if array.dtype not in (np.float32, np.float16):
        raise DTypeError(f"samebits computes in float32, and got {array.dtype}; use astype")
    return array


def indices(x: Operand) -> Array:
    array = x if isinstance(x, DeviceArray) else np.asarray(x)
    if array.dtype == np.int32 or (isinstance(array, DeviceArray) and array.dtype == np.int64):
        return array
    if isinstance(array, DeviceArray) and array.dtype.kind in "iu":
        return astype(array, np.int32)
    if isinstance(array, DeviceArray) or (array.dtype.kind not in "iu" and array.size):
        raise DTypeError(f"indices must be integers, and these are {array.dtype}")
    narrow = array.astype(np.int32)
    if (narrow != array).any():
        raise ArgumentError("an index does not fit 32 bits")
    return narrow


def _float_result(inputs: tuple[object, ...]) -> DTypeLike:
    types = {x.dtype for x in inputs if isinstance(x, View | np.ndarray) and x.dtype.kind == "f"}
    return np.float16 if types == {np.dtype(np.float16)} else np.float32


def output(shape: Shape, *inputs: object, dtype: DTypeLike | None = None) -> Array:
    """Allocates a result, on the device if an input is there. Without `dtype`, it is float16 if all
    float inputs are, and float32 otherwise."""
    dtype = _float_result(inputs) if dtype is None else dtype
    if any(isinstance(x, DeviceArray) for x in inputs):
        return DeviceArray.empty(shape, dtype)
    return np.empty(shape, dtype)


def to_device(x: Operand, dtype: DTypeLike | None = None) -> DeviceArray:
    """Returns a copy on the device, converted to `dtype` as by `astype`. Without `dtype`, integers
    become int32, and float64 is refused."""
    if isinstance(x, DeviceArray) and (dtype is None or x.dtype == dtype):
        return x
    source = any_array(x)
    if dtype is None and source.dtype.kind in "iu":
        source = indices(source)
    elif dtype is None and source.dtype != np.bool_:
        source = floats(x)
    array = DeviceArray.empty(source.shape, source.dtype if dtype is None else dtype)
    run("sb_copy" if array.dtype == source.dtype else "sb_cast", array, source)
    return array


def result_shape(name: str, *arguments: object) -> Shape:
    """Calls a function of shapes.h. If the arrays do not fit each other, the op will say why."""
    shapes = [
        describe(x.dtype, x.shape, ())[0] if isinstance(x, View | np.ndarray) else x
        for x in arguments
    ]
    y = function(name)(*shapes)
    return tuple(y.shape[0 : y.rank])


def common_shape(*shapes: Shape) -> Shape:
    if len(set(shapes)) == 1:
        return shapes[0]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError as error:
        raise ArgumentError(str(error), cause=Cause.SHAPE) from None


def _mapped(name: str, dtype: DTypeLike, inputs: list[Array], *scalars: float) -> Array:
    y = output(common_shape(*[x.shape for x in inputs]), *inputs, dtype=dtype)
    run(name, Out(y), *inputs, *scalars)
    return y


def elementwise(name: str, *operands: Operand, scalars: tuple[float, ...] = ()) -> Array:
    """Runs an op that takes only float32 and float16."""
    inputs = of_one_type(*[x if is_number(x) else floats(x) for x in operands])
    return _mapped(name, inputs[0].dtype, inputs, *scalars)


def typed(name: str, *operands: Operand) -> Array:
    """Runs an op whose result has the type of its operands."""
    inputs = of_one_type(*operands)
    # A list of floats would otherwise silently compute in float64, which is slow on a GPU.
    if inputs[0].dtype.kind == "f":
        inputs = list(map(floats, inputs))
    return _mapped(name, inputs[0].dtype, inputs)


def predicate(name: str, *operands: Operand) -> Array:
    """Runs an op whose result is bool."""
    return _mapped(name, np.bool_, of_one_type(*operands))


def choice(name: str, condition: Operand, *operands: Operand) -> Array:
    inputs = of_one_type(*operands)
    return _mapped(name, inputs[0].dtype, [any_array(condition), *inputs])


def astype(x: Operand, dtype: DTypeLike) -> Array:
    """Converts between any two types, with at most one rounding."""
    return _mapped("sb_cast", dtype, [any_array(x)])


def matmul(a: Operand, b: Operand) -> Array:
    """Multiplies matrices as `numpy.matmul` does: vectors gain an axis, and leading axes
    broadcast."""
    a, b = floats(a), floats(b)
    if not a.ndim or not b.ndim:
        raise ArgumentError("matmul takes no scalars", cause=Cause.SHAPE)
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    c = output(result_shape("sb_matmul_shape", left, right), a, b)
    run("sb_matmul", Out(c), left, right)
    return c[..., 0 if a.ndim == 1 else slice(None), 0 if b.ndim == 1 else slice(None)]
