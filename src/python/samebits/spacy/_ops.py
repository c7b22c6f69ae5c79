"""Gives Thinc's structural layers the few functions of `Ops` that they need for device arrays."""

from collections.abc import Sequence
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

import numpy as np
from thinc.api import NumpyOps

from .._call import random_source, run
from ..array import DeviceArray
from ._values import HostArray, common_whole, concatenate, empty, split, upload

# As an index of `rows_at`, this gives a row of zeros.
NO_ROW = -1


def next_seed() -> int:
    """Returns a seed from NumPy's generator, which spaCy seeds and which is the same everywhere."""
    return int(np.random.randint(2**63, dtype=np.int64))


def dropout_mask(shape: Sequence[int], drop: float | None) -> DeviceArray:
    mask = empty(*shape)
    if drop and drop > 0:
        run("sb_dropout", mask, None, min(drop, 1), random_source(next_seed()))
    else:
        run("sb_fill", mask, 1)
    return mask


def rows_at(x: Any, indices: HostArray) -> DeviceArray:
    y = empty(*indices.shape, *x.shape[1:])
    run("sb_gather", y, x, upload(indices.astype(np.int32)), NO_ROW)
    return y


def _spread(x: DeviceArray, positions: HostArray, count: int) -> DeviceArray:
    """Returns `count` rows, with those of x at these positions and zeros elsewhere."""
    indices = np.full(count, NO_ROW)
    indices[positions] = np.arange(len(x))
    return rows_at(x, indices)


def _runs(starts: HostArray, lengths: HostArray) -> HostArray:
    """Returns the numbers from each start on, as many as its length says."""
    numbers: HostArray = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    return numbers + np.arange(len(numbers))


def _padded_starts(lengths: HostArray, pad: int) -> HostArray:
    """Thinc puts `pad` rows of zeros before each text that is not empty, and after the last."""
    starts: HostArray = (lengths + pad * (lengths > 0)).cumsum() - lengths
    return starts


def _row_numbers(x: DeviceArray) -> HostArray:
    return np.arange(len(x))[:, None]


def _has_device_array(arrays: Sequence[Any] | None) -> bool:
    return arrays is not None and any(isinstance(x, DeviceArray) for x in arrays)


def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Any:
    return (concatenate if _has_device_array(arrays) else np.concatenate)(arrays, axis)


def _hstack(arrays: Sequence[Any]) -> Any:
    return _concatenate(arrays, 1)


class DeviceOps(NumpyOps):  # type: ignore[misc]
    """Each method leaves NumPy's arrays to Thinc."""

    xp = SimpleNamespace(**vars(np) | {"concatenate": _concatenate, "hstack": _hstack})

    def asarray(self, data: Any, dtype: Any = None) -> Any:
        return data if isinstance(data, DeviceArray) else super().asarray(data, dtype=dtype)

    def as_contig(self, data: Any, dtype: Any = None) -> Any:
        """The library's ops take any strides."""
        return data if isinstance(data, DeviceArray) else super().as_contig(data, dtype)

    def get_dropout_mask(self, shape: Sequence[int], drop: float | None) -> DeviceArray:
        return dropout_mask(shape, drop)

    def flatten(self, X: Sequence[Any], pad: int = 0) -> Any:
        if not _has_device_array(X):
            return super().flatten(X, pad=pad)
        texts = [x for x in X if 0 not in x.shape]
        if not texts:
            return empty(*X[0].shape)
        whole, counts = common_whole(texts), [x.shape[0] for x in texts]
        in_turn = list(accumulate(counts, initial=0))
        if whole is None:
            whole, starts = concatenate(texts), in_turn[:-1]
        else:
            starts = [x.start for x in texts]
        if not pad and [*starts, len(whole)] == in_turn:
            return whole
        indices, lengths = np.full(in_turn[-1] + pad * (len(texts) + 1), NO_ROW), np.array(counts)
        indices[_runs(_padded_starts(lengths, pad), lengths)] = _runs(np.array(starts), lengths)
        return rows_at(whole, indices)

    def unflatten(self, X: Any, lengths: HostArray, pad: int = 0) -> Any:
        starts = _padded_starts(lengths, pad)
        if not isinstance(X, DeviceArray) or (starts + lengths > len(X)).any():
            return super().unflatten(np.asarray(X), lengths, pad)
        return split(X, starts.tolist(), lengths.tolist())

    def reduce_first(self, X: DeviceArray, lengths: HostArray) -> tuple[DeviceArray, HostArray]:
        _, bounds = super().reduce_first(_row_numbers(X), lengths)
        return rows_at(X, bounds[:-1]), bounds

    def backprop_reduce_first(self, d_firsts: DeviceArray, bounds: HostArray) -> DeviceArray:
        return _spread(d_firsts, bounds[:-1], bounds.max(initial=0))

    def reduce_last(self, X: DeviceArray, lengths: HostArray) -> tuple[DeviceArray, HostArray]:
        _, lasts = super().reduce_last(_row_numbers(X), lengths)
        return rows_at(X, lasts), lasts

    def backprop_reduce_last(self, d_lasts: DeviceArray, lasts: HostArray) -> DeviceArray:
        return _spread(d_lasts, lasts, lasts.max(initial=-1) + 1)


DEVICE_OPS = DeviceOps()
