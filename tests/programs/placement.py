"""Prints, for each task, its digest and what it has asked of the emulated GPU.
Usage: placement.py TASK..."""

import json
import os
import sys
import tempfile
from functools import partial

import idle_gpu
import pytest
import torch
from torch.utils.data import DataLoader

import samebits.torch

samebits.torch.enable()
# A spawned worker computes this too, before it knows that it is one.
AT_IMPORT = torch.ones(3) / 3


def arithmetic(seed=0, place="cpu"):
    """Has random numbers, and handlers in C and in Python."""
    x = torch.rand(4, 4, generator=torch.Generator().manual_seed(seed), device=place)
    return torch.nn.functional.pad(x[None] / 3, (1, 1), "reflect")


def loader(start):
    return list(DataLoader([1], collate_fn=collate, num_workers=1, multiprocessing_context=start))


def collate(seeds):
    return arithmetic(*seeds)


def bad_index():
    with pytest.raises(IndexError):
        torch.ones(2).index_add(0, torch.tensor([2]), torch.ones(1))
    return arithmetic()


def traced():
    with tempfile.NamedTemporaryFile("r") as file:
        with samebits.torch.Trace(file.name, ops=True) as trace:
            trace.step(1)
            arithmetic()
        return [line for line in file if "sb_divide" in line]


def step():
    weight = torch.nn.Parameter(arithmetic())
    weight.grad = weight.detach()
    torch.optim.SGD([weight], 0.5).step()
    return weight


TASKS = {
    "cpu": arithmetic,
    "cpu again": arithmetic,
    "cuda": partial(arithmetic, place="cuda"),
    **{start: partial(loader, start) for start in ("fork", "spawn")},
    **{task.__name__: task for task in (bad_index, traced, step)},
}


def outcome(task):
    with idle_gpu.logged() as log:
        result = TASKS[task]()
    users = {"main" if r.process == os.getpid() else "other" for r in log.requests}
    assert len(result)
    return {"digest": samebits.torch.digest(result), "users": sorted(users)}


if __name__ == "__main__":
    print(json.dumps({task: outcome(task) for task in sys.argv[1:]}))
