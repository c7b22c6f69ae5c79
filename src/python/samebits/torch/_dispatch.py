"""Decides, for each op that PyTorch is about to run, who runs it."""

import os
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._python_dispatch import TorchDispatchMode

from ..errors import DTypeError, NotCoveredError
from ._casts import settled
from ._precision import in_one_precision, tensors_in
from ._stock import EXACT, VIEWS
from ._tensors import Unsupported, UnsupportedType, refuse_capture

Function = TypeVar("Function", bound=Callable[..., Any])

# By name; an in-place form without an entry uses the plain one. They return new tensors, and what
# they ask of PyTorch is not seen, so it must only move values.
HANDLERS: dict[str, Callable[..., Any]] = {}
# The same, for ops that meet complex numbers, and sparse tensors.
OF_COMPLEX: dict[str, Callable[..., Any]] = {}
OF_SPARSE: dict[str, Callable[..., Any]] = {}
# By what follows `_foreach_`: ops that take a whole list at once, or return NotImplemented.
OF_LISTS: dict[str, Callable[..., Any]] = {}
# For ops outside aten: what gives the function that runs one.
OF_NAMESPACES: dict[str, Callable[[Any], Callable[..., Any]]] = {}
# By name and overload: ops that replace PyTorch's own above autograd, and bring their gradients.
COMPOSITES: dict[str, Callable[..., Any]] = {}

_ACCUMULATE = "cumprod cumsum mean nansum prod sum"
# Their result is an integer if all operands are.
_KEEP_INTEGERS = """add addcmul addr clamp clamp_max clamp_min floor_divide fmax fmin fmod maximum
    minimum mul pow remainder sub"""

unseen = torch._C._DisableTorchDispatch


def keeping_subnormals(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """PyTorch's comparisons and casts, and Python's, obey the thread's flush-to-zero setting."""
    if sys.float_info.min / 2 > 0:
        return function(*args, **kwargs)
    torch.set_flush_denormal(False)
    try:
        return function(*args, **kwargs)
    finally:
        torch.set_flush_denormal(True)


def handles(*names: str) -> Callable[[Function], Function]:
    def register(handler: Function) -> Function:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def formula(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a handler that is written in PyTorch's arithmetic, which then runs on samebits."""

    def run(*args: Any, **kwargs: Any) -> Any:
        with Mode():  # type: ignore[no-untyped-call]
            return function(*args, **kwargs)

    return run


def replaces(name: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        def named(*args: Any, **kwargs: Any) -> Tensor | tuple[Tensor, ...]:
            refuse_capture()
            try:
                return keeping_subnormals(function, *args, **kwargs)
            except Unsupported as reason:
                raise refusal(f"aten.{name}", reason) from None

        COMPOSITES[name] = named
        return function

    return register


def users_line() -> str:
    """The innermost line outside PyTorch and this package."""
    folders = os.path.dirname(torch.__file__), os.path.dirname(os.path.dirname(__file__))
    libraries = tuple(folder + os.sep for folder in folders)
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not frame.f_code.co_filename.startswith(libraries):
            return f" It was called from {frame.f_code.co_filename}, line {line}."
    return ""


def refusal(op: object, reason: Unsupported | str = "", where: str = "") -> NotCoveredError:
    advice = (
        "Convert to float32, in which most ops are covered"
        if isinstance(reason, UnsupportedType)
        else "Use ops that are covered"
    )
    subject = " ".join(filter(None, map(str, (op, reason, where))))
    return NotCoveredError(
        f"samebits does not cover {subject}, so its bits could differ between machines."
        f"{users_line()} {advice}: docs/pytorch.md lists them."
    )


def has_floats(values: Iterable[Any]) -> bool:
    return any(
        (x.is_floating_point() or x.is_complex()) and not x.is_meta for x in tensors_in(values)
    )


def _each(name: str) -> Callable[..., Any] | None:
    """An op on lists: all at once where OF_LISTS can, and else an item at a time."""
    op = getattr(torch.ops.aten, "linalg_vector_norm" if name == "norm" else name, None)
    if op is None:
        return None

    def one_by_one(first: Sequence[Tensor], *args: Any, **kwargs: Any) -> list[Tensor] | None:
        parts = [
            [a[i] if isinstance(a, list | tuple) else a for a in args] for i in range(len(first))
        ]
        results = [
            op(x, *rest[:2], **kwargs, **dict(zip(["value"], rest[2:], strict=False)))
            for x, rest in zip(first, parts, strict=True)
        ]
        return None if name.endswith("_") else results

    def run(*args: Any, **kwargs: Any) -> Any:
        results = OF_LISTS[name](*args, **kwargs) if name in OF_LISTS else NotImplemented
        return formula(one_by_one)(*args, **kwargs) if results is NotImplemented else results

    return run


def writing(op: OpOverload, handler: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a handler the op's in-place or `out` form."""
    written = [a for a in op._schema.arguments if a.alias_info and a.alias_info.is_write]
    names = [a.name for a in written if a.kwarg_only]

    def run(*args: Any, **kwargs: Any) -> Tensor | tuple[Tensor, ...] | None:
        targets = [kwargs.pop(name) for name in names] or args[:1]
        results = handler(*args, **kwargs)
        if results is NotImplemented or results is None:
            return results
        results = results if isinstance(results, Sequence) else [results]
        for target, result in zip(targets, results, strict=True):
            if result is target:
                continue
            if not torch.can_cast(result.dtype, target.dtype):
                raise DTypeError(f"a result in {result.dtype} cannot be stored in {target.dtype}")
            (target.resize_(result.shape) if names and not target.is_sparse else target).copy_(
                result
            )
        return targets[0] if len(targets) == 1 else tuple(targets)

    return run if written else handler


def _minding_out(op: OpOverload, name: str, handler: Callable[..., Any]) -> Callable[..., Any]:
    """For an op's `out` form. PyTorch computes in the operands' type and converts the result. Only
    factories, sums and products compute in the type of `out`."""

    def run(*args: Any, **kwargs: Any) -> Any:
        out, operands = kwargs.pop("out"), (*args, *kwargs.values())
        if not list(tensors_in(operands)):
            kwargs |= {"dtype": out.dtype, "device": out.device}
        elif name in _ACCUMULATE.split() and out.dtype is torch.float64:
            kwargs["dtype"] = kwargs.get("dtype") or out.dtype
        elif name in _KEEP_INTEGERS.split() or kwargs.get("rounding_mode"):
            has_fractions = any(isinstance(x, float | complex) for x in operands)
            if not has_fractions and not has_floats(operands):
                return writing(op, op.overloadpacket)(*args, **kwargs, out=out)
        return handler(*args, **kwargs, out=out)

    return run if any(a.name == "out" for a in op._schema.arguments) else handler


def _by_type(op: OpOverload, name: str) -> Callable[..., Any]:
    stem = name.removesuffix("_")
    has_dtype = any(a.name == "dtype" and a.kwarg_only for a in op._schema.arguments)
    handler = HANDLERS.get(name) or HANDLERS.get(stem)
    of_reals = handler and in_one_precision(stem, handler, has_dtype)

    def run(*args: Any, **kwargs: Any) -> Any:
        tensors = list(tensors_in(args))
        if any(x.is_sparse for x in tensors):
            kind, chosen = "sparse tensors", OF_SPARSE.get(name) or OF_SPARSE.get(stem)
        elif any(x.is_complex() for x in tensors) or any(isinstance(x, complex) for x in args):
            kind, chosen = "complex numbers", OF_COMPLEX.get(stem)
        else:
            kind, chosen = "these operands", of_reals
        if not chosen:
            raise Unsupported(f"for {kind}")
        return chosen(*args, **kwargs)

    return run


def _replacement(op: OpOverload, name: str) -> Callable[..., Any] | None:
    stem, whole = name.removesuffix("_"), op.name().removeprefix("aten::")
    # A `vec` form only works out its sizes, and calls the plain one.
    if {name, stem} & {*HANDLERS, *OF_COMPLEX, *OF_SPARSE} and not whole.endswith(".vec"):
        return _minding_out(op, name, writing(op, _by_type(op, name)))
    if name.startswith("_foreach_"):
        return _each(name.removeprefix("_foreach_"))
    if whole in COMPOSITES:
        return formula(COMPOSITES[whole])
    # Under inference_mode, ops arrive before PyTorch has broken them up.
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    return formula(op.decompose) if op.has_kernel_for_dispatch_key(composite) else None


@cache
def is_exact(name: str) -> bool:
    stem = name.removesuffix("_")
    return stem in EXACT.split() or stem.removesuffix("_copy") in VIEWS.split()


@cache
def route(op: OpOverload) -> Callable[..., Any]:
    if op.namespace in OF_NAMESPACES:
        return OF_NAMESPACES[op.namespace](op)
    name = op._schema.name.removeprefix("aten::")
    if name == "_to_copy" and not op._schema.is_mutable:
        return lambda x, **options: settled(op(x, **options), x)
    if name == "copy_":
        return lambda y, x, *options: settled(op(y, x, *options), x)
    if name == "to":  # which counts as a view, and arrives whole under inference_mode
        return formula(op.decompose)
    if op.is_view or is_exact(name):
        return op
    replacement = _replacement(op, name)
    # Even for integers, a draw or a resizing can compute with floats, and
    # PyTorch promises no order of ties.
    any_type = torch.Tag.nondeterministic_seeded in op.tags or name in ("sort", "topk")
    any_type |= "upsample_nearest" in name or name.endswith(("2d_aa", "_window"))

    def run(*args: Any, **kwargs: Any) -> Any:
        if any_type and getattr(args[0], "is_meta", False):
            return op(*args, **kwargs)
        if not any_type and not has_floats(args) and not has_floats(kwargs.values()):
            result = op(*args, **kwargs)
            if not has_floats([result]):
                return result
        if replacement is None:
            raise refusal(op)
        try:
            return replacement(*args, **kwargs)
        except Unsupported as reason:
            raise refusal(op, reason) from None

    return run


class Mode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping would import PyTorch's compiler, and wrap every op."""
        return False

    def __torch_dispatch__(
        self, op: OpOverload, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        # These ask a subclass for its device or layout, from C++ in which an error would abort.
        if op.namespace == "prim":
            return NotImplemented
        refuse_capture()
        return keeping_subnormals(route(op), *args, **(kwargs or {}))
