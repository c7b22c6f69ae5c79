"""Stock PyTorch shares long sums among its threads, and so their bits follow their number."""

import sys
from contextlib import suppress

import torch


class Energy(torch.nn.Module):
    def forward(self, x):
        return x.sum() * x.mean()


class Nested(torch.optim.SGD):
    def step(self, closure=None):
        return super().step(closure)


torch.set_num_threads(int(sys.argv[1]))
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.PReLU(), Energy())
# Neither a step within a step nor one that fails may upset the count of steps.
optimizer = Nested(torch.optim.SGD(model.parameters(), 1e-9).param_groups)
with suppress(ZeroDivisionError):
    optimizer.step(lambda: 1 / 0)
for _ in range(3):
    model(torch.randint(-999, 999, (500_000,)) / 777).backward()
    optimizer.step()
