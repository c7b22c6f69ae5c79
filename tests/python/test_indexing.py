"""Compares reductions, scans, sorts and indexing of every type with NumPy."""

import numpy as np
import pytest
from test_types import INTEGERS, TYPES, assert_same, samples

import samebits as sb


def sampled(dtype, *shape, seed=60):
    return np.random.default_rng(seed).choice(samples(dtype), shape)


def without_nans_or_minus_zero(x):
    """NumPy's order leaves the two zeros open."""
    return np.where(np.isnan(x) | (x == 0), x.dtype.type(0), x)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_integer_sums_and_products(dtype, axis):
    x = sampled(dtype, 5, 70)
    for name in ("sum", "prod", "cumsum", "cumprod"):
        assert_same(getattr(sb, name)(x, axis), getattr(np, name)(x, axis, dtype=np.int64))


@pytest.mark.parametrize("dtype", TYPES)
def test_extremes_logic_and_sorts(dtype):
    x = without_nans_or_minus_zero(sampled(dtype, 3, 4, 9))
    for name in ("max", "min", "any", "all"):
        assert_same(getattr(sb, name)(x, (0, 2)), getattr(np, name)(x, (0, 2)))
    for name in ("argmax", "argmin"):
        assert_same(getattr(sb, name)(x, 1), getattr(np, name)(x, 1).astype(np.int32))
    assert_same(sb.sort(x, 1), np.sort(x, 1))
    assert_same(sb.argsort(x), np.argsort(x, kind="stable").astype(np.int32))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("on_device", [False, True])
def test_indexing(dtype, on_device):
    def operand(x):
        return sb.to_device(x, x.dtype) if on_device else x.copy()

    x, values = sampled(dtype, 4, 3, 5).T, sampled(dtype, 6, 4, seed=61)
    key = (np.array([[0], [-1], [4]]), np.int8([2, -1, 0, 0, 1, -3]))
    assert_same(sb.index(operand(x), *key), x[key])
    along = np.random.default_rng(60).integers(-3, 3, (5, 7, 4))
    assert_same(sb.take_along_axis(operand(x), along, 1), np.take_along_axis(x, along, 1))

    ours, theirs = operand(x), x.copy()
    sb.index_put(ours, key, values)
    theirs[key] = values
    assert_same(ours, theirs)
    sb.put_along_axis(ours, along, values[0], 1)
    np.put_along_axis(theirs, along, values[0], 1)
    assert_same(ours, theirs)


@pytest.mark.parametrize("axis", [0, 1])
def test_indices_that_repeat_along_the_last_axes(axis):
    x, values = sampled("float32", 5, 4, 19), sampled("float32", 5, 4, 19, seed=61)
    few = np.random.default_rng(60).integers(-4, 4, (5, 4 if axis else 1, 1))
    along = np.broadcast_to(few, x.shape)
    assert_same(sb.take_along_axis(x, along, axis), np.take_along_axis(x, along, axis))
    ours, key = x.copy(), list(np.indices(x.shape))
    key[axis] = along
    sb.put_along_axis(ours, along, values, axis, accumulate=True)
    np.add.at(x, tuple(key), values)
    assert_same(ours, x)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float32"])
def test_accumulating_is_add_at(dtype):
    rng = np.random.default_rng(60)
    values = (rng.normal(size=500) * 50).astype(dtype)
    key = tuple(rng.integers(0, 3, (2, 500)))
    ours, theirs = np.zeros((3, 3), dtype), np.zeros((3, 3), dtype)
    sb.index_put(ours, key, values, accumulate=True)
    np.add.at(theirs, key, values)
    assert_same(ours, theirs)


@pytest.mark.parametrize("convert", [np.array, lambda x: sb.to_device(x, np.int64)])
def test_values_and_indices_may_be_part_of_x(convert):
    x = convert([2, 0, 1, 7])
    sb.index_put(x, (x[:3],), x[1:])
    assert_same(x, np.array([1, 7, 0, 7]))


def test_layers_take_device_indices_of_any_integer_type():
    table = np.float32([[1, 2], [3, 4]])
    for dtype in INTEGERS:
        assert_same(sb.take(table, sb.to_device([1, 0], dtype)), table[::-1])


@pytest.mark.parametrize(
    ("call", "kind", "part"),
    [
        (lambda: sb.index([1, 2], [2]), sb.BadIndexError, "is 2, and must be at least -2"),
        (lambda: sb.index([1, 2], [0.0]), sb.DTypeError, "must be integers"),
        (lambda: sb.index([1, 2], [True, False]), sb.DTypeError, "these are bool"),
        (lambda: sb.index([1, 2], [0], [0]), sb.ArgumentError, "count of index tensors is 2"),
        (lambda: sb.index_put([1, 2], ([0],), 1), sb.DTypeError, "plain array"),
        (lambda: sb.index_put(np.arange(2), [0, 1], 1), sb.ArgumentError, "a tuple"),
        (lambda: sb.index_put(np.arange(2), ([0],), 0.5), sb.DTypeError, "0.5 stands beside"),
        (lambda: sb.take_along_axis([[1], [2]], [[0]], 1), sb.ArgumentError, r"\[2, 1\]"),
        (lambda: sb.prod(np.ones(1)), sb.DTypeError, "float64"),
        (lambda: sb.cumsum(np.ones(2)), sb.DTypeError, "float64"),
    ],
)
def test_errors_name_the_cause(call, kind, part):
    with pytest.raises(kind, match=part):
        call()


def test_floats_have_products():
    x = np.float32([0.5, 3, -2])
    assert sb.prod(x) == -3 and sb.cumprod(x).tolist() == [0.5, 1.5, -3]
