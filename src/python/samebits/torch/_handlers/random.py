"""Seeds for random ops. Each op takes one integer from PyTorch's generator as its Philox seed, so
seeding, saving and forking that generator all work as usual."""

import torch
from torch import Tensor

from .._device import runtime


def next_seed(generator: torch.Generator | None = None) -> int:
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator))


def generator_for(y: Tensor, given: torch.Generator | None = None) -> torch.Generator | None:
    """Returns the generator of a random sample into y. None stands for PyTorch's default one."""
    return runtime.own_generator() if given is None and not y.is_cpu else given
