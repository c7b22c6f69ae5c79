"""Prints each PyTorch case's name, the digest of its results, and that of its gradients."""

import argparse
import re

import torch

import samebits.torch

from . import (  # noqa: F401
    corners,
    draws,
    elementwise,
    indexing,
    layers,
    losses,
    optimizers,
    other_types,
    rarer,
    reductions,
    sparse,
    vision,
)
from .inputs import digest
from .torch_case import CASES


def as_array(x):
    """NumPy has no bfloat16."""
    x = x.detach().cpu()
    return (x.view(torch.int16) if x.dtype is torch.bfloat16 else x).numpy(force=True)


def line(name, device="cpu"):
    try:
        groups = CASES[name](device)
    except Exception as error:
        # The other cases still run, and this line matches no record.
        return f"{name} raises {error!r}"
    arrays = (list(map(as_array, group)) for group in groups)
    return " ".join([name, *(digest(group) if group else "-" for group in arrays)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="PyTorch's device for the tensors")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    options = parser.parse_args()
    samebits.torch.enable()
    if options.device != "cpu":
        torch.set_default_device(options.device)
    for name in sorted(CASES):
        if re.search(options.only, name):
            print(line(name, options.device))


if __name__ == "__main__":
    main()
