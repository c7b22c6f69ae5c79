"""Wrong arguments raise an error, and never end the process or give a value."""

import os

import pytest
import torch
from random_calls import Arguments, overloads
from torch.utils._pytree import tree_leaves, tree_map_only

import samebits.torch

pytestmark = pytest.mark.filterwarnings("ignore")
samebits.torch.enable(cuda=True)
PLACES = pytest.mark.parametrize("place", ["cpu", "cuda"])
CALLS_PER_OVERLOAD = int(os.environ.get("CALLS_PER_OVERLOAD", "4"))


def moved(x, place):
    """Returns a copy with the same strides."""
    extent = x.untyped_storage().nbytes() // x.itemsize
    elements = x.detach().as_strided([extent], [1], 0).to(place, copy=True)
    return elements.as_strided(x.shape, x.stride(), x.storage_offset())


def outcome(op, arguments, place):
    """Returns the results, or the error. The device reports a bad index when it synchronises."""
    arguments = tree_map_only(torch.Tensor, lambda x: moved(x, place), arguments)
    if any(p.name == "device" for p in op._schema.arguments):
        arguments["device"] = torch.empty(0, device=place).device
    torch.default_generator.manual_seed(0)
    try:
        try:
            return tree_leaves(op(**arguments))
        finally:
            torch.cuda.synchronize()
    except Exception as error:
        return error


def forms(results):
    return [(x.shape, x.dtype) if torch.is_tensor(x) else None for x in results]


def bits(x):
    return x.cpu().reshape(-1).clone().view(torch.uint8).tolist() if torch.is_tensor(x) else repr(x)


def has_floats(arguments):
    return any(torch.is_tensor(x) and x.is_floating_point() for x in tree_leaves(arguments))


@pytest.mark.parametrize("op", overloads(), ids=str)
def test_a_random_call_ends_alike_on_the_cpu_and_on_the_device(op):
    for number in range(CALLS_PER_OVERLOAD):
        arguments = Arguments(f"{op} {number}").of(op)
        # Integers alone go to PyTorch's kernels, and some of those crash on wrong arguments.
        if not has_floats(arguments):
            continue
        # Only PyTorch's kernels write to a broadcast view.
        if op._schema.is_mutable and torch.is_tensor(arguments.get("self")):
            arguments["self"] = arguments["self"].clone()
        on_cpu, on_device = (outcome(op, arguments, place) for place in ("cpu", "cuda"))
        if isinstance(on_cpu, Exception) or isinstance(on_device, Exception):
            assert isinstance(on_cpu, Exception), (arguments, on_device)
            assert isinstance(on_device, Exception), (arguments, on_cpu)
        else:
            assert forms(on_cpu) == forms(on_device), arguments
            assert list(map(bits, on_cpu)) == list(map(bits, on_device)), arguments


@PLACES
@pytest.mark.parametrize("use", [torch.exp, torch.sum, torch.Tensor.neg_, torch.linalg.qr])
def test_a_storage_that_has_shrunk_is_refused(use, place):
    x = torch.ones(40, 40, device=place)
    x.untyped_storage().resize_(16)
    with pytest.raises(RuntimeError, match="needs a storage of 6400 bytes, and has one of 16"):
        use(x)


@PLACES
@pytest.mark.parametrize("dtype", [torch.int64, torch.float32])
def test_a_condition_must_be_bool(dtype, place):
    x = torch.ones(2, device=place)
    with pytest.raises(RuntimeError, match="bool"):
        torch.where(x.to(dtype), x, x)


@PLACES
@pytest.mark.parametrize(
    ("shape", "index_shape", "message"),
    [([1, 2, 2], [1, 1, 4], "shape of the input"), ([2, 2], [2, 2], "channels")],
)
def test_unpooling_needs_an_index_for_each_element(shape, index_shape, message, place):
    x = torch.ones(shape, device=place)
    indices = torch.arange(4, device=place).view(index_shape)
    with pytest.raises(RuntimeError, match=message):
        torch.ops.aten.max_unpool2d(x, indices, [4, 4])
