"""Brings an op's floats to one type, so that a handler sees float32 alone or float64 alone.

A 16-bit op is the float32 one, rounded once. Some handlers get their operands as they are.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, TypeVar, cast

import torch
from torch import Tensor
from torch._ops import OpOverload

from ...errors import ArgumentError
from .._rows import AS_GIVEN, EXACT, HALVES, ONE_TYPE, Handler, Takes

Value = TypeVar("Value")
Results = TypeVar("Results", bound=Tensor | tuple[Tensor, ...])


def tensors_in(values: Iterable[object]) -> Iterator[torch.Tensor]:
    for x in values:
        if isinstance(x, torch.Tensor):
            yield x
        elif isinstance(x, list | tuple):
            yield from tensors_in(x)


def has_floats(values: Iterable[object]) -> bool:
    return any(x.is_floating_point() or x.is_complex() for x in tensors_in(values))


def converted(x: Value, dtype: torch.dtype) -> Value:
    """Converts the floats among tensors, or in lists of them."""
    if isinstance(x, list | tuple):
        items = [converted(item, dtype) for item in x]
        return cast(Value, items if isinstance(x, list) else tuple(items))
    return cast(Value, x.to(dtype)) if isinstance(x, Tensor) and x.is_floating_point() else x


def common_type(floats: list[torch.Tensor]) -> torch.dtype:
    """A tensor without axes counts only among its like."""
    deciding = [x for x in floats if x.dim()] or floats
    types = [x.dtype for x in deciding] or [torch.get_default_dtype()]
    return reduce(torch.promote_types, types)


def in_float32(function: Callable[..., Results]) -> Callable[..., Results]:
    """For an op above autograd. Its results get the type of its first operand."""

    def run(x: Tensor, *args: Any, **kwargs: Any) -> Results:
        if not (x.is_floating_point() and x.itemsize == 2):
            return function(x, *args, **kwargs)
        results = function(*converted((x, *args), torch.float32), **kwargs)
        return converted(results, x.dtype)

    return run


def in_one_precision(op: "OpOverload[..., Any]", handler: Handler, takes: Takes) -> Handler:
    if takes & (AS_GIVEN | EXACT):
        return handler
    name = op._schema.name.partition("::")[2]
    has_dtype = any(p.name == "dtype" and p.kwarg_only for p in op._schema.arguments)
    takes_halves, needs_one_type = HALVES in takes, ONE_TYPE in takes

    def run(*args: Any, **kwargs: Any) -> Any:
        asked = kwargs.get("dtype")
        if asked is not None and isinstance(args[0], torch.Tensor):
            args = args[0].to(asked), *args[1:]
        floats = [x for x in tensors_in((*args, *kwargs.values())) if x.is_floating_point()]
        result, given = asked or common_type(floats), {x.dtype for x in floats}
        if needs_one_type and len(given) > 1:
            raise ArgumentError(f"{name} needs one type, and has {' and '.join(map(str, given))}")
        is_narrow = result.is_floating_point and result.itemsize == 2
        fits = given == {result} and takes_halves if is_narrow else given <= {result}
        if fits or not result.is_floating_point:
            return handler(*args, **kwargs)
        working = torch.float32 if is_narrow else result
        options = {key: converted(value, working) for key, value in kwargs.items()}
        options |= {"dtype": working} if has_dtype or asked else {}
        return converted(handler(*converted(args, working), **options), result)

    return run
