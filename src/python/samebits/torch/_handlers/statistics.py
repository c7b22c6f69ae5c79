"""Order statistics, running extremes, unique values and histograms."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ...errors import ArgumentError
from .._calls import compute, new_tensor, require
from .._legacy import HANDLERS, formula, handles, replaces, unseen


def _sorted_lines(x: Tensor, dim: int) -> torch.return_types.sort:
    """With the axis last."""
    lines = torch.atleast_1d(x).movedim(dim, -1)
    if not lines.shape[-1]:
        raise IndexError(f"axis {dim} of the shape {list(x.shape)} is empty")
    return lines.sort(stable=True)


def _picked(
    ordered: Sequence[Tensor], ranks: Tensor, x: Tensor, dim: int, keepdim: bool
) -> tuple[Tensor, ...]:
    picks = (y.gather(-1, ranks) for y in ordered)
    return tuple(y.movedim(-1, dim) if keepdim and x.dim() else y.squeeze(-1) for y in picks)


@handles("kthvalue")
@formula
def _kth_value(x: Tensor, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    ordered = _sorted_lines(x, dim)
    if not 1 <= k <= ordered.values.shape[-1]:
        raise ArgumentError(f"k is {k}, and the axis has {ordered.values.shape[-1]} elements")
    return _picked(ordered, torch.full_like(ordered.indices[..., :1], k - 1), x, dim, keepdim)


@formula
def _median(ignores_nan: bool, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The lower of two. NaNs sort last, and unless they are ignored the first of them wins."""
    if dim is None:
        return _median(ignores_nan, x.flatten(), 0)[0] if x.numel() else x.new_full((), torch.nan)
    ordered = _sorted_lines(x, dim)
    numbers = (ordered.values == ordered.values).sum(-1, True)
    ranks = (numbers - 1).clamp(min=0) // 2
    if not ignores_nan:
        ranks = torch.where(numbers < ordered.values.shape[-1], numbers, ranks)
    return _picked(ordered, ranks, x, dim, keepdim)


HANDLERS.update(median=partial(_median, False), nanmedian=partial(_median, True))


def _quantile(
    ignores_nan: bool,
    x: Tensor,
    q: Tensor | float,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    interpolation: str = "linear",
) -> Tensor:
    """PyTorch's own finds the ranks in float32 or in float64, by its version."""
    shares = torch.as_tensor(q, dtype=torch.float64, device=x.device)
    rounding = {"lower": torch.floor, "higher": torch.ceil, "nearest": torch.round}.get(
        interpolation
    )
    require(x.is_floating_point() and shares.dim() < 2, "quantiles need floats, and a vector for q")
    require((shares >= 0) & (shares <= 1), "q must be from 0 to 1")
    require(rounding or interpolation in ("linear", "midpoint"), f"{interpolation!r} is unknown")
    ordered = _sorted_lines(x.flatten() if dim is None else x, dim or 0).values
    numbers, last = (ordered == ordered).sum(-1, True), ordered.shape[-1] - 1
    ranks = shares.view(-1) * (numbers - 1).clamp(min=0)
    ranks = ranks if ignores_nan else torch.where(numbers > last, ranks, last)
    y = ordered.gather(-1, (rounding(ranks) if rounding else ranks).long())
    if not rounding:
        weights = 0.5 if interpolation == "midpoint" else ranks.frac().to(x.dtype)
        y = y.lerp(ordered.gather(-1, ranks.ceil().long()), weights)
    kept = [1 if dim is None or d == dim % x.dim() else n for d, n in enumerate(x.shape)]
    return y.movedim(-1, 0).reshape((*shares.shape, *(kept if keepdim else y.shape[:-1])))


for _form in ("", ".scalar"):
    replaces(f"quantile{_form}")(partial(_quantile, False))
    replaces(f"nanquantile{_form}")(partial(_quantile, True))


def _latest(holds: Tensor, dim: int) -> Tensor:
    """For each place along the axis, the last one up to it where that holds."""
    places = torch.arange(holds.shape[dim], device=holds.device)
    marked = torch.where(holds.movedim(dim, -1), places, 0)
    return compute("sb_cumulative_max", torch.empty_like(marked), marked, -1).movedim(-1, dim)


@handles("mode")
def _mode(x: Tensor, dim: int = -1, keepdim: bool = False) -> tuple[Tensor, ...]:
    """The last place of the smallest of the most frequent values."""
    ordered = formula(_sorted_lines)(x, dim)
    starts = _latest(ordered.values != ordered.values.roll(1, -1), -1)
    lengths = torch.arange(starts.shape[-1], device=x.device) - starts
    return _picked(ordered, lengths.argmax(-1, True), x, dim, keepdim)


def _running_extreme(name: str, x: Tensor, dim: int) -> tuple[Tensor, ...]:
    lines = torch.atleast_1d(x)
    y = compute(name, new_tensor(x, *lines.shape), lines, dim)
    return y.view(x.shape), _latest((y == lines) | (lines != lines), dim).reshape(x.shape)


for _name in ("max", "min"):
    HANDLERS[f"cum{_name}"] = partial(_running_extreme, f"sb_cumulative_{_name}")


@handles("_unique2")
@formula
def _unique(
    x: Tensor, sorted: bool = True, inverse: bool = False, counts: bool = False
) -> tuple[Tensor, ...]:
    values, places = x.flatten().sort(stable=True)
    distinct, runs, lengths = torch.unique_consecutive(values, True, True)
    nothing = places.new_empty(0)
    owners = torch.empty_like(runs).scatter_(0, places, runs).view(x.shape) if inverse else nothing
    return distinct, owners, lengths if counts else nothing


HANDLERS["_unique"] = lambda x, sorted=True, inverse=False: _unique(x, sorted, inverse)[:2]


@handles("bincount")
@formula
def _weighted_counts(x: Tensor, weights: Tensor, minlength: int = 0) -> Tensor:
    bins = len(x.bincount(minlength=minlength))
    weights = weights if weights.is_floating_point() else weights.double()
    return weights.new_zeros(bins).index_add_(0, x, weights)


def _range_of(x: Tensor, given: Sequence[float] | None) -> tuple[float, float]:
    low, high = given or ((end.item() for end in HANDLERS["aminmax"](x)) if x.numel() else (0, 1))
    if not -torch.inf < low <= high < torch.inf:
        raise ArgumentError(f"the range from {low} to {high} is not finite, or runs backward")
    return low, high


def _tally(bins: Tensor, count: int, like: Tensor, weights: Tensor | None = None) -> Tensor:
    """What lies outside is in one more bin."""
    weights = None if weights is None else weights.flatten()
    return bins.flatten().bincount(weights, count + 1)[:count].to(like.dtype)


@handles("histc")
def _even_histogram(x: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    low, high = _range_of(x, None if min == max else (min, max))
    low, high = (low - 1, high + 1) if low == high else (low, high)
    places = new_tensor(x, *x.shape, dtype=torch.int64)
    return _tally(compute("sb_histogram_bins", places, x, low, high, bins), bins, x)


@handles("histogram")
@formula
def _histogram(
    x: Tensor,
    bins: Tensor | int = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> tuple[Tensor, ...]:
    if not isinstance(bins, int):
        edges = bins.clone()
    else:
        low, high = _range_of(x, range)
        margin = 0.5 * (low == high)
        edges = torch.linspace(
            low - margin, high + margin, bins + 1, dtype=x.dtype, device=x.device
        )
    # The last bin holds its upper edge too.
    count = len(edges) - 1
    places = (torch.bucketize(x.contiguous(), edges, right=True) - 1).clamp(max=count - 1)
    y = _tally(torch.where((x >= edges[0]) & (x <= edges[-1]), places, count), count, x, weight)
    if not density:
        return y, edges
    with unseen():
        return compute("sb_histogram_density", torch.empty_like(y), y, edges), edges
