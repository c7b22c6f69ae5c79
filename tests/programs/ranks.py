"""A job for torchrun, written as for GPUs. Each rank prints a JSON object.
Usage: ranks.py TASK..."""

import json
import os
import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed import init_process_group
from torch.nn.parallel import DistributedDataParallel

import samebits.torch

samebits.torch.enable()
init_process_group("nccl")
RANK, RANKS, GPU = dist.get_rank(), dist.get_world_size(), int(os.environ["LOCAL_RANK"])
torch.cuda.set_device(GPU)


def new_model(place, **options):
    torch.manual_seed(60)
    model = nn.Sequential(nn.Linear(9, 33), nn.BatchNorm1d(33), nn.Dropout(0.2), nn.Linear(33, 3))
    model = DistributedDataParallel(model.to(place), None if place == "cpu" else [GPU], **options)
    return model, torch.optim.AdamW(model.parameters(), 0.01)


def batch(*shape):
    x = torch.randn(*shape, 9)
    return x, x[..., :3].argmax(-1)


def plain(place=f"cuda:{GPU}", **options):
    model, optimizer = new_model(place, **options)
    for _ in range(5):
        x, y = (t[RANK].to(place) for t in batch(RANKS, 8))
        optimizer.zero_grad()
        F.cross_entropy(model(x), y).backward()
        optimizer.step()
    return samebits.torch.digest(dict(model.named_parameters()))


def in_parts():
    model, optimizer = new_model(f"cuda:{GPU}")
    for count in (7, 1, 8, 3):
        for x, y in samebits.torch.micro_batches(model, list(zip(*batch(count, 8), strict=True))):
            F.cross_entropy(model(x.cuda()), y.cuda()).backward()
        optimizer.step()
    return samebits.torch.digest(model)


def collectives():
    torch.manual_seed(1)
    terms = torch.randn(RANKS, RANKS, 5).cuda() * 10.0 ** torch.arange(5).cuda()
    total, top, own, count = (
        terms[RANK].clone(),
        terms[RANK].clone(),
        terms[0, 0].clone(),
        torch.tensor(RANK).cuda(),
    )
    every, at_one = torch.empty_like(terms), terms[RANK].bfloat16()
    dist.all_reduce(total, async_op=True).wait()
    dist.all_reduce(top, dist.ReduceOp.MAX)
    dist.all_reduce(count)
    dist.reduce(at_one, 1)
    dist.reduce_scatter_tensor(own, terms[RANK].flatten(), dist.ReduceOp.AVG)
    dist.all_gather_into_tensor(every.view(-1, 5), terms[RANK])
    dist.barrier()
    return [
        torch.equal(total, terms.sum(0)),
        torch.equal(top, terms.amax(0)),
        count.item() == sum(range(RANKS)),
        torch.equal(at_one, terms.bfloat16().sum(0) if RANK == 1 else terms[RANK].bfloat16()),
        torch.equal(own, terms.mean(0)[RANK]),
        torch.equal(every, terms),
    ]


def bytes_written():
    with open("/proc/self/io") as counters:
        return int(dict(line.split(": ") for line in counters)["wchar"])


def traffic():
    """What this rank sends for one sum, in sizes of the tensor."""
    x = torch.ones(1 << 20).cuda()
    dist.all_reduce(x)  # which builds the kernels
    before = bytes_written()
    dist.all_reduce(x)
    dist.barrier()
    return (bytes_written() - before) / x.nbytes


def dies():
    if RANK == 1:
        os._exit(0)
    return plain()


TASKS = {
    "plain": plain,
    "small buckets": lambda: plain(bucket_cap_mb=0.0001),
    "on the cpu": lambda: plain("cpu"),
    **{task.__name__: task for task in (in_parts, collectives, traffic, dies)},
}
sys.stdout.write(json.dumps({name: TASKS[name]() for name in sys.argv[1:]}) + "\n")
dist.destroy_process_group()
