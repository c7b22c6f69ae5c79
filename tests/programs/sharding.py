"""A job that spreads models over its ranks, written for CUDA and without a word of samebits.
Usage: sharding.py FOLDER

Each rank writes RANK.json with the numbers of each task, on the GPU and on the cpu. Without
torchrun one process computes the same on the cpu, from the whole batch.
"""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
import torch.nn.functional as F
from torch import nn
from torch.distributed.checkpoint import state_dict as states
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import CPUOffloadPolicy, MixedPrecisionPolicy, fully_shard
from torch.distributed.tensor import DTensor, Replicate, Shard, distribute_tensor
from torch.distributed.tensor import parallel as tp

FOLDER = Path(sys.argv[1])
RANK, RANKS = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
MESHES = {}
if RANKS > 1:
    dist.init_process_group("nccl", device_id=torch.device("cuda", int(os.environ["LOCAL_RANK"])))
    MESHES = {place: init_device_mesh(place, (RANKS,)) for place in ("cuda", "cpu")}


def values(*shape):
    """Random integers are the same with and without samebits."""
    return torch.randint(-999, 1000, shape) / 1024


def filled(model):
    torch.manual_seed(5)
    for parameter in model.parameters():
        parameter.data = values(*parameter.shape) / 2
    return model


def whole(x):
    return x.full_tensor() if isinstance(x, DTensor) else x


def numbers(*tensors):
    return [number for x in tensors for number in whole(x.detach()).flatten().tolist()]


def adam(model):
    # With the usual epsilon, the rounding error of a gradient of zero would be a whole step.
    return torch.optim.AdamW(model.parameters(), 0.01, eps=1e-3)


def train(model, optimizer, place, steps=range(2)):
    """Each rank takes its share of the batch. Returns the norms of the gradients."""
    norms = []
    for step in steps:
        torch.manual_seed(step)
        x, y = (t.chunk(RANKS)[RANK].to(place) for t in (values(12, 5), values(12, 2)))
        optimizer.zero_grad()
        F.mse_loss(model(x).float(), y).backward()
        norms.append(nn.utils.clip_grad_norm_(model.parameters(), 0.25))
        optimizer.step()
    return norms


def sharded_network(place, by_layer=True, **options):
    """No size divides by 2 and by 3, and the third rank has nothing of the last layer."""
    model = filled(nn.Sequential(nn.Linear(5, 7), nn.LayerNorm(7), nn.GELU(), nn.Linear(7, 2)))
    for part in [model[0], model[3]] * by_layer + [model] if RANKS > 1 else []:
        fully_shard(part, mesh=MESHES[place], **options)
    return model


def fsdp(place, **options):
    model = sharded_network(place, **options)
    return numbers(*train(model, adam(model), place), *model.parameters())


def fsdp_in_one_bucket(place):
    return fsdp(place, by_layer=False, reshard_after_forward=False)


def fsdp_offloaded(place):
    return fsdp(place, offload_policy=CPUOffloadPolicy(pin_memory=place == "cuda"))


def fsdp_in_bfloat16(place):
    return fsdp(place, mp_policy=MixedPrecisionPolicy(torch.bfloat16, torch.bfloat16))


def resumed(place, carry_over):
    first, second = sharded_network(place), sharded_network(place)
    norms = train(first, optimizer := adam(first), place, [0])
    carry_over(first, optimizer, second, optimizer := adam(second))
    return numbers(*norms, *train(second, optimizer, place, [1]), *second.parameters())


def fsdp_resumed_from_shards(place):
    def carry_over(model, optimizer, new_model, new_optimizer):
        dcp.save(dict(enumerate(states.get_state_dict(model, optimizer))), checkpoint_id=path)
        state = dict(enumerate(states.get_state_dict(new_model, new_optimizer)))
        dcp.load(state, checkpoint_id=path)
        states.set_state_dict(
            new_model, new_optimizer, model_state_dict=state[0], optim_state_dict=state[1]
        )

    path = FOLDER / f"shards-{place}"
    return resumed(place, carry_over)


def fsdp_resumed_from_one_file(place):
    def carry_over(model, optimizer, new_model, new_optimizer):
        gathering = states.StateDictOptions(full_state_dict=True, cpu_offload=True)
        state = states.get_state_dict(model, optimizer, options=gathering)
        if RANK == 0:
            torch.save(state, FOLDER / "whole.pt")
            state = torch.load(FOLDER / "whole.pt")
        sending = states.StateDictOptions(full_state_dict=True, broadcast_from_rank0=RANKS > 1)
        states.set_model_state_dict(new_model, state[0], options=sending)
        states.set_optimizer_state_dict(new_model, new_optimizer, state[1], options=sending)

    return resumed(place, carry_over)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.first_norm = nn.Embedding(11, 12), nn.RMSNorm(12)
        self.query, self.key, self.value, self.out = (nn.Linear(12, 12) for _ in range(4))
        self.second_norm, self.up, self.down = nn.LayerNorm(12), nn.Linear(12, 7), nn.Linear(7, 12)
        self.head = nn.Linear(12, 11)

    def forward(self, tokens):
        x = self.embedding(tokens)
        normed = self.first_norm(x)
        heads = (
            layer(normed).unflatten(-1, (-1, 2)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = F.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        return self.head(x + self.down(F.silu(self.up(self.second_norm(x)))))


def tensor_parallel(place):
    """The norms see a share of the sequence, and the loss a share of the classes."""
    model = filled(Block()).to(place)
    inward = {"input_layouts": Shard(1), "use_local_output": False}
    outward = {"output_layouts": Shard(1), "use_local_output": False}
    plan = {
        "embedding": tp.RowwiseParallel(input_layouts=Replicate(), **outward),
        "*_norm": tp.SequenceParallel(),
        **{name: tp.ColwiseParallel(**inward) for name in ("query", "key", "value", "up", "head")},
        **{name: tp.RowwiseParallel(**outward) for name in ("out", "down")},
    }
    if RANKS > 1:
        tp.parallelize_module(model, MESHES[place], plan)
    tokens, optimizer, results = torch.randint(11, (2, 7)).to(place), adam(model), []
    for _ in range(2):
        optimizer.zero_grad()
        with tp.loss_parallel():
            loss = F.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
            loss.backward()
        results += [loss, nn.utils.clip_grad_norm_(model.parameters(), 0.25)]
        optimizer.step()
    return numbers(*results, *model.parameters())


def sync_batch_norm(place):
    """PyTorch has this layer only for accelerators."""
    place = "cuda" if RANKS > 1 else "cpu"
    model = filled(nn.Sequential(nn.Linear(5, 7), nn.BatchNorm1d(7), nn.Tanh(), nn.Linear(7, 2)))
    if RANKS > 1:
        model = nn.SyncBatchNorm.convert_sync_batchnorm(model).to(place)
        model = nn.parallel.DistributedDataParallel(model, [RANK])
    return numbers(*train(model, adam(model), place), *model.state_dict().values())


def with_accelerate(place):
    """Returns the numbers of a run, and checks that one which resumes it ends alike."""
    from accelerate import Accelerator
    from accelerate.state import AcceleratorState
    from accelerate.utils import gather_object

    def start(dropout):
        AcceleratorState._reset_state(reset_partial_state=True)
        accelerator = Accelerator(cpu=place == "cpu")
        assert accelerator.num_processes == RANKS
        model = filled(nn.Sequential(nn.Linear(5, 7), nn.Dropout(dropout), nn.Linear(7, 2)))
        return accelerator, *accelerator.prepare(model, adam(model))

    ends = []
    for resumes in (False, True):
        accelerator, model, optimizer = start(0.3)
        if resumes:
            accelerator.load_state(FOLDER / "accelerate")
        else:
            train(model, optimizer, accelerator.device)
            accelerator.save_state(FOLDER / "accelerate")
            accelerator.wait_for_everyone()
        optimizer.zero_grad()
        accelerator.backward(model(torch.randn(4, 5, device=accelerator.device)).square().mean())
        optimizer.step()
        ends.append(numbers(*model.parameters()))
    assert ends[0] == ends[1]
    assert gather_object([RANK]) == list(range(RANKS))
    accelerator, model, optimizer = start(0)
    train(model, optimizer, accelerator.device)
    # The ranks cannot share these evenly.
    loader = accelerator.prepare(torch.utils.data.DataLoader(values(11, 5), 2))
    with accelerator.main_process_first():
        share = torch.arange(6.0).chunk(RANKS)[RANK].to(accelerator.device)
    outputs = [accelerator.gather_for_metrics(model(x)) for x in loader]
    return numbers(*outputs, accelerator.gather(share), accelerator.reduce(share.mean(), "mean"))


def random_numbers(place):
    """One process has no shards, so this checks what must hold of them."""
    if RANKS == 1:
        return []
    mesh, results = MESHES[place], []
    torch.manual_seed(7)
    layer = fully_shard(nn.Linear(40, 6, device="meta"), mesh=mesh).to_empty(device=place)
    layer.reset_parameters()
    ones = distribute_tensor(torch.ones(6, 40), mesh, [Shard(0)])
    noise = torch.distributed.tensor.randn(6, 40, device_mesh=mesh, placements=[Shard(0)])
    seeded = torch.empty_like(ones).normal_(generator=torch.Generator(place).manual_seed(1))
    for x in (layer.weight, F.dropout(ones), F.dropout(ones), noise, seeded):
        results += whole(x.detach())
    assert len({tuple(row.tolist()) for row in results}) == len(results)
    # Replicas agree even where the ranks' generators do not.
    torch.manual_seed(RANK)
    kept = F.dropout(ones.redistribute(placements=[Replicate()])).to_local()
    dist.all_gather(replicas := [torch.empty_like(kept) for _ in range(RANKS)], kept)
    assert all(torch.equal(kept, other) for other in replicas)
    assert set(kept.flatten().tolist()) == {0, 2}
    return numbers(*results, kept)


TASKS = [
    fsdp, fsdp_in_one_bucket, fsdp_offloaded, fsdp_in_bfloat16, fsdp_resumed_from_shards,
    fsdp_resumed_from_one_file, tensor_parallel, sync_batch_norm, with_accelerate, random_numbers,
]  # fmt: skip
found = {task.__name__: [task(place) for place in MESHES or ["cpu"]] for task in TASKS}
(FOLDER / f"{RANK}.json").write_text(json.dumps(found))
if RANKS > 1:
    dist.barrier(device_ids=[RANK])
    dist.destroy_process_group()
