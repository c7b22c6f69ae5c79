"""Brings the operands of an op to one type. Arrays are never converted to another."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._storage import View
from .errors import ArgumentError, DTypeError


def is_number(x: object) -> bool:
    """Python's own numbers have no type yet, and take that of the arrays beside them."""
    return type(x) in (int, float)


def host_array(x: Any) -> NDArray[Any]:
    if isinstance(x, np.ma.MaskedArray):
        raise DTypeError("samebits would ignore the mask of this array; fill it first")
    array = np.asarray(x)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def _number_as(dtype: np.dtype[Any], number: float) -> NDArray[Any]:
    if dtype.kind in "biu":
        if isinstance(number, float):
            raise DTypeError(f"the float {number} stands beside an array of {dtype}; use astype")
        lowest, highest = (
            (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
        if not lowest <= number <= highest:
            raise ArgumentError(f"{number} does not fit {dtype}")
    return np.array(number, dtype)


def of_one_type(*operands: Any) -> list[Any]:
    """Returns the operands as arrays on the host or the device. Numbers alone become float32."""
    given: list[Any] = [
        x if is_number(x) or isinstance(x, View) else host_array(x) for x in operands
    ]
    dtypes = [x.dtype for x in given if not is_number(x)] or [np.dtype(np.float32)]
    if any(dtype != dtypes[0] for dtype in dtypes):
        names = " and ".join(map(str, dtypes))
        raise DTypeError(f"the operands must have one type, and are {names}; use astype")
    return [_number_as(dtypes[0], x) if is_number(x) else x for x in given]
