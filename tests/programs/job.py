"""Two ranks with loader workers. With an argument, rank 1 gets another batch in its second step."""

import sys

import torch
import torch.distributed as dist

dist.init_process_group("nccl")
torch.manual_seed(dist.get_rank())
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1).cuda())
optimizer = torch.optim.SGD(model.parameters(), 0.1)
for step, x in enumerate(torch.utils.data.DataLoader(torch.randn(6, 4), 2, num_workers=1)):
    x += len(sys.argv[1:]) * dist.get_rank() * step
    optimizer.zero_grad()
    model(x.cuda()).square().mean().backward()
    optimizer.step()
dist.destroy_process_group()
