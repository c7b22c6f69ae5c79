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
