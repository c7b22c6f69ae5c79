"""Prints what reaches the driver in a steady training step of two real models, made small.
The shim must be preloaded."""

import ctypes
import json
import re
from pathlib import Path

import torch
import torch_work

import samebits.torch

HEADER = (Path(__file__).parent.parent / "support" / "shim" / "shim.h").read_text()
MEMBERS = re.findall(r"(\w+)[,;]", re.sub("//.*", "", HEADER.split("shim_tally")[1]))
TALLY = (ctypes.c_long * len(MEMBERS)).in_dll(ctypes.CDLL(None), "shim")


def counted(work):
    TALLY[:] = [0] * len(MEMBERS)
    work()
    return dict(zip(MEMBERS, TALLY, strict=True))


samebits.torch.enable(cuda=True)
steps = {
    "distilbert": torch_work.distilbert("cuda", n_layers=2, dim=48, hidden_dim=96, vocab_size=99),
    "resnet": torch_work.resnet("cuda", images=2, side=32),
}
counts = {name: [counted(step) for _ in range(3)][-1] for name, step in steps.items()}
counts["a step that prints"] = counted(lambda: steps["distilbert"]()[0].item())
counts["a tensor on the cpu"] = counted(lambda: torch.ones(3) * 2)
print(json.dumps(counts))
