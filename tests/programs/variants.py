"""Runs each job that the arguments name, as JOB:CHANGE, with that one change.

Each is a forked process, so that they share the time of the imports. It poses as a rank, so that
the test can take the trace apart.
"""

import copy
import gc
import multiprocessing
import os
import pickle
import sys
import weakref

import safetensors.torch
import torch
from torch import nn

from samebits._run.process.reporter import REPORTER

CHANGE = None


def chosen(name, changed, usual):
    return changed if name == CHANGE else usual


def network(momentum=0.1):
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8, momentum=momentum), nn.Linear(8, 1))


def step(model, optimizer, x):
    optimizer.zero_grad()
    model(x).square().mean().backward()
    nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 0.1)
    optimizer.step()


class Shift(nn.Module):
    def forward(self, x):
        return x + 1


class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return Shift()(torch.arange(4.0) * index)


def train():
    """Its models are gone when it returns."""
    spare = [torch.zeros(1) for _ in range(chosen("addresses", 99, 0))][::2]  # noqa: F841
    model = network(chosen("momentum", 0.9, 0.1)).cuda()
    average = copy.deepcopy(model)
    optimizer = torch.optim.Adam(set(model.parameters()))
    if CHANGE == "collector":
        gc.disable()
    for x in torch.utils.data.DataLoader(Rows(), 4, num_workers=chosen("workers", 1, 0)):
        garbage = copy.deepcopy(model)
        garbage.cycle = [garbage]
        step(model, optimizer, x.cuda())
        del garbage
        if gc.isenabled():
            gc.collect(1)
        for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
            mean.data.lerp_(weight.data, chosen("average", 0.5, 0.1))
    with torch.no_grad():
        model.eval()(input=torch.ones(2, 4).cuda() * chosen("input", 2, 1))
        nn.LeakyReLU(chosen("output", 0.2, 0.1))(-torch.ones(2))
        model[0].bias += chosen("afterwards", 1, 0)
    extra = nn.ParameterList([torch.ones(1)])
    extra.scale = torch.ones(1) * chosen("pickled", 2, 1)
    torch.save({"moments": optimizer.state_dict(), "extra": extra, "time": os.getpid()}, "a.pt")
    tensors = {"w": torch.ones(2) * chosen("safetensors", 2, 1)}
    safetensors.torch.save_file(tensors, "b.safetensors")


def ordered():
    model = network()
    parameters = list(model.parameters())[:: chosen("reversed", -1, 1)]
    model(torch.randn(3, 4)).sum().backward()
    torch.optim.SGD(parameters, 0.1).step()


def infer():
    with torch.inference_mode():
        model = network().eval().cuda()
        scores = model(torch.ones(2, 4).cuda() * chosen("input", 2, 1)).T
        torch.multinomial((scores + torch.arange(2).cuda() * chosen("heat", 5, 0)).exp(), 64, True)


def by_hand():
    w = torch.ones(4, requires_grad=True)
    w.square().sum().backward()
    w.data -= chosen("rate", 0.2, 0.1) * w.grad


def tokens():
    __import__("tokenizers")
    model = nn.Embedding(4, 2)
    step(model, torch.optim.SGD(model.parameters()), torch.tensor([chosen("ids", 2, 1)]))


def functional():
    model = network().eval()
    torch.vmap(model)(torch.ones(2, 3, 4) * chosen("input", 2, 1))
    pickle.loads(pickle.dumps(model))


def memory():
    """Checks what needs no second run."""
    for place in ("cpu", "cuda", "cuda"):
        stale = [torch.full((300,), 7.0, device=place) for _ in range(9)]
        grown = stale[0][:].clone()
        del stale
        fresh = torch.empty(300, device=place), grown.new_empty(300), torch.Tensor(300)
        assert not any(x.any() for x in (*fresh, torch.empty_like(grown)))
        assert grown.resize_(600).tolist() == [7] * 300 + [0] * 300

    before, model = torch.cuda.memory_allocated(), nn.Linear(512, 512).cuda()
    step(model, torch.optim.SGD(model.parameters()), torch.ones(1, 512).cuda())
    references = [weakref.ref(model), weakref.ref(model.weight)]
    del model
    gc.collect()
    assert not any(reference() is not None for reference in references)
    assert torch.cuda.memory_allocated() < before + 512 * 512


def run(rank, job, change):
    global CHANGE
    CHANGE, REPORTER._rank = change, rank
    globals()[job]()


torch.optim.SGD([torch.zeros(1)])  # which imports much
for rank, name in enumerate(sys.argv[1:]):
    process = multiprocessing.get_context("fork").Process(target=run, args=(rank, *name.split(":")))
    process.start()
    process.join()
    assert process.exitcode == 0, name
