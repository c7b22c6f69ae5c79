"""The device's random numbers.

The device shares the cpu's generator, so that moving a model changes no random number. It has one
of its own from when a script seeds it alone until the next torch.manual_seed.
"""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

import torch

from ..._gate import set_device_generator
from .selection import Device, checked_index


class _Generators:
    """Stands for the tuple torch.cuda.default_generators, whose one item can change."""

    _own: torch.Generator | None = None

    @property
    def own(self) -> torch.Generator | None:
        return self._own

    @own.setter
    def own(self, generator: torch.Generator | None) -> None:
        self._own = generator
        set_device_generator(generator)

    def __len__(self) -> int:
        return 1

    def __getitem__(self, index: int) -> torch.Generator:
        return (self.own or torch.default_generator,)[index]


default_generators = _Generators()


def own_generator() -> torch.Generator | None:
    return default_generators.own


def share_the_generator() -> None:
    default_generators.own = None


@contextmanager
def sharing_the_generator() -> Iterator[None]:
    own, default_generators.own = default_generators.own, None
    try:
        yield
    finally:
        default_generators.own = own


def manual_seed(seed: int) -> None:
    """Right after torch.manual_seed with the same seed, the generator stays shared."""
    seeded = torch.Generator().manual_seed(int(seed))
    with torch._C._DisableTorchDispatch():
        is_shared = torch.equal(seeded.get_state(), torch.get_rng_state())
    default_generators.own = None if is_shared else seeded


def manual_seed_all(seed: int) -> None:
    manual_seed(seed)


def seed() -> None:
    manual_seed(torch.Generator().seed())


def seed_all() -> None:
    seed()


def initial_seed() -> int:
    return default_generators[0].initial_seed()


def get_rng_state(device: Device = "cuda") -> torch.Tensor:
    """One more byte marks the state of the device's own generator."""
    checked_index(device)
    own = own_generator()
    return torch.get_rng_state() if own is None else torch.constant_pad_nd(own.get_state(), (0, 1))


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state()]


def set_rng_state(new_state: torch.Tensor, device: Device = "cuda") -> None:
    checked_index(device)
    size = len(torch.get_rng_state())
    if new_state.shape == (size,):
        share_the_generator()
        torch.set_rng_state(new_state.cpu())
    elif new_state.shape == (size + 1,):
        default_generators.own = torch.Generator().set_state(new_state[:size].cpu().clone())
    else:
        warnings.warn("samebits cannot use the state of a CUDA generator", stacklevel=2)


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for state in islice(new_states, 1):
        set_rng_state(state)
