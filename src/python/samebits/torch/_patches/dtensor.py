"""Gives DTensor's random ops their seeds.

PyTorch's own way moves an offset in the state of CUDA's generator, which ours does not have. On the
cpu it does nothing, so that all shards of a tensor get the same numbers.
"""

import importlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING

import torch
import torch.distributed as dist

from ..._patching import patch
from .._device import NAME, runtime
from .._seeds import next_seed, seeded_with

if TYPE_CHECKING:
    from torch.distributed.tensor._dtensor_spec import DTensorSpec


def _seeded_for_shard(
    spec: "DTensorSpec", generator: torch.Generator | None = None
) -> AbstractContextManager[None]:
    """Every rank draws a seed, and adds the number of its shard. Replicas take the seed of the
    first among them, so they agree even if their generators do not."""
    mesh, shard = spec.mesh, 0
    default = runtime.own_generator() if mesh.device_type == NAME else None
    seed = next_seed(generator or default)
    for axis, placement in enumerate(spec.placements):
        if placement.is_replicate() or placement.is_partial():
            dist.broadcast(seed, group=mesh.get_group(axis), group_src=0)
        else:
            shard = shard * mesh.size(axis) + mesh.get_local_rank(axis)
    return seeded_with(int(seed) + shard)


def _run_random_op(
    spec: "DTensorSpec", _: None, op: Callable[..., object], *args: object, **kwargs: object
) -> object:
    with _seeded_for_shard(spec):
        return op(*args, **kwargs)


def _start_tracker(tracker: object, *args: object, **kwargs: object) -> None:
    patch(tracker, _use_distribute_region=True)


@cache
def install() -> None:
    """Call this when the first mesh is made. Importing DTensor would slow every program's start."""
    random = importlib.import_module("torch.distributed.tensor._random")
    dispatch = importlib.import_module("torch.distributed.tensor._dispatch")
    for module in (random, dispatch):
        patch(module, is_rng_supported_mesh=lambda device_mesh: True)
    tracker = random.OffsetBasedRNGTracker
    patch(tracker, __init__=_start_tracker, _distribute_region=staticmethod(_seeded_for_shard))
    # For an accelerator, later versions pass the results of the first function to the second.
    patch(tracker, _compute_rng_offsets=staticmethod(lambda spec: (spec, None)))
    patch(dispatch, run_dtensor_rng_op=_run_random_op)
