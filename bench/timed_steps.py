"""Runs a step of the model of torch_work.py that its argument names, for each line that it reads,
and prints the seconds. programs.py starts it under `samebits run`."""

import sys
import time

import torch
import torch_work

step = torch_work.MODELS[sys.argv[1]]("cuda")
for _ in sys.stdin:
    start = time.perf_counter()
    step()
    torch.cuda.synchronize()
    print(time.perf_counter() - start, flush=True)
