"""Turns recorded losses into numbers, and thins a long run down to what a chart can show."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..traces.verdict import Curve

COLUMNS = 400  # A chart has about this many pairs of pixels across.

Floats = NDArray[np.float64]


class Series(NamedTuple):
    steps: Floats  # in rising order
    values: Floats


def total_loss(text: str) -> float | None:
    """Adds up the losses of a step's backward passes. Returns None if it has none."""
    try:
        return sum(map(float, text.split())) if text.strip() else None
    except ValueError:
        return None


def series_of(curve: Curve) -> Series:
    """Leaves out the steps without a loss. Of steps with the same number, the first counts."""
    totals = list(map(total_loss, curve.losses))
    has_loss = np.array([total is not None for total in totals], bool)
    steps = np.array(curve.steps, np.float64)[has_loss]
    steps, indices = np.unique(steps, return_index=True)
    return Series(steps, np.array(totals, np.float64)[has_loss][indices])


def distances(a: Series, b: Series) -> Series:
    """Returns |a - b| for the steps in which both are finite and differ."""
    steps, in_a, in_b = np.intersect1d(a.steps, b.steps, assume_unique=True, return_indices=True)
    with np.errstate(all="ignore"):
        values = np.abs(a.values[in_a] - b.values[in_b])
    is_kept = np.isfinite(values) & (values > 0)
    return Series(steps[is_kept], values[is_kept])


def thinned(series: Series, first: float, last: float, marked: int | None) -> Series:
    """Keeps the extremes of each column, so that no spike is lost, and one NaN or infinity of it.
    Both ends stay, and so do the marked step and its neighbours."""
    steps, values = series
    if len(steps) <= 2 * COLUMNS:
        return series
    kept = [0, len(steps) - 1]
    if marked is not None:
        kept += np.flatnonzero(np.abs(steps - marked) <= 1).tolist()
    starts = np.searchsorted(steps, np.linspace(first, last, COLUMNS + 1)[1:-1])
    for column in np.split(np.arange(len(steps)), starts):
        is_finite = np.isfinite(values[column])
        kept += column[~is_finite][:1].tolist()
        if len(finite := column[is_finite]):
            kept += [finite[values[finite].argmin()], finite[values[finite].argmax()]]
    indices = np.unique(kept)
    return Series(steps[indices], values[indices])
