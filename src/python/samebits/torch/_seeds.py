"""Gives a part of a job random numbers that do not depend on the rank which runs it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ._device import runtime


def next_seed(generator: torch.Generator | None = None) -> torch.Tensor:
    """Returns one integer on the cpu, in a tensor that a rank can broadcast."""
    return torch.empty((), dtype=torch.int64, device="cpu").random_(generator=generator)


@contextmanager
def seeded_with(seed: int) -> Iterator[None]:
    """Seeds the cpu and the device alike, and afterwards restores their generators."""
    with torch.random.fork_rng([]), runtime.sharing_the_generator():
        torch.default_generator.manual_seed(seed)
        yield
