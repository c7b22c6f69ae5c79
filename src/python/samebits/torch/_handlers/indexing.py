"""Reads and writes at indices. Where places repeat, sums go in source order, and else the last
write wins."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._call import IGNORE_NOTHING, Tensors
from ..._library import lib
from ...errors import ArgumentError, BadIndexError
from .._calls import as_floats, compute, new_tensor, unaliased
from .._gate.precision import converted
from .._legacy import HANDLERS, handles, multiply

FROM_END, ADD, MULTIPLY = lib.SB_INDEX_FROM_END, lib.SB_INDEX_ADD, lib.SB_INDEX_MULTIPLY
JOINS = {"sum": ADD, "add": ADD, "mean": ADD, "prod": MULTIPLY, "multiply": MULTIPLY}
JOINS |= {"amax": lib.SB_INDEX_MAXIMUM, "amin": lib.SB_INDEX_MINIMUM}


class _Selection(NamedTuple):
    """x[indices] as the library takes it, with the indexed axes first."""

    view: Tensor
    indices: list[Tensor]
    shape: tuple[int, ...]  # of PyTorch's result
    index_axes: tuple[int, ...]  # of that result

    def in_order(self, result: Tensor) -> Tensor:
        return result.movedim(self.index_axes, tuple(range(len(self.index_axes))))


def _select(x: Tensor, given: Sequence[Tensor | None]) -> _Selection:
    by_axis: list[Tensor | None] = []
    for index in given:
        if index is None or index.dtype not in (torch.bool, torch.uint8):
            by_axis.append(index)
        elif index.shape == x.shape[len(by_axis) :][: index.dim()]:
            by_axis += index.nonzero().unbind(1)
        else:
            raise BadIndexError(f"a mask {list(index.shape)} does not fit {list(x.shape)}")
    axes = [axis for axis, index in enumerate(by_axis) if index is not None]
    indices, view = [by_axis[axis] for axis in axes], x.movedim(axes, list(range(len(axes))))
    picked, rest = torch.broadcast_tensors(*indices)[0].shape, view.shape[len(axes) :]
    # The indices' shape takes the place of their axes if those are neighbours, and else goes first.
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    shape = (*rest[:first], *picked, *rest[first:])
    return _Selection(view, indices, shape, tuple(range(first, first + len(picked))))


def read(x: Tensor, indices: Sequence[Tensor | None], flags: int = FROM_END) -> Tensor:
    at = _select(x, indices)
    y = new_tensor(x, *at.shape, dtype=x.dtype)
    compute("sb_index", at.in_order(y), at.view, Tensors(at.indices), len(at.indices), flags)
    return y


def along(x: Tensor, dim: int, index: Tensor) -> list[Tensor | None]:
    """The indices of `read` for one axis."""
    if index.dim() > 1 or not -max(x.dim(), 1) <= dim < max(x.dim(), 1):
        raise BadIndexError(f"cannot index axis {dim} of {list(x.shape)} by {list(index.shape)}")
    return [*[None] * (dim % max(x.dim(), 1)), index.reshape(-1)]


def _write(name: str, x: Tensor, *arguments: Any) -> None:
    """The last argument has the flags. 16-bit floats are joined in float32, and rounded once."""
    if arguments[-1] <= FROM_END or not (x.is_floating_point() and x.itemsize == 2):
        compute(name, x, *arguments)
    else:
        widened = (converted(a, torch.float32) if torch.is_tensor(a) else a for a in arguments)
        x.copy_(compute(name, x.float(), *widened))


def _put(x: Tensor, indices: Sequence[Tensor | None], values: Tensor, flags: int) -> Tensor:
    at = _select(x, indices)
    extra = max(values.dim() - len(at.shape), 0)
    terms = unaliased(values, x).to(x.device, x.dtype).expand((*[1] * extra, *at.shape))
    places = Tensors([unaliased(index, x) for index in at.indices])
    _write(
        "sb_index_put", at.view, places, len(at.indices), at.in_order(terms[(0,) * extra]), flags
    )
    return x


def index_put_(
    x: Tensor,
    indices: Sequence[Tensor | None] | Sequence[Tensor],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
) -> Tensor:
    return _put(x, indices, values, FROM_END | ADD * accumulate)


def _index_copy_(x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    _put(torch.atleast_1d(x), along(x, dim, index), source, 0)
    return x


def _index_add_(x: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: float = 1) -> Tensor:
    source = unaliased(as_floats(source), x) if alpha == 1 else multiply(source, alpha)
    if x.dtype is torch.float64:
        _put(torch.atleast_1d(x), along(x, dim, index), source, ADD)
        return x
    table, rows = (torch.atleast_1d(t).movedim(dim, 0) for t in (x, source))
    compute("sb_scatter_add", table, index.reshape(-1), rows, IGNORE_NOTHING)
    return x


def scatter_(
    x: Tensor, dim: int, index: Tensor, source: Tensor | float, *, reduce: str | None = None
) -> Tensor:
    if reduce is not None and reduce not in JOINS:
        raise ArgumentError(f"cannot reduce by {reduce!r}")
    if not index.numel():
        return x
    if isinstance(source, int | float):
        source = torch.scalar_tensor(source, dtype=x.dtype, device="cpu")
    elif source.dim() and source.dim() != max(index.dim(), 1):
        raise ArgumentError(f"the source {list(source.shape)} does not fit {list(index.shape)}")
    elif source.dim():
        source = source[tuple(slice(n) for n in torch.atleast_1d(index).shape)]
    places, terms = torch.atleast_1d(unaliased(index, x)), unaliased(source, x).to(x.dtype)
    _write(
        "sb_scatter_along", torch.atleast_1d(x), places, terms, dim, JOINS[reduce] if reduce else 0
    )
    return x


def _reduce_at(
    write: Callable[..., Any], x: Tensor, source: Tensor, reduce: str, include_self: bool
) -> Tensor:
    """write(target, values, reduce) joins the values in, or without `reduce` overwrites."""
    neutral = {"sum": 0, "mean": 0, "prod": 1, "amax": -torch.inf, "amin": torch.inf}
    if reduce not in neutral:
        raise ArgumentError(f"cannot reduce by {reduce!r}")
    source = unaliased(source, x)
    if not include_self:
        write(x, torch.full_like(source, neutral[reduce]), None)
    write(x, source, reduce)
    if reduce != "mean":
        return x
    counts = torch.full_like(x, include_self, dtype=torch.int64)
    write(counts, torch.ones_like(source, dtype=torch.int64), "sum")
    return HANDLERS["div"](x, counts.masked_fill(counts == 0, 1))


def _scatter_reduce_(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    def write(target: Tensor, values: Tensor, how: str | None) -> None:
        scatter_(target, dim, index, values, reduce=how)

    return _reduce_at(write, x, source, reduce, include_self)


def _index_reduce_(
    x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    def write(target: Tensor, values: Tensor, how: str | None) -> None:
        _put(torch.atleast_1d(target), along(x, dim, index), values, JOINS[how] if how else 0)

    return _reduce_at(write, x, source, reduce, include_self)


def _put_flat_(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    if index.numel() != source.numel():
        raise BadIndexError(f"there are {index.numel()} indices, and {source.numel()} values")
    return index_put_(x.flatten(), [index.flatten()], source.flatten(), accumulate).view(x.shape)


def on_a_copy(in_place: Callable[..., Any], x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return in_place(x.clone(memory_format=torch.contiguous_format), *args, **kwargs)


_WRITES: dict[str, Callable[..., Any]] = {
    "index_put": index_put_,
    "index_copy": _index_copy_,
    "index_add": _index_add_,
    "index_reduce": _index_reduce_,
    "put": _put_flat_,
    "scatter": scatter_,
    "scatter_reduce": _scatter_reduce_,
    "scatter_add": partial(scatter_, reduce="add"),
}
for _name, _in_place in _WRITES.items():
    HANDLERS.update({_name: partial(on_a_copy, _in_place), f"{_name}_": _in_place})
HANDLERS["_index_put_impl"] = HANDLERS["_unsafe_index_put"] = HANDLERS["index_put"]


@handles("unfold_backward")
def _unfold_backward(dy: Tensor, shape: Sequence[int], *window: int) -> Tensor:
    dx = dy.new_zeros(shape)
    positions = torch.arange(dx.numel(), device=dx.device).view(dx.shape).unfold(*window)
    _put(dx.view(-1), [positions.reshape(-1)], dy.reshape(-1), ADD)
    return dx


@handles("col2im")
def _fold(columns: Tensor, *sizes: Sequence[int]) -> Tensor:
    """The sizes are the image's, the window's, the dilation, the padding and the stride."""
    shape = torch.ops.aten.col2im(torch.empty_like(columns, device="meta"), *sizes).shape
    places, inside = [], []
    for size, window, dilation, padding, stride in zip(*sizes, strict=True):
        span = size + 2 * padding - dilation * (window - 1)
        starts = torch.arange(0, span, stride, device=columns.device)
        places.append(torch.arange(window, device=columns.device)[:, None] * dilation + starts)
        inside.append(slice(padding, padding + size))
    down, across = places
    padded = columns.new_zeros(*shape[:-2], *(axis.stop + axis.start for axis in inside))
    terms = columns.reshape(*shape[:-2], len(down), len(across), down.shape[1], across.shape[1])
    at = [*[None] * (len(shape) - 2), down[:, :, None, None], across]
    _put(padded, at, terms.transpose(-3, -2), ADD)
    return padded[..., inside[0], inside[1]].contiguous()


@handles("_unsafe_masked_index_put_accumulate")
def _put_where(x: Tensor, mask: Tensor, indices: Sequence[Tensor], values: Tensor) -> Tensor:
    """Indices may be out of range where the mask fails."""
    pairs = zip(indices, x.shape, strict=False)
    inside = [index if index is None else index.clamp(-size, size - 1) for index, size in pairs]
    return (
        on_a_copy(index_put_, x, inside, torch.where(mask, values, 0), True)
        if x.numel()
        else x.clone()
    )
