"""Prints, as JSON, the launches and waits that ops with dependent steps ask of the idle GPU."""

import json

import idle_gpu
import torch

import samebits.torch

samebits.torch.enable()
matrix = torch.zeros(512, 512, device="samebits")
scores = torch.zeros(500, 16, 32, device="samebits", requires_grad=True)
labels = torch.ones(16, 40, dtype=torch.int64, device="samebits")


def ctc_gradient():
    losses = torch.ctc_loss(scores, labels, [500] * 16, [40] * 16, reduction=0)
    torch.autograd.grad(losses, scores, torch.ones_like(losses))


WORK = {
    "svd": lambda: torch.linalg.svd(matrix),
    "solve": lambda: torch.linalg.solve_ex(matrix, matrix),
    "fft": lambda: torch.fft.rfft(matrix),
    "ctc": ctc_gradient,
}
counts = {}
for name, work in WORK.items():
    work()  # The first call builds kernels, and probes the doubles.
    with idle_gpu.logged() as log:
        work()
    counts[name] = {"launches": log.count("launch"), "waits": log.count("wait")}
print(json.dumps(counts))
