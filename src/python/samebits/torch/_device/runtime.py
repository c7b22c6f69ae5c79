"""The module torch.samebits. Its public names also replace those of torch.cuda."""

import multiprocessing
import os
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from typing import TypeAlias

import torch

from ... import _context

Place: TypeAlias = torch.device | str | int | None


def is_available() -> bool:
    return True


def device_count() -> int:
    """To a job's script, each rank on the machine has a GPU."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def current_device() -> int:
    return 0


def _is_a_rank() -> bool:
    in_group = torch.distributed.is_available() and torch.distributed.is_initialized()
    return bool(in_group or "LOCAL_RANK" in os.environ or multiprocessing.parent_process())


def set_device(device: str | torch.device) -> None:
    """In a rank, the first number that comes before any op chooses its GPU."""
    index = device if isinstance(device, int) else torch.device(device).index
    if not index or index < 0:
        return
    if not _is_a_rank():
        raise ValueError(f"samebits has one device, and {device} is another")
    os.environ.setdefault("SAMEBITS_LOCAL_RANK", str(index))


def synchronize(device: Place = None) -> None:
    _context.synchronize()


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return True


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_current_stream_capturing() -> bool:
    return False


def get_device_name(device: Place = None) -> str:
    return str(_context.device_info()["name"])


def get_device_capability(device: Place = None) -> tuple[int, int]:
    """Lower than any, so that no library chooses a kernel of CUDA's."""
    return 0, 0


def get_device_properties(device: Place = None) -> SimpleNamespace:
    info = _context.device_info()
    sizes = {"total_memory": info["memory_bytes"], "multi_processor_count": info["compute_units"]}
    return SimpleNamespace(name=info["name"], major=0, minor=0, **sizes)


# ---- Random numbers. The device shares the cpu's generator, so that moving a model changes no
# draw. It has one of its own from when a script seeds it alone until torch.manual_seed. ----

_generators = SimpleNamespace(own=None)
# Activation checkpointing saves the device's generator only if this is set.
_initialized = True


def own_generator() -> torch.Generator | None:
    own: torch.Generator | None = _generators.own
    return own


def share_the_generator() -> None:
    _generators.own = None


@contextmanager
def sharing_the_generator() -> Iterator[None]:
    own, _generators.own = _generators.own, None
    try:
        yield
    finally:
        _generators.own = own


def manual_seed(seed: int) -> None:
    """Right after torch.manual_seed with the same seed, the generator stays shared."""
    seeded = torch.Generator().manual_seed(int(seed))
    with torch._C._DisableTorchDispatch():
        is_shared = torch.equal(seeded.get_state(), torch.get_rng_state())
    _generators.own = None if is_shared else seeded


manual_seed_all = manual_seed


def _is_in_bad_fork() -> bool:
    return False


def initial_seed() -> int:
    return int((own_generator() or torch.default_generator).initial_seed())


def get_rng_state(device: Place = None) -> torch.Tensor:
    """One more byte marks the state of the device's own generator."""
    own = own_generator()
    return torch.get_rng_state() if own is None else torch.constant_pad_nd(own.get_state(), (0, 1))


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state()]


def set_rng_state(new_state: torch.Tensor, device: Place = None) -> None:
    size = len(torch.get_rng_state())
    if new_state.shape == (size,):
        share_the_generator()
        torch.set_rng_state(new_state.cpu())
    elif new_state.shape == (size + 1,):
        _generators.own = torch.Generator().set_state(new_state[:size].cpu().clone())
    else:
        warnings.warn("samebits cannot use the state of a CUDA generator", stacklevel=2)


def set_rng_state_all(new_states: list[torch.Tensor]) -> None:
    for state in new_states[:1]:
        set_rng_state(state)


# ---- Memory ----


def memory_allocated(device: Place = None) -> int:
    return _context.memory_info()["in_use"]


def max_memory_allocated(device: Place = None) -> int:
    return _context.memory_info()["peak_in_use"]


def memory_reserved(device: Place = None) -> int:
    use = _context.memory_info()
    return use["in_use"] + use["idle"]


def max_memory_reserved(device: Place = None) -> int:
    return max(memory_reserved(), max_memory_allocated())


def mem_get_info(device: Place = None) -> tuple[int, int]:
    total = get_device_properties().total_memory
    return total - memory_reserved(), total


def empty_cache() -> None:
    _context.trim_memory()


def reset_peak_memory_stats(device: Place = None) -> None:
    empty_cache()


# ---- There is one queue, so all work is already in order. ----


class device(nullcontext[None]):
    def __init__(self, device: Place) -> None:
        super().__init__()


class Event:
    """One for timing waits for the device when it is recorded."""

    def __init__(self, enable_timing: bool = False, *flags: bool, **named: bool) -> None:
        self._times, self._seconds = enable_timing, 0.0

    def record(self, stream: "Stream | None" = None) -> None:
        if self._times:
            synchronize()
            self._seconds = time.perf_counter()

    def elapsed_time(self, end_event: "Event") -> float:
        if not (self._seconds and end_event._seconds):
            raise ValueError("both events must be recorded, with enable_timing=True")
        return 1000 * (end_event._seconds - self._seconds)

    def wait(self, stream: "Stream | None" = None) -> None:
        pass

    def synchronize(self) -> None:
        synchronize()

    def query(self) -> bool:
        synchronize()
        return True


class Stream(nullcontext[None]):
    def __init__(self, device: Place = None, priority: int = 0) -> None:
        super().__init__()

    def wait_stream(self, stream: "Stream") -> None:
        pass

    def wait_event(self, event: Event) -> None:
        pass

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def synchronize(self) -> None:
        synchronize()


def current_stream(device: Place = None) -> Stream:
    return Stream()


default_stream = stream = current_stream
