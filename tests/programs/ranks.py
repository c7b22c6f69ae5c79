"""A job for torchrun, written as for GPUs. Each rank prints a JSON object.
Usage: ranks.py TASK..."""

import json
import os
import sys
from datetime import timedelta
from functools import wraps

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as funcol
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


def shared_terms(place):
    """Returns [ranks, ranks, 5]. Sums of these are exact, so any order gives the same."""
    torch.manual_seed(2)
    return torch.randint(-99, 99, (RANKS, RANKS, 5)).to(place) / 4


def require_equal(found, right):
    torch.testing.assert_close(found, right, rtol=0, atol=0)


def on_both_devices(check):
    @wraps(check)
    def run():
        for place in ("cuda", "cpu"):
            check(shared_terms(place))
        return True

    return run


@on_both_devices
def functional(terms):
    group, own = dist.group.WORLD, terms[RANK]
    gather, scatter = (
        getattr(funcol, f"{name}_single", None) or getattr(funcol, f"{name}_tensor")
        for name in ("all_gather", "reduce_scatter")
    )
    pairs = [
        (funcol.all_reduce(own, "sum", group), terms.sum(0)),
        (funcol.all_reduce(own.long(), "max", group), terms.long().amax(0)),
        (funcol.all_reduce_coalesced([own], "avg", group)[0], terms.mean(0)),
        (funcol.broadcast(own, 1, group), terms[1]),
        (gather(own, 1, group), torch.cat(list(terms), 1)),
        (scatter(own, "sum", 0, group)[0], terms.sum(0)[RANK]),
        (funcol.all_to_all_single(own, None, None, group), terms[:, RANK]),
        (funcol.all_gather_into_tensor_coalesced([own[0]], group)[0], terms[:, 0].flatten()),
        (
            funcol.reduce_scatter_tensor_coalesced([own], "min", [0], group)[0][0],
            terms.amin(0)[RANK],
        ),
    ]
    for found, right in pairs:
        require_equal(found + 0, right)
    pending = funcol.broadcast(own, 1, group)
    assert samebits.torch.digest(pending) == samebits.torch.digest(terms[1])
    pending.wait()
    x, ops = own.clone().requires_grad_(), torch.ops._c10d_functional_autograd
    name, ones = group.group_name, [1] * RANKS
    for y, dy, dx in [
        (ops.all_gather_into_tensor(x, RANKS, name), terms.flatten(0, 1), RANKS * own),
        (ops.reduce_scatter_tensor(x, "sum", RANKS, name), own[:1], terms[:, 0]),
        (ops.all_to_all_single(x, ones, ones, name), own, terms[:, RANK]),
    ]:
        require_equal(funcol.wait_tensor(torch.autograd.grad(funcol.wait_tensor(y), x, dy)[0]), dx)


@on_both_devices
def messages(terms):
    """Around a ring, in which each rank starts to receive before it sends."""
    before, after, x = (RANK - 1) % RANKS, (RANK + 1) % RANKS, torch.zeros_like(terms[0])
    ring = [dist.P2POp(dist.irecv, x, before), dist.P2POp(dist.isend, terms[RANK], after)]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    require_equal(x, terms[before])
    sending = dist.isend(-terms[RANK], after)
    assert dist.recv(x) == before and sending.wait()
    require_equal(x, -terms[before])


@on_both_devices
def corners(terms):
    own, stacked = terms[RANK], torch.empty_like(terms)
    dist.all_gather_into_tensor(stacked, own)
    require_equal(stacked, terms)
    dist.all_gather(uneven := [own.new_empty(rank, 5) for rank in range(RANKS)], own[:RANK])
    require_equal(uneven, [terms[rank, :rank] for rank in range(RANKS)])
    dist.all_reduce(empty := own[:0].clone())
    dist.reduce_scatter_tensor(empty, empty)
    dist.all_reduce(permuted := own.clone().T)
    require_equal(permuted, terms.sum(0).T)
    dist.reduce_scatter(row := torch.empty_like(own[0]), list(own))
    require_equal(row, terms.sum(0)[RANK])
    dist.reduce_scatter_tensor(count := row.long(), own.long().flatten())
    require_equal(count, terms.long().sum(0)[RANK])
    dist.scatter(row, list(own) if RANK == 1 else None, 1)
    require_equal(row, terms[1, RANK])
    dist.gather(-own, list(stacked) if RANK == 1 else None, 1)
    require_equal(stacked, -terms if RANK == 1 else terms)
    if hasattr(dist.ReduceOp, "unbox"):
        dist.all_reduce(scaled := own.clone(), dist._make_nccl_premul_sum(0.5))
        require_equal(scaled, terms.sum(0) / 2)
    with pytest.raises(samebits.ArgumentError, match="do not make up"):
        dist.reduce_scatter_tensor(row, own[0].clone())
    with pytest.raises(samebits.NotCoveredError, match="BAND"):
        dist.all_reduce(row, dist.ReduceOp.BAND)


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


def meet(name):
    """Waits for all ranks without a collective, which would wait for earlier ones."""
    store = dist.distributed_c10d._get_default_store()
    store.set(f"{name} {RANK}", "")
    store.wait([f"{name} {rank}" for rank in range(RANKS)], timedelta(minutes=5))


def overlap():
    """Rank 1 starts its backward pass only when those of the others have reached the input."""
    torch.manual_seed(3)
    layers = nn.Sequential(*(nn.Linear(4, 4) for _ in range(3))).cuda()
    model = DistributedDataParallel(layers, bucket_cap_mb=1e-5)
    x = torch.randn(RANKS, 2, 4)[RANK].cuda().requires_grad_()
    digests = []
    # The first pass has one bucket, and the second agrees on the others.
    for is_held in (False, False, True):
        model.zero_grad()
        loss = model(x).sum()
        if is_held and RANK == 1:
            meet("overlap")
        elif is_held:
            x.register_hook(lambda _: meet("overlap"))
        loss.backward()
        digests.append(samebits.torch.digest([p.grad for p in model.parameters()]))
    return len(set(digests)) == 1


def unawaited():
    """An op gets the results of collectives that nobody has waited for."""
    terms = shared_terms("cpu")
    own, whole, shrunk = (terms[RANK].cuda() for _ in range(3))
    part, every = own.new_empty(5), terms.cuda().zero_()
    if RANK == 1:
        meet("unawaited")
    work = dist.all_reduce(whole[:1], async_op=True)
    dist.all_reduce(whole[1:], async_op=True)
    dist.reduce_scatter_tensor(part, own.flatten(), async_op=True)
    dist.all_gather_into_tensor(every, own, async_op=True)
    dist.reduce(shrunk, 0, async_op=True)
    own.zero_()
    if RANK != 1:
        assert not work.is_completed()
        with pytest.raises(samebits.Error, match="timed out"):
            work.wait(timedelta(milliseconds=1))
        meet("unawaited")
    shrunk.untyped_storage().resize_(0)
    # Padding has its handler in Python, and a copy in C.
    require_equal(F.pad(every, (0, 0), "reflect").cpu(), terms)
    require_equal([whole.cpu(), part.cpu()], [terms.sum(0), terms.sum(0)[RANK]])
    return work.is_completed() and work.wait(timedelta(seconds=1))


def times_out():
    """Rank 1 never joins these collectives."""
    group, x = dist.new_group(), torch.ones(2, 3).cuda()
    if RANK == 0:
        dist.distributed_c10d._set_pg_timeout(timedelta(milliseconds=100), group)
        work = dist.all_reduce(x, group=group, async_op=True)
        with pytest.raises(RuntimeError, match="Timed out"):
            x.cpu()
        with pytest.raises(RuntimeError, match="Timed out"):
            work.wait()
    meet("times out")
    return True


def bus():
    """What the sum of a gradient moves to and from the emulated GPU, in its own size."""
    import idle_gpu

    ones, sizes = torch.ones(1 << 14), []
    for async_op in (True, True, False):
        gradient = ones.cuda()
        with idle_gpu.logged() as log:
            dist.all_reduce(gradient, async_op=async_op)
            torch.cuda.synchronize()
        require_equal(gradient.cpu(), RANKS * ones)
        sizes += [log.bytes_of(way) / ones.nbytes for way in ("download", "upload")]
    # The first sum opens contexts.
    return sizes[2:]


def dies():
    if RANK == 1:
        os._exit(0)
    return plain()


TASKS = {
    "plain": plain,
    "small buckets": lambda: plain(bucket_cap_mb=0.0001),
    "on the cpu": lambda: plain("cpu"),
    **{task.__name__: task for task in (in_parts, collectives, traffic, dies)},
    **{task.__name__: task for task in (functional, messages, corners)},
    **{task.__name__: task for task in (overlap, unawaited, times_out, bus)},
}
sys.stdout.write(json.dumps({name: TASKS[name]() for name in sys.argv[1:]}) + "\n")
dist.destroy_process_group()
