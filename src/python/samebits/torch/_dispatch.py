"""Decides, for each op that PyTorch is about to run, who runs it."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..errors import NotCoveredError

Function = TypeVar("Function", bound=Callable[..., Any])

# By name; an in-place form without an entry uses the plain one. They return new tensors.
HANDLERS: dict[str, Callable[..., Any]] = {}
# By name and overload: ops that replace PyTorch's own above autograd, and bring their gradients.
COMPOSITES: dict[str, Callable[..., Any]] = {}

# These move, compare or convert values. Each result is exact or one defined rounding.
EXACT = """
    _local_scalar_dense _pack_padded_sequence _to_copy _unsafe_view alias_copy all any as_strided
    cat ceil clone constant_pad_nd copy count_nonzero detach diagonal_backward embedding empty
    empty_like empty_strided eq equal eye fill flip floor full full_like gather ge gt index
    index_fill index_select is_nonzero is_pinned is_same_size is_set_to isfinite isinf isnan
    isneginf isposinf le lift_fresh_copy logical_and logical_not logical_or lt masked_fill
    masked_scatter masked_select ne new_empty new_empty_strided new_full new_ones new_zeros
    nonzero ones ones_like repeat resize roll scalar_tensor select_backward select_scatter set sgn
    sign signbit slice_backward slice_scatter squeeze stack t transpose tril triu trunc
    unsafe_split unsafe_split_with_sizes unsqueeze where zero zeros zeros_like
"""
# PyTorch's own decompositions of these use only ops that are covered.
DECOMPOSED = """
    binary_cross_entropy binary_cross_entropy_backward huber_loss huber_loss_backward smooth_l1_loss
    smooth_l1_loss_backward softplus softplus_backward
    binary_cross_entropy_with_logits hardtanh_backward leaky_relu leaky_relu_backward mse_loss
    mse_loss_backward native_dropout_backward nll_loss2d_backward nll_loss2d_forward
    nll_loss_backward nll_loss_forward
"""

unseen = torch._C._DisableTorchDispatch


class Unsupported(Exception):
    """Raised by a handler with the reason; the mode adds the op's name."""


def handles(*names: str) -> Callable[[Function], Function]:
    def register(handler: Function) -> Function:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def replaces(name: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        def named(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except Unsupported as reason:
                raise refusal(f"aten.{name}", f" {reason}") from None

        COMPOSITES[name] = named
        return function

    return register


def refusal(op: object, reason: str = "") -> NotCoveredError:
    return NotCoveredError(
        f"samebits does not cover {op}{reason}, so its bits could differ between machines"
    )


def host(x: Any) -> Any:
    """A tensor's own memory as float32, or a number as an array. Integers convert as in PyTorch."""
    if x is None:
        return None
    if not isinstance(x, torch.Tensor):
        with np.errstate(over="ignore"):
            return np.array(x, np.float32)
    if not x.is_cpu or x.layout != torch.strided:
        raise Unsupported(f"for {x.layout} tensors on {x.device}")
    if x.dtype != torch.float32 and (x.is_floating_point() or x.is_complex()):
        raise Unsupported(f"in {x.dtype}")
    return x.detach().resolve_neg().float().numpy()


def tensor(array: Any) -> Any:
    """Integers become PyTorch's usual int64."""
    if array is None:
        return None
    result = torch.from_numpy(np.asarray(array))
    return result.long() if result.dtype == torch.int32 else result


def fresh(*shape: int) -> Any:
    """In PyTorch's memory, so that a tensor over it is aligned as usual."""
    return torch.empty(shape, dtype=torch.float32, device="cpu").numpy()


def require_float32(dtype: Any) -> None:
    if dtype not in (None, torch.float32):
        raise Unsupported(f"in {dtype}")


def _tensors(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _tensors(item)


def _has_floats(value: Any) -> bool:
    return any((x.is_floating_point() or x.is_complex()) and not x.is_meta for x in _tensors(value))


def _each(name: str) -> Callable[..., Any]:
    op = getattr(torch.ops.aten, "linalg_vector_norm" if name == "norm" else name, None)

    def run(first: Any, *args: Any, **kwargs: Any) -> Any:
        if op is None:
            raise Unsupported("for lists")
        parts = [
            [a[i] if isinstance(a, list | tuple) else a for a in args] for i in range(len(first))
        ]
        with Mode():
            results = [
                op(x, *rest[:2], **kwargs, **dict(zip(["value"], rest[2:], strict=False)))
                for x, rest in zip(first, parts, strict=True)
            ]
        return None if name.endswith("_") else results

    return run


def _within_mode(function: Callable[..., Any]) -> Callable[..., Any]:
    def run(*args: Any, **kwargs: Any) -> Any:
        with Mode():
            return function(*args, **kwargs)

    return run


def _writing(op: Any, handler: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a handler the op's in-place or `out` form."""
    written = [a for a in op._schema.arguments if a.alias_info and a.alias_info.is_write]
    names = [a.name for a in written if a.kwarg_only]

    def run(*args: Any, **kwargs: Any) -> Any:
        targets = [kwargs.pop(name) for name in names] or args[:1]
        results = handler(*args, **kwargs)
        for target, result in zip(targets, _tensors(results), strict=True):
            if result.is_floating_point():
                require_float32(target.dtype)
            (target.resize_(result.shape) if names else target).copy_(result)
        return targets[0] if len(targets) == 1 else tuple(targets)

    return run if written else handler


@cache
def _route(op: Any) -> Callable[..., Any] | None:
    name = op._schema.name.removeprefix("aten::")
    stem, whole = name.removesuffix("_"), op.name().removeprefix("aten::")
    if op.is_view or stem in EXACT.split():
        return op  # type: ignore[no-any-return]
    if stem in HANDLERS:
        return _writing(op, HANDLERS.get(name, HANDLERS[stem]))
    if name.startswith("_foreach_"):
        return _each(name.removeprefix("_foreach_"))
    if whole in COMPOSITES:
        return _within_mode(COMPOSITES[whole])
    if name == "allclose":
        return _within_mode(lambda *args: bool(torch.isclose(*args).all()))
    if stem in DECOMPOSED.split():
        from torch._decomp import decomposition_table

        return _within_mode(decomposition_table[op]) if op in decomposition_table else None
    # Under inference_mode, ops arrive before PyTorch has broken them up.
    composite = torch._C.DispatchKey.CompositeImplicitAutograd
    return _within_mode(op.decompose) if op.has_kernel_for_dispatch_key(composite) else None


class Mode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Skipping would import PyTorch's compiler, and wrap every op."""
        return False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        route = _route(op)
        if route is not None and route is op:
            return route(*args, **kwargs)
        # PyTorch draws integers in the same way everywhere, but nothing else.
        draws = torch.Tag.nondeterministic_seeded in op.tags and route is not None
        if not draws and not _has_floats((args, tuple(kwargs.values()))):
            result = op(*args, **kwargs)
            if not _has_floats(result):
                return result
        if route is None:
            raise refusal(op)
        try:
            return route(*args, **kwargs)
        except Unsupported as reason:
            raise refusal(op, f" {reason}") from None
