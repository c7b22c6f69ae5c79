"""Tests the package's NumPy layer."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samebits as sb


def values(*shape, seed=0):
    return sb.uniform(shape, -2, 2, seed=seed)


def scrambled(x):
    """Returns the same values, with gaps, a negative stride and the other storage order."""
    wide = np.zeros((2 * x.shape[0], *x.shape[1:]), x.dtype, order="F")[::-2]
    wide[...] = x
    return wide


CASES = {
    "sum": lambda m, x: m.sum(x),
    "sum over two axes": lambda m, x: m.sum(x, (0, -1), keepdims=True),
    "mean": lambda m, x: m.mean(x, 1),
    "var": lambda m, x: m.var(x, 0, ddof=1),
    "max": lambda m, x: m.max(x, -1),
    "argmax": lambda m, x: m.argmax(x),
    "argmin": lambda m, x: m.argmin(x, 1),
    "cumsum": lambda m, x: m.cumsum(x, 2),
    "sort": lambda m, x: m.sort(x, 1),
    "argsort": lambda m, x: m.argsort(x),
    "matmul": lambda m, x: m.matmul(x, x[0].T),
    "matrix and vector": lambda m, x: m.matmul(x[0, :, 0], x),
    "dot": lambda m, x: m.dot(x[0, 0], x[1, 1]),
    "divide": lambda m, x: m.divide(x, m.exp(x[:, :1])),
    "log": lambda m, x: m.log(m.sqrt(m.abs(x))),
    "tanh": lambda m, x: m.tanh(2 - x * 0.5),
    "power": lambda m, x: m.power(m.abs(x), x[0]),
    "overlapping inputs": lambda m, x: m.add(x[1:], x[:-1]),
    "nothing": lambda m, x: m.sum(x[:0], 0),
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_ops_agree_with_numpy_and_keep_their_bits_in_any_layout(case):
    x = values(3, 5, 11)
    ours, theirs = case(sb, x), case(np, x)
    assert isinstance(ours, np.ndarray) and ours.shape == theirs.shape
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)
    on_device = case(sb, sb.to_device(x))
    assert isinstance(on_device, sb.DeviceArray)
    unaligned = np.frombuffer(b"-" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    for other in (on_device, *(case(sb, y) for y in (scrambled(x), unaligned, x.astype(">f4")))):
        assert np.asarray(other).tobytes() == ours.tobytes()


@pytest.mark.parametrize("step", [2, 3])
def test_large_ops_take_every_few_columns(step):
    x, column = values(130, 129 * step), values(130, 1, seed=1)
    expected = x[:, ::step] - column
    assert sb.subtract(sb.to_device(x)[:, ::step], column).numpy().tobytes() == expected.tobytes()


@pytest.mark.parametrize("width", [3, 13])
def test_many_short_rows_meet_a_repeated_one(width):
    x, row = values(2**14 + 37, width), values(2 * width, seed=1)
    for view in (lambda a: a[:width], lambda a: a[::-2]):
        ours = sb.subtract(view(sb.to_device(row)), sb.to_device(x))
        assert ours.numpy().tobytes() == (view(row) - x).tobytes()


def test_scatter_add_is_numpy_add_at_bit_for_bit():
    table, rows = scrambled(values(7, 9)), values(500, 9, seed=1)
    indices, expected = sb.integers(500, 0, 7, seed=2).astype(np.int64), table.copy()
    np.add.at(expected, indices, rows)
    sb.scatter_add(table, indices, rows)
    assert table.tobytes() == expected.tobytes()
    assert sb.take(table, [6, 0]).tobytes() == expected[[6, 0]].tobytes()


def test_a_short_sample_is_part_of_a_long_one():
    for sample in (sb.uniform, sb.normal):
        long = sample(100, seed=3, stream=2**63)
        assert np.array_equal(sample((2, 5), seed=3, stream=2**63, offset=7).ravel(), long[7:17])
        assert not np.array_equal(long, sample(100, seed=3))
    assert sorted(sb.permutation(50, seed=1)) == list(range(50))


def test_casts_equal_numpy_for_every_float16():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)]
    wide = sb.astype(halves, np.float32)
    assert wide.tobytes() == halves.astype(np.float32).tobytes()
    assert sb.astype(wide, np.float16).tobytes() == halves.tobytes()
    assert sb.digest(halves) == sb.digest(wide) != sb.digest(wide[::-1])


@pytest.mark.parametrize(
    ("call", "kind", "part"),
    [
        (lambda: sb.sum(np.ones(3)), TypeError, "float64"),
        (lambda: sb.exp([0.5]), TypeError, "float64"),
        (lambda: sb.add(values(2), np.float64(1)), TypeError, "float64"),
        (lambda: sb.to_device(np.ones(3)), TypeError, "float64"),
        (lambda: sb.sum(np.ma.masked_all(3, np.float32)), TypeError, "mask"),
        (lambda: sb.matmul(values(2, 3), values(4, 5)), ValueError, r"a \[2, 3\] times b \[4, 5\]"),
        (lambda: sb.sum(values(2), 1), ValueError, "axis 1"),
        (lambda: sb.take(values(2, 2), [2]), IndexError, "position 0 is 2"),
        (lambda: sb.take(values(2, 2), [2**32]), ValueError, "32 bits"),
        (lambda: sb.uniform(3, seed=-1), ValueError, "seed"),
        (
            lambda: sb.scatter_add(np.broadcast_to(values(1), (3,)), [0], values(1)),
            ValueError,
            "read-only",
        ),
        (lambda: sb.use_device(0), sb.Error, "too late"),
    ],
)
def test_errors_name_the_cause_and_leave_the_device_usable(call, kind, part):
    assert sb.sum(np.float32([1, 2])) == 3
    with pytest.raises(kind, match=part):
        call()
    assert sb.sum(np.float32([1, 2])) == 3


def test_a_device_array_survives_pickling():
    x = sb.normal((4, 6), seed=1, on_device=True)
    assert np.array_equal(pickle.loads(pickle.dumps(x.T[::-1, 1])), x.numpy().T[::-1, 1])


def work(seed):
    x = sb.normal((40, 40), seed=seed, on_device=True)
    return sb.digest(sb.softmax(x @ x.numpy()))


def test_threads_get_what_one_thread_gets():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(64))) == [work(seed) for seed in range(64)]


def test_a_forked_worker_gets_an_error_and_a_spawned_one_works():
    expected = work(0)
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(sb.Error, match="fork"):
        pool.apply_async(work, [0]).get(60)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(sb.digest, [values(9)]).get(60) == sb.digest(values(9))
    assert work(0) == expected
