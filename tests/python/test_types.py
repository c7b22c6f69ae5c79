"""Compares the types other than float32 with NumPy."""

import itertools
import operator
import pickle

import numpy as np
import pytest

import samebits as sb

INTEGERS = ["uint8", "int8", "int16", "int32", "int64"]
FLOATS = ["float16", "float32", "float64"]
TYPES = ["bool", *INTEGERS, *FLOATS]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def samples(dtype):
    """Returns the extremes, small numbers and random bits: few enough to test all pairs."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    random = np.frombuffer(np.random.default_rng(60).bytes(40 * dtype.itemsize), dtype)
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        edges = [0, 0.5, 1, 1.5, 200.9, limits.smallest_subnormal, limits.max, np.inf, np.nan]
        return np.concatenate([np.array(edges, dtype), -np.array(edges, dtype), random])
    limits = np.iinfo(dtype)
    edges = [limits.min, limits.min + 1, limits.max, limits.bits - 1, limits.bits, *range(-7, 8)]
    return np.concatenate([np.array(edges).astype(dtype), random])


def assert_same(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    np.testing.assert_array_equal(ours, theirs)
    if ours.dtype.kind == "f":
        numbers = ~np.isnan(theirs)
        np.testing.assert_array_equal(np.signbit(ours[numbers]), np.signbit(theirs[numbers]))


def assert_pairs_agree(names, a, b):
    for name in names.split():
        assert_same(getattr(sb, name)(a[:, None], b), getattr(np, name)(a[:, None], b))


@pytest.mark.parametrize(("source", "target"), list(itertools.product(TYPES, TYPES)))
def test_casts(source, target):
    x = samples(source)
    if source in FLOATS and target in INTEGERS:
        # NumPy leaves the rest to the processor.
        limits = np.iinfo(target)
        x = x[(x.astype(float) > limits.min - 1) & (x.astype(float) < limits.max + 1)]
    assert_same(sb.astype(x, target), x.astype(target))


def test_casts_round_once():
    just_above_a_tie = np.float64(1 + 2**-11 + 2**-40)
    assert just_above_a_tie.astype(np.float32).astype(np.float16) == 1
    assert sb.astype(just_above_a_tie, np.float16) == 1 + 2**-10
    assert int(sb.astype(np.int64(2**60 + 2**36 + 1), np.float32)) == 2**60 + 2**37


def test_floats_beyond_an_integer_type():
    x = np.array([np.nan, np.inf, -1e300, 2.0**63, -1.5, 300.5])
    assert sb.astype(x, np.int64).tolist() == [0, 2**63 - 1, -(2**63), 2**63 - 1, -1, 300]
    assert sb.astype(x, np.uint8).tolist() == [0, 255, 0, 255, 255, 44]


@pytest.mark.parametrize("dtype", TYPES)
def test_comparisons_logic_and_choice(dtype):
    x = samples(dtype)
    assert_pairs_agree("equal not_equal less less_equal greater greater_equal", x, x)
    assert_pairs_agree("logical_and logical_or logical_xor", x, x)
    assert_same(sb.logical_not(x), np.logical_not(x))
    condition = np.array([[True], [False]])
    assert sb.where(condition, x, x[::-1]).tobytes() == np.where(condition, x, x[::-1]).tobytes()


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_arithmetic_that_takes_bool(dtype):
    x = samples(dtype)
    assert_pairs_agree("add multiply maximum minimum bitwise_and bitwise_or bitwise_xor", x, x)
    assert_same(sb.bitwise_not(x), ~x)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_arithmetic(dtype):
    x = samples(dtype)
    assert_same(sb.negative(x), -x)
    assert_same(sb.abs(x), np.abs(x))
    assert_pairs_agree("subtract left_shift right_shift", x, x)
    assert_pairs_agree("power", x, x[x >= 0])
    a, b = x[:, None], x[x != 0]
    assert_pairs_agree("floor_divide remainder fmod", x, b)
    assert_same(sb.truncated_divide(a, b), (a - np.fmod(a, b)) // b)


def test_negative_powers_are_rounded_toward_zero():
    bases = np.array([[-2], [-1], [0], [1], [2]])
    assert sb.power(bases, [-1, -2]).tolist() == [[0, 0], [-1, 1], [0, 0], [1, 1], [0, 0]]


def test_any_byte_but_zero_is_true():
    odd = np.uint8([0, 1, 2, 128, 255]).view(bool)
    for result in (sb.astype(odd, np.uint8), sb.equal(odd, True), sb.bitwise_and(odd, True)):
        assert result.tobytes() == bytes([0, 1, 1, 1, 1])
    assert sb.digest(odd) == sb.digest(np.array([False, True, True, True, True]))


def test_large_tensors_get_what_their_pieces_get():
    """The whole is run by variants that are built for its types, and the pieces are not."""
    x = np.resize(samples("int64"), 20000)

    def work(x):
        return sb.astype(sb.where(sb.less(x, 3), x, 7), np.float32)

    assert_same(work(x), np.concatenate([work(piece) for piece in np.split(x, 4)]))


@pytest.mark.parametrize("name", "add sub mul floordiv mod and_ or_ xor lt le gt ge".split())  # noqa: SIM905
def test_operators_with_numbers_on_either_side(name):
    op, x = getattr(operator, name), np.int16([-300, -7, 1, 7, 32767])
    on_device = sb.to_device(x, np.int16)
    assert isinstance(op(on_device, 7), sb.DeviceArray)
    assert_same(op(on_device, 7), op(x, np.int16(7)))
    assert_same(op(7, on_device), op(np.int16(7), x))


def test_the_other_operators():
    x = sb.to_device([-5, 2**40], np.int64)
    assert_same(~(-x << 3) >> 1, ~(-x.numpy() << 3) >> 1)
    assert int(x[0] ** 3) == -125
    assert x in [sb.to_device([1, 2]), x] and {x: 1}[x] == 1


@pytest.mark.parametrize("dtype", TYPES)
def test_device_arrays_keep_their_bits(dtype):
    x = np.resize(samples(dtype), (6, 9))
    view = sb.to_device(x, dtype).T[::-2, 1:]
    for ours in (view, view.copy(), pickle.loads(pickle.dumps(view))):
        assert ours.dtype == dtype and ours.numpy().tobytes() == x.T[::-2, 1:].tobytes()
    assert sb.digest(view) == sb.digest(x.T[::-2, 1:])


def test_to_device_without_a_type_narrows_integers():
    assert [sb.to_device(np.ones(2, t)).dtype for t in ("int64", "uint8")] == [np.int32] * 2
    assert sb.to_device([True]).dtype == bool


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_all_64_bits_count_in_a_digest(dtype):
    one_bit_each = (np.uint64(1) << np.arange(64, dtype=np.uint64)).view(dtype)
    assert len({sb.digest(x) for x in [*one_bit_each, np.zeros((), dtype)]}) == 65


def test_traces_name_the_types(tmp_path):
    with sb.Trace(tmp_path / "trace") as trace:
        trace.input("narrow", np.int32([1, -2]))
        trace.input("fits", sb.to_device([1, -2], np.int64))
        trace.input("wide", np.array([1, 2**40]))
        trace.tensor("mask", np.array([True]))
        trace.tensor("loss", np.float64(0.1))
    lines = (tmp_path / "trace").read_text().splitlines()
    values = dict(line.split("\t")[1:] for line in lines)
    assert values["fits"] == values["narrow"] == f"int32[2] {sb.digest(np.int32([1, -2]))}"
    assert values["wide"] == f"int64[2] {sb.digest(np.array([1, 2**40]))}"
    assert values["mask"].startswith("bool[1] ") and values["loss"].startswith("float64[] ")


@pytest.mark.parametrize(
    "function",
    [
        sb.exp,
        sb.softmax,
        sb.layer_norm,
        lambda x: sb.divide(x, 3),
        lambda x: sb.matmul(x, x.T),
        lambda x: sb.sum(x, 1),
        lambda x: sb.var(x, 0),
        lambda x: sb.cumsum(x, 1),
        lambda x: sb.attention(x, x, x, causal=True),
    ],
)
def test_float16_is_the_float32_result_rounded_once(function):
    x = sb.normal((20, 300), seed=60).astype(np.float16)
    expected = function(x.astype(np.float32)).astype(np.float16)
    assert_same(function(x), expected)
    assert_same(function(sb.to_device(x)), expected)


@pytest.mark.parametrize(
    ("call", "kind", "part"),
    [
        (lambda: sb.add(np.ones(2), np.ones(2)), sb.DTypeError, "float64"),
        (lambda: sb.to_device([0.5], np.float64) * 2, sb.DTypeError, "float64"),
        (lambda: sb.divide(np.float16([1]), np.float32([1])), sb.DTypeError, "float16 and float32"),
        (lambda: sb.add(np.int8([1]), np.int16([1])), sb.DTypeError, "int8 and int16"),
        (lambda: sb.add(np.int8([1]), 0.5), sb.DTypeError, "0.5 stands beside .* int8"),
        (lambda: sb.less(np.uint8([1]), 256), sb.ArgumentError, "256 does not fit uint8"),
        (lambda: sb.divide([4], [2]), sb.DTypeError, "int64"),
        (lambda: sb.subtract([True], [True]), sb.DTypeError, "is bool"),
        (lambda: sb.bitwise_or(np.float32([1]), 1), sb.DTypeError, "is float32"),
        (lambda: sb.where([1], 2, 3), sb.DTypeError, "condition is int64, and must be bool"),
        (lambda: sb.astype([1], np.uint16), sb.DTypeError, "no type uint16"),
        (lambda: sb.equal(np.ma.masked_all(3, int), 0), sb.DTypeError, "mask"),
        (lambda: sb.remainder([1, 2], [1, 0]), sb.BadIndexError, "divided by zero"),
        (lambda: (sb.to_device([1]) // 0).numpy(), sb.BadIndexError, "sb_floor_divide: .* zero"),
    ],
)
def test_errors_name_the_cause_and_leave_the_device_usable(call, kind, part):
    with pytest.raises(kind, match=part):
        call()
    assert sb.floor_divide([7], 2) == 3
