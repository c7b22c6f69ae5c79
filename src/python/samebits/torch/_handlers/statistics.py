"""Handles order statistics, running extremes, unique values and histograms."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..._call import Out
from ...errors import ArgumentError
from .._calls import compute, new_tensor, require, run

ValuesAndIndices = tuple[Tensor, Tensor]

_ROUNDINGS = {"lower": torch.floor, "higher": torch.ceil, "nearest": torch.round}


def _with_an_axis(x: Tensor) -> Tensor:
    return x if x.dim() else x[None]


def _lines(x: Tensor, dim: int) -> Tensor:
    """Makes the axis the last."""
    lines = _with_an_axis(x).movedim(dim, -1)
    if not lines.shape[-1]:
        raise IndexError(f"axis {dim} of the shape {list(x.shape)} is empty")
    return lines


def _as_reduction(picks: Sequence[Tensor], x: Tensor, dim: int, keepdim: bool) -> ValuesAndIndices:
    """Shapes one value and index of each line as the results of a reduction of x."""
    values, indices = (y.movedim(-1, dim) if keepdim and x.dim() else y.squeeze(-1) for y in picks)
    return values, indices


def _at_ranks(lines: Tensor, ranks: Tensor) -> ValuesAndIndices:
    """Takes from each line the element that a stable sort would put at its rank."""
    shape = *lines.shape[:-1], 1
    values, indices = lines.new_empty(shape), ranks.new_empty(shape)
    run("sb_order_statistic", Out(values), Out(indices), lines, ranks, -1)
    return values, indices


def kthvalue(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    lines = _lines(x, dim)
    require(1 <= k <= lines.shape[-1], f"k is {k}, and the axis has {lines.shape[-1]} elements")
    rank = torch.full((), k - 1, device=x.device)
    return _as_reduction(_at_ranks(lines, rank), x, dim, keepdim)


def _median(
    x: Tensor, dim: int | None, keepdim: bool, *, ignores_nan: bool
) -> Tensor | ValuesAndIndices:
    """Takes the lower of two. NaNs sort last, and unless they are ignored the first one wins."""
    require(x.dtype is not torch.bool, "bools have no median")
    if dim is None and not x.numel():
        return x.new_full((), torch.nan) if x.is_floating_point() else NotImplemented
    if dim is None:
        return _median(x.flatten(), 0, False, ignores_nan=ignores_nan)[0]
    lines = _lines(x, dim)
    numbers = (lines == lines).sum(-1, True)
    ranks = (numbers - 1).clamp(min=0) >> 1
    if not ignores_nan:
        ranks = torch.where(numbers < lines.shape[-1], numbers, ranks)
    return _as_reduction(_at_ranks(lines, ranks), x, dim, keepdim)


def median(x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor | ValuesAndIndices:
    return _median(x, dim, keepdim, ignores_nan=False)


def nanmedian(
    x: Tensor, dim: int | None = None, keepdim: bool = False
) -> Tensor | ValuesAndIndices:
    return _median(x, dim, keepdim, ignores_nan=True)


def _quantile(
    x: Tensor,
    q: Tensor | float,
    dim: int | None,
    keepdim: bool,
    interpolation: str,
    *,
    ignores_nan: bool,
) -> Tensor:
    """PyTorch's own finds the ranks in float32 or in float64, by its version."""
    shares = torch.as_tensor(q, dtype=torch.float64, device=x.device)
    require(x.is_floating_point() and shares.dim() < 2, "quantiles need floats, and a vector for q")
    require((q >= 0) & (q <= 1), "q must be from 0 to 1")
    require(interpolation in (*_ROUNDINGS, "linear", "midpoint"), f"{interpolation!r} is unknown")
    # Our sort is always stable, and ONNX has no op for asking so.
    ordered, _ = _lines(x.flatten() if dim is None else x, dim or 0).sort()
    numbers, last = (ordered == ordered).sum(-1, True), ordered.shape[-1] - 1
    ranks = shares.view(-1) * (numbers - 1).clamp(min=0)
    ranks = ranks if ignores_nan else torch.where(numbers > last, ranks, last)
    if interpolation in _ROUNDINGS:
        y = ordered.gather(-1, _ROUNDINGS[interpolation](ranks).long())
    else:
        below, above = ordered.gather(-1, ranks.long()), ordered.gather(-1, ranks.ceil().long())
        is_midpoint = interpolation == "midpoint"
        y = below.lerp(above, 0.5) if is_midpoint else below.lerp(above, ranks.frac().to(x.dtype))
    kept = [1 if dim is None or d == dim % x.dim() else n for d, n in enumerate(x.shape)]
    return y.movedim(-1, 0).reshape((*shares.shape, *(kept if keepdim else y.shape[:-1])))


def quantile(
    x: Tensor,
    q: Tensor | float,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    return _quantile(x, q, dim, keepdim, interpolation, ignores_nan=False)


def nanquantile(
    x: Tensor,
    q: Tensor | float,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    return _quantile(x, q, dim, keepdim, interpolation, ignores_nan=True)


def _latest(holds: Tensor, dim: int) -> Tensor:
    """Returns, for each index along the axis, the last one up to it at which `holds` is true."""
    indices = torch.arange(holds.shape[dim], device=holds.device)
    marked = torch.where(holds.movedim(dim, -1), indices, 0)
    return compute("sb_cumulative_max", torch.empty_like(marked), marked, -1).movedim(-1, dim)


def mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> ValuesAndIndices:
    """Finds the smallest of the most frequent values, and its last index."""
    values, indices = _lines(x, dim).sort()
    starts = _latest(values != values.roll(1, -1), -1)
    lengths = torch.arange(starts.shape[-1], device=x.device) - starts
    ranks = lengths.argmax(-1, True)
    return _as_reduction([y.gather(-1, ranks) for y in (values, indices)], x, dim, keepdim)


def _running_extreme(name: str, x: Tensor, dim: int) -> ValuesAndIndices:
    lines = _with_an_axis(x)
    y = compute(name, new_tensor(x, *lines.shape, dtype=x.dtype), lines, dim)
    indices = _latest((y == lines) | (lines != lines), dim).reshape(x.shape)
    # On the cpu, integers get PyTorch's own kernel, whose indices are contiguous.
    return y.view(x.shape), indices if x.is_floating_point() else indices.contiguous()


def cummax(x: Tensor, dim: int) -> ValuesAndIndices:
    return _running_extreme("sb_cumulative_max", x, dim)


def cummin(x: Tensor, dim: int) -> ValuesAndIndices:
    return _running_extreme("sb_cumulative_min", x, dim)


def unique2(
    x: Tensor, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    values, indices = x.flatten().sort(stable=True)
    distinct, runs, lengths = torch.unique_consecutive(values, True, True)
    inverse = indices.new_empty(0)
    if return_inverse:
        inverse = torch.empty_like(runs).scatter_(0, indices, runs).view(x.shape)
    return distinct, inverse, lengths if return_counts else indices.new_empty(0)


def unique(x: Tensor, sorted: bool = True, return_inverse: bool = False) -> tuple[Tensor, Tensor]:
    return unique2(x, sorted, return_inverse)[:2]


def _even_edges(x: Tensor, count: int, given: Sequence[float] | None) -> Tensor:
    low, high = given or ([end.item() for end in x.aminmax()] if x.numel() else (0, 1))
    if not -torch.inf < low <= high < torch.inf:
        raise ArgumentError(f"the range from {low} to {high} is not finite, or runs backward")
    margin = 0.5 * (low == high)
    return torch.linspace(low - margin, high + margin, count + 1, dtype=x.dtype, device=x.device)


def histogram(
    x: Tensor,
    bins: Tensor | int = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> tuple[Tensor, Tensor]:
    edges = _even_edges(x, bins, range) if isinstance(bins, int) else bins.clone()
    # The last bin holds its upper edge too, and one more takes what lies outside the edges.
    count = len(edges) - 1
    indices = (torch.bucketize(x.contiguous(), edges, right=True) - 1).clamp(max=count - 1)
    indices = torch.where((x >= edges[0]) & (x <= edges[-1]), indices, count)
    weights = None if weight is None else weight.flatten()
    y = indices.flatten().bincount(weights, count + 1)[:count].to(x.dtype)
    return compute("sb_histogram_density", torch.empty_like(y), y, edges) if density else y, edges
